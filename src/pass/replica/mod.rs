//! Scales bytes with the arithmetic of another library, to its last bit.
//!
//! Whole weights are held in f32, which has room for them. Sums of integers wrap at 32 bits, as the libraries' do.

mod cuda;
mod reference;
mod simd;

use super::{Frame, Kernel, Rect};
use crate::sampling::weights::Weights;

/// The fraction of Pillow's weights.
pub(crate) const PILLOW_BITS: u32 = 22;

#[derive(Debug)]
pub(crate) enum Replica {
    Pillow(PillowAxis),
    Opencv(OpencvAxes),
}

/// Filters one axis, and rounds half up to bytes. No tap lies outside the image.
#[derive(Debug)]
pub(crate) struct PillowAxis {
    /// 0 across, 1 down.
    pub axis: usize,
    pub weights: Weights,
    /// The first source pixel that is kept on the other axis.
    pub offset: i64,
    /// Whether colour is first multiplied by alpha, and whether it is divided by alpha at the end. Each gives bytes.
    pub multiplies: bool,
    pub divides: bool,
}

/// Sums each row of taps from the left, then those sums from the top. Only rows may lie outside the image.
#[derive(Debug)]
pub(crate) struct OpencvAxes {
    pub across: Weights,
    pub down: Weights,
    pub sums: OpencvSums,
}

/// As in `kernels/replica.cu`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum OpencvSums {
    /// Weights of 11 bits. Each row's term is truncated to quarter levels, and their sum rounds half up.
    Quarters,
    /// Weights of 1. The sum is multiplied by the reciprocal of their number in f32, and rounds half to even.
    Whole,
    /// In f32, with no step fused. The sum rounds half to even.
    Floats,
}

impl OpencvAxes {
    fn reciprocal_of_count(&self) -> f32 {
        1.0 / (i64::from(self.across.taps[0].count) * i64::from(self.down.taps[0].count)) as f32
    }
}

#[inline(always)]
fn pillow_level(sum: i32) -> u8 {
    (sum.wrapping_add(1 << (PILLOW_BITS - 1)) >> PILLOW_BITS).clamp(0, 255) as u8
}

#[inline(always)]
fn times_alpha(color: u8, alpha: u8) -> u8 {
    let product = u16::from(color) * u16::from(alpha) + 128;
    ((product + (product >> 8)) >> 8) as u8
}

/// Rounded down. The quotient is never near enough to a level for f32 to reach it wrongly.
#[inline(always)]
fn over_alpha(color: u8, alpha: u8) -> u8 {
    if alpha == 0 { color } else { (255.0 * f32::from(color) / f32::from(alpha)) as u8 }
}

/// A row's term, in quarter levels.
#[inline(always)]
fn quarters(weight: i32, row_sum: i32) -> i32 {
    (weight * (row_sum >> 4)) >> 16
}

impl Kernel for Replica {
    fn footprint(&self, _: &Frame, area: &Rect) -> Rect {
        match self {
            Self::Pillow(PillowAxis { axis, weights, offset, .. }) => {
                let mut read = area.clone().map(|range| range.start + offset..range.end + offset);
                read[*axis] = weights.footprint(area[*axis].clone());
                read
            }
            Self::Opencv(OpencvAxes { across, down, .. }) => {
                [across.footprint(area[0].clone()), down.footprint(area[1].clone())]
            }
        }
    }

    fn cost(&self, _: &Frame) -> f64 {
        match self {
            Self::Pillow(PillowAxis { axis, weights, .. }) => [0.08, 0.035][*axis] * (1 + weights.stride) as f64,
            Self::Opencv(OpencvAxes { across, down, .. }) => 0.4 + 0.08 * (across.stride * down.stride) as f64,
        }
    }

    super::on_each_device!();
}
