//! Writing a PNG from strips that are compressed apart.

use super::strip::Strip;
use super::{chunks, header};
use crate::error::Result;
use crate::format::Compression;
use crate::format::strips::{CodedStrip, Sink, StripWriter};
use crate::image::{Layout, Outline};
use crate::memory;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

const STRIP_BYTES: usize = 384 << 10;

const ZLIB_HEADER: [u8; 2] = [0x78, 0x01];
const EMPTY_LAST_BLOCK: [u8; 2] = [3, 0];

pub(in crate::format) fn start(
    outline: &Outline,
    compression: Compression,
    out: &mut dyn Sink,
) -> Result<Box<dyn StripWriter>> {
    let Outline { layout, ref palette, ref metadata } = *outline;
    header::write(layout, palette.as_ref(), metadata, out)?;
    chunks::write(out, *b"IDAT", &ZLIB_HEADER)?;
    Ok(Box::new(PngWriter { layout, indexed: palette.is_some(), compression, checksum: 1.into() }))
}

struct PngWriter {
    layout: Layout,
    indexed: bool,
    compression: Compression,
    /// The Adler-32 of the strips appended so far.
    checksum: AtomicU32,
}

impl StripWriter for PngWriter {
    fn strip_rows(&self) -> usize {
        STRIP_BYTES.div_ceil(self.layout.row_bytes())
    }

    fn reads_row_above(&self) -> bool {
        true
    }

    fn code<'a>(&'a self, above: &[u8], rows: &'a [u8]) -> Result<CodedStrip<'a>> {
        let above = if above.is_empty() { &memory::zeroed(self.layout.row_bytes())? } else { above };
        let strip = Strip { layout: self.layout, indexed: self.indexed, above, rows }.compress(self.compression)?;
        Ok(Box::new(move |out| {
            let before = self.checksum.load(Relaxed);
            self.checksum.store(zlib_rs::adler32::adler32_combine(before, strip.checksum, strip.inflated_len), Relaxed);
            Ok(chunks::write(out, *b"IDAT", &strip.bytes)?)
        }))
    }

    fn finish(&self, out: &mut dyn Sink) -> Result<Vec<String>> {
        chunks::write(out, *b"IDAT", &[&EMPTY_LAST_BLOCK[..], &self.checksum.load(Relaxed).to_be_bytes()].concat())?;
        chunks::write(out, *b"IEND", &[])?;
        Ok(Vec::new())
    }
}
