//! A separable filter given by weight tables: scaling, and the spline prefilter.
//!
//! Columns are filtered first, then rows. Each sum runs in tap order with fused steps.

mod cuda;
mod reference;
mod simd;

pub(crate) use simd::GROUP as ROW_GROUP;

use super::{Frame, Kernel, Rect};
use crate::sampling::weights::Weights;
use std::ops::Range;
use std::sync::OnceLock;

/// Taps are summed in f32 this many at a time, and those sums in f64, so that long filters do not drift.
const TAP_BLOCK: usize = 64;

#[derive(Debug)]
pub(crate) struct Resample {
    pub across: Weights,
    pub down: Weights,
    /// The source and output columns of the CPU's strips, cut once for all bands.
    strips: OnceLock<Vec<(Range<i64>, Range<i64>)>>,
}

impl Resample {
    pub fn new(across: Weights, down: Weights) -> Self {
        Self { across, down, strips: OnceLock::new() }
    }
}

impl Kernel for Resample {
    fn footprint(&self, _: &Frame, [columns, rows]: &Rect) -> Rect {
        [self.across.footprint(columns.clone()), self.down.footprint(rows.clone())]
    }

    fn cost(&self, frame: &Frame) -> f64 {
        let shrink = f64::from(frame.input.layout.width) / f64::from(frame.output.layout.width);
        0.3 + 0.03 * self.across.stride as f64 + shrink * (0.1 + 0.04 * self.down.stride as f64)
    }

    super::on_each_device!();
}
