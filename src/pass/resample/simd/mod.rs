//! Eight output rows at a time. After the vertical filter they are transposed, so that a vector holds
//! one sample of each row and the horizontal filter needs no shuffles, whatever its taps and channels.

mod across;
mod down;
mod quartet;
mod transpose;

use super::Resample;
use crate::backend::cpu::{Aligned, CpuJob, Simd, dispatch, prefetch_all};
use crate::error::Result;
use crate::pass::len;
use bytemuck::{cast, cast_slice};
use down::Down;
use transpose::{Column, to_rows};

pub(crate) const GROUP: usize = 8;
/// Samples in a strip, on either side of the horizontal filter: small enough to stay in the cache.
const STRIP_SAMPLES: i64 = 3072;
/// Output samples that are filtered and stored together, staying in the first-level cache. Whole pixels.
const PIECE: usize = 384;

pub(super) fn run(resample: &Resample, job: &CpuJob, output: &mut [u8]) -> Result<()> {
    let layout = job.frame.output.layout;
    let strips = resample.strips.get_or_init(|| {
        let (across, pixels) = (&resample.across, STRIP_SAMPLES / layout.channels as i64);
        let strips = across.strips(0..layout.width.into(), pixels, pixels.max(2 * across.stride as i64));
        strips.into_iter().map(|strip| (across.footprint(strip.clone()), strip)).collect()
    });
    let widest = strips.iter().map(|(read, _)| len(read)).max().unwrap_or(0);
    // Columns are made in fours, and an output may go on to a whole stride of taps.
    let overrun =
        4 + resample.across.stride - resample.across.taps.iter().map(|taps| taps.count as usize).min().unwrap_or(0);
    job.in_bands(8 * GROUP, output, &|rows, band| {
        let mut room = Aligned::<f32>::zeroed(GROUP * (2 * PIECE + (widest + overrun) * layout.channels))?;
        let (by_row, columns) = room.split_at_mut(GROUP * PIECE);
        let (filtered, columns) = columns.as_chunks_mut().0.split_at_mut(PIECE);
        let mut down = Down::new(job, &resample.down, rows.clone(), widest * layout.channels);
        for (read, written) in strips {
            down.start_strip();
            for (top, group) in rows.clone().step_by(GROUP).zip(band.chunks_mut(GROUP * layout.row_bytes())) {
                down.filter(top, read, columns)?;
                for left in written.clone().step_by(PIECE / layout.channels) {
                    let piece = left..written.end.min(left + (PIECE / layout.channels) as i64);
                    let samples = len(&piece) * layout.channels;
                    let (output, bytes) =
                        (&mut group[left as usize * layout.pixel_bytes()..], len(&piece) * layout.pixel_bytes());
                    output.chunks(layout.row_bytes()).for_each(|row| prefetch_all(&row[..bytes]));
                    across::filter(job, &resample.across, piece, read.start, columns, filtered);
                    store(job, filtered, samples, by_row, output);
                }
            }
        }
        Ok(())
    })
}

/// Stores the first `samples` of `columns` at the start of each row of `output`.
fn store(job: &CpuJob, columns: &mut [Column], samples: usize, by_row: &mut [f32], output: &mut [u8]) {
    let format = job.frame.output;
    let rows =
        output.chunks_mut(format.layout.row_bytes()).map(|row| &mut row[..samples * format.layout.depth.bytes()]);
    if format.is_plain_bytes() {
        // Rounded first, four columns take the room of one, and so a quarter of the transposing.
        let (packed, maxval) = (samples.div_ceil(4), format.maxval());
        dispatch!(job.level, simd => {
            for index in 0..packed {
                columns[index] = cast(simd.round_and_interleave(&columns.as_chunks().0[index], maxval));
            }
            to_rows(simd, &columns[..packed.next_multiple_of(4)], by_row);
        });
        for (bytes, row) in by_row.chunks_exact(PIECE).zip(rows) {
            row.copy_from_slice(&cast_slice(bytes)[..samples]);
        }
    } else {
        dispatch!(job.level, simd => to_rows(simd, &columns[..samples.next_multiple_of(4)], by_row));
        for (working, row) in by_row.chunks_exact_mut(PIECE).zip(rows) {
            job.write(&mut working[..samples], row);
        }
    }
}
