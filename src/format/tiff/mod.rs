//! TIFF. Its directories, strips and tiles are read here; crates undo the compressions.

mod chunk;
mod coding;
mod fax;
mod grid;
mod page;
mod pictures;
mod predictor;
mod read;
mod rows;
mod samples;
mod storage;
mod streams;
mod survey;
mod tag;
mod write;

pub(super) use read::open;
pub(super) use survey::is_camera_raw;
pub(super) use write::start;

use super::{Format, damaged, invalid};
use crate::error::Error;
use std::fmt::Display;

fn broken(what: impl Display) -> Error {
    damaged(Format::Tiff, what)
}

fn unsupported(what: impl Display) -> Error {
    invalid(format!("a TIFF with {what} is not supported"))
}
