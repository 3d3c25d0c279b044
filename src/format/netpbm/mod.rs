//! Netpbm: PBM, PGM and PPM, plain and raw; PAM; and PFM.

mod header;
mod read;
mod write;

pub(super) use read::open;
pub(super) use write::start;
