//! WebP. `image-webp` reads it and codes lossless pictures; lossy ones are coded here.

mod read;
mod vp8;
mod write;

pub(super) use read::open;
pub(super) use write::{encoding_bytes, start};
