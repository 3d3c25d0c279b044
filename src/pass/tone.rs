//! The last steps of sums and gradients: mean, gain, rounding and threshold. `kernels/tone.cuh` mirrors it.

use crate::image::{Depth, saturate};
use crate::sampling::{Pixel, Side};

/// Turns a colour value into its final level.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct ToneCurve {
    pub gain: f64,
    pub threshold: Option<f64>,
    /// As NVIDIA's samples do: truncate the value, multiply in f32, and truncate again.
    pub truncates: bool,
}

impl ToneCurve {
    /// Rounding alone.
    pub const NEUTRAL: Self = Self { gain: 1.0, threshold: None, truncates: false };

    pub fn apply(&self, format: &Side, value: f64) -> f32 {
        let mut level = [0.0];
        self.apply_to_all(format, &[value], &mut level);
        level[0]
    }

    /// One plain loop for each case, so that they vectorise.
    #[inline(always)]
    pub fn apply_to_all<T: Copy + Into<f64>>(&self, format: &Side, values: &[T], levels: &mut [f32]) {
        let (gain, maxval) = (self.gain, format.maxval());
        let pairs = levels.iter_mut().zip(values);
        if format.layout.depth == Depth::F32 {
            for (level, &value) in pairs {
                *level = (value.into() * gain) as f32;
            }
        } else if self.truncates {
            for (level, &value) in pairs {
                *level = saturate((value.into().floor() as f32 * gain as f32).floor(), maxval);
            }
        } else {
            for (level, &value) in pairs {
                *level = saturate((value.into() * gain + 0.5).floor() as f32, maxval);
            }
        }
        if let Some(threshold) = self.threshold {
            for level in levels {
                *level = if f64::from(*level) > threshold { maxval } else { 0.0 };
            }
        }
    }

    /// The final levels of the mean of `count` pixels whose working values add up to `sums`.
    pub fn mean(&self, format: &Side, sums: [f64; 4], count: f64) -> Pixel {
        let alpha_sum = sums[format.layout.channels - 1];
        let mut levels = [0.0; 4];
        for channel in 0..format.color_channels() {
            let mean = divide(sums[channel], if format.coding.weighted { alpha_sum } else { count });
            levels[channel] =
                self.apply(format, if format.coding.linear { format.delinearize(mean as f32).into() } else { mean });
        }
        if format.has_alpha() {
            levels[format.layout.channels - 1] = Self::NEUTRAL.apply(format, alpha_sum / count);
        }
        levels
    }
}

/// A colour's sum over its weight. Where nothing is visible, colour is 0.
#[inline(always)]
pub(crate) fn divide(sum: f64, weight: f64) -> f64 {
    let mean = sum / weight;
    if weight <= 0.0 { 0.0 } else { mean }
}
