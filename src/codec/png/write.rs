//! Writing a PNG from strips that are compressed on all cores. Their size, and so the file, is the same for any
//! number of threads.

use super::strip::{Compressed, Strip};
use super::{chunks, header};
use crate::codec::Compression;
use crate::error::Result;
use crate::memory;
use crate::metadata::Metadata;
use crate::picture::Palette;
use crate::raster::{Layout, Raster};
use rayon::prelude::*;
use std::io::Write;

const STRIP_BYTES: usize = 384 << 10;

/// Bounds the compressed strips that wait to be written.
const STRIPS_PER_THREAD: usize = 8;
const MAX_STRIPS: usize = 48;

const ZLIB_HEADER: [u8; 2] = [0x78, 0x01];
const EMPTY_LAST_BLOCK: [u8; 2] = [3, 0];

pub(in crate::codec) fn write(
    raster: &Raster,
    palette: Option<&Palette>,
    metadata: &Metadata,
    compression: Compression,
    out: &mut dyn Write,
) -> Result<()> {
    let mut writer = Writer::start(raster.layout(), palette, metadata, compression, out)?;
    writer.write_rows(raster.bytes(), out)?;
    writer.finish(out)
}

/// A PNG that takes its rows in bands.
pub(in crate::codec) struct Writer {
    layout: Layout,
    indexed: bool,
    compression: Compression,
    last_row: Vec<u8>,
    checksum: u32,
}

impl Writer {
    pub fn start(
        layout: Layout,
        palette: Option<&Palette>,
        metadata: &Metadata,
        compression: Compression,
        out: &mut dyn Write,
    ) -> Result<Self> {
        header::write(layout, palette, metadata, out)?;
        chunks::write(out, *b"IDAT", &ZLIB_HEADER)?;
        let last_row = memory::zeroed(layout.row_bytes())?;
        Ok(Self { layout, indexed: palette.is_some(), compression, last_row, checksum: 1 })
    }

    /// Every band but the last must hold a multiple of this many rows.
    pub fn strip_rows(&self) -> usize {
        STRIP_BYTES.div_ceil(self.last_row.len())
    }

    pub fn write_rows(&mut self, rows: &[u8], out: &mut dyn Write) -> Result<()> {
        let Self { layout, indexed, compression, .. } = *self;
        let (row_len, strip_len) = (self.last_row.len(), self.strip_rows() * self.last_row.len());
        let compress = |start: usize| {
            let above = if start == 0 { &self.last_row } else { &rows[start - row_len..start] };
            Strip { layout, indexed, above, rows: &rows[start..rows.len().min(start + strip_len)] }
                .compress(compression)
        };
        let starts: Vec<usize> = (0..rows.len()).step_by(strip_len).collect();
        let mut ready = Vec::new();
        if let [only] = starts[..] {
            ready.push(compress(only)?);
        } else {
            for group in starts.chunks(MAX_STRIPS.min(STRIPS_PER_THREAD * rayon::current_num_threads())) {
                let mut next = Ok(Vec::new());
                rayon::in_place_scope(|scope| {
                    scope.spawn(|_| next = group.par_iter().with_max_len(1).map(|&start| compress(start)).collect());
                    write_strips(&ready, &mut self.checksum, out)
                })?;
                ready = next?;
            }
        }
        self.last_row.copy_from_slice(&rows[rows.len() - row_len..]);
        write_strips(&ready, &mut self.checksum, out)
    }

    pub fn finish(self, out: &mut dyn Write) -> Result<()> {
        chunks::write(out, *b"IDAT", &[&EMPTY_LAST_BLOCK[..], &self.checksum.to_be_bytes()].concat())?;
        Ok(chunks::write(out, *b"IEND", &[])?)
    }
}

fn write_strips(strips: &[Compressed], checksum: &mut u32, out: &mut dyn Write) -> Result<()> {
    for strip in strips {
        chunks::write(out, *b"IDAT", &strip.bytes)?;
        *checksum = zlib_rs::adler32::adler32_combine(*checksum, strip.checksum, strip.inflated_len);
    }
    Ok(())
}
