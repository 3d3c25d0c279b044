//! The operations: what users ask for. Each checks its options and lowers to passes.

mod advice;
mod channels;
mod crop;
mod gaussian;
mod interpolation;
mod like;
mod lowering;
mod neighbourhood;
mod options;
mod pixelize;
pub(crate) mod plan;
mod profile;
mod regions;
mod rotate;
mod sample;
mod scale;
pub(crate) mod sizes;
mod warp;

pub(crate) use lowering::Lowering;
pub use options::*;
pub use sample::{SampleOptions, sample};

use crate::error::{Error, Result};
use crate::sampling::{Edge, Filter};

impl Step {
    /// Refuses options that make no sense for any image.
    pub fn check(&self) -> Result<()> {
        self.check_like()?;
        let filter = match &self.operation {
            Operation::Rotate(options) => Some(options.check()?),
            Operation::Scale(options) => like::check(self, options).and_then(|()| options.check()).map(Some)?,
            Operation::Warp(options) => Some(options.check()?),
            Operation::Pixelize(options) => options.check().map(|()| None)?,
            Operation::Sobel(options) => options.tone.check().map(|()| None)?,
            Operation::MovingAverage(options) => options.check().map(|()| None)?,
            Operation::Gaussian(options) => options.check().map(|()| None)?,
            Operation::Crop(options) => options.check().map(|()| None)?,
            Operation::Flip(_) => None,
        };
        check_edge(self.edge, filter)
    }

    /// As a job's first step: whether it takes the image as it is stored, whatever the EXIF orientation says.
    pub(crate) fn ignores_orientation(&self) -> bool {
        self.like == Some(Like::Torchvision)
    }

    fn check_like(&self) -> Result<()> {
        use Operation::{Crop, MovingAverage, Pixelize, Rotate, Scale, Sobel};
        let reason = match (self.like, &self.operation) {
            (Some(Like::CudaSamples), Rotate(rotate)) if rotate.center.is_some() => "cuda-samples has no --center",
            (None, _)
            | (Some(Like::CudaSamples), Rotate(_) | Sobel(_) | MovingAverage(_))
            | (Some(Like::Gegl), Pixelize(_))
            | (Some(Like::Pillow | Like::Opencv), Scale(_))
            | (Some(Like::Torchvision), Scale(_) | Crop(_)) => return Ok(()),
            (Some(Like::CudaSamples), _) => "cuda-samples applies to rotate, sobel and moving-average",
            (Some(Like::Gegl), _) => "gegl applies to pixelize only",
            (Some(Like::Pillow), _) => "pillow applies to scale only",
            (Some(Like::Opencv), _) => "opencv applies to scale only",
            (Some(Like::Torchvision), _) => "torchvision applies to scale and crop",
        };
        Err(Error::option("--like", reason))
    }

    pub(crate) fn lower(&self, lowering: &mut Lowering) -> Result<()> {
        lowering.before_work(self)?;
        lowering.work_starts.push(lowering.passes.len());
        match &self.operation {
            Operation::Rotate(options) => options.lower(self, lowering),
            Operation::Scale(options) => options.lower(self, lowering),
            Operation::Pixelize(options) => options.lower(self, lowering),
            Operation::Sobel(options) => options.lower(self, lowering),
            Operation::MovingAverage(options) => options.lower(self, lowering),
            Operation::Crop(options) => options.lower(self, lowering),
            Operation::Flip(options) => options.lower(self, lowering),
            Operation::Warp(options) => options.lower(self, lowering),
            Operation::Gaussian(options) => options.lower(self, lowering),
        }?;
        lowering.after_work(self);
        lowering.withdraw_advice_on_indices();
        Ok(())
    }
}

fn check_regions<'a>(regions: impl IntoIterator<Item = &'a Region>) -> Result<()> {
    if regions.into_iter().any(|region| region.size.contains(&0)) {
        return Err(Error::option("--region", "its width and height must be at least 1"));
    }
    Ok(())
}

fn check_edge(edge: Option<Edge>, filter: Option<Filter>) -> Result<()> {
    if edge == Some(Edge::Extrapolate) && filter != Some(Filter::Spline) {
        return Err(Error::option("--edge", "extrapolate needs --filter spline; try clamp or mirror"));
    }
    Ok(())
}

/// What `rotate`, `warp` and `sample` ask of a filter.
fn check_interpolation(filter: Filter, precision: Precision) -> Result<()> {
    match filter {
        Filter::Area => Err(Error::option("--filter", "area applies to scale only; try linear")),
        Filter::Cubic | Filter::Mitchell | Filter::Lanczos3 if precision == Precision::Texture => Err(Error::option(
            "--precision",
            "the texture unit has no negative weights, so it filters only nearest, linear, bspline and spline; \
             use --precision exact",
        )),
        _ => Ok(()),
    }
}
