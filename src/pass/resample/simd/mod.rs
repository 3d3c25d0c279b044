//! Eight output rows at a time. After the vertical filter they are transposed, so that a vector holds
//! one sample of each row and the horizontal filter needs no shuffles, whatever its taps and channels.

mod across;
mod down;
mod quartet;

use super::{Resample, TAP_BLOCK};
use crate::backend::cpu::{CpuJob, dispatch};
use crate::error::Result;
use crate::image::{Depth, with_channels};
use crate::memory;
use crate::pass::len;
use bytemuck::cast_slice_mut;
use down::Down;

pub(crate) const GROUP: usize = 8;
/// Samples in a strip, on either side of the horizontal filter: small enough to stay in the cache.
const STRIP_SAMPLES: i64 = 3072;

/// Keeps vectors from straddling two.
#[repr(C, align(64))]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
struct CacheLine([[f32; GROUP]; 2]);

pub(super) fn run(resample: &Resample, job: &CpuJob, output: &mut [u8]) -> Result<()> {
    let layout = job.frame.output.layout;
    let strips = resample.strips.get_or_init(|| {
        let (across, pixels) = (&resample.across, STRIP_SAMPLES / layout.channels as i64);
        let strips = across.strips(0..layout.width.into(), pixels, pixels.max(2 * across.stride as i64));
        strips.into_iter().map(|strip| (across.footprint(strip.clone()), strip)).collect()
    });
    let widest = strips.iter().map(|(read, written)| len(read).max(len(written))).max().unwrap_or(0);
    // An odd number of cache lines, so that the rows of a group do not compete for the same cache sets.
    let stride = (widest * layout.channels).next_multiple_of(32) + 16;
    let are_finite = job.frame.input.layout.depth != Depth::F32;
    job.in_bands(8 * GROUP, output, &|rows, band| {
        let room = TAP_BLOCK * layout.channels;
        let mut lines: Vec<CacheLine> = memory::zeroed((3 * stride + room) / 2)?;
        let (by_row, columns) = cast_slice_mut::<_, f32>(&mut lines).split_at_mut(GROUP * stride);
        let (after, before) = columns.as_chunks_mut().0.split_at_mut(stride);
        let mut down = Down::new(job, &resample.down, rows.clone(), stride);
        for (read, written) in strips {
            let (read_len, written_len) = (len(read) * layout.channels, len(written) * layout.channels);
            let bytes = written.start as usize * layout.pixel_bytes()..written.end as usize * layout.pixel_bytes();
            down.start_strip();
            for (top, group) in rows.clone().step_by(GROUP).zip(band.chunks_mut(GROUP * layout.row_bytes())) {
                down.filter(top, read, by_row)?;
                with_channels!(layout.channels, C => dispatch!(job.level, simd => {
                    across::to_columns(simd, by_row, &mut before[..read_len.next_multiple_of(4)]);
                    let (pixels, filtered) = (before.as_chunks().0, after.as_chunks_mut().0);
                    across::filter::<_, C>(simd, &resample.across, are_finite, written.clone(), read.start, pixels, filtered);
                    across::to_rows(simd, &after[..written_len.next_multiple_of(4)], by_row);
                }));
                for (working, row) in by_row.chunks_exact_mut(stride).zip(group.chunks_exact_mut(layout.row_bytes())) {
                    job.write(&mut working[..written_len], &mut row[bytes.clone()]);
                }
            }
        }
        Ok(())
    })
}
