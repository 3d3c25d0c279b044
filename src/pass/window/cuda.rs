use super::{Reach, Window};
use crate::device::cuda::{Job, arguments, chunk_pixels};
use crate::error::Result;
use crate::pass::tone::Tone;
use crate::pass::{Frame, len, sobel};
use bytemuck::{Pod, Zeroable};
use std::ops::Range;

/// The most threads, and so chunks, in a block of the running kernel.
const MAX_THREADS: usize = 512;
/// Up to this length it is faster that each thread walks its own window.
const SHORT_WINDOW: i64 = 64;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct BlockSums {
    reach: [Reach; 2],
    tone: arguments::Tone,
    count: f64,
    columns: u64,
    transposed: u64,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Running {
    tone: arguments::Tone,
    margins: i32,
    radius_down: i32,
    halo: i32,
    rows: i32,
    rounds_only: i32,
    count: u32,
    reciprocal: u32,
    shift: u32,
    window_ends: [i32; 16],
    window_starts: [i32; 16],
}

/// The chunks that a window reaches into on each side, if a block of the running kernel has room for them.
pub(super) fn halo(window: &Window, frame: &Frame) -> Option<usize> {
    let halo = (window.reach[0].radius as usize + 1).div_ceil(chunk_pixels(frame.input.layout));
    (2 * halo <= MAX_THREADS * 3 / 4).then_some(halo)
}

pub(super) fn run(window: &Window, job: &mut Job) -> Result<()> {
    let in_integers = job.largest_whole_value().is_some_and(|largest| window.sums_fit(largest.max(3), 32));
    if window.is_mean_of_nine(&job.frame) && job.reads_chunks() {
        sobel::mean_of_nine(job)
    } else if let Some(halo) = halo(window, &job.frame).filter(|_| in_integers) {
        by_running_sums(window, halo, job)
    } else {
        by_block_sums(window, job)
    }
}

fn by_running_sums(window: &Window, halo: usize, job: &mut Job) -> Result<()> {
    let ([width, height], lanes, pixels) = (job.size(), job.target.lanes, job.chunk_pixels());
    // Narrow blocks wait less at their barriers; wide ones spend less on their halo.
    let widest = (8 * halo).clamp(MAX_THREADS / 2, MAX_THREADS).next_multiple_of(32);
    let strips = width.div_ceil(pixels).div_ceil(widest - 2 * halo);
    let threads = (width.div_ceil(pixels).div_ceil(strips) + 2 * halo).next_multiple_of(32);
    // A block first sums a whole window of rows, so blocks are as tall as they can be while filling the GPU.
    let kernel = format!("window_running/running_{}", job.sample_name());
    let rows = height.div_ceil((job.resident_blocks(&kernel, threads)? / strips).max(1)).max(8);

    // Prefix sums are stored sample by sample, each with a place for every thread.
    let samples = (pixels * lanes) as i32;
    let place = |pixels_away: i32| {
        std::array::from_fn(|sample| {
            let other = sample as i32 + pixels_away * lanes as i32;
            other.rem_euclid(samples) * MAX_THREADS as i32 + other.div_euclid(samples)
        })
    };
    // Granlund and Montgomery's multiplier, exact for numerators below 2^31.
    let count = window.count as u32;
    let bits = count.next_power_of_two().ilog2();
    let multiplies = count > 1 && window.sums_fit(job.frame.input.layout.maxval.into(), 31);
    let margin_pixels = (2 * halo + 1) * pixels * len(&job.window[1]);
    let running = Running {
        tone: window.tone.into(),
        margins: len(&job.window[0]).div_ceil(pixels) as i32,
        radius_down: window.reach[1].radius,
        halo: halo as i32,
        rows: rows as i32,
        rounds_only: (window.tone == Tone::NEUTRAL).into(),
        count,
        reciprocal: if multiplies { (1u64 << (31 + bits)).div_ceil(count.into()) as u32 } else { 0 },
        shift: bits.saturating_sub(1),
        window_ends: place(window.reach[0].radius),
        window_starts: place(-window.reach[0].radius - 1),
    };
    job.launch(
        &format!("window_running/margins_{}", job.sample_name()),
        [margin_pixels.div_ceil(256), 1],
        256,
        running,
    )?;
    job.launch(&kernel, [strips, height.div_ceil(rows)], threads, running)
}

fn by_block_sums(window: &Window, job: &mut Job) -> Result<()> {
    let ([width, height], pixel_bytes) = (job.size(), job.target.lanes * size_of::<f64>());
    let blocks =
        |range: &Range<i64>, reach: &Reach| ((range.end - 1) / reach.len() - range.start / reach.len() + 1) as usize;
    let (stride, is_short) = (len(&job.window[0]) + 1, window.reach[0].len() <= SHORT_WINDOW);
    let sums = BlockSums {
        reach: window.reach,
        tone: window.tone.into(),
        count: window.count,
        columns: job.scratch(stride.max(width) * height * pixel_bytes)?,
        transposed: if is_short { 0 } else { job.scratch(stride * height * pixel_bytes)? },
    };
    job.launch("window_blocks/down", [stride.div_ceil(256), blocks(&job.area[1], &window.reach[1])], 256, sums)?;
    if is_short {
        job.launch_tiles("window_blocks/across_short", [256, 1], 256, sums)
    } else {
        let grid = [blocks(&job.area[0], &window.reach[0]), height.div_ceil(128)];
        job.launch("window_blocks/across_long", grid, 128, sums)
    }
}
