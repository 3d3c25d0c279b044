//! The flags of the operations that leave pixels in their places.

use super::{Alternatives, OperationArgs, SharedArgs};
use crate::cli::values;
use clap::Args;
use texresample::ops::{Axis, Gaussian, MovingAverage, Norm, Pixelize, Region, Shape, Sobel, Tone, Variant};

#[derive(Args, Clone, Debug)]
struct RegionArgs {
    /// Change only this part, which may overhang the image; repeat for more
    #[arg(long, value_name = "X,Y,WxH", allow_hyphen_values = true, value_parser = values::region)]
    region: Vec<Region>,
}

#[derive(Args, Clone, Debug)]
pub struct PixelizeArgs {
    /// The size of a block
    #[arg(long, value_name = "W[xH]", default_value = "16", allow_hyphen_values = true, value_parser = values::block)]
    block: [u32; 2],
    /// Where a block starts; may be negative
    #[arg(long, value_name = "X,Y", default_value = "0,0", allow_hyphen_values = true, value_parser = values::offset)]
    offset: [i32; 2],
    #[command(flatten)]
    parts: RegionArgs,
    /// The shape drawn in each block
    #[arg(long, default_value = "square")]
    shape: Shape,
    /// The shape's size within its block: above 0, at most 1
    #[arg(long, value_name = "RX[,RY]", default_value = "1", allow_hyphen_values = true, value_parser = values::ratio)]
    ratio: [f64; 2],
    #[command(flatten)]
    shared: SharedArgs,
}

impl OperationArgs for PixelizeArgs {
    const NAME: &'static str = "pixelize";

    fn stages(&self) -> Vec<Alternatives> {
        let mut pixelize = Pixelize::default();
        let mut regions = self.parts.region.iter().copied();
        (pixelize.region, pixelize.more_regions) = (regions.next(), regions.collect());
        (pixelize.block, pixelize.offset) = (self.block, self.offset);
        (pixelize.shape, pixelize.ratio) = (self.shape, self.ratio);
        self.shared.around(pixelize)
    }
}

#[derive(Args, Clone, Debug)]
struct ToneArgs {
    /// Multiply by this before rounding
    #[arg(long, value_name = "F", default_value = "1", allow_hyphen_values = true, value_parser = values::level)]
    gain: f64,
    /// Give full scale where the result is above this level, and 0 elsewhere
    #[arg(long, value_name = "N", allow_hyphen_values = true, value_parser = values::level)]
    threshold: Option<f64>,
}

impl ToneArgs {
    fn tone(&self) -> Tone {
        let mut tone = Tone::default();
        (tone.gain, tone.threshold) = (self.gain, self.threshold);
        tone
    }
}

#[derive(Args, Clone, Debug)]
pub struct SobelArgs {
    /// How the two gradients combine
    #[arg(long, default_value = "l1")]
    norm: Norm,
    /// One gradient alone: its magnitude, or signed with --depth f32
    #[arg(long)]
    axis: Option<Axis>,
    /// How the GPU reads the source [default: the faster]
    #[arg(long)]
    variant: Option<Variant>,
    #[command(flatten)]
    tone: ToneArgs,
    #[command(flatten)]
    shared: SharedArgs,
}

impl OperationArgs for SobelArgs {
    const NAME: &'static str = "sobel";

    fn stages(&self) -> Vec<Alternatives> {
        let mut sobel = Sobel::default();
        (sobel.norm, sobel.axis, sobel.variant, sobel.tone) = (self.norm, self.axis, self.variant, self.tone.tone());
        self.shared.around(sobel)
    }
}

#[derive(Args, Clone, Debug)]
pub struct MovingAverageArgs {
    /// The window's reach on each side; 13,0 averages along rows only
    #[arg(long, value_name = "R[,RY]", default_value = "1", allow_hyphen_values = true, value_parser = values::radius)]
    radius: [u32; 2],
    #[command(flatten)]
    parts: RegionArgs,
    #[command(flatten)]
    tone: ToneArgs,
    #[command(flatten)]
    shared: SharedArgs,
}

impl OperationArgs for MovingAverageArgs {
    const NAME: &'static str = "moving-average";

    fn stages(&self) -> Vec<Alternatives> {
        let mut average = MovingAverage::default();
        (average.radius, average.tone) = (self.radius, self.tone.tone());
        average.regions.clone_from(&self.parts.region);
        self.shared.around(average)
    }
}

#[derive(Args, Clone, Debug)]
pub struct GaussianArgs {
    /// The standard deviation in pixels; 4,0 blurs along rows only
    #[arg(long, value_name = "S[,SY]", default_value = "1", allow_hyphen_values = true, value_parser = values::sigma)]
    sigma: [f64; 2],
    #[command(flatten)]
    parts: RegionArgs,
    #[command(flatten)]
    shared: SharedArgs,
}

impl OperationArgs for GaussianArgs {
    const NAME: &'static str = "gaussian";

    fn stages(&self) -> Vec<Alternatives> {
        let mut gaussian = Gaussian::default();
        (gaussian.sigma, gaussian.regions) = (self.sigma, self.parts.region.clone());
        self.shared.around(gaussian)
    }
}
