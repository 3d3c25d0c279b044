//! Strip after strip, a group of rows at a time. Samples are summed side by side, whatever their channels.

use super::{MAX_RADIUS, ShortGaussian};
use crate::backend::cpu::{CpuJob, dispatch};
use crate::error::Result;
use crate::memory;
use crate::pass::len;
use bytemuck::cast_slice_mut;

/// Samples that are summed side by side.
const STEP: usize = 64;
/// Rows whose vertical sums are made together, while their source is in the first-level cache.
const GROUP: usize = 8;
/// About the samples in a strip.
const STRIP: usize = 1536;

/// Keeps vectors from straddling two cache lines.
#[repr(C, align(64))]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
struct AlignedFloats([f32; 16]);

pub(super) fn run(gaussian: &ShortGaussian, job: &CpuJob, output: &mut [u8]) -> Result<()> {
    let (layout, [across, down], [radius, radius_down]) =
        (job.frame.output.layout, &gaussian.weights, gaussian.radii());
    let (width, channels) = (layout.width as usize, layout.channels);
    let (strip, margin) = (width.div_ceil(layout.row_len().div_ceil(STRIP)), radius as usize * channels);
    // An odd number of cache lines, so that rows do not compete for the same cache sets.
    let stride = (strip * channels + 2 * margin).next_multiple_of(STEP) + STEP + 16;
    let slots = GROUP + 2 * radius_down as usize;
    job.in_bands(8 * slots, output, &|rows, band| {
        let mut floats: Vec<AlignedFloats> = memory::zeroed((slots + GROUP + 1) * stride / 16)?;
        let (ring, sums) = cast_slice_mut::<_, f32>(&mut floats).split_at_mut(slots * stride);
        let (sums, levels) = sums.split_at_mut(GROUP * stride);
        let slot = |y: i64| (y - rows.start + radius_down) as usize % slots * stride;
        for left in (0..width).step_by(strip) {
            let right = width.min(left + strip);
            let (read, samples) = (left as i64 - radius..right as i64 + radius, (right - left) * channels);
            let mut unread = rows.start - radius_down;
            for (top, group) in rows.clone().step_by(GROUP).zip(band.chunks_mut(GROUP * layout.row_bytes())) {
                let bottom = rows.end.min(top + GROUP as i64);
                for y in std::mem::replace(&mut unread, bottom + radius_down)..unread {
                    job.read(read.start, y, &mut ring[slot(y)..][..len(&read) * channels]);
                }
                let mut starts = [0; GROUP + 2 * MAX_RADIUS];
                starts.iter_mut().zip(top - radius_down..unread).for_each(|(start, y)| *start = slot(y));
                let (height, steps) = (len(&(top..bottom)), (samples + 2 * margin).div_ceil(STEP));
                let mut upcoming = job.lines_of(&[read.clone(), unread..unread + GROUP as i64]);
                dispatch!(job.level, {
                    for offset in (0..steps).map(|step| step * STEP) {
                        for row in 0..height {
                            upcoming.prefetch(1);
                            let window = &starts[row..=row + 2 * radius_down as usize];
                            sum_step(down, &ring[offset..], |tap| window[tap], &mut sums[row * stride + offset..]);
                        }
                    }
                });
                for (sums, row) in sums.chunks_exact(stride).zip(group.chunks_exact_mut(layout.row_bytes())) {
                    dispatch!(job.level, {
                        for offset in (0..samples).step_by(STEP) {
                            sum_step(across, &sums[offset..], |tap| tap * channels, &mut levels[offset..]);
                        }
                    });
                    job.write(&mut levels[..samples], &mut row[left * channels..right * channels]);
                }
            }
        }
        Ok(())
    })
}

/// The first [`STEP`] `sums`, from the runs of `values` that `start` gives for each tap of the whole window.
#[inline(always)]
fn sum_step(weights: &[f32], values: &[f32], start: impl Fn(usize) -> usize, sums: &mut [f32]) {
    let radius = weights.len() - 1;
    let mut totals = [0.0; STEP];
    for (total, centre) in totals.iter_mut().zip(&values[start(radius)..][..STEP]) {
        *total = weights[0] * centre;
    }
    for (distance, weight) in weights.iter().enumerate().skip(1) {
        let (before, after) =
            (&values[start(radius - distance)..][..STEP], &values[start(radius + distance)..][..STEP]);
        for index in 0..STEP {
            totals[index] = weight.mul_add(before[index] + after[index], totals[index]);
        }
    }
    sums[..STEP].copy_from_slice(&totals);
}
