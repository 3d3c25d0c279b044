//! The CPU's block sums, in the reference's order: for floats, linear light, and sums too large to be exact.

mod down;

use super::{Reach, Window};
use crate::backend::cpu::{CpuJob, dispatch};
use crate::error::Result;
use crate::image::with_channels;
use crate::memory;
use crate::pass::len;
use down::ColumnSums;

/// Rows that are summed across together, so that their additions do not wait for each other.
const TOGETHER: usize = 4;

pub(super) fn run(window: &Window, job: &CpuJob, output: &mut [u8]) -> Result<()> {
    let (layout, [across, down]) = (job.frame.output.layout, &window.reach);
    let (width, radius) = (i64::from(layout.width), i64::from(across.radius));
    // One more pixel, right of the image, stands for the background.
    let stride = layout.row_len() + layout.channels;
    let mut shown: Vec<u32> = memory::zeroed((width + 2 * radius) as usize + across.count as usize)?;
    for (column, x) in shown.iter_mut().zip(across.repeating().chain(-radius..width + radius)) {
        *column = job.frame.edge.fold(x, width).unwrap_or(width) as u32;
    }
    let columns = ColumnSums::new(job, down, stride)?;
    job.in_bands(columns.band_height(), output, &|rows, band| {
        let mut column_sums: Vec<f64> = memory::zeroed(columns.group_height().min(len(&rows)) * stride)?;
        let mut sums: Vec<f64> = memory::zeroed(TOGETHER * layout.row_len())?;
        let mut output_rows = band.chunks_exact_mut(layout.row_bytes());
        columns.sum_band(rows, &mut column_sums, &mut |group| {
            for rows in group.chunks(TOGETHER * stride) {
                with_channels!(layout.channels, C => dispatch!(job.level, {
                    sum_across::<C>(across, &shown, rows.as_chunks().0, sums.as_chunks_mut().0);
                }));
                for (sums, row) in sums.chunks_exact(layout.row_len()).take(rows.len() / stride).zip(&mut output_rows) {
                    window.tone.store_means(job, sums, window.count, row);
                }
            }
        });
        Ok(())
    })
}

/// `shown` has the columns that repeat, and then those under all windows. Missing rows repeat the last.
#[inline(always)]
fn sum_across<const C: usize>(reach: &Reach, shown: &[u32], rows: &[[f64; C]], sums: &mut [[f64; C]]) {
    let (width, window) = (sums.len() / TOGETHER, reach.len() as usize);
    let mut columns = [&rows[..=width]; TOGETHER];
    for (index, columns) in columns.iter_mut().enumerate() {
        *columns = &rows[(index * (width + 1)).min(rows.len() - (width + 1))..][..=width];
    }
    let (repeating, shown) = shown.split_at(reach.count as usize);
    let mut repeated = [[0.0; C]; TOGETHER];
    for &x in repeating {
        add_column(&mut repeated, &columns, x);
    }
    repeated.as_flattened_mut().iter_mut().for_each(|sum| *sum *= reach.repeats);
    let ((a, rest), mut first) = (sums.split_at_mut(width), 0);
    let (b, rest) = rest.split_at_mut(width);
    let (c, d) = rest.split_at_mut(width);
    let mut sums = [a, b, c, &mut d[..width]];
    while first < width {
        let (end, mut partial) = (width.min(first + window), [[0.0; C]; TOGETHER]);
        for &x in shown[end..first + window].iter().rev() {
            add_column(&mut partial, &columns, x);
        }
        for centre in (first..end).rev() {
            add_column(&mut partial, &columns, shown[centre]);
            for row in 0..TOGETHER {
                sums[row][centre] = partial[row];
            }
        }
        partial = repeated;
        for centre in first..end {
            if centre > first {
                add_column(&mut partial, &columns, shown[centre + window - 1]);
            }
            for (sums, partial) in sums.iter_mut().zip(&partial) {
                add(&mut sums[centre], partial);
            }
        }
        first = end;
    }
}

#[inline(always)]
fn add_column<const C: usize>(sums: &mut [[f64; C]; TOGETHER], columns: &[&[[f64; C]]; TOGETHER], x: u32) {
    for row in 0..TOGETHER {
        add(&mut sums[row], &columns[row][x as usize]);
    }
}

#[inline(always)]
fn add<const C: usize>(sum: &mut [f64; C], values: &[f64; C]) {
    let values = *values;
    for channel in 0..C {
        sum[channel] += values[channel];
    }
}
