//! The 3x3 Sobel gradients of each colour channel. Alpha is copied.
//!
//! With `d` a row's right less its left, and `s` its `2 * middle + (left + right)`:
//! `Gx = 2 * d[1] + (d[0] + d[2])` and `Gy = s[2] - s[0]`, in f32, which is exact for integers.

mod cuda;
mod reference;
mod simd;

pub(super) use cuda::mean_of_nine;

use super::tone::ToneCurve;
use super::{Frame, Kernel, Rect};
use crate::image::Depth;
use crate::sampling::Side;

/// What is made of the two gradients. `kernels/stencil.cu` numbers these alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Measure {
    L1,
    L2,
    X,
    Y,
}

/// How the GPU's Sobel kernel reads its source. Both ways give the same bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
#[non_exhaustive]
pub enum Variant {
    /// Straight from the texture
    Texture,
    /// From a tile staged in shared memory
    Shared,
}

#[derive(Debug)]
pub(crate) struct Gradients {
    pub measure: Measure,
    pub tone: ToneCurve,
    /// `None` picks the faster.
    pub variant: Option<Variant>,
}

impl Gradients {
    /// Whether the whole computation is exact in 16-bit integers.
    fn fits_16_bits(&self, frame: &Frame) -> bool {
        frame.input.is_plain_bytes() && self.measure != Measure::L2 && self.tone.gain == 1.0
    }
}

impl Measure {
    #[inline(always)]
    fn of(self, gx: f32, gy: f32) -> f32 {
        match self {
            Self::L1 => gx.abs() + gy.abs(),
            // In f64 the squares cannot overflow.
            Self::L2 => (f64::from(gx) * f64::from(gx) + f64::from(gy) * f64::from(gy)).sqrt() as f32,
            Self::X => gx,
            Self::Y => gy,
        }
    }
}

/// A measure as a level, before the gain. Only floats keep its sign.
#[inline(always)]
fn encode(format: &Side, measure: f32) -> f32 {
    let magnitude = if format.coding.linear { format.delinearize(measure.abs()) } else { measure.abs() };
    if format.layout.depth == Depth::F32 { magnitude.copysign(measure) } else { magnitude }
}

impl Kernel for Gradients {
    fn footprint(&self, _: &Frame, area: &Rect) -> Rect {
        super::grown(area, [1, 1])
    }

    fn cost(&self, frame: &Frame) -> f64 {
        if self.fits_16_bits(frame) { 0.25 } else { 1.5 }
    }

    super::on_each_device!();
}
