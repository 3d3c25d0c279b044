//! The last steps of sums and gradients: mean, gain, rounding and threshold. `kernels/tone.cuh` mirrors it.

use crate::raster::Depth;
use crate::sampling::{Format, Pixel};

/// Turns a colour value into its final level.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Tone {
    pub gain: f64,
    pub threshold: Option<f64>,
    /// As NVIDIA's samples do: truncate the value, multiply in f32, and truncate again.
    pub truncates: bool,
}

impl Tone {
    /// Rounding alone.
    pub const NEUTRAL: Self = Self { gain: 1.0, threshold: None, truncates: false };

    #[inline(always)]
    pub fn apply(&self, format: &Format, value: f64) -> f32 {
        let maxval = f64::from(format.maxval());
        let level = if format.layout.depth == Depth::F32 {
            f64::from((value * self.gain) as f32)
        } else {
            let product = if self.truncates {
                f64::from(value.floor() as f32 * self.gain as f32)
            } else {
                value * self.gain + 0.5
            };
            let positive = if product > 0.0 { product.floor() } else { 0.0 };
            if positive < maxval { positive } else { maxval }
        };
        match self.threshold {
            Some(threshold) if level > threshold => maxval as f32,
            Some(_) => 0.0,
            None => level as f32,
        }
    }

    /// One colour's final level, from the sums of its working values and of alpha's over `count` pixels.
    #[inline(always)]
    pub fn mean_color(&self, format: &Format, sum: f64, alpha_sum: f64, count: f64) -> f32 {
        let divisor = if format.coding.weighted { alpha_sum } else { count };
        let mean = if divisor <= 0.0 { 0.0 } else { sum / divisor };
        self.apply(format, if format.coding.linear { format.delinearize(mean as f32).into() } else { mean })
    }

    /// The final levels of the mean of `count` pixels whose working values add up to `sums`.
    pub fn mean(&self, format: &Format, sums: [f64; 4], count: f64) -> Pixel {
        let alpha_sum = sums[format.layout.channels - 1];
        let mut levels = [0.0; 4];
        for channel in 0..format.layout.color_channels() {
            levels[channel] = self.mean_color(format, sums[channel], alpha_sum, count);
        }
        if format.layout.has_alpha() {
            levels[format.layout.channels - 1] = Self::NEUTRAL.apply(format, alpha_sum / count);
        }
        levels
    }
}
