use super::{Resample, TAP_BLOCK};
use crate::backend::cuda::{DevicePtr, GpuJob, PassKernel};
use crate::error::Result;
use crate::memory;
use crate::pass::len;
use crate::sampling::weights::Taps;
use bytemuck::{Pod, Zeroable};

/// The fused kernel's rows for each block, and the source samples that it holds of each.
const ROWS: usize = 8;
const CAPACITY: usize = 1024;
/// About how many output rows the GPU works on at once.
const ROWS_IN_FLIGHT: usize = 48 * ROWS;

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

pub(super) fn run(Resample { across, down, .. }: &Resample, job: &mut GpuJob) -> Result<()> {
    let ([width, height], lanes, chunk) = (job.size(), job.lanes(), job.chunk_pixels());
    let (columns, [left, top]) = (job.area[0].clone(), job.area.each_ref().map(|range| range.start as usize));
    let fuses = across.stride.max(down.stride) <= TAP_BLOCK;
    let strips =
        if fuses { across.strips(columns, 2048, (CAPACITY / lanes - (chunk - 1)) as i64) } else { vec![columns] };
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
    if fuses {
        job.launch(FUSED, [strips.len(), height.div_ceil(ROWS)], 256, (), tables);
    } else {
        let read = len(&(strips[0][2].into()..strips[0][3].into()));
        job.need_scratch(read * height * lanes * size_of::<f32>());
        job.launch(LONG_DOWN, [read.div_ceil(256), height], 256, (), tables);
        job.launch_tiles(LONG_ACROSS, [256, 1], 256, (), tables);
    }
    Ok(())
}
