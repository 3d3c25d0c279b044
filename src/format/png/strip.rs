//! One strip of rows, filtered and deflated apart from the others.

use super::filter::RowFilter;
use super::huffman;
use crate::backend::cpu::{Level, dispatch};
use crate::error::{Error, Result};
use crate::format::{Compression, copy_big_endian};
use crate::image::{Depth, Layout};
use crate::memory;
use std::cell::Cell;

/// How much of a strip is compressed both ways, to see whether matches pay.
const TRIAL_BYTES: usize = 12 << 10;

/// A trial that the Huffman coder makes no larger is nearly blank.
const NEARLY_BLANK: f64 = 640.0;

/// Matches cost four times the time, so they must save this share of a trial's size.
const WORTHWHILE_GAIN: f64 = 0.04;

/// Where they save this much, a longer search for them pays too.
const LARGE_GAIN: f64 = 0.12;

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

#[derive(Clone, Copy)]
enum Deflater {
    Huffman,
    Zlib { level: i32 },
}

type Recipe = (RowFilter, Deflater);

const FOR_PHOTOGRAPHS: Recipe = (RowFilter::Paeth, Deflater::Huffman);

impl Strip<'_> {
    pub fn compress(&self, compression: Compression) -> Result<Compressed> {
        let quick = |filter| (filter, Deflater::Zlib { level: QUICK_LEVEL });
        match compression {
            Compression::Fast => self.compress_by(FOR_PHOTOGRAPHS),
            Compression::Default if self.indexed => self.compress_by(quick(RowFilter::None)),
            Compression::Default if self.rows.len() <= 4 * TRIAL_BYTES => {
                Ok(self.smallest(&[FOR_PHOTOGRAPHS, quick(RowFilter::Up)])?.1)
            }
            Compression::Default => {
                let (above, rows, layout) = self.trial_part();
                if !repeats_itself(&above, &rows) {
                    return self.compress_by(FOR_PHOTOGRAPHS);
                }
                let trial = Strip { layout, above: &above, rows: &rows, ..*self };
                let size = |method| trial.compress_by(method).map(|compressed| compressed.bytes.len() as f64);
                // Over a whole strip, the Huffman coder's long header counts for nothing. In a nearly blank trial it
                // stays, and tips the choice to zlib: the rest of such a strip is likely to be text or lines.
                let by_huffman = size(FOR_PHOTOGRAPHS)?;
                let by_huffman =
                    by_huffman - if by_huffman > NEARLY_BLANK { huffman::HEADER_EXCESS as f64 } else { 0.0 };
                self.compress_by(match 1.0 - size(quick(RowFilter::Up))? / by_huffman {
                    LARGE_GAIN.. => (RowFilter::Up, Deflater::Zlib { level: MEDIUM_LEVEL }),
                    WORTHWHILE_GAIN.. => quick(RowFilter::Up),
                    _ => FOR_PHOTOGRAPHS,
                })
            }
            Compression::Best => {
                let (filter, _) =
                    self.smallest(&[RowFilter::None, RowFilter::Sub, RowFilter::Up, RowFilter::Paeth].map(quick))?.0;
                Ok(self.smallest(&[FOR_PHOTOGRAPHS, (filter, Deflater::Zlib { level: THOROUGH_LEVEL })])?.1)
            }
        }
    }

    /// A few rows from the middle of the strip: the row above them, the rows, and their layout.
    fn trial_part(&self) -> (Vec<u8>, Vec<u8>, Layout) {
        let (row_bytes, pixel) = (self.above.len(), self.layout.pixel_bytes());
        let width = (self.layout.width as usize).min(TRIAL_BYTES / 4 / pixel);
        let left = (self.layout.width as usize - width) / 2 * pixel;
        let (available, wanted) = (self.rows.len() / row_bytes, TRIAL_BYTES / (width * pixel));
        let rows = std::iter::once(self.above).chain(self.rows.chunks(row_bytes));
        let rows = rows.skip(available.saturating_sub(wanted) / 2).take(wanted + 1);
        let mut above = rows.map(|row| &row[left..][..width * pixel]).collect::<Vec<_>>().concat();
        let rows = above.split_off(width * pixel);
        (above, rows, self.layout.resized(width as u32, wanted as u32))
    }

    fn smallest(&self, methods: &[Recipe]) -> Result<(Recipe, Compressed)> {
        let results = methods.iter().map(|&method| Ok((method, self.compress_by(method)?)));
        let results = results.collect::<Result<Vec<_>>>()?;
        Ok(results.into_iter().min_by_key(|(_, compressed)| compressed.bytes.len()).expect("a method is given"))
    }

    fn compress_by(&self, method: Recipe) -> Result<Compressed> {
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
        match deflater {
            Deflater::Huffman => Ok(huffman::compress(filtered, out)),
            Deflater::Zlib { level } => {
                let mut deflate = zlib_rs::Deflate::new(level, false, 15);
                let status = deflate.compress(filtered, out, zlib_rs::DeflateFlush::SyncFlush);
                status.map(|_| deflate.total_out() as usize).map_err(|error| Error::Encode(error.as_str().into()))
            }
        }
    }
}

/// Whether the differences between rows repeat often enough that a trial of matches is worth its time.
fn repeats_itself(above: &[u8], rows: &[u8]) -> bool {
    const HASH_BITS: u32 = 11;
    const ONE_IN: usize = 64;
    let mut differences = rows.to_vec();
    let (first, rest) = differences.split_at_mut(above.len());
    RowFilter::Up.apply(0, above, &rows[..above.len()], first);
    RowFilter::Up.apply(0, rows, &rows[above.len()..], rest);
    let (mut seen, mut repeats) = ([0_u64; 1 << HASH_BITS], 0);
    for word in differences.array_windows().map(|&bytes| u64::from_le_bytes(bytes)) {
        let slot = &mut seen[(word.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - HASH_BITS)) as usize];
        repeats += usize::from(std::mem::replace(slot, word) == word);
    }
    repeats * ONE_IN >= rows.len()
}
