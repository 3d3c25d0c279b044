//! Samples the source at one position for each output pixel: rotation, nearest scaling and padding.
//! `remap` takes any positions, and several for a pixel.

mod bytes;
#[cfg(target_arch = "x86_64")]
mod bytes_avx;
mod cuda;
mod gather;
mod nearest;
mod positions;
mod reference;
pub(crate) mod remap;
mod simd;
#[cfg(target_arch = "x86_64")]
mod squares;

pub(crate) use positions::{FRACTION_BITS, ONE, Positions};

use super::{Frame, Kernel, Rect};
use crate::image::Depth;
use crate::sampling::Filter;
use crate::sampling::polynomial::{self, Polynomials};

/// How many bits of a position's fraction lie below the texture unit's eight.
const SUBTEXEL_SHIFT: u32 = FRACTION_BITS - 8;

/// Unless it only copies pixels, its tiles are sized for positions that do not shrink the image:
/// see [`Positions::can_filter`].
#[derive(Debug)]
pub(crate) struct GridWarp {
    pub positions: Positions,
    pub interpolation: Interpolation,
}

#[derive(Debug)]
pub(crate) enum Interpolation {
    /// Copies the stored pixel.
    Nearest,
    /// One fetch of the texture unit.
    TextureLinear,
    /// The cubic B-spline as four fetches, with a [`FetchPair`] for each 256th of a pixel.
    TextureCubic(Vec<FetchPair>),
    /// Full weights: each column of taps is summed downward, then the columns from the left.
    Exact { taps: usize, polynomials: Box<Polynomials> },
}

/// The two linear fetches that stand for the four taps of a cubic B-spline on one axis.
#[repr(C)]
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
pub(crate) struct FetchPair {
    /// In 256ths of a pixel, from the second tap.
    offsets: [i32; 2],
    weights: [f32; 2],
}

/// The offsets from the second tap, and the weights, of the two fetches at `fraction`.
pub(crate) fn cubic_fetches(fraction: f64) -> [(f64, f64); 2] {
    let taps = Filter::Bspline.weights(fraction);
    let (near, far) = (taps[0] + taps[1], taps[2] + taps[3]);
    [(taps[1] / near - 1.0, near), (taps[3] / far + 1.0, far)]
}

impl Interpolation {
    pub fn exact(filter: Filter) -> Self {
        Self::Exact { taps: filter.taps(), polynomials: Box::new(polynomial::fit(filter)) }
    }

    pub fn texture_cubic() -> Self {
        let pair = |step: u32| {
            let fetches = cubic_fetches(f64::from(step) / 256.0);
            FetchPair {
                offsets: fetches.map(|(offset, _)| (offset * 256.0 + 0.5).floor() as i32),
                weights: fetches.map(|(_, weight)| weight as f32),
            }
        };
        Self::TextureCubic((0..256).map(pair).collect())
    }

    fn taps(&self) -> usize {
        match self {
            Self::Nearest => 1,
            Self::TextureLinear => 2,
            Self::TextureCubic(_) => 4,
            Self::Exact { taps, .. } => *taps,
        }
    }

    fn cost(&self, frame: &Frame) -> f64 {
        let channels = frame.input.layout.channels as f64;
        match self {
            Interpolation::Nearest => 1.2 / channels,
            Interpolation::TextureLinear if frame.input.layout.depth == Depth::F32 => 4.0,
            Interpolation::TextureLinear => 1.0,
            Interpolation::TextureCubic(_) => 16.0,
            Interpolation::Exact { taps, .. } => (taps * taps) as f64 * (0.07 + 0.05 / channels) + 0.6,
        }
    }

    /// Added to positions, so that dropping the bits which the interpolation ignores rounds them.
    fn bias(&self) -> i64 {
        match self {
            Self::Nearest => ONE / 2,
            Self::TextureLinear | Self::TextureCubic(_) => 1 << (SUBTEXEL_SHIFT - 1),
            Self::Exact { .. } => 0,
        }
    }
}

impl GridWarp {
    /// The source position of an output pixel, ready to be truncated.
    #[inline(always)]
    fn position(&self, x: i64, y: i64) -> [i64; 2] {
        let ([x, y], bias) = (self.positions.at(x, y), self.interpolation.bias());
        [x + bias, y + bias]
    }
}

impl Kernel for GridWarp {
    fn footprint(&self, _: &Frame, [columns, rows]: &Rect) -> Rect {
        let (right, bottom) = (columns.end - 1, rows.end - 1);
        let corners = [(columns.start, rows.start), (right, rows.start), (columns.start, bottom), (right, bottom)];
        let corners = corners.map(|(x, y)| self.position(x, y));
        let (taps, slack) = (self.interpolation.taps() as i64, self.positions.slack());
        [0, 1].map(|axis| {
            let [a, b, c, d] = corners.map(|corner| corner[axis] >> FRACTION_BITS);
            a.min(b).min(c).min(d) - (taps - 1) / 2 - slack..a.max(b).max(c).max(d) + taps / 2 + 1 + slack
        })
    }

    fn cost(&self, frame: &Frame) -> f64 {
        self.interpolation.cost(frame)
    }

    super::on_each_device!();
}
