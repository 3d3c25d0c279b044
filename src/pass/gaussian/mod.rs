//! A short Gaussian of bytes. `resample` serves all others, but is slower: it knows neither that every pixel has the
//! same weights, nor that they are symmetric.
//!
//! Columns are filtered first, then rows. A sum starts with the centre's product, and then takes in the two values
//! at each distance, added to each other, in one fused step.

mod cuda;
mod reference;
mod simd;

use super::{Frame, Kernel, Rect};
use crate::image::Depth;
use crate::sampling::Side;

/// A longer window would not fit the GPU's registers.
const MAX_RADIUS: usize = 32;

#[derive(Clone, Debug)]
pub(crate) struct ShortGaussian {
    /// Across and down, from the centre outward.
    weights: [Vec<f32>; 2],
}

impl ShortGaussian {
    /// The pass with these whole, symmetric `kernels`, if it serves them and the `input`.
    pub fn new(kernels: &[Vec<f64>; 2], input: Side) -> Option<Self> {
        let is_short = kernels.iter().all(|kernel| kernel.len() / 2 <= MAX_RADIUS);
        let half = |kernel: &Vec<f64>| kernel[kernel.len() / 2..].iter().map(|&weight| weight as f32).collect();
        (is_short && input.layout.depth == Depth::U8 && !input.coding.linear)
            .then(|| Self { weights: kernels.each_ref().map(half) })
    }

    fn radii(&self) -> [i64; 2] {
        self.weights.each_ref().map(|weights| weights.len() as i64 - 1)
    }
}

impl Kernel for ShortGaussian {
    fn footprint(&self, _: &Frame, area: &Rect) -> Rect {
        super::grown(area, self.radii())
    }

    fn cost(&self, _: &Frame) -> f64 {
        0.2 + 0.04 * self.radii().iter().sum::<i64>() as f64
    }

    super::on_each_device!();
}
