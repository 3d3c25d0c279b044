//! One strip of rows, filtered and deflated apart from the others.

use super::filter::RowFilter;
use super::huffman::{self, HuffmanPlan};
use super::prospect::MatchProspect;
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

/// Sees the Huffman coder's plan, and may name a recipe of zlib's to follow instead.
type SecondThought<'a> = &'a mut dyn FnMut(&HuffmanPlan) -> Result<Option<Recipe>>;

const FOR_PHOTOGRAPHS: Recipe = (RowFilter::Paeth, Deflater::Huffman);
const FOR_DRAWINGS: Recipe = (RowFilter::Up, Deflater::Zlib { level: MEDIUM_LEVEL });

fn quick(filter: RowFilter) -> Recipe {
    (filter, Deflater::Zlib { level: QUICK_LEVEL })
}

impl Strip<'_> {
    pub fn compress(&self, compression: Compression) -> Result<Compressed> {
        match compression {
            Compression::Fast => self.compress_by(FOR_PHOTOGRAPHS),
            Compression::Default if self.indexed => self.compress_by(quick(RowFilter::None)),
            Compression::Default if self.rows.len() <= 4 * TRIAL_BYTES => {
                let mut by_zlib = None;
                let by_huffman = self.compress_or_switch(FOR_PHOTOGRAPHS, &mut |plan| {
                    if MatchProspect::of(plan) != MatchProspect::Poor {
                        by_zlib = Some(self.compress_by(quick(RowFilter::Up))?);
                    }
                    Ok(None)
                })?;
                Ok(by_zlib.filter(|by_zlib| by_zlib.bytes.len() < by_huffman.bytes.len()).unwrap_or(by_huffman))
            }
            Compression::Default => {
                self.compress_or_switch(FOR_PHOTOGRAPHS, &mut |plan| match MatchProspect::of(plan) {
                    MatchProspect::Poor => Ok(None),
                    MatchProspect::Open => self.try_zlib(),
                    MatchProspect::Rich => Ok(Some(FOR_DRAWINGS)),
                })
            }
            Compression::Best => {
                let (filter, _) =
                    self.smallest(&[RowFilter::None, RowFilter::Sub, RowFilter::Up, RowFilter::Paeth].map(quick))?.0;
                Ok(self.smallest(&[FOR_PHOTOGRAPHS, (filter, Deflater::Zlib { level: THOROUGH_LEVEL })])?.1)
            }
        }
    }

    /// The recipe of zlib's that pays on a part of the strip, if any.
    fn try_zlib(&self) -> Result<Option<Recipe>> {
        let (above, rows, layout) = self.trial_part();
        let trial = Strip { layout, above: &above, rows: &rows, ..*self };
        let size = |method| trial.compress_by(method).map(|compressed| compressed.bytes.len() as f64);
        // Over a whole strip, the Huffman coder's long header counts for nothing. In a nearly blank trial it
        // stays, and tips the choice to zlib: the rest of such a strip is likely to be text or lines.
        let by_huffman = size(FOR_PHOTOGRAPHS)?;
        let by_huffman = by_huffman - if by_huffman > NEARLY_BLANK { huffman::HEADER_EXCESS as f64 } else { 0.0 };
        Ok(match 1.0 - size(quick(RowFilter::Up))? / by_huffman {
            LARGE_GAIN.. => Some(FOR_DRAWINGS),
            WORTHWHILE_GAIN.. => Some(quick(RowFilter::Up)),
            _ => None,
        })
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
        self.compress_or_switch(method, &mut |_| Ok(None))
    }

    fn compress_or_switch(&self, method: Recipe, second_thought: SecondThought) -> Result<Compressed> {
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
        let size = dispatch!(Level::best(), self.code(method, second_thought, filtered, out))?;
        let checksum = zlib_rs::adler32::adler32(1, filtered);
        let compressed = Compressed { bytes: out[..size].to_vec(), checksum, inflated_len: len as u64 };
        if buffer.len() <= MAX_KEPT_BYTES {
            BUFFER.set(buffer);
        }
        Ok(compressed)
    }

    #[inline(always)]
    fn code(
        &self,
        mut method: Recipe,
        second_thought: SecondThought,
        filtered: &mut [u8],
        out: &mut [u8],
    ) -> Result<usize> {
        let level = loop {
            self.filter(method.0, filtered)?;
            if let Deflater::Zlib { level } = method.1 {
                break level;
            }
            let plan = HuffmanPlan::of(filtered);
            let Some(other) = second_thought(&plan)? else { return Ok(huffman::compress(Level::best(), plan, out)) };
            method = other;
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
