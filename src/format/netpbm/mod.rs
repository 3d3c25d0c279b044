//! Netpbm: PBM, PGM and PPM, plain and raw; PAM; and PFM.

pub(super) mod cuda;
mod frames;
mod header;
mod read;
mod write;

pub(super) use frames::list_frames;
pub(super) use read::open;
pub(super) use write::{head, start};
