use super::{Gradients, Measure, Variant};
use crate::backend::cuda::{GpuJob, PassKernel};
use crate::error::Result;
use crate::image::Depth;
use crate::pass::cuda::ToneArgument;
use crate::pass::tone::ToneCurve;
use bytemuck::{Pod, Zeroable};

/// Rows of fewer chunks would leave much of their last warp idle.
const NARROW_CHUNKS: usize = 192;

const ON_BYTES: PassKernel<Stencil, ()> = PassKernel::new("stencil", "sobel_bytes");
const ON_WORDS: PassKernel<Stencil, ()> = PassKernel::by_sample("stencil", "sobel");
const FROM_TEXTURE: PassKernel<Stencil, ()> = PassKernel::new("stencil", "sobel_texture");
const FROM_SHARED: PassKernel<Stencil, ()> = PassKernel::new("stencil", "sobel_shared");
const MEAN_OF_NINE: PassKernel<Stencil, ()> = PassKernel::new("stencil", "mean_bytes");

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Stencil {
    tone: ToneArgument,
    measure: i32,
    is_narrow: i32,
}

pub(super) fn run(sobel: &Gradients, job: &mut GpuJob) -> Result<()> {
    let stencil = Stencil { tone: sobel.tone.into(), measure: sobel.measure as i32, is_narrow: 0 };
    let reads_chunks = job.reads_chunks() && !job.frame.input.coding.bands;
    let reads_bytes = sobel.fits_16_bits(&job.frame) && reads_chunks;
    let input = job.frame.input;
    let is_simple = input.coding.is_plain() && sobel.tone == ToneCurve::NEUTRAL && sobel.measure != Measure::L2;
    let reads_words = is_simple && input.layout.depth != Depth::U8 && reads_chunks;
    let tile = [128 / job.lanes(), 64];
    match sobel.variant {
        Some(Variant::Texture) | None if reads_bytes => on_chunks(ON_BYTES, stencil, job),
        Some(Variant::Texture) | None if reads_words => on_chunks(ON_WORDS, stencil, job),
        Some(Variant::Texture) => job.launch_tiles(FROM_TEXTURE, tile, 256, stencil, ()),
        Some(Variant::Shared) | None => job.launch_tiles(FROM_SHARED, tile, 256, stencil, ()),
    }
    Ok(())
}

/// The 3x3 mean of plain bytes, which shares Sobel's kernel.
pub(in crate::pass) fn mean_of_nine(job: &mut GpuJob) {
    on_chunks(
        MEAN_OF_NINE,
        Stencil { tone: ToneCurve::NEUTRAL.into(), measure: Measure::L1 as i32, is_narrow: 0 },
        job,
    );
}

fn on_chunks(kernel: PassKernel<Stencil, ()>, stencil: Stencil, job: &mut GpuJob) {
    let [width, height] = job.size();
    let chunks = width.div_ceil(job.chunk_pixels());
    if chunks < NARROW_CHUNKS {
        let blocks = (chunks * height.div_ceil(16)).div_ceil(128);
        job.launch(kernel, [blocks, 1], 128, Stencil { is_narrow: 1, ..stencil }, ());
    } else {
        job.launch_tiles(kernel, [32 * job.chunk_pixels(), 64], 128, stencil, ());
    }
}
