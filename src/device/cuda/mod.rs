//! The GPU device.

use super::Timings;
use crate::error::{Error, Result};
use crate::pass::Pass;
use crate::raster::Raster;

pub(crate) enum Job {}

pub(crate) enum Gpu {}

impl Gpu {
    pub fn open(_: u32) -> Result<Self> {
        Err(Error::NoDriver)
    }

    pub fn name(&self) -> String {
        match *self {}
    }

    pub fn warnings(&self) -> Vec<String> {
        match *self {}
    }

    pub fn run(&self, _: &[Pass], _: &Raster) -> Result<(Raster, Timings)> {
        match *self {}
    }
}
