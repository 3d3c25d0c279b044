//! A short Gaussian of plain bytes, in 16-bit integers. `resample` serves all others, in floats, and is slower.
//!
//! Columns are filtered first, then rows. The two values at each distance from the centre are added, weighted, and
//! truncated to 1/128 of a level. The result is rounded from about 1/100 of a level off the exact value.

mod cuda;
mod reference;
mod simd;

use super::{Frame, Kernel, Rect};
use crate::sampling::Side;

/// A longer window would not fit the GPU's registers.
const MAX_RADIUS: usize = 32;
/// The most that leave room for the sum of two levels.
const FRACTION_BITS: u32 = 7;

/// The filter on one axis.
#[derive(Clone, Debug)]
struct Bell {
    /// In 65536ths, for the pair of values at each distance. The first pair is the centre twice, so they sum to a half.
    weights: Vec<u16>,
}

impl Bell {
    /// Rounds the sums of `kernel`'s tails rather than its weights, so that no errors pile up.
    fn new(kernel: &[f64]) -> Self {
        let tail = |distance: usize| match distance {
            0 => 1 << 15,
            _ => (65536.0 * kernel[kernel.len() / 2 + distance..].iter().sum::<f64>()).round() as u16,
        };
        Self { weights: (0..=kernel.len() / 2).map(|distance| tail(distance) - tail(distance + 1)).collect() }
    }

    fn radius(&self) -> usize {
        self.weights.len() - 1
    }

    /// What a sum starts from: as much as truncating its terms loses on average.
    fn allowance(&self) -> u16 {
        self.weights.len() as u16 / 2
    }
}

#[inline(always)]
fn rounded(sum: u16) -> u8 {
    (sum.wrapping_add(1 << (FRACTION_BITS - 1)) >> FRACTION_BITS) as u8
}

#[derive(Clone, Debug)]
pub(crate) struct ShortGaussian {
    /// Across and down.
    bells: [Bell; 2],
}

impl ShortGaussian {
    /// The pass with these whole, symmetric `kernels`, if it serves them and the `input`.
    pub fn new(kernels: &[Vec<f64>; 2], input: Side) -> Option<Self> {
        let is_short = kernels.iter().all(|kernel| kernel.len() / 2 <= MAX_RADIUS);
        (is_short && input.is_plain_bytes()).then(|| Self { bells: kernels.each_ref().map(|kernel| Bell::new(kernel)) })
    }

    fn radii(&self) -> [i64; 2] {
        self.bells.each_ref().map(|bell| bell.radius() as i64)
    }
}

impl Kernel for ShortGaussian {
    fn footprint(&self, _: &Frame, area: &Rect) -> Rect {
        super::grown(area, self.radii())
    }

    fn cost(&self, _: &Frame) -> f64 {
        0.15 + 0.025 * self.radii().iter().sum::<i64>() as f64
    }

    super::on_each_device!();
}
