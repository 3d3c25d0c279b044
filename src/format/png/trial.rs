//! Whether zlib's matches pay on a strip. A small part of it is compressed both ways, always on the host: estimates
//! that a GPU could make miss smooth drawings, whose files then grow severalfold.

use super::filter::RowFilter;
use super::huffman::HEADER_EXCESS;
use super::strip::{FOR_DRAWINGS, FOR_PHOTOGRAPHS, Recipe, Strip, quick};
use crate::error::Result;
use crate::image::Layout;

const TRIAL_BYTES: usize = 12 << 10;

/// A trial that the Huffman coder makes no larger is nearly blank.
const NEARLY_BLANK: f64 = 640.0;

/// Matches cost four times the time, so they must save this share of a trial's size.
const WORTHWHILE_GAIN: f64 = 0.04;

/// Where they save this much, a longer search for them pays too.
const LARGE_GAIN: f64 = 0.12;

/// A few rows from the middle of a strip.
#[derive(Clone, Copy)]
pub(super) struct TrialArea {
    /// From the strip's corner, in pixels.
    pub left: usize,
    pub top: usize,
    pub layout: Layout,
}

impl TrialArea {
    /// The most that [`Self::bytes`] gives.
    pub const MAX_BYTES: usize = TRIAL_BYTES + TRIAL_BYTES / 4;

    /// For a strip of so many `rows` of an image. `None` if it is so small that all of it is compressed both ways.
    pub fn of(image: Layout, rows: usize) -> Option<Self> {
        let width = (image.width as usize).min(TRIAL_BYTES / 4 / image.pixel_bytes());
        let height = rows.min(TRIAL_BYTES / (width * image.pixel_bytes()));
        let (left, layout) = ((image.width as usize - width) / 2, image.resized(width as u32, height as u32));
        (rows * image.row_bytes() > 4 * TRIAL_BYTES).then_some(Self { left, top: (rows - height) / 2, layout })
    }

    /// Of its rows, with the one above them.
    pub fn bytes(self) -> usize {
        (1 + self.layout.height as usize) * self.layout.row_bytes()
    }

    /// The row above it, and then its own.
    pub fn copy_from(self, strip: &Strip) -> Vec<u8> {
        let rows = std::iter::once(strip.above).chain(strip.rows.chunks(strip.above.len()));
        let parts = rows.map(|row| &row[self.left * self.layout.pixel_bytes()..][..self.layout.row_bytes()]);
        Vec::from_iter(parts.skip(self.top).take(1 + self.layout.height as usize)).concat()
    }

    /// The recipe for the whole strip, from a `copy` of this area.
    pub fn judge(self, copy: &[u8]) -> Result<Recipe> {
        let (above, rows) = copy.split_at(self.layout.row_bytes());
        if !repeats_itself(copy, rows) {
            return Ok(FOR_PHOTOGRAPHS);
        }
        let trial = Strip { layout: self.layout, indexed: false, above, rows };
        let size = |recipe| trial.compress_by(recipe).map(|compressed| compressed.bytes.len() as f64);
        // Over a whole strip, the Huffman coder's long header counts for nothing. In a nearly blank trial it
        // stays, and tips the choice to zlib: the rest of such a strip is likely to be text or lines.
        let by_huffman = size(FOR_PHOTOGRAPHS)?;
        let by_huffman = by_huffman - if by_huffman > NEARLY_BLANK { HEADER_EXCESS as f64 } else { 0.0 };
        Ok(match 1.0 - size(quick(RowFilter::Up))? / by_huffman {
            LARGE_GAIN.. => FOR_DRAWINGS,
            WORTHWHILE_GAIN.. => quick(RowFilter::Up),
            _ => FOR_PHOTOGRAPHS,
        })
    }
}

/// Whether the differences of `rows` from those `above` them repeat often enough that a trial is worth its time.
fn repeats_itself(above: &[u8], rows: &[u8]) -> bool {
    const HASH_BITS: u32 = 11;
    const ONE_IN: usize = 64;
    let differences = Vec::from_iter(rows.iter().zip(above).map(|(own, up)| own.wrapping_sub(*up)));
    let mut seen = [0_u64; 1 << HASH_BITS];
    let mut repeats = differences.array_windows().map(|&bytes| u64::from_le_bytes(bytes)).filter(|&word| {
        let slot = &mut seen[(word.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - HASH_BITS)) as usize];
        std::mem::replace(slot, word) == word
    });
    repeats.nth(rows.len().div_ceil(ONE_IN) - 1).is_some()
}
