//! OpenEXR. The `exr` crate reads headers and undoes the compressions.

mod attributes;
mod read;
mod write;

pub(super) use read::open;
pub(super) use write::start;

use super::{Format, damaged, invalid, truncated};
use crate::error::Error;

/// The names of an image's channels, for each number of them.
const CHANNELS: [&[&str]; 4] = [&["Y"], &["Y", "A"], &["R", "G", "B"], &["R", "G", "B", "A"]];

fn exr_error(error: exr::error::Error) -> Error {
    match error {
        exr::error::Error::Io(error) => error.into(),
        exr::error::Error::NotSupported(what) => unsupported(what),
        // The crate's words for the end of a file.
        exr::error::Error::Invalid(what) if what.contains("missing bytes") => truncated(),
        other => damaged(Format::Exr, other),
    }
}

fn unsupported(what: impl std::fmt::Display) -> Error {
    invalid(format!("this OpenEXR file is not supported: {what}"))
}
