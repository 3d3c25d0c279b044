//! NumPy arrays.

use super::decode::Opened;
use super::invalid;
use super::source::Source;
use crate::error::Result;

pub(super) fn open(_: Source, _max_pixels: u64) -> Result<Opened> {
    Err(invalid("arrays cannot be read"))
}
