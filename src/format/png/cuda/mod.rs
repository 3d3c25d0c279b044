//! PNG on the GPU, with the CPU's bytes. Many files share each launch.

mod decode;
mod encode;

pub(crate) use decode::PngStream;
pub(in crate::format) use decode::decode;
pub(super) use decode::decoding_cost;
pub(crate) use encode::{CodedPng, CodedPngs, PngHead, encode, encoding_bytes, encoding_cost};
