use super::{Measure, Sobel, Variant};
use crate::backend::cuda::{GpuJob, arguments};
use crate::error::Result;
use crate::image::Depth;
use crate::pass::tone::Tone;
use bytemuck::{Pod, Zeroable};

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Stencil {
    tone: arguments::Tone,
    measure: i32,
    padding: i32,
}

pub(super) fn run(sobel: &Sobel, job: &mut GpuJob) -> Result<()> {
    let stencil = Stencil { tone: sobel.tone.into(), measure: sobel.measure as i32, padding: 0 };
    let reads_bytes = sobel.fits_16_bits(&job.frame) && job.reads_chunks();
    let input = job.frame.input;
    let is_simple = input.coding.is_plain() && sobel.tone == Tone::NEUTRAL && sobel.measure != Measure::L2;
    let reads_words = is_simple && input.layout.depth != Depth::U8 && job.reads_chunks();
    match sobel.variant {
        Some(Variant::Texture) | None if reads_bytes => on_chunks("stencil/sobel_bytes", stencil, job),
        Some(Variant::Texture) | None if reads_words => {
            on_chunks(&format!("stencil/sobel_{}", job.sample_name()), stencil, job)
        }
        Some(Variant::Texture) => job.launch_tiles("stencil/sobel_texture", [64, 32], 256, stencil),
        Some(Variant::Shared) | None => job.launch_tiles("stencil/sobel_shared", [64, 32], 256, stencil),
    }
}

/// The 3x3 mean of plain bytes, which shares Sobel's kernel.
pub(in crate::pass) fn mean_of_nine(job: &mut GpuJob) -> Result<()> {
    on_chunks(
        "stencil/mean_bytes",
        Stencil { tone: Tone::NEUTRAL.into(), measure: Measure::L1 as i32, padding: 0 },
        job,
    )
}

fn on_chunks(kernel: &str, stencil: Stencil, job: &mut GpuJob) -> Result<()> {
    job.launch_tiles(kernel, [32 * job.chunk_pixels(), 64], 128, stencil)
}
