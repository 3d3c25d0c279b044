//! The means of a grid of blocks: as a small image (area scaling by whole ratios), or painted back (pixelize).
//!
//! Sums are in f64: down each column of a block, then those from the left. Sums of integers are
//! exact, so faster paths may take any order.

mod cuda;
mod reference;
mod simd;

use super::{Frame, Kernel, Rect};
use std::ops::Range;

/// The blocks along one axis.
#[derive(Clone, Debug)]
pub(crate) struct Grid {
    pub size: i64,
    /// Where the first block would start if it were whole.
    pub origin: i64,
    /// The pixels that take part: never empty, and inside the image.
    pub covered: Range<i64>,
}

impl Grid {
    /// Blocks of `size` over `covered`, one of which starts at `offset`.
    pub fn new(size: i64, offset: i64, covered: Range<i64>) -> Self {
        Self { size, origin: covered.start - (covered.start - offset).rem_euclid(size), covered }
    }

    pub fn block_of(&self, pixel: i64) -> i64 {
        (pixel - self.origin) / self.size
    }

    /// A pixel's place in its whole block.
    pub fn place_of(&self, pixel: i64) -> i64 {
        (pixel - self.origin) % self.size
    }

    /// The covered pixels of `blocks`.
    #[inline(always)]
    fn pixels(&self, blocks: Range<i64>) -> Range<i64> {
        let start = |block: i64| (self.origin + block * self.size).clamp(self.covered.start, self.covered.end);
        start(blocks.start)..start(blocks.end)
    }

    /// The blocks that `pixels` touch; empty if they touch none.
    fn blocks(&self, pixels: &Range<i64>) -> Range<i64> {
        let (first, end) = (pixels.start.max(self.covered.start), pixels.end.min(self.covered.end));
        if first < end { self.block_of(first)..self.block_of(end - 1) + 1 } else { 0..0 }
    }
}

#[derive(Debug)]
pub(crate) struct Blocks {
    pub grids: [Grid; 2],
    /// For each covered row, the places in a block that take its colour; the others take the background.
    /// `None` gives the means themselves, one pixel for each block.
    pub shape: Option<Vec<Range<i64>>>,
}

impl Blocks {
    /// Whether a block's sum, of values up to `largest`, fits 31 bits.
    fn sums_fit(&self, largest: u32) -> bool {
        let [width, height] = self.grids.each_ref().map(|grid| grid.size.min(grid.covered.end - grid.covered.start));
        (width * height).saturating_mul(largest.into()) < 1 << 31
    }
}

impl Kernel for Blocks {
    fn footprint(&self, _: &Frame, area: &Rect) -> Rect {
        [0, 1].map(|axis| {
            let (grid, range) = (&self.grids[axis], &area[axis]);
            if self.shape.is_none() {
                return grid.pixels(range.clone());
            }
            let summed = grid.pixels(grid.blocks(range));
            if summed.is_empty() { range.clone() } else { range.start.min(summed.start)..range.end.max(summed.end) }
        })
    }

    fn sums_footprint(&self) -> bool {
        true
    }

    fn cost(&self, frame: &Frame) -> f64 {
        let read = frame.input.layout.pixels() as f64 / frame.output.layout.pixels() as f64;
        read * if frame.input.is_plain_integer() { 0.2 } else { 0.8 }
    }

    super::on_each_device!();
}
