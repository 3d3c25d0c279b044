//! Lowers `gaussian`.

use super::{Gaussian, Lowering, Step};
use crate::error::{Error, Result};
use crate::pass::gaussian::ShortGaussian;
use crate::pass::resample::Resample;
use crate::sampling::weights::Weights;
use crate::sampling::{Edge, Side, filter};

/// The work for each pixel grows with sigma.
const MAX_SIGMA: f64 = 1000.0;

impl Gaussian {
    pub(super) fn check(&self) -> Result<()> {
        if self.sigma.iter().any(|&sigma| sigma > MAX_SIGMA) {
            let reason = format!("must be at most {MAX_SIGMA}; moving-average takes any radius");
            Err(Error::option("--sigma", reason))
        } else if self.sigma.iter().all(|&sigma| sigma >= 0.0) {
            super::check_regions(&self.regions)
        } else {
            Err(Error::option("--sigma", "must be a number of pixels, 0 or more"))
        }
    }

    pub(super) fn lower(&self, step: &Step, lowering: &mut Lowering) -> Result<()> {
        let kernels = self.sigma.map(sampled);
        let [across, down] = &kernels;
        let blurs = across.len() > 1 || down.len() > 1;
        if blurs {
            lowering.require_colors();
        }
        let view = lowering.advised_view(step, Edge::Clamp, blurs);
        if !blurs {
            lowering.advise_on_copying(step);
            return Ok(());
        }
        lowering.advise_on_mixing(step);
        let (input, radius) = (Side { layout: lowering.layout, coding: view.coding }, across.len() as i64 / 2);
        if let Some(short) = ShortGaussian::new(&kernels, input) {
            return lowering.push_blur(view, &self.regions, radius, &|_| Ok(Box::new(short.clone())));
        }
        lowering.push_blur(view.folded(), &self.regions, radius, &|width| {
            let weights = |kernel, len| Weights::convolution(kernel, len, view.edge, 0);
            Ok(Box::new(Resample::new(weights(across, width)?, weights(down, input.layout.height.into())?)))
        })
    }
}

/// The Gaussian at whole pixels, cut and normalised as SciPy's is.
fn sampled(sigma: f64) -> Vec<f64> {
    let radius = (4.0 * sigma + 0.5) as i32;
    let weight =
        |pixel: i32| if pixel == 0 { 1.0 } else { libm::exp(-0.5 * f64::from(pixel * pixel) / (sigma * sigma)) };
    filter::normalized((-radius..=radius).map(weight).collect())
}
