use super::{Resample, TAP_BLOCK};
use crate::backend::cuda::{DevicePtr, GpuJob, PassKernel};
use crate::error::Result;
use crate::memory;
use crate::pass::len;
use crate::sampling::weights::{Taps, Weights};
use bytemuck::{Pod, Zeroable};
use std::ops::Range;

/// The fused kernel's rows for each block, and the source samples that it holds of each.
const ROWS: usize = 8;
const CAPACITY: usize = 1024;
/// About how many output rows the GPU works on at once.
const ROWS_IN_FLIGHT: usize = 48 * ROWS;
/// The samples of a row that a block of the convolution gives at most, and the taps that it takes at a time.
const CONVOLVED: usize = 896;
const TAP_GROUP: usize = 8;

const CONVOLVE: PassKernel<(), ConvolutionTables> = PassKernel::new("convolve", "convolve");
const FUSED: PassKernel<(), ResampleTables> = PassKernel::by_sample("resample", "fused");
const LONG_DOWN: PassKernel<(), ResampleTables> = PassKernel::new("resample", "long_down");
const LONG_ACROSS: PassKernel<(), ResampleTables> = PassKernel::new("resample", "long_across");

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct ResampleTables {
    across: DevicePtr<Taps>,
    down: DevicePtr<Taps>,
    across_weights: DevicePtr<f32>,
    down_weights: DevicePtr<f32>,
    strips: DevicePtr<[i32; 4]>,
    down_stride: i32,
    rows_ahead: i32,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct ConvolutionTables {
    tables: ResampleTables,
    even: [[i32; 2]; 2],
    shared: [DevicePtr<f32>; 2],
}

/// The outputs round the middle one that have its weights, each a pixel on from the last, if any others do.
fn even_outputs(weights: &Weights) -> Option<Range<usize>> {
    let (len, middle) = (weights.taps.len(), weights.taps.len() / 2);
    let (first, model) = weights.of(middle);
    let is_even = |&output: &usize| weights.of(output) == (first + output as i64 - middle as i64, model);
    let (before, after) = ((0..middle).rev().take_while(is_even).count(), (middle..len).take_while(is_even).count());
    (before + after > 1).then_some(middle - before..middle + after)
}

pub(super) fn run(Resample { across, down, .. }: &Resample, job: &mut GpuJob) -> Result<()> {
    let ([width, height], lanes, chunk) = (job.size(), job.lanes(), job.chunk_pixels());
    let (columns, [left, top]) = (job.area[0].clone(), job.area.each_ref().map(|range| range.start as usize));
    let fuses = across.stride.max(down.stride) <= TAP_BLOCK;
    let suits_runs = across.stride.max(down.stride) > TAP_GROUP / 2 && across.stride * lanes <= CONVOLVED;
    let even = suits_runs.then(|| Some([even_outputs(across)?, even_outputs(down)?])).flatten();
    let widest = (CAPACITY / lanes - (chunk - 1)) as i64;
    let strips = match even {
        Some(_) => across.strips(columns, (CONVOLVED / lanes) as i64, widest),
        None if fuses => across.strips(columns, 2048, widest),
        None => vec![columns],
    };
    let strips: Vec<[i32; 4]> = strips
        .into_iter()
        .map(|strip| {
            let read = across.footprint(strip.clone());
            [strip.start - left as i64, strip.end - left as i64, read.start & -(chunk as i64), read.end]
                .map(|x| x as i32)
        })
        .collect();

    let mut by_tap: Vec<f32> = memory::zeroed((across.stride + 1) * width)?;
    for x in 0..width {
        by_tap[x..].iter_mut().step_by(width).zip(across.of(left + x).1).for_each(|(slot, &weight)| *slot = weight);
    }
    let source_rows = len(&job.window[1]);
    let tables = ResampleTables {
        across: job.table(&across.taps[left..left + width])?,
        down: job.table(&down.taps[top..top + height])?,
        across_weights: job.table(&by_tap)?,
        down_weights: job.table(&down.values[top * down.stride..(top + height) * down.stride])?,
        strips: job.table(&strips)?,
        down_stride: down.stride as i32,
        rows_ahead: if height > source_rows { (ROWS_IN_FLIGHT * source_rows / height) as i32 } else { 0 },
    };
    if let Some([even_across, even_down]) = even {
        let mut axis = |weights: &Weights, even: Range<usize>, corner: usize| -> Result<_> {
            let mut shared = [&[0.0; TAP_GROUP - 1], weights.of(even.start).1].concat();
            shared.resize(shared.len().next_multiple_of(TAP_GROUP), 0.0);
            Ok(([even.start, even.end].map(|output| output as i32 - corner as i32), job.table(&shared)?))
        };
        let axes = [axis(across, even_across, left)?, axis(down, even_down, top)?];
        let tables = ConvolutionTables { tables, even: axes.map(|axis| axis.0), shared: axes.map(|axis| axis.1) };
        job.launch(CONVOLVE, [strips.len(), height.div_ceil(ROWS)], 256, (), tables);
    } else if fuses {
        job.launch(FUSED, [strips.len(), height.div_ceil(ROWS)], 256, (), tables);
    } else {
        let read = len(&(strips[0][2].into()..strips[0][3].into()));
        job.need_scratch(read * height * lanes * size_of::<f32>());
        job.launch(LONG_DOWN, [read.div_ceil(256), height], 256, (), tables);
        job.launch_tiles(LONG_ACROSS, [256, 1], 256, (), tables);
    }
    Ok(())
}
