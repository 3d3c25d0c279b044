//! Scaling with the arithmetic of Pillow, torchvision and OpenCV.

use super::lowering::View;
use super::{Like, Lowering, Scale, Step};
use crate::error::{Error, Result};
use crate::sampling::weights::Stretch;

/// Refuses what the step's library, if it names one, does not do.
pub(super) fn check(_: &Step, _: &Scale) -> Result<()> {
    Ok(())
}

pub(super) fn admit(_: &Step, _: &mut Lowering) -> Result<()> {
    Err(Error::option("--like", "is not available"))
}

pub(super) fn resample(_: &Step, _: &Scale, _: View, _: &[Stretch; 2], _: &mut Lowering) -> Result<()> {
    Err(Error::option("--like", "is not available"))
}

pub(super) fn nearest(_: Like, _: &Stretch) -> Result<Vec<i64>> {
    Err(Error::option("--like", "is not available"))
}
