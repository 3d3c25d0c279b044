//! Lowers `sobel` and `moving-average`.

use super::{Alpha, Axis, Like, Lowering, MovingAverage, Norm, Sobel, Step, Tone};
use crate::error::{Error, Result};
use crate::image::metadata::LevelChange;
use crate::pass::sobel::{self, Measure};
use crate::pass::{tone, window};
use crate::sampling::{Edge, Side};

impl Tone {
    pub(super) fn check(&self) -> Result<()> {
        if !(self.gain >= 0.0 && self.gain <= f32::MAX.into()) {
            Err(Error::option("--gain", "must be a finite number, 0 or more"))
        } else if self.threshold.is_some_and(|threshold| !threshold.is_finite()) {
            Err(Error::option("--threshold", "must be a finite number, in the image's levels"))
        } else {
            Ok(())
        }
    }

    fn lower(&self, step: &Step) -> tone::ToneCurve {
        tone::ToneCurve { gain: self.gain, threshold: self.threshold, truncates: step.like == Some(Like::CudaSamples) }
    }
}

impl Sobel {
    pub(super) fn lower(&self, step: &Step, lowering: &mut Lowering) -> Result<()> {
        lowering.require_colors();
        let view = lowering.advised_view(&Step { alpha: Some(Alpha::Independent), ..step.clone() }, Edge::Clamp, true);
        lowering.warn_if_ignored(step.alpha.is_some(), "--alpha", "sobel copies alpha, and never weights by it");
        lowering.warn_if_ignored(self.axis.is_some() && self.norm != Norm::L1, "--norm", "--axis gives one gradient");
        lowering.advise_on_truncating(step);
        lowering.change.levels = LevelChange::Remade;
        let measure = match (self.axis, self.norm) {
            (Some(Axis::X), _) => Measure::X,
            (Some(Axis::Y), _) => Measure::Y,
            (None, Norm::L1) => Measure::L1,
            (None, Norm::L2) => Measure::L2,
        };
        let kernel = sobel::Gradients { measure, tone: self.tone.lower(step), variant: self.variant };
        lowering.push(view, Side { layout: lowering.layout, coding: view.coding }, kernel);
        Ok(())
    }
}

impl MovingAverage {
    pub(super) fn check(&self) -> Result<()> {
        self.tone.check().and_then(|()| super::check_regions(&self.regions))
    }

    pub(super) fn lower(&self, step: &Step, lowering: &mut Lowering) -> Result<()> {
        lowering.require_colors();
        let view = lowering.advised_view(step, Edge::Clamp, self.radius != [0; 2]);
        lowering.advise_on_mixing(step);
        lowering.advise_on_truncating(step);
        if self.tone != Tone::default() {
            lowering.change.levels = LevelChange::Remade;
        }
        let (tone, height) = (self.tone.lower(step), lowering.layout.height.into());
        lowering.push_blur(view, &self.regions, self.radius[0].into(), &|width| {
            Ok(Box::new(window::Window::new(self.radius, tone, view.edge, [width, height])))
        })
    }
}
