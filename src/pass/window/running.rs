//! The CPU's running sums, for plain integers.

use super::Window;
use crate::device::cpu::{Job, dispatch};
use crate::error::Result;
use crate::memory;
use crate::pass::tone::Tone;
use crate::raster::{Depth, Sample, with_channels};
use std::ops::Range;

/// Samples that go through the horizontal steps together, staying in the first-level cache. Whole pixels.
const STRIP: usize = 1536;

pub(super) fn run(window: &Window, job: &Job, output: &mut [u8]) -> Result<()> {
    // Each band starts by summing a whole window of rows, so it should be much taller than that.
    let height = (8 * window.reach[1].len() as usize).max(128);
    job.in_bands(height, output, &|rows, band| match job.frame.input.layout.depth {
        Depth::U8 => run_band::<u8>(window, job, rows, band),
        _ => run_band::<u16>(window, job, rows, band),
    })
}

fn run_band<T: Sample + Into<i32>>(window: &Window, job: &Job, rows: Range<i64>, band: &mut [u8]) -> Result<()> {
    let layout = job.frame.output.layout;
    let (channels, [radius, radius_down]) = (layout.channels, window.reach.map(|reach| i64::from(reach.radius)));
    let (margin, span) = (radius as usize * channels, 2 * radius as usize * channels);
    let mut columns: Vec<i32> = memory::zeroed(layout.row_len() + span)?;
    let (nothing, mut background): (Vec<T>, Vec<T>) =
        (memory::zeroed(layout.row_len())?, memory::zeroed(layout.row_len())?);
    if job.frame.edge.fold(-1, 1).is_none() {
        job.copy_row::<T, T>(0, -1, &mut background);
    }
    let row = |y| job.frame.edge.fold(y, layout.height.into()).map_or(&background[..], |y| job.row(y));
    let outside = job.background::<T>().map(|level| Into::<i32>::into(level) * window.reach[1].len() as i32);

    for y in rows.start - radius_down..rows.start + radius_down {
        slide_down(job, row(y), &nothing, &mut columns[margin..]);
    }
    let mut sums = [0; STRIP];
    for (y, output) in rows.clone().zip(band.chunks_exact_mut(layout.row_bytes())) {
        let leaving = if y == rows.start { &nothing } else { row(y - radius_down - 1) };
        slide_down(job, row(y + radius_down), leaving, &mut columns[margin..]);
        let mut carried = [0; 4];
        with_channels!(channels, C => extend::<C>(job, radius, outside, columns.as_chunks_mut().0, &mut carried));
        for (strip, output) in output.chunks_mut(STRIP * size_of::<T>()).enumerate() {
            let (columns, sums) = (&columns[strip * STRIP..], &mut sums[..output.len() / size_of::<T>()]);
            if radius <= 1 {
                add_neighbours(job, columns, margin, sums);
            } else {
                with_channels!(channels, C => slide_across::<C>(columns, &columns[span..], &mut carried, sums));
            }
            divide::<T>(window, job, sums, output);
        }
    }
    Ok(())
}

fn slide_down<T: Sample + Into<i32>>(job: &Job, entering: &[T], leaving: &[T], columns: &mut [i32]) {
    dispatch!(job.level, {
        for ((sum, &entering), &leaving) in columns.iter_mut().zip(entering).zip(leaving) {
            *sum += Into::<i32>::into(entering) - Into::<i32>::into(leaving);
        }
    });
}

/// Fills the margins of `columns` by the edge mode, and sums all but the last pixel of the first window.
fn extend<const C: usize>(job: &Job, radius: i64, outside: [i32; 4], columns: &mut [[i32; C]], carried: &mut [i32; 4]) {
    let width = i64::from(job.frame.input.layout.width);
    for x in (-radius..0).chain(width..width + radius) {
        columns[(x + radius) as usize] = match job.frame.edge.fold(x, width) {
            Some(shown) => columns[(shown + radius) as usize],
            None => std::array::from_fn(|channel| outside[channel]),
        };
    }
    for column in &columns[..2 * radius as usize] {
        carried.iter_mut().zip(column).for_each(|(sum, value)| *sum += value);
    }
}

/// A window of one or three pixels needs no running sum, and so vectorises.
fn add_neighbours(job: &Job, columns: &[i32], step: usize, sums: &mut [i32]) {
    if step == 0 {
        return sums.copy_from_slice(&columns[..sums.len()]);
    }
    dispatch!(job.level, {
        for (((sum, left), middle), right) in
            sums.iter_mut().zip(columns).zip(&columns[step..]).zip(&columns[2 * step..])
        {
            *sum = left + middle + right;
        }
    });
}

fn slide_across<const C: usize>(leaving: &[i32], entering: &[i32], carried: &mut [i32; 4], sums: &mut [i32]) {
    let mut running: [i32; C] = std::array::from_fn(|channel| carried[channel]);
    let ends = leaving.as_chunks::<C>().0.iter().zip(entering.as_chunks::<C>().0);
    for (sums, (leaving, entering)) in sums.as_chunks_mut::<C>().0.iter_mut().zip(ends) {
        for channel in 0..C {
            sums[channel] = running[channel] + entering[channel];
            running[channel] += entering[channel] - leaving[channel];
        }
    }
    carried[..C].copy_from_slice(&running);
}

fn divide<T: Sample>(window: &Window, job: &Job, sums: &[i32], output: &mut [u8]) {
    // An odd count keeps every mean 1 / (2 count) away from a tie: more than f32 errs by on sums this small.
    let fits_f32 = window.count * f64::from(job.frame.output.maxval()) < 2f64.powi(21);
    if window.tone == Tone::NEUTRAL && fits_f32 {
        let mut means = [0.0; STRIP];
        dispatch!(job.level, {
            let reciprocal = (1.0 / window.count) as f32;
            for (mean, &sum) in means.iter_mut().zip(sums) {
                *mean = sum as f32 * reciprocal;
            }
        });
        job.store(&means[..output.len() / size_of::<T>()], output);
    } else {
        let mut wide = [0.0; STRIP];
        wide.iter_mut().zip(sums).for_each(|(wide, &sum)| *wide = sum.into());
        job.store_means(&window.tone, &wide[..sums.len()], window.count, output);
    }
}
