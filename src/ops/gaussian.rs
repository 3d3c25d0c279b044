//! Lowers `gaussian`.

use super::{Gaussian, Lowering, Step};
use crate::error::{Error, Result};

impl Gaussian {
    pub(super) fn check(&self) -> Result<()> {
        super::check_regions(&self.regions)
    }

    pub(super) fn lower(&self, _: &Step, _: &mut Lowering) -> Result<()> {
        Err(Error::option("gaussian", "is not available"))
    }
}
