//! The two sides of a computation, and rectangles of them.

use super::{Edge, Extended, Pixel, Side};
use crate::image::Raster;
use std::ops::Range;

/// Columns and rows. They count from the whole image's corner, so a tile computes what the whole would.
pub(crate) type Rect = [Range<i64>; 2];

/// What every pass knows of its source and its output.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Frame {
    pub input: Side,
    pub output: Side,
    pub edge: Edge,
    /// As the input stores it.
    pub background: Pixel,
}

impl Frame {
    pub fn extend<'a>(&self, raster: &'a Raster) -> Extended<'a> {
        Extended { raster, format: self.input, edge: self.edge, background: self.background }
    }

    pub fn whole_input(&self) -> Rect {
        self.input.layout.size().map(|len| 0..len)
    }

    pub fn whole_output(&self) -> Rect {
        self.output.layout.size().map(|len| 0..len)
    }
}

/// `area` with `reach` more pixels on each side.
pub(crate) fn grown(area: &Rect, reach: [i64; 2]) -> Rect {
    [0, 1].map(|axis| area[axis].start - reach[axis]..area[axis].end + reach[axis])
}

/// The number of pixels in a range that is not reversed.
#[inline(always)]
pub(crate) fn len(range: &Range<i64>) -> usize {
    (range.end - range.start) as usize
}
