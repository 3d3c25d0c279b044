//! The operations: what users ask for. Each checks its options and lowers to passes.

mod advice;
mod lowering;
mod neighbourhood;
mod options;
mod pixelize;
pub(crate) mod plan;
mod rotate;
mod sample;
mod scale;

pub(crate) use lowering::Lowering;
pub use options::*;
pub use sample::{SampleOptions, sample};

use crate::error::{Error, Result};
use crate::sampling::{Edge, Filter};

impl Step {
    /// Refuses options that make no sense for any image.
    pub fn check(&self) -> Result<()> {
        let (filter, imitable) = match &self.operation {
            Operation::Rotate(options) => (Some(options.check()?), Some(Like::CudaSamples)),
            Operation::Scale(options) => (Some(options.check()?), None),
            Operation::Pixelize(options) => options.check().map(|()| (None, Some(Like::Gegl)))?,
            Operation::Sobel(Sobel { tone, .. }) | Operation::MovingAverage(MovingAverage { tone, .. }) => {
                tone.check().map(|()| (None, Some(Like::CudaSamples)))?
            }
        };
        match self.like.filter(|&like| Some(like) != imitable) {
            Some(Like::Gegl) => Err(Error::option("--like", "gegl applies to pixelize only")),
            Some(Like::CudaSamples) => {
                Err(Error::option("--like", "cuda-samples applies to rotate, sobel and moving-average"))
            }
            None => check_edge(self.edge, filter),
        }
    }

    pub(crate) fn lower(&self, lowering: &mut Lowering) -> Result<()> {
        lowering.widen(self.depth);
        match &self.operation {
            Operation::Rotate(options) => options.lower(self, lowering),
            Operation::Scale(options) => options.lower(self, lowering),
            Operation::Pixelize(options) => options.lower(self, lowering),
            Operation::Sobel(options) => options.lower(self, lowering),
            Operation::MovingAverage(options) => options.lower(self, lowering),
        }?;
        lowering.narrow(self.depth);
        lowering.withdraw_advice_on_indices();
        Ok(())
    }
}

fn check_edge(edge: Option<Edge>, filter: Option<Filter>) -> Result<()> {
    if edge == Some(Edge::Extrapolate) && filter != Some(Filter::Spline) {
        return Err(Error::option("--edge", "extrapolate needs --filter spline; try clamp or mirror"));
    }
    Ok(())
}

/// What `rotate` and `sample` ask of a filter.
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
