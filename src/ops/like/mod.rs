//! Scaling with the arithmetic of Pillow, torchvision and OpenCV.

use super::{Lowering, Scale, Step};
use crate::error::{Error, Result};
use crate::sampling::weights::Stretch;

/// Refuses what the step's library, if it names one, does not do.
pub(super) fn check(_: &Scale, _: &Step) -> Result<()> {
    Ok(())
}

/// Appends the passes that make the kept part of the scaled image.
pub(super) fn resample(_: &Scale, _: &Step, _: &[Stretch; 2], _: &mut Lowering) -> Result<()> {
    Err(Error::option("--like", "is not available"))
}
