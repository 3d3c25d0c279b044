//! JPEG on the GPU, with the CPU's bytes. Many files share each launch, and only coded data crosses the bus.

mod decode;
mod encode;
mod lookup;
mod scan;
mod unstuff;

pub(crate) use decode::decode;
pub(crate) use encode::{CodedGroup, encode, encoding_bytes};
pub(crate) use scan::GpuScan;
