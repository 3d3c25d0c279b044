//! Lowers `warp`.

use super::{Lowering, Step, Warp};
use crate::error::{Error, Result};
use crate::sampling::Filter;

impl Warp {
    pub(super) fn check(&self) -> Result<Filter> {
        super::check_interpolation(self.filter, self.precision).map(|()| self.filter)
    }

    pub(super) fn lower(&self, _: &Step, _: &mut Lowering) -> Result<()> {
        Err(Error::option("warp", "is not available"))
    }
}
