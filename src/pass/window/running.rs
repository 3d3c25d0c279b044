//! The CPU's running sums, for plain integers.

use super::Window;
use crate::backend::cpu::{CpuJob, Simd, ThreeRows, dispatch};
use crate::error::Result;
use crate::image::{Depth, Sample, with_channels};
use crate::memory;
use crate::pass::tone::ToneCurve;
use std::ops::Range;

/// Samples that go through the horizontal steps together, staying in the first-level cache. Whole pixels.
const STRIP: usize = 1536;
/// RGB slides across as four lanes, which pass the last pixel's end.
const SPARE: usize = 1;

pub(super) fn run(window: &Window, job: &CpuJob, output: &mut [u8]) -> Result<()> {
    if window.is_mean_of_nine(&job.frame) {
        return job.in_bands(64, output, &|rows, band| {
            job.slide_over_bytes(rows, band, |rows, row| mean_of_nine(job, rows, row))
        });
    }
    // Each band starts by summing a whole window of rows, so it should be much taller than that.
    let height = (8 * window.reach[1].len() as usize).max(128);
    job.in_bands(height, output, &|rows, band| match job.frame.input.layout.depth {
        Depth::U8 => run_band::<u8>(window, job, rows, band),
        _ => run_band::<u16>(window, job, rows, band),
    })
}

fn mean_of_nine(job: &CpuJob, rows: ThreeRows<u8>, output: &mut [u8]) {
    let channels = job.frame.output.layout.channels;
    let mut columns = [0u16; STRIP + 8];
    for (start, output) in (0..).step_by(STRIP).zip(output.chunks_mut(STRIP)) {
        let [above, level, below] = rows.map(|row| &row[start..]);
        dispatch!(job.level, {
            for (((column, &above), &level), &below) in columns.iter_mut().zip(above).zip(level).zip(below) {
                *column = u16::from(above) + u16::from(level) + u16::from(below);
            }
            let sides = columns.iter().zip(&columns[channels..]).zip(&columns[2 * channels..]);
            for (mean, ((left, middle), right)) in output.iter_mut().zip(sides) {
                *mean = ((left + middle + right + 4) / 9) as u8;
            }
        });
    }
}

fn run_band<T: Sample + Into<i32>>(window: &Window, job: &CpuJob, rows: Range<i64>, band: &mut [u8]) -> Result<()> {
    let layout = job.frame.output.layout;
    let (channels, [radius, radius_down]) = (layout.channels, window.reach.map(|reach| i64::from(reach.radius)));
    let (margin, span) = (radius as usize * channels, 2 * radius as usize * channels);
    let mut columns: Vec<i32> = memory::zeroed(layout.row_len() + span + SPARE)?;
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
    let mut sums = [0; STRIP + SPARE];
    for (y, output) in rows.clone().zip(band.chunks_exact_mut(layout.row_bytes())) {
        let leaving = if y == rows.start { &nothing } else { row(y - radius_down - 1) };
        slide_down(job, row(y + radius_down), leaving, &mut columns[margin..]);
        let mut carried = [0; 4];
        with_channels!(channels, C => extend::<C>(job, radius, outside, columns.as_chunks_mut().0, &mut carried));
        for (strip, output) in output.chunks_mut(STRIP * size_of::<T>()).enumerate() {
            let (columns, samples) = (&columns[strip * STRIP..], output.len() / size_of::<T>());
            let sums = &mut sums[..samples + SPARE];
            match channels {
                1 => slide_across_grey(job, columns, &columns[span..], &mut carried, &mut sums[..samples]),
                2 => slide_across::<2, 2>(columns, &columns[span..], &mut carried, &mut sums[..samples]),
                3 => slide_across::<3, 4>(columns, &columns[span..], &mut carried, &mut sums[..samples + 1]),
                _ => slide_across::<4, 4>(columns, &columns[span..], &mut carried, &mut sums[..samples]),
            }
            divide::<T>(window, job, &sums[..samples], output);
        }
    }
    Ok(())
}

fn slide_down<T: Sample + Into<i32>>(job: &CpuJob, entering: &[T], leaving: &[T], columns: &mut [i32]) {
    dispatch!(job.level, {
        for ((sum, &entering), &leaving) in columns.iter_mut().zip(entering).zip(leaving) {
            *sum += Into::<i32>::into(entering) - Into::<i32>::into(leaving);
        }
    });
}

/// Fills the margins of `columns` by the edge mode, and sums all but the last pixel of the first window.
fn extend<const C: usize>(
    job: &CpuJob,
    radius: i64,
    outside: [i32; 4],
    columns: &mut [[i32; C]],
    carried: &mut [i32; 4],
) {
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

/// Running sums over pixels of `C` channels, in vectors of `LANES`. A spare lane's sums are overwritten.
#[inline(never)]
fn slide_across<const C: usize, const LANES: usize>(
    leaving: &[i32],
    entering: &[i32],
    carried: &mut [i32; 4],
    sums: &mut [i32],
) {
    let mut running: [i32; LANES] = std::array::from_fn(|lane| carried[lane]);
    let (leaving, entering) = (&leaving[..sums.len()], &entering[..sums.len()]);
    let mut start = 0;
    while start + LANES <= sums.len() {
        let lanes = |values: &[i32]| -> [i32; LANES] { std::array::from_fn(|lane| values[start..start + LANES][lane]) };
        let (leaving, entering) = (lanes(leaving), lanes(entering));
        let window: [i32; LANES] = std::array::from_fn(|lane| running[lane].wrapping_add(entering[lane]));
        sums[start..start + LANES].copy_from_slice(&window);
        running = std::array::from_fn(|lane| running[lane].wrapping_add(entering[lane] - leaving[lane]));
        start += C;
    }
    carried[..LANES].copy_from_slice(&running);
}

/// [`slide_across`] for one channel, whose sums would each wait for the last.
fn slide_across_grey(job: &CpuJob, leaving: &[i32], entering: &[i32], carried: &mut [i32; 4], sums: &mut [i32]) {
    let (groups, rest) = sums.as_chunks_mut::<8>();
    dispatch!(job.level, simd => {
        let mut running = [carried[0]; 8];
        let columns = leaving.as_chunks::<8>().0.iter().zip(entering.as_chunks::<8>().0);
        for (sums, (&leaving, &entering)) in groups.iter_mut().zip(columns) {
            let before = simd.sums_before(std::array::from_fn(|lane| entering[lane] - leaving[lane]), &mut running);
            *sums = std::array::from_fn(|lane| before[lane].wrapping_add(entering[lane]));
        }
        carried[0] = running[0];
    });
    slide_across::<1, 1>(&leaving[8 * groups.len()..], &entering[8 * groups.len()..], carried, rest);
}

fn divide<T: Sample>(window: &Window, job: &CpuJob, sums: &[i32], output: &mut [u8]) {
    // An odd count keeps every mean 1 / (2 count) away from a tie: more than f32 errs by on sums this small.
    let fits_f32 = window.count * f64::from(job.frame.output.maxval()) < 2f64.powi(21);
    if window.tone == ToneCurve::NEUTRAL && fits_f32 {
        let (reciprocal, maxval) = ((1.0 / window.count) as f32, job.frame.output.maxval());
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
            for (mean, &sum) in bytemuck::cast_slice_mut::<u8, T>(output).iter_mut().zip(sums).skip(packed) {
                *mean = T::round(sum as f32 * reciprocal, maxval);
            }
        });
    } else {
        let mut wide = [0.0; STRIP];
        wide.iter_mut().zip(sums).for_each(|(wide, &sum)| *wide = sum.into());
        window.tone.store_means(job, &wide[..sums.len()], window.count, output);
    }
}
