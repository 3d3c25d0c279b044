//! The CPU's running sums, for working values that are whole numbers. They run in 32 bits.
//!
//! Small sums slide down the columns and then along the rows. For large ones only the change from one row to the next
//! slides along, and is added to totals in f64.

mod across;
mod down;

use super::{Window, largest_value};
use crate::backend::cpu::{CpuJob, Simd, dispatch};
use crate::error::Result;
use crate::image::{Depth, Sample};
use crate::memory;
use crate::pass::len;
use crate::pass::tone::ToneCurve;
use across::RowSlider;
use bytemuck::cast_slice_mut;
use down::{FirstWindows, SourceRows};
use std::ops::Range;

pub(super) fn run(window: &Window, job: &CpuJob, output: &mut [u8]) -> Result<()> {
    let source = SourceRows::new(job)?;
    // Each band starts by summing a whole window, so there are few.
    let for_balance = len(&job.rows) / (4 * job.threads());
    let height = job.band_height((8 * window.reach[1].len() as usize).max(for_balance).max(128));
    let first_windows = FirstWindows::new(&source, &window.reach[1], height)?;
    // An odd count keeps every mean 1 / (2 count) away from a tie: more than f32 errs by on sums this small.
    let fits_f32 = window.count * f64::from(job.frame.output.maxval()) < 2f64.powi(21);
    let band = if fits_f32 && only_rounds(window, job) { small_sums } else { large_sums };
    job.in_bands(height, output, &|rows, output| {
        let first = first_windows.column_sums((rows.start - job.rows.start) as usize / height)?;
        band(window, &source, &first, rows, output)
    })
}

fn only_rounds(window: &Window, job: &CpuJob) -> bool {
    window.tone == ToneCurve::NEUTRAL && job.frame.output.coding.is_plain()
}

fn small_sums(window: &Window, source: &SourceRows, first: &[i64], rows: Range<i64>, band: &mut [u8]) -> Result<()> {
    let (job, radius) = (source.job, i64::from(window.reach[1].radius));
    let (layout, mut slider) = (job.frame.output.layout, RowSlider::new(job, &window.reach[0])?);
    slider.columns.iter_mut().zip(first).for_each(|(column, &sum)| *column = sum as i32);
    for (y, row) in rows.clone().zip(band.chunks_exact_mut(layout.row_bytes())) {
        if y > rows.start {
            source.add_change(y + radius, Some(y - radius - 1), &mut slider.columns);
        }
        let start = slider.start().map(|sum| sum as i32);
        slider.slide(start, &mut |samples, sums| {
            let output = &mut row[samples.start * layout.depth.bytes()..samples.end * layout.depth.bytes()];
            match layout.depth {
                Depth::U8 => divide::<u8>(job, sums, window.count, output),
                _ => divide::<u16>(job, sums, window.count, output),
            }
        });
    }
    Ok(())
}

fn divide<T: Sample>(job: &CpuJob, sums: &[i32], count: f64, output: &mut [u8]) {
    let (reciprocal, maxval) = ((1.0 / count) as f32, job.frame.output.maxval());
    dispatch!(job.level, simd => {
        let (reciprocal, maxval) = (reciprocal, maxval);
        let packed = if T::DEPTH == Depth::U8 { sums.len() / 32 * 32 } else { 0 };
        for (bytes, sums) in output.as_chunks_mut().0.iter_mut().zip(sums[..packed].as_chunks::<32>().0) {
            let mut means = [0.0; 32];
            for index in 0..32 {
                means[index] = sums[index] as f32 * reciprocal;
            }
            *bytes = simd.round_to_bytes(&means, maxval);
        }
        for (mean, &sum) in cast_slice_mut::<u8, T>(output).iter_mut().zip(sums).skip(packed) {
            *mean = T::round(sum as f32 * reciprocal, maxval);
        }
    });
}

fn large_sums(window: &Window, source: &SourceRows, first: &[i64], rows: Range<i64>, band: &mut [u8]) -> Result<()> {
    let (job, radius) = (source.job, i64::from(window.reach[1].radius));
    let (layout, mut slider) = (job.frame.output.layout, RowSlider::new(job, &window.reach[0])?);
    let mut totals: Vec<f64> = memory::zeroed(layout.row_len())?;
    let (rounds, reciprocal) = (only_rounds(window, job), 1.0 / window.count);
    let slides_whole = window.reach[0].whole_len() as f64 * largest_value(&job.frame.input) < 2f64.powi(31);
    // Each total becomes `scale` times itself, plus its window of the slider's columns.
    let mut add_windows = |slider: &mut RowSlider, scale: f64, row: &mut [u8]| {
        let mut start = slider.start();
        if !slides_whole {
            let shares = std::mem::take(&mut start).map(|sum| sum as f64 / scale);
            totals.iter_mut().zip(shares[..layout.channels].iter().cycle()).for_each(|(total, share)| *total += share);
        }
        slider.slide(start.map(|sum| sum as i32), &mut |samples, sums| {
            let output = &mut row[samples.start * layout.depth.bytes()..samples.end * layout.depth.bytes()];
            let totals = &mut totals[samples];
            dispatch!(
                job.level,
                match layout.depth {
                    Depth::U8 => accumulate(totals, scale, sums, reciprocal, output, |bits| bits as u8),
                    _ => accumulate(totals, scale, sums, reciprocal, cast_slice_mut(output), |bits| bits as u16),
                }
            );
            if !rounds {
                window.tone.store_means(job, totals, window.count, output);
            }
        });
    };
    // The first column sums are too large to slide whole, so they go a byte at a time, from the highest.
    let (first_row, other_rows) = band.split_at_mut(layout.row_bytes());
    for byte in (0..=first.iter().fold(1, |bits, sum| bits | sum).ilog2() / 8).rev() {
        slider.columns.iter_mut().zip(first).for_each(|(column, sum)| *column = (sum >> (8 * byte) & 255) as i32);
        add_windows(&mut slider, 256.0, first_row);
    }
    for (y, row) in (rows.start + 1..).zip(other_rows.chunks_exact_mut(layout.row_bytes())) {
        source.put_change(y + radius, y - radius - 1, &mut slider.columns);
        add_windows(&mut slider, 1.0, row);
    }
    Ok(())
}

/// Updates `totals`, and gives their rounded `means`: exactly, since no mean of an odd count comes near a tie.
#[inline(always)]
fn accumulate<T>(
    totals: &mut [f64],
    scale: f64,
    sums: &[i32],
    reciprocal: f64,
    means: &mut [T],
    narrow: impl Fn(u64) -> T,
) {
    // Adding this leaves the nearest integer in the low bits.
    const ROUNDER: f64 = (1u64 << 52) as f64;
    for ((total, &sum), mean) in totals.iter_mut().zip(sums).zip(means) {
        *total = total.mul_add(scale, sum.into());
        *mean = narrow(total.mul_add(reciprocal, ROUNDER).to_bits());
    }
}
