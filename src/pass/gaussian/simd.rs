//! Strip after strip, row after row. Samples are summed side by side, whatever their channels.

use super::{Bell, FRACTION_BITS, ShortGaussian};
use crate::backend::cpu::{Aligned, CpuJob, Simd, dispatch, prefetch_all};
use crate::error::Result;
use crate::pass::len;
use bytemuck::{Pod, Zeroable, cast_slice_mut};

/// The samples that a strip reads of each row.
const STRIP: usize = 1536;
/// Samples that are summed side by side.
const STEP: usize = 16 * VECTORS;
const VECTORS: usize = 8;
/// A strip's rows are too short for the processor to foresee, so they are asked for this many rows early.
const LOOKAHEAD: i64 = 2;

/// A level with its fraction.
#[repr(transparent)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct FineLevel(u16);

impl From<u8> for FineLevel {
    #[inline(always)]
    fn from(level: u8) -> Self {
        Self(u16::from(level) << FRACTION_BITS)
    }
}

pub(super) fn run(gaussian: &ShortGaussian, job: &CpuJob, output: &mut [u8]) -> Result<()> {
    let (layout, [across, down], [radius, radius_down]) = (job.frame.output.layout, &gaussian.bells, gaussian.radii());
    let (width, channels) = (layout.width as usize, layout.channels);
    let margin = radius as usize * channels;
    let strip = width.min((STRIP - 2 * margin) / channels);
    // An odd number of cache lines, so that rows do not compete for the same cache sets.
    let stride = (strip * channels + 2 * margin).next_multiple_of(STEP) + STEP + 32;
    let slots = 2 * radius_down as usize + 1;
    job.in_bands((8 * slots).max(128), output, &|rows, band| {
        let mut buffer = Aligned::<u16>::zeroed((slots + 2) * stride)?;
        let (ring, sums) = buffer.split_at_mut(slots * stride);
        let (sums, levels) = sums.split_at_mut(stride);
        // Where each row of the window starts in the ring, from the top.
        let mut starts: Vec<usize> = (0..slots).map(|slot| slot * stride).collect();
        for left in (0..width).step_by(strip) {
            let right = width.min(left + strip);
            let (read, samples) = (left as i64 - radius..right as i64 + radius, (right - left) * channels);
            let (read_len, mut output_rows) = (len(&read) * channels, band.chunks_exact_mut(layout.row_bytes()));
            for y in rows.start - radius_down..rows.end + radius_down {
                job.prefetch(&[read.clone(), y + LOOKAHEAD..y + LOOKAHEAD + 1]);
                starts.rotate_left(1);
                let entering = cast_slice_mut(&mut ring[starts[slots - 1]..][..read_len]);
                dispatch!(job.level, job.copy_row::<u8, FineLevel>(read.start, y, entering));
                if y < rows.start + radius_down {
                    continue;
                }
                let row = &mut output_rows.next().expect("the band has this row")[left * channels..right * channels];
                prefetch_all(row);
                filter(job, down, ring, |tap| starts[tap], &mut sums[..read_len.next_multiple_of(STEP)]);
                filter(job, across, sums, |tap| tap * channels, &mut levels[..samples.next_multiple_of(STEP)]);
                dispatch!(job.level, round(levels, row));
            }
        }
        Ok(())
    })
}

#[inline(always)]
fn round(levels: &[u16], output: &mut [u8]) {
    for (byte, &level) in output.iter_mut().zip(levels) {
        *byte = super::rounded(level);
    }
}

/// Fills `sums` from the runs of `values` that `start` gives for each tap of the window.
fn filter(job: &CpuJob, bell: &Bell, values: &[u16], start: impl Fn(usize) -> usize, sums: &mut [u16]) {
    let radius = bell.radius();
    dispatch!(job.level, simd => {
        for (step, sums) in sums.as_chunks_mut::<STEP>().0.iter_mut().enumerate() {
            let run = |tap: usize| values[step * STEP + start(tap)..][..STEP].as_chunks().0;
            let mut totals = [[bell.allowance(); 16]; VECTORS];
            // Apart from the loop, so that the centre is loaded once.
            let centre = run(radius);
            for index in 0..VECTORS {
                totals[index] = simd.add_share(totals[index], bell.weights[0], [&centre[index]; 2]);
            }
            for (distance, &weight) in (1..).zip(&bell.weights[1..]) {
                let (before, after) = (run(radius - distance), run(radius + distance));
                for index in 0..VECTORS {
                    totals[index] = simd.add_share(totals[index], weight, [&before[index], &after[index]]);
                }
            }
            *sums = bytemuck::cast(totals);
        }
    });
}
