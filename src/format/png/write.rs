//! Writing a PNG from strips that are compressed on all cores. Their size, and so the file, is the same for any
//! number of threads.

use super::strip::{Compressed, Strip};
use super::{chunks, header};
use crate::error::Result;
use crate::format::Compression;
use crate::image::Palette;
use crate::image::metadata::Metadata;
use crate::image::{Layout, Raster};
use crate::memory;
use rayon::prelude::*;
use std::io::Write;

const STRIP_BYTES: usize = 384 << 10;

/// Bounds the compressed strips that wait to be written.
const STRIPS_PER_THREAD: usize = 8;
const MAX_STRIPS: usize = 48;

const ZLIB_HEADER: [u8; 2] = [0x78, 0x01];
const EMPTY_LAST_BLOCK: [u8; 2] = [3, 0];

pub(in crate::format) fn write(
    raster: &Raster,
    palette: Option<&Palette>,
    metadata: &Metadata,
    compression: Compression,
    out: &mut dyn Write,
) -> Result<()> {
    let mut writer = Writer::start(raster.layout(), palette, metadata, compression, out)?;
    writer.write_image(raster.bytes(), out)?;
    writer.finish(out)
}

/// How an image's rows become strips.
#[derive(Clone, Copy)]
pub(in crate::format) struct Coder {
    layout: Layout,
    indexed: bool,
    compression: Compression,
}

impl Coder {
    pub fn strip_rows(self) -> usize {
        STRIP_BYTES.div_ceil(self.layout.row_bytes())
    }

    fn strip_len(self) -> usize {
        self.strip_rows() * self.layout.row_bytes()
    }

    /// The strips of `rows`, on this thread. The row `above` them is empty at the image's top.
    pub fn compress(self, above: &[u8], rows: &[u8]) -> Result<Vec<Compressed>> {
        (0..rows.len()).step_by(self.strip_len()).map(|start| self.compress_at(above, rows, start)).collect()
    }

    fn compress_at(self, above: &[u8], rows: &[u8], start: usize) -> Result<Compressed> {
        let (Self { layout, indexed, compression }, row_len) = (self, self.layout.row_bytes());
        let above = match (start, above) {
            (0, []) => &memory::zeroed(row_len)?,
            (0, _) => above,
            _ => &rows[start - row_len..start],
        };
        Strip { layout, indexed, above, rows: &rows[start..rows.len().min(start + self.strip_len())] }
            .compress(compression)
    }
}

/// A PNG that takes its rows in bands: either all as strips, or all as they are.
pub(in crate::format) struct Writer {
    coder: Coder,
    /// The last row compressed, and those gathered since.
    above: Vec<u8>,
    gathered: Vec<u8>,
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
        let coder = Coder { layout, indexed: palette.is_some(), compression };
        Ok(Self { coder, above: Vec::new(), gathered: Vec::new(), checksum: 1 })
    }

    pub fn coder(&self) -> Coder {
        self.coder
    }

    pub fn write_strips(&mut self, strips: &[Compressed], out: &mut dyn Write) -> Result<()> {
        for strip in strips {
            chunks::write(out, *b"IDAT", &strip.bytes)?;
            self.checksum = zlib_rs::adler32::adler32_combine(self.checksum, strip.checksum, strip.inflated_len);
        }
        Ok(())
    }

    /// Takes any number of rows, and writes each strip once it is whole.
    pub fn gather_rows(&mut self, rows: &[u8], out: &mut dyn Write) -> Result<()> {
        self.gathered.extend_from_slice(rows);
        let whole = self.gathered.len() - self.gathered.len() % self.coder.strip_len();
        if whole > 0 {
            self.write_strips(&self.coder.compress(&self.above, &self.gathered[..whole])?, out)?;
            self.gathered[whole - self.coder.layout.row_bytes()..whole].clone_into(&mut self.above);
            self.gathered.drain(..whole);
        }
        Ok(())
    }

    /// Compresses a whole image on all cores, while this thread writes.
    fn write_image(&mut self, rows: &[u8], out: &mut dyn Write) -> Result<()> {
        let coder = self.coder;
        if rows.len() <= coder.strip_len() {
            return self.write_strips(&coder.compress(&[], rows)?, out);
        }
        let starts: Vec<usize> = (0..rows.len()).step_by(coder.strip_len()).collect();
        let compress = |&start: &usize| coder.compress_at(&[], rows, start);
        let mut ready = Vec::new();
        for group in starts.chunks(MAX_STRIPS.min(STRIPS_PER_THREAD * rayon::current_num_threads())) {
            let mut next = Ok(Vec::new());
            rayon::in_place_scope(|scope| {
                scope.spawn(|_| next = group.par_iter().with_max_len(1).map(compress).collect());
                self.write_strips(&ready, out)
            })?;
            ready = next?;
        }
        self.write_strips(&ready, out)
    }

    pub fn finish(mut self, out: &mut dyn Write) -> Result<()> {
        self.write_strips(&self.coder.compress(&self.above, &self.gathered)?, out)?;
        chunks::write(out, *b"IDAT", &[&EMPTY_LAST_BLOCK[..], &self.checksum.to_be_bytes()].concat())?;
        Ok(chunks::write(out, *b"IEND", &[])?)
    }
}
