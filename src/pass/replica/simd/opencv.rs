//! OpenCV's sums, a row at a time.

use crate::backend::cpu::{CpuJob, dispatch};
use crate::error::Result;
use crate::image::with_channels;
use crate::memory;
use crate::pass::replica::{OpencvAxes, OpencvSums, quarters};
use crate::sampling::weights::Weights;
use std::ops::Range;

/// Each band works out the source rows that it shares with the next.
const BAND_ROWS: usize = 64;

pub(super) fn run(axes: &OpencvAxes, job: &CpuJob, output: &mut [u8]) -> Result<()> {
    job.in_bands(BAND_ROWS, output, &|rows, band| match axes.sums {
        OpencvSums::Whole => whole(axes, job, rows, band),
        // A row's sum has 19 bits, so f32 holds it, and each term.
        OpencvSums::Quarters => weighted(
            axes,
            job,
            rows,
            band,
            |weight, row_sum| quarters(whole_number(weight), whole_number(row_sum)) as f32,
            |sum| (whole_number(sum) + 2) >> 2,
        ),
        OpencvSums::Floats => weighted(axes, job, rows, band, |weight, row_sum| weight * row_sum, whole_number),
    })
}

/// Rounds half to even, within 2^22 of zero. Unlike a cast, it vectorises well.
#[inline(always)]
fn whole_number(value: f32) -> i32 {
    const SHIFT: f32 = (3 << 22) as f32;
    (value + SHIFT).to_bits() as i32 - SHIFT.to_bits() as i32
}

fn weighted(
    axes: &OpencvAxes,
    job: &CpuJob,
    rows: Range<i64>,
    band: &mut [u8],
    term: impl Fn(f32, f32) -> f32,
    level: impl Fn(f32) -> i32,
) -> Result<()> {
    let (input, row_len) = (job.frame.input.layout, job.frame.output.layout.row_len());
    let mut sums: Vec<f32> = memory::zeroed(row_len)?;
    let mut levels: Vec<f32> = memory::zeroed(input.row_len() + SPARE)?;
    // The last even and odd source rows, filtered across.
    let mut held = [(-1, memory::zeroed(row_len + SPARE)?), (-1, memory::zeroed(row_len + SPARE)?)];
    for (y, output) in rows.zip(band.chunks_mut(row_len)) {
        let (first, weights) = axes.down.of(y as usize);
        sums.fill(0.0);
        for (y, &weight) in (first..).zip(weights) {
            let y = y.clamp(0, i64::from(input.height) - 1);
            let (held_y, row_sums) = &mut held[y as usize % 2];
            if std::mem::replace(held_y, y) != y {
                let row = job.row::<u8>(y);
                dispatch!(job.level, levels.iter_mut().zip(row).for_each(|(level, &byte)| *level = byte.into()));
                match input.channels {
                    1 => across::<1>(&axes.across, 1, &levels, row_sums),
                    channels => across::<4>(&axes.across, channels, &levels, row_sums),
                }
            }
            dispatch!(job.level, sums.iter_mut().zip(&*row_sums).for_each(|(sum, &row)| *sum += term(weight, row)));
        }
        dispatch!(job.level, {
            output.iter_mut().zip(&sums).for_each(|(byte, &sum)| *byte = level(sum).clamp(0, 255) as u8);
        });
    }
    Ok(())
}

/// Pixels of two or three channels are read and written as four, so rows have room for that at their end.
const SPARE: usize = 2;

fn across<const LANES: usize>(weights: &Weights, channels: usize, levels: &[f32], row_sums: &mut [f32]) {
    for (x, (taps, values)) in weights.taps.iter().zip(weights.values.chunks_exact(weights.stride)).enumerate() {
        let (mut start, mut sums) = (taps.first as usize * channels, [0.0; LANES]);
        for weight in &values[..taps.count as usize] {
            let pixel = &levels[start..start + LANES];
            sums = std::array::from_fn(|lane| sums[lane] + weight * pixel[lane]);
            start += channels;
        }
        row_sums[x * channels..][..LANES].copy_from_slice(&sums);
    }
}

/// The order of these sums does not matter, so columns go first, in vectors.
fn whole(axes: &OpencvAxes, job: &CpuJob, rows: Range<i64>, band: &mut [u8]) -> Result<()> {
    let (input, reciprocal) = (job.frame.input.layout, axes.reciprocal_of_count());
    let mut columns: Vec<i32> = memory::zeroed(input.row_len())?;
    for (y, output) in rows.zip(band.chunks_mut(job.frame.output.layout.row_len())) {
        columns.fill(0);
        for row in axes.down.footprint(y..y + 1).map(|y| job.row::<u8>(y)) {
            dispatch!(job.level, {
                columns.iter_mut().zip(row).for_each(|(sum, &level)| *sum = sum.wrapping_add(level.into()));
            });
        }
        with_channels!(input.channels, C => {
            for (pixel, taps) in output.as_chunks_mut::<C>().0.iter_mut().zip(&axes.across.taps) {
                let mut sums = [0i32; C];
                for column in &columns.as_chunks::<C>().0[taps.first as usize..][..taps.count as usize] {
                    sums = std::array::from_fn(|lane| sums[lane].wrapping_add(column[lane]));
                }
                *pixel = sums.map(|sum| whole_number(sum as f32 * reciprocal).clamp(0, 255) as u8);
            }
        });
    }
    Ok(())
}
