//! The CPU's running sums, for working values that are whole numbers. They run in 32 bits.
//!
//! Small sums slide down the columns and then along the rows. For large ones only the change from one row to the next
//! slides along, and is added to totals in f64.

mod across;
mod down;

use super::{Window, largest_value};
use crate::backend::cpu::{Aligned, CpuJob, dispatch, prefetch_all};
use crate::error::Result;
use crate::image::Depth;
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
    let reciprocal = (1.0 / window.count) as f32;
    slider.columns().iter_mut().zip(first).for_each(|(column, &sum)| *column = sum as i32);
    for (y, row) in rows.clone().zip(band.chunks_exact_mut(layout.row_bytes())) {
        if y > rows.start {
            source.add_change(y + radius, Some(y - radius - 1), slider.columns());
        }
        let (start, upcoming) =
            (slider.start().map(|sum| sum as i32), [source.held(y + radius + 1), source.held(y - radius)]);
        slider.slide(start, &mut |samples, sums| {
            let bytes = samples.start * layout.depth.bytes()..samples.end * layout.depth.bytes();
            prefetch_part(upcoming, &bytes);
            let output = &mut row[bytes];
            dispatch!(
                job.level,
                match layout.depth {
                    Depth::U8 => divide(sums, reciprocal, output, |bits| bits as u8),
                    _ => divide(sums, reciprocal, cast_slice_mut(output), |bits| bits as u16),
                }
            );
        });
    }
    Ok(())
}

fn prefetch_part(rows: [&[u8]; 2], bytes: &Range<usize>) {
    rows.iter().filter_map(|row| row.get(bytes.clone())).for_each(prefetch_all);
}

#[inline(always)]
fn divide<T>(sums: &[i32], reciprocal: f32, means: &mut [T], narrow: impl Fn(u32) -> T) {
    // Adding this leaves the nearest integer in the low bits.
    const ROUNDER: f32 = (1 << 23) as f32;
    for (mean, &sum) in means.iter_mut().zip(sums) {
        *mean = narrow((sum as f32 * reciprocal + ROUNDER).to_bits());
    }
}

fn large_sums(window: &Window, source: &SourceRows, first: &[i64], rows: Range<i64>, band: &mut [u8]) -> Result<()> {
    let (job, radius) = (source.job, i64::from(window.reach[1].radius));
    let (layout, mut slider) = (job.frame.output.layout, RowSlider::new(job, &window.reach[0])?);
    let mut totals = Aligned::<f64>::zeroed(layout.row_len())?;
    let (rounds, reciprocal) = (only_rounds(window, job), 1.0 / window.count);
    let slides_whole = window.reach[0].whole_len() as f64 * largest_value(&job.frame.input) < 2f64.powi(31);
    // Each total becomes `scale` times itself, plus its window of the slider's columns.
    let mut add_windows = |slider: &mut RowSlider, scale: f64, upcoming: [&[u8]; 2], row: &mut [u8]| {
        let mut start = slider.start();
        if !slides_whole {
            let shares = std::mem::take(&mut start).map(|sum| sum as f64 / scale);
            totals.iter_mut().zip(shares[..layout.channels].iter().cycle()).for_each(|(total, share)| *total += share);
        }
        slider.slide(start.map(|sum| sum as i32), &mut |samples, sums| {
            let bytes = samples.start * layout.depth.bytes()..samples.end * layout.depth.bytes();
            prefetch_part(upcoming, &bytes);
            let output = &mut row[bytes];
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
        slider.columns().iter_mut().zip(first).for_each(|(column, sum)| *column = (sum >> (8 * byte) & 255) as i32);
        add_windows(&mut slider, 256.0, [&[]; 2], first_row);
    }
    for (y, row) in (rows.start + 1..).zip(other_rows.chunks_exact_mut(layout.row_bytes())) {
        source.put_change(y + radius, y - radius - 1, slider.columns());
        add_windows(&mut slider, 1.0, [source.held(y + radius + 1), source.held(y - radius)], row);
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
