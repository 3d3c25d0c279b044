//! TIFF. The `tiff` crate decodes it; it is written here, in one pass, so that it can go to a pipe.

mod read;
mod samples;
mod write;

pub(super) use read::open;
pub(super) use write::start;
