//! A map of source points, with bounds for each block of it, so that a footprint need not read the map.

use super::points::Extent;
use crate::error::Result;
use crate::image::Raster;
use crate::memory;
use crate::pass::Rect;
use bytemuck::Zeroable;
use std::ops::Range;
use std::sync::Arc;

const BLOCK: usize = 16;

/// The least and greatest coordinates that are not NaN, and whether any is.
#[derive(Clone, Copy, Zeroable)]
struct PointBounds {
    low: [f32; 2],
    high: [f32; 2],
    has_gaps: bool,
}

impl PointBounds {
    const EMPTY: Self = Self { low: [f32::INFINITY; 2], high: [f32::NEG_INFINITY; 2], has_gaps: false };

    /// Comparisons pass over NaN, and cost less than `f32::min`.
    #[inline(always)]
    fn include(&mut self, other: &Self) {
        for axis in 0..2 {
            self.low[axis] = if other.low[axis] < self.low[axis] { other.low[axis] } else { self.low[axis] };
            self.high[axis] = if other.high[axis] > self.high[axis] { other.high[axis] } else { self.high[axis] };
        }
        self.has_gaps |= other.has_gaps;
    }
}

pub(crate) struct PointMap {
    /// Two channels of f32.
    raster: Arc<Raster>,
    blocks: Vec<PointBounds>,
    blocks_across: usize,
}

impl std::fmt::Debug for PointMap {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_tuple("PointMap").field(&self.raster.layout().size()).finish()
    }
}

impl PointMap {
    pub fn new(raster: Arc<Raster>) -> Result<Self> {
        let [width, height] = raster.layout().size().map(|len| len as usize);
        let blocks_across = width.div_ceil(BLOCK);
        let mut blocks: Vec<PointBounds> = memory::zeroed(blocks_across * height.div_ceil(BLOCK))?;
        blocks.fill(PointBounds::EMPTY);
        for (y, row) in raster.as_slice::<f32>().as_chunks::<2>().0.chunks(width).enumerate() {
            for (block, points) in blocks[y / BLOCK * blocks_across..].iter_mut().zip(row.chunks(BLOCK)) {
                let mut bounds = *block;
                for &point in points {
                    bounds.include(&PointBounds {
                        low: point,
                        high: point,
                        has_gaps: point[0].is_nan() | point[1].is_nan(),
                    });
                }
                *block = bounds;
            }
        }
        Ok(Self { raster, blocks, blocks_across })
    }

    /// The points of whole `rows`.
    #[inline(always)]
    pub(super) fn rows(&self, rows: Range<i64>) -> &[[f32; 2]] {
        let width = self.raster.layout().width as usize;
        &self.raster.as_slice::<f32>().as_chunks().0[rows.start as usize * width..rows.end as usize * width]
    }

    #[inline(always)]
    pub(super) fn row(&self, y: i64) -> &[[f32; 2]] {
        self.rows(y..y + 1)
    }

    #[inline(always)]
    pub(super) fn anchored([x, y]: [f32; 2], anchors: [f64; 2]) -> [u64; 2] {
        [(f64::from(x) + anchors[0]).to_bits(), (f64::from(y) + anchors[1]).to_bits()]
    }

    pub(super) fn extent(&self, area: &Rect, anchor: f64) -> Extent {
        let [columns, rows] =
            area.clone().map(|range| range.start as usize / BLOCK..(range.end as usize).div_ceil(BLOCK));
        let mut bounds = PointBounds::EMPTY;
        for row in rows {
            self.blocks[row * self.blocks_across..][columns.clone()].iter().for_each(|block| bounds.include(block));
        }
        if (0..2).any(|axis| bounds.low[axis] > bounds.high[axis]) {
            return Extent::Nowhere;
        }
        Extent::round(&[bounds.low, bounds.high].map(|point| Self::anchored(point, [anchor; 2])), 0, bounds.has_gaps)
    }
}
