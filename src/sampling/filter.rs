//! The filters, as functions of distance in f64.
//!
//! Sines come from `libm`, so that plans do not depend on the platform's C library.

use std::f64::consts::PI;

/// An interpolation or resampling filter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
#[non_exhaustive]
pub enum Filter {
    /// The nearest pixel: never invents a value
    Nearest,
    /// The triangle
    Linear,
    /// Catmull-Rom
    Cubic,
    /// Mitchell-Netravali, B = C = 1/3
    Mitchell,
    /// The cubic B-spline: smooth, and does not pass through the samples
    Bspline,
    /// The cubic B-spline after a prefilter: passes through the samples
    Spline,
    /// Lanczos, with three lobes
    Lanczos3,
    /// Exact fractional coverage (scale only)
    Area,
}

/// Where the spline prefilter is cut off. Its next tap would be 5e-9.
pub(crate) const PREFILTER_RADIUS: i64 = 14;

impl Filter {
    /// How many samples an interpolation reads on each axis.
    pub(crate) fn taps(self) -> usize {
        match self {
            Self::Nearest | Self::Area => 1,
            Self::Linear => 2,
            Self::Cubic | Self::Mitchell | Self::Bspline | Self::Spline => 4,
            Self::Lanczos3 => 6,
        }
    }

    /// Whether sampling at a pixel's centre gives that pixel.
    pub(crate) fn interpolates(self) -> bool {
        !matches!(self, Self::Mitchell | Self::Bspline)
    }

    /// The kernel at `offset` from the sampled point. For `Spline`, it weights prefiltered samples.
    pub(crate) fn kernel(self, offset: f64) -> f64 {
        let distance = offset.abs();
        match self {
            Self::Nearest | Self::Area => f64::from(offset > -0.5 && offset <= 0.5),
            Self::Linear => (1.0 - distance).max(0.0),
            Self::Cubic => bc_spline(0.0, 0.5, distance),
            Self::Mitchell => bc_spline(1.0 / 3.0, 1.0 / 3.0, distance),
            Self::Bspline | Self::Spline => bc_spline(1.0, 0.0, distance),
            Self::Lanczos3 if distance < 3.0 => sinc(distance) * sinc(distance / 3.0),
            Self::Lanczos3 => 0.0,
        }
    }

    /// Weights that sum to one, for a point `fraction` past the sample before the middle of the taps.
    pub(crate) fn weights(self, fraction: f64) -> Vec<f64> {
        let before = (self.taps() as f64 / 2.0 - 1.0).max(0.0);
        normalized((0..self.taps()).map(|tap| self.kernel(tap as f64 - before - fraction)).collect())
    }
}

/// The impulse response of the recursive B-spline prefilter. As a fixed kernel it tiles and vectorises.
pub(crate) fn prefilter_weights() -> Vec<f64> {
    let pole = 3f64.sqrt() - 2.0;
    normalized((-PREFILTER_RADIUS..=PREFILTER_RADIUS).map(|tap| (0..tap.abs()).map(|_| pole).product()).collect())
}

pub(crate) fn normalized(mut weights: Vec<f64>) -> Vec<f64> {
    let sum: f64 = weights.iter().sum();
    weights.iter_mut().for_each(|weight| *weight /= sum);
    weights
}

/// Mitchell and Netravali's two-parameter family of cubics.
fn bc_spline(b: f64, c: f64, x: f64) -> f64 {
    if x < 1.0 {
        (((12.0 - 9.0 * b - 6.0 * c) * x + (12.0 * b + 6.0 * c - 18.0)) * x * x + (6.0 - 2.0 * b)) / 6.0
    } else if x < 2.0 {
        (2.0 - x) * (2.0 - x) * (b * (2.0 - x) + 6.0 * c * (1.0 - x)) / 6.0
    } else {
        0.0
    }
}

/// Exactly zero at whole numbers, so that such taps can be dropped.
fn sinc(x: f64) -> f64 {
    if x.fract() == 0.0 { f64::from(x == 0.0) } else { libm::sin(PI * x) / (PI * x) }
}
