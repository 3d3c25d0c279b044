//! One strip of rows, filtered and deflated apart from the others.

use super::filter::RowFilter;
use super::huffman;
use super::trial::TrialArea;
use crate::backend::cpu::{Level, dispatch};
use crate::error::{Error, Result};
use crate::format::{Compression, copy_big_endian};
use crate::image::{Depth, Layout};
use crate::memory;
use std::cell::Cell;

const QUICK_LEVEL: i32 = 2;
const MEDIUM_LEVEL: i32 = 4;
const THOROUGH_LEVEL: i32 = 7;

/// Larger buffers are not kept for the next strip.
const MAX_KEPT_BYTES: usize = 4 << 20;

pub(super) struct Strip<'a> {
    pub layout: Layout,
    pub indexed: bool,
    /// The row before the first.
    pub above: &'a [u8],
    pub rows: &'a [u8],
}

/// Deflate blocks that end on a whole byte, so that strips can be joined.
pub(super) struct Compressed {
    pub bytes: Vec<u8>,
    /// The Adler-32 and the length of what they inflate to.
    pub checksum: u32,
    pub inflated_len: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Deflater {
    Huffman,
    Zlib { level: i32 },
}

pub(super) type Recipe = (RowFilter, Deflater);

/// The one that the GPU follows too.
pub(super) const FOR_PHOTOGRAPHS: Recipe = (RowFilter::Paeth, Deflater::Huffman);
pub(super) const FOR_DRAWINGS: Recipe = (RowFilter::Up, Deflater::Zlib { level: MEDIUM_LEVEL });

pub(super) fn quick(filter: RowFilter) -> Recipe {
    (filter, Deflater::Zlib { level: QUICK_LEVEL })
}

impl Strip<'_> {
    pub fn compress(&self, compression: Compression) -> Result<Compressed> {
        match compression {
            Compression::Fast => self.compress_by(FOR_PHOTOGRAPHS),
            Compression::Default if self.indexed => self.compress_by(quick(RowFilter::None)),
            Compression::Default => match TrialArea::of(self.layout, self.rows.len() / self.above.len()) {
                Some(area) => self.compress_by(area.judge(&area.copy_from(self))?),
                None => Ok(self.smallest(&[FOR_PHOTOGRAPHS, quick(RowFilter::Up)])?.1),
            },
            Compression::Best => {
                let (filter, _) =
                    self.smallest(&[RowFilter::None, RowFilter::Sub, RowFilter::Up, RowFilter::Paeth].map(quick))?.0;
                Ok(self.smallest(&[FOR_PHOTOGRAPHS, (filter, Deflater::Zlib { level: THOROUGH_LEVEL })])?.1)
            }
        }
    }

    fn smallest(&self, methods: &[Recipe]) -> Result<(Recipe, Compressed)> {
        let results = methods.iter().map(|&method| Ok((method, self.compress_by(method)?)));
        let results = results.collect::<Result<Vec<_>>>()?;
        Ok(results.into_iter().min_by_key(|(_, compressed)| compressed.bytes.len()).expect("a method is given"))
    }

    pub fn compress_by(&self, method: Recipe) -> Result<Compressed> {
        thread_local! {
            /// Faulting in a fresh buffer would take as long as filling it.
            static BUFFER: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
        }
        let len = self.rows.len() + self.rows.len() / self.above.len();
        let mut buffer = BUFFER.take();
        if buffer.len() < len + huffman::bound(len) {
            buffer = memory::zeroed(len + huffman::bound(len))?;
        }
        let (filtered, out) = buffer.split_at_mut(len);
        let size = dispatch!(Level::best(), self.code(method, filtered, out))?;
        let checksum = zlib_rs::adler32::adler32(1, filtered);
        let compressed = Compressed { bytes: out[..size].to_vec(), checksum, inflated_len: len as u64 };
        if buffer.len() <= MAX_KEPT_BYTES {
            BUFFER.set(buffer);
        }
        Ok(compressed)
    }

    #[inline(always)]
    fn code(&self, (filter, deflater): Recipe, filtered: &mut [u8], out: &mut [u8]) -> Result<usize> {
        self.filter(filter, filtered)?;
        let Deflater::Zlib { level } = deflater else {
            return Ok(huffman::compress(Level::best(), filtered, out));
        };
        let mut deflate = zlib_rs::Deflate::new(level, false, 15);
        let status = deflate.compress(filtered, out, zlib_rs::DeflateFlush::SyncFlush);
        status.map(|_| deflate.total_out() as usize).map_err(|error| Error::Encode(error.as_str().into()))
    }

    #[inline(always)]
    fn filter(&self, filter: RowFilter, filtered: &mut [u8]) -> Result<()> {
        let mut above = self.above;
        let mut swapped = memory::zeroed(if self.layout.depth == Depth::U16 { above.len() } else { 0 })?;
        for (row, line) in self.rows.chunks(above.len()).zip(filtered.chunks_mut(1 + above.len())) {
            line[0] = filter as u8;
            // Filters treat a sample's bytes apart, so the residuals can be swapped in place of the samples.
            let residuals = if swapped.is_empty() { &mut line[1..] } else { &mut swapped[..] };
            filter.apply(self.layout.pixel_bytes(), above, row, residuals);
            copy_big_endian(&swapped, &mut line[1..]);
            above = row;
        }
        Ok(())
    }
}
