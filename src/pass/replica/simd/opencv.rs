//! OpenCV's sums, a row at a time.

#[cfg(target_arch = "x86_64")]
use super::opencv_avx::TapPairs;
use crate::backend::cpu::{CpuJob, dispatch};
use crate::error::Result;
use crate::image::with_channels;
use crate::memory;
use crate::pass::replica::{OpencvAxes, OpencvSums, quarters};
use crate::sampling::weights::Weights;
use bytemuck::Zeroable;
use std::ops::Range;

/// Each band works out the source rows that it shares with the next.
const BAND_ROWS: usize = 64;
/// Samples are read and written four at a time, so rows have room for that at their end.
const SPARE: usize = 3;

/// Turns a source row into its sums across.
type RowWeigher<'a> = &'a mut dyn FnMut(&[u8], &mut [f32]);

pub(super) fn run(axes: &OpencvAxes, job: &CpuJob, output: &mut [u8]) -> Result<()> {
    let (channels, weights) = (job.frame.input.layout.channels, &axes.across);
    #[cfg(target_arch = "x86_64")]
    let pairs = match job.level.avx2().filter(|_| axes.sums == OpencvSums::Quarters) {
        Some(avx2) => TapPairs::new(avx2, weights, channels, job.frame.input.layout.row_len())?,
        None => None,
    };
    job.in_bands(BAND_ROWS, output, &|rows, band| {
        if axes.sums == OpencvSums::Whole {
            return whole(axes, job, rows, band);
        }
        let mut levels: Vec<f32> = memory::zeroed(job.frame.input.layout.row_len() + SPARE)?;
        let filter: RowWeigher = &mut |row, row_sums| {
            #[cfg(target_arch = "x86_64")]
            if let Some(pairs) = &pairs {
                return pairs.across(row, row_sums);
            }
            dispatch!(job.level, levels.iter_mut().zip(row).for_each(|(level, &byte)| *level = byte.into()));
            let across = if channels == 1 { across::<1> } else { across::<4> };
            across(weights, channels, &levels, row_sums);
        };
        if axes.sums == OpencvSums::Floats {
            return down(axes, job, rows, band, filter, |sum, weight, row| sum + weight * row, whole_number);
        }
        // A row's sum has 19 bits, so f32 holds it.
        let add = |sum: i32, weight, row| sum + quarters(whole_number(weight), whole_number(row));
        down(axes, job, rows, band, filter, add, |sum| (sum + 2) >> 2)
    })
}

/// Rounds half to even, within 2^22 of zero. Unlike a cast, it vectorises well.
#[inline(always)]
fn whole_number(value: f32) -> i32 {
    const SHIFT: f32 = (3 << 22) as f32;
    (value + SHIFT).to_bits() as i32 - SHIFT.to_bits() as i32
}

fn down<Sum: Copy + Zeroable>(
    axes: &OpencvAxes,
    job: &CpuJob,
    rows: Range<i64>,
    band: &mut [u8],
    filter: RowWeigher,
    add: impl Fn(Sum, f32, f32) -> Sum,
    level: impl Fn(Sum) -> i32,
) -> Result<()> {
    let (input, row_len) = (job.frame.input.layout, job.frame.output.layout.row_len());
    let mut sums: Vec<Sum> = memory::zeroed(row_len)?;
    // The last even and odd source rows, filtered across.
    let mut held = [(-1, memory::zeroed(row_len + SPARE)?), (-1, memory::zeroed(row_len + SPARE)?)];
    for (y, output) in rows.zip(band.chunks_mut(row_len)) {
        let (first, weights) = axes.down.of(y as usize);
        sums.fill(Sum::zeroed());
        for (y, &weight) in (first..).zip(weights) {
            let y = y.clamp(0, i64::from(input.height) - 1);
            let (held_y, row_sums) = &mut held[y as usize % 2];
            if std::mem::replace(held_y, y) != y {
                filter(job.row(y), row_sums);
            }
            dispatch!(job.level, sums.iter_mut().zip(&*row_sums).for_each(|(sum, &row)| *sum = add(*sum, weight, row)));
        }
        dispatch!(job.level, {
            output.iter_mut().zip(&sums).for_each(|(byte, &sum)| *byte = level(sum).clamp(0, 255) as u8);
        });
    }
    Ok(())
}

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
