use super::{Blocks, Grid};
use crate::backend::cuda::{DevicePtr, GpuJob, PassKernel};
use crate::error::Result;
use crate::pass::len;
use bytemuck::{Pod, Zeroable};

/// The most threads, and so the chunks, of a block of the chunked kernels.
const CHUNKS: usize = 128;

const MEANS: PassKernel<(), Means> = PassKernel::new("blocks", "means");
const MEANS_OF_INTEGERS: PassKernel<(), Means> = PassKernel::by_sample("blocks", "means");
const PAINT: PassKernel<(), Paint> = PassKernel::by_sample("blocks", "paint");

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Means {
    grids: [[i32; 4]; 2],
    group: i32,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Paint {
    across: [i32; 4],
    rows: DevicePtr<[i32; 4]>,
    means_pitch: i32,
    first_block: i32,
}

fn on_device(grid: &Grid) -> [i32; 4] {
    [grid.size, grid.origin, grid.covered.start, grid.covered.end].map(|value| value as i32)
}

pub(super) fn run(blocks: &Blocks, job: &mut GpuJob) -> Result<()> {
    let Some(shape) = &blocks.shape else {
        find_means(blocks, job);
        return Ok(());
    };
    let [across, down] = &blocks.grids;
    let touched = [across.blocks(&job.area[0]), down.blocks(&job.area[1])];
    let means_pitch = job.in_scratch(touched.clone(), |job| find_means(blocks, job));

    let painted_row = |y: i64| {
        if !down.covered.contains(&y) {
            return [-1, 0, 0, 0];
        }
        let places = &shape[(y - down.covered.start) as usize];
        [down.block_of(y) - touched[1].start, places.start, places.end, 0].map(|value| value as i32)
    };
    let paint = Paint {
        across: on_device(across),
        rows: job.table(&job.area[1].clone().map(painted_row).collect::<Vec<_>>())?,
        means_pitch: means_pitch as i32,
        first_block: touched[0].start as i32,
    };
    let threads = threads_for(len(&job.area[0]).div_ceil(job.chunk_pixels()));
    job.launch_tiles(PAINT, [threads * job.chunk_pixels(), 16], threads, (), paint);
    Ok(())
}

/// A narrow image gets small blocks, so that more of them run at once.
fn threads_for(chunks: usize) -> usize {
    chunks.next_power_of_two().clamp(32, CHUNKS)
}

/// Fills the job's area with one pixel for each block.
fn find_means(blocks: &Blocks, job: &mut GpuJob) {
    let (across, chunk) = (&blocks.grids[0], job.chunk_pixels());
    let width = (across.size as usize).min(len(&across.covered));
    // A group that starts inside a chunk has that much less room.
    let aligned = across.size % chunk as i64 == 0 && across.origin % chunk as i64 == 0;
    let whole_blocks = (CHUNKS - usize::from(!aligned)) * chunk / width;
    let (kernel, group, threads) =
        if whole_blocks > 0 && job.largest_whole_value().is_some_and(|largest| blocks.sums_fit(largest)) {
            (MEANS_OF_INTEGERS, whole_blocks, threads_for(len(&across.covered).div_ceil(chunk) + 1))
        } else {
            (MEANS, (256 / width).max(1), 256)
        };
    job.launch_tiles(
        kernel,
        [group, 1],
        threads,
        (),
        Means { grids: blocks.grids.each_ref().map(on_device), group: group as i32 },
    );
}
