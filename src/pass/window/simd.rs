//! The CPU's block sums, for floats, weighted alpha, linear light and huge windows.

use super::{Reach, Window, running};
use crate::backend::cpu::{CpuJob, dispatch};
use crate::error::Result;
use crate::image::with_channels;
use crate::memory;
use crate::pass::len;
use std::ops::Range;

pub(super) fn run(window: &Window, job: &CpuJob, output: &mut [u8]) -> Result<()> {
    if window.runs_in_integers(&job.frame) {
        return running::run(window, job, output);
    }
    let (layout, [across, down]) = (job.frame.output.layout, &window.reach);
    let block = down.len() as usize;
    // One more pixel, right of the image, stands for the background.
    let stride = layout.row_len() + layout.channels;
    job.in_bands(64usize.next_multiple_of(block), output, &|rows, band| {
        let mut columns = Columns::new(job, down, stride)?;
        let mut column_sums: Vec<f64> = memory::zeroed(block.min(len(&rows)) * stride)?;
        let mut sums: Vec<f64> = memory::zeroed(layout.row_len())?;
        let mut output_rows = band.chunks_exact_mut(layout.row_bytes());
        for first in (rows.start / down.len() * down.len()..rows.end).step_by(block) {
            let centres = first.max(rows.start)..(first + down.len()).min(rows.end);
            let column_sums = &mut column_sums[..len(&centres) * stride];
            columns.sum_block(first, centres, column_sums);
            for (column_sums, row) in column_sums.chunks_exact(stride).zip(&mut output_rows) {
                with_channels!(layout.channels, C => dispatch!(job.level, {
                    sum_across::<C>(job, across, column_sums.as_chunks().0, sums.as_chunks_mut().0);
                }));
                window.tone.store_means(job, &sums, window.count, row);
            }
        }
        Ok(())
    })
}

/// Sums whole rows at a time down the columns.
struct Columns<'a> {
    job: &'a CpuJob<'a>,
    reach: &'a Reach,
    working: Vec<f32>,
    partial: Vec<f64>,
    repeated: Vec<f64>,
}

impl<'a> Columns<'a> {
    fn new(job: &'a CpuJob, reach: &'a Reach, stride: usize) -> Result<Self> {
        let (working, partial, repeated) = (memory::zeroed(stride)?, memory::zeroed(stride)?, memory::zeroed(stride)?);
        let mut columns = Self { job, reach, working, partial, repeated };
        reach.repeating().for_each(|y| columns.add_row(y));
        columns.repeated.iter_mut().zip(&columns.partial).for_each(|(repeated, sum)| *repeated = sum * reach.repeats);
        Ok(columns)
    }

    fn add_row(&mut self, y: i64) {
        self.job.read(0, y, &mut self.working);
        dispatch!(self.job.level, {
            for (sum, &value) in self.partial.iter_mut().zip(&self.working) {
                *sum += f64::from(value);
            }
        });
    }

    /// The sums round the rows `centres`, which lie in the block that starts at `first`.
    fn sum_block(&mut self, first: i64, centres: Range<i64>, sums: &mut [f64]) {
        let (radius, stride) = (i64::from(self.reach.radius), self.partial.len());
        let row_of =
            |centre: i64| (centre - centres.start) as usize * stride..(centre - centres.start + 1) as usize * stride;
        self.partial.fill(0.0);
        for centre in (centres.start..first + self.reach.len()).rev() {
            self.add_row(centre - radius);
            if centre < centres.end {
                sums[row_of(centre)].copy_from_slice(&self.partial);
            }
        }
        self.partial.copy_from_slice(&self.repeated);
        for centre in first..centres.end {
            if centre > first {
                self.add_row(centre + radius);
            }
            if centre >= centres.start {
                dispatch!(self.job.level, {
                    for (sum, partial) in sums[row_of(centre)].iter_mut().zip(&self.partial) {
                        *sum += partial;
                    }
                });
            }
        }
    }
}

#[inline(always)]
fn sum_across<const C: usize>(job: &CpuJob, reach: &Reach, columns: &[[f64; C]], sums: &mut [[f64; C]]) {
    let (width, radius, edge) = (sums.len() as i64, i64::from(reach.radius), job.frame.edge);
    let column = |x: i64| &columns[edge.fold(x, width).unwrap_or(width) as usize];
    let mut repeated = [0.0; C];
    reach.repeating().for_each(|x| add(&mut repeated, column(x)));
    let repeated = repeated.map(|sum| sum * reach.repeats);
    for (first, block) in (0..).step_by(reach.len() as usize).zip(sums.chunks_mut(reach.len() as usize)) {
        let (start, end) = (first - radius, first + block.len() as i64 + radius);
        if start >= 0 && end <= width {
            sum_block(columns[start as usize..end as usize].iter(), repeated, block);
        } else {
            sum_block((start as i32..end as i32).map(|x| column(x.into())), repeated, block);
        }
    }
}

#[inline(always)]
fn add<const C: usize>(sum: &mut [f64; C], values: &[f64; C]) {
    for channel in 0..C {
        sum[channel] += values[channel];
    }
}

/// The sums of one block's windows, from all the `columns` under them.
#[inline(always)]
fn sum_block<'a, const C: usize>(
    columns: impl DoubleEndedIterator<Item = &'a [f64; C]> + ExactSizeIterator + Clone,
    repeated: [f64; C],
    sums: &mut [[f64; C]],
) {
    let window = columns.len() + 1 - sums.len();
    let mut partial = [0.0; C];
    for (place, column) in columns.clone().take(window).enumerate().rev() {
        add(&mut partial, column);
        if let Some(sum) = sums.get_mut(place) {
            *sum = partial;
        }
    }
    partial = repeated;
    add(&mut sums[0], &partial);
    for (sum, column) in sums[1..].iter_mut().zip(columns.skip(window)) {
        add(&mut partial, column);
        add(sum, &partial);
    }
}
