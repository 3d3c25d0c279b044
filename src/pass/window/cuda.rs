use super::{Reach, Window};
use crate::backend::cuda::{GpuJob, PassKernel, chunk_pixels};
use crate::error::Result;
use crate::image::{Depth, Layout};
use crate::pass::cuda::ToneArgument;
use crate::pass::tone::ToneCurve;
use crate::pass::{Frame, len, sobel};
use crate::sampling::Side;
use bytemuck::{Pod, Zeroable};
use std::ops::Range;

/// The most threads, and so chunks, in a block of the running kernel.
const MAX_THREADS: usize = 512;
/// A thread that sums down takes at least this many rows.
const MIN_ROWS: usize = 16;
/// The sums that a block holds of a row, when it sums across in shared memory.
const CAPACITY: usize = 3072;

/// The threads of the kernel for linear light. Each takes four pixels.
const LINEAR_THREADS: usize = 256;
/// Working values of bytes in linear light have 35 bits between them, so that f64 sums so many exactly.
const EXACT_LINEAR_COUNT: f64 = (1 << 18) as f64;
/// The samples across, and the rows, of a block of the kernels for floats.
const FLOAT_TILE: [usize; 2] = [1024, 16];

const MARGINS: PassKernel<RunningWindow, i32> = PassKernel::by_sample("window_running", "margins");
const RUNNING: PassKernel<RunningWindow, i32> = PassKernel::by_sample("window_running", "running");
const RUNNING_IN_PAIRS: PassKernel<RunningWindow, i32> = PassKernel::by_sample("window_running", "running_in_pairs");
const LINEAR_RUNNING: PassKernel<LinearWindow, i32> = PassKernel::new("window_linear", "running");
const FLOAT_MARKS: PassKernel<FloatWindow, ()> = PassKernel::new("window_floats", "marks");
const FLOAT_MEANS: PassKernel<FloatWindow, ()> = PassKernel::new("window_floats", "float_means");
const DOWN: PassKernel<BlockSums, u64> = PassKernel::new("window_blocks", "down");
const ACROSS_SHORT: PassKernel<BlockSums, u64> = PassKernel::new("window_blocks", "across_short");
const ACROSS_LONG: PassKernel<BlockSums, u64> = PassKernel::new("window_blocks", "across_long");

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct BlockSums {
    reach: [Reach; 2],
    tone: ToneArgument,
    count: f64,
    blocks_across: i32,
    blocks_down: i32,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct RunningWindow {
    tone: ToneArgument,
    radius_down: i32,
    halo: i32,
    rounds_only: i32,
    count: u32,
    reciprocal: u32,
    quotient_byte: u32,
    phase: i32,
    window_ends: [i32; 5],
    window_starts: [i32; 5],
    padding: i32,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct LinearWindow {
    tone: ToneArgument,
    radii: [i32; 2],
    team: i32,
    halo: i32,
    count: i32,
    padding: i32,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct FloatWindow {
    tone: ToneArgument,
    count: f64,
    inverse_count: f64,
    radii: [i32; 2],
}

/// The chunks that a window reaches into on each side, if a block of the running kernel has room for them.
pub(super) fn halo(window: &Window, frame: &Frame) -> Option<usize> {
    let halo = (window.reach[0].radius as usize + 1).div_ceil(chunk_pixels(frame.input.layout));
    (2 * halo <= MAX_THREADS * 3 / 4).then_some(halo)
}

pub(super) fn run(window: &Window, job: &mut GpuJob) -> Result<()> {
    let in_integers = job.largest_whole_value().is_some_and(|largest| window.sums_fit(largest.max(3), 32));
    let (Side { layout, coding }, len) = (job.frame.input, window.reach[0].len() as usize);
    let is_walked = window.reach.iter().all(|reach| reach.count == 0);
    let is_exact = layout.depth == Depth::U8 && layout.channels % 2 == 1 && window.count <= EXACT_LINEAR_COUNT;
    if window.is_mean_of_nine(&job.frame) && job.reads_chunks() {
        sobel::mean_of_nine(job);
    } else if let Some(halo) = halo(window, &job.frame).filter(|_| in_integers) {
        by_running_sums(window, halo, job)?;
    } else if is_walked && coding.linear && is_exact && len <= 3 * LINEAR_THREADS {
        in_linear_light(window, job)?;
    } else if is_walked && !coding.linear && layout.depth == Depth::F32 && len * job.lanes() <= FLOAT_TILE[0] * 7 / 8 {
        of_floats(window, job);
    } else {
        by_block_sums(window, job);
    }
    Ok(())
}

fn by_running_sums(window: &Window, halo: usize, job: &mut GpuJob) -> Result<()> {
    let ([width, height], lanes, pixels) = (job.size(), job.lanes(), job.chunk_pixels());
    // Narrow blocks wait less at their barriers; wide ones spend less on their halo.
    let widest = (8 * halo).clamp(MAX_THREADS / 2, MAX_THREADS).next_power_of_two();
    let strips = width.div_ceil(pixels).div_ceil(widest - 2 * halo);
    let threads = (width.div_ceil(pixels).div_ceil(strips) + 2 * halo).next_multiple_of(32);
    let in_pairs = threads <= MAX_THREADS / 2 && job.frame.input.layout.depth == Depth::U8;
    let kernel = if in_pairs { RUNNING_IN_PAIRS } else { RUNNING };
    let rows = block_rows(job, job.resident_blocks(kernel, threads)?, strips);

    // Prefix sums are stored quad by quad, each with a place for every thread.
    let quads = (pixels * lanes / 4) as i32;
    let place = |pixels_away: i32| {
        std::array::from_fn(|quad| {
            let other = quad as i32 + (pixels_away * lanes as i32).div_euclid(4);
            other.rem_euclid(quads) * MAX_THREADS as i32 + other.div_euclid(quads)
        })
    };
    let (count, input, rounds_only) = (window.count as u32, job.frame.input, window.tone == ToneCurve::NEUTRAL);
    let (reciprocal, quotient_byte) =
        exact_reciprocal(count, input.layout).filter(|_| rounds_only && !input.coding.weighted).unwrap_or_default();
    let margin_blocks = [((2 * halo + 1) * pixels).div_ceil(32), len(&job.window[1]).div_ceil(64)];
    let running = RunningWindow {
        tone: window.tone.into(),
        radius_down: window.reach[1].radius,
        halo: halo as i32,
        rounds_only: rounds_only.into(),
        count,
        reciprocal,
        quotient_byte,
        phase: window.reach[0].radius * lanes as i32 % 4,
        padding: 0,
        window_ends: place(window.reach[0].radius),
        window_starts: place(-window.reach[0].radius - 1),
    };
    job.need_scratch(16 * (2 * halo + 1) * len(&job.window[1]));
    job.launch(MARGINS, margin_blocks, 256, running, rows as i32);
    job.launch(kernel, [strips, height.div_ceil(rows)], threads, running, rows as i32);
    Ok(())
}

/// A block first sums a whole window of rows, so blocks are as tall as they can be while filling the GPU.
fn block_rows(job: &GpuJob, resident_blocks: usize, strips: usize) -> usize {
    job.size()[1].div_ceil((resident_blocks / (strips * job.images)).max(1)).max(8)
}

/// A multiplier that divides any sum of `count` samples by that, and the byte of the high word where the quotient starts.
fn exact_reciprocal(count: u32, layout: Layout) -> Option<(u32, u32)> {
    let (count, largest_sum) = (u64::from(count), u64::from(count) * (u64::from(layout.maxval) + 1));
    (0..=4 - layout.depth.bytes() as u32).find_map(|byte| {
        let one = 1u64 << (32 + 8 * byte);
        let multiplier = u32::try_from(one.div_ceil(count)).ok()?;
        ((u64::from(multiplier) * count - one) * largest_sum < one).then_some((multiplier, byte))
    })
}

fn in_linear_light(window: &Window, job: &mut GpuJob) -> Result<()> {
    let ([width, height], radii) = (job.size(), window.reach.map(|reach| reach.radius));
    let halo = radii[0] / 4 + 1;
    let team = if halo <= 4 { 32 } else { LINEAR_THREADS as i32 };
    let strips = (width.div_ceil(4 * (team - 2 * halo) as usize) * team as usize).div_ceil(LINEAR_THREADS);
    let rows = block_rows(job, job.resident_blocks(LINEAR_RUNNING, LINEAR_THREADS)?, strips);
    let shared = LinearWindow { tone: window.tone.into(), radii, team, halo, count: window.count as i32, padding: 0 };
    job.launch(LINEAR_RUNNING, [strips, height.div_ceil(rows)], LINEAR_THREADS, shared, rows as i32);
    Ok(())
}

fn of_floats(window: &Window, job: &mut GpuJob) {
    let ([samples, rows], radii) = (FLOAT_TILE, window.reach.map(|reach| reach.radius));
    let (pixels, columns) = (samples / job.lanes(), len(&job.window[0]) + 1);
    let shared =
        FloatWindow { tone: window.tone.into(), count: window.count, inverse_count: window.count.recip(), radii };
    job.need_scratch(2 * job.size()[1].div_ceil(rows) * columns * job.lanes() * size_of::<f64>());
    if radii[1] > 0 {
        let grid = [columns.div_ceil(pixels), 2 * blocks(&job.area[1], &window.reach[1])];
        job.launch(FLOAT_MARKS, grid, 256, shared, ());
    }
    job.launch_tiles(FLOAT_MEANS, [pixels - 2 * radii[0] as usize, rows], 256, shared, ());
}

/// How many blocks of windows the centres in `range` lie in.
fn blocks(range: &Range<i64>, reach: &Reach) -> usize {
    ((range.end - 1) / reach.len() - range.start / reach.len() + 1) as usize
}

fn by_block_sums(window: &Window, job: &mut GpuJob) {
    let ([width, height], pixel_bytes) = (job.size(), job.lanes() * size_of::<f64>());
    let stride = len(&job.window[0]) + 1;
    // The windows of a block reach into the next.
    let blocks_across = (CAPACITY / job.lanes() / window.reach[0].len() as usize).saturating_sub(1);
    let blocks_down = MIN_ROWS.div_ceil(window.reach[1].len() as usize);
    let sums = BlockSums {
        reach: window.reach,
        tone: window.tone.into(),
        count: window.count,
        blocks_across: blocks_across as i32,
        blocks_down: blocks_down as i32,
    };
    let columns_bytes = (stride.max(width) * height * pixel_bytes).next_multiple_of(128);
    job.need_scratch(columns_bytes + if blocks_across > 0 { 0 } else { stride * height * pixel_bytes });
    let transposed_at = if blocks_across > 0 { 0 } else { columns_bytes as u64 };
    let [across, down] = [0, 1].map(|axis| blocks(&job.area[axis], &window.reach[axis]));
    job.launch(DOWN, [stride.div_ceil(256), down.div_ceil(blocks_down)], 256, sums, transposed_at);
    if blocks_across > 0 {
        job.launch(ACROSS_SHORT, [across.div_ceil(blocks_across), height], 256, sums, transposed_at);
    } else {
        job.launch(ACROSS_LONG, [across, height.div_ceil(128)], 128, sums, transposed_at);
    }
}
