//! TIFF. Its directories, strips and tiles are read here; crates undo the compressions.

mod chunk;
mod coding;
mod fax;
mod grid;
mod join;
mod page;
mod page_list;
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

pub(super) use join::TiffJoiner;
pub(super) use page_list::list_pages;
pub(super) use read::open;
pub(super) use survey::is_camera_raw;
pub(super) use write::start;

use super::{Format, damaged, invalid};
use crate::error::Error;
use std::fmt::Display;

fn broken(what: impl Display) -> Error {
    damaged(Format::Tiff, what)
}

/// The words before and after what is not supported.
const REFUSAL: [&str; 2] = ["a TIFF with ", " is not supported"];

fn unsupported(what: impl Display) -> Error {
    invalid(format!("{}{what}{}", REFUSAL[0], REFUSAL[1]))
}

impl Error {
    /// What a sound TIFF holds that we do not read, such as `"Lab colour"`, if that is the fault.
    pub fn unsupported_part(&self) -> Option<&str> {
        let Self::InvalidImage(reason) = self else { return None };
        reason.strip_prefix(REFUSAL[0])?.strip_suffix(REFUSAL[1])
    }
}
