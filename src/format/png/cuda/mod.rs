//! PNG on the GPU, with the CPU's bytes. Many files share each launch.

mod encode;

pub(crate) use encode::{PngHead, encode, encoding_bytes};
