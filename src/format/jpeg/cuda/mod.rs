//! JPEG on the GPU, with the CPU's bytes. Many files share each launch, and only coded data crosses the bus.

mod decode;
mod encode;
mod lookup;
mod scan;
mod unstuff;

pub(in crate::format) use decode::decode;
pub(crate) use encode::{encode, encoding_bytes, encoding_cost};
pub(crate) use scan::GpuScan;
