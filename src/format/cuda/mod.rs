//! The codecs that the GPU has, behind one face: JPEG, PNG and raw Netpbm. Each lies in its format's folder.

mod decode;
mod encode;

pub(crate) use decode::{GpuSource, decode};
pub(crate) use encode::{CodedFile, CodedFiles, GpuHead, encode, encoding_cost};

pub(super) use decode::GpuTarget;
pub(super) use encode::CodedGroup;

/// What it means to leave one file's decoding or encoding to the GPU, as far as a header tells.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct CodecCost {
    /// What crosses the bus at the most. The host holds as much meanwhile.
    pub bytes: u64,
    /// What one core would take instead.
    pub cpu_seconds: f64,
    /// How long the GPU takes over this file, however idle it is. It works on many at once.
    pub latency: f64,
    /// Whether the file stays open until its group runs.
    pub holds_file: bool,
    /// Whether the file is so small for its pixels that it is likely to be a mask, a drawing or a screenshot.
    pub is_flat: bool,
}
