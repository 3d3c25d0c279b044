//! PNG. Reading inflates on one core, while another undoes any slow filters; writing compresses strips on all cores.

pub(crate) mod chunks;
pub(crate) mod cuda;
pub(crate) mod deflate;
mod filter;
mod header;
mod huffman;
mod inflate;
mod read;
mod strip;
mod text;
mod trial;
mod unfilter;
mod write;

pub(super) use read::open;
pub(super) use write::start;

pub(crate) const SIGNATURE: [u8; 8] = *b"\x89PNG\r\n\x1a\n";

/// The colour type of 1 to 4 channels.
const COLOR_TYPES: [u8; 4] = [0, 4, 2, 6];
const INDEXED: u8 = 3;

fn damaged(what: impl std::fmt::Display) -> crate::error::Error {
    super::damaged(super::Format::Png, what)
}
