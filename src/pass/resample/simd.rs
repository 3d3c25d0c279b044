//! Eight output rows at a time. After the vertical filter they are transposed, so that a vector holds
//! one sample of each row and the horizontal filter needs no shuffles, whatever its taps and channels.

use super::{Resample, TAP_BLOCK};
use crate::device::cpu::{Job, Vector, dispatch};
use crate::error::Result;
use crate::memory;
use crate::pass::len;
use crate::raster::{Depth, Sample, with_channels, with_depth};
use bytemuck::{cast_slice, cast_slice_mut};
use std::ops::Range;

const GROUP: usize = 8;
/// A strip's rows are too short for the processor to foresee, so they are asked for this many output rows early.
const LOOKAHEAD: i64 = 2;
/// Samples in a strip, on either side of the horizontal filter: small enough to stay in the cache.
const STRIP_SAMPLES: i64 = 1536;

pub(super) fn run(resample: &Resample, job: &Job, output: &mut [u8]) -> Result<()> {
    let layout = job.frame.output.layout;
    let pixels = STRIP_SAMPLES / layout.channels as i64;
    let strips = resample.across.strips(0..layout.width.into(), pixels, pixels.max(2 * resample.across.stride as i64));
    let strips: Vec<_> = strips.into_iter().map(|strip| (resample.across.footprint(strip.clone()), strip)).collect();
    let widest = strips.iter().map(|(read, written)| len(read).max(len(written))).max().unwrap_or(0);
    // An odd number of cache lines, so that the rows of a group do not compete for the same cache sets.
    let stride = (widest * layout.channels).next_multiple_of(32) + 16;
    job.in_bands(8 * GROUP, output, &|rows, band| {
        let mut by_row: Vec<f32> = memory::zeroed(GROUP * stride)?;
        let (mut before, mut after) = (memory::zeroed(stride)?, memory::zeroed(stride)?);
        let mut decoded = DecodedRows::new(resample.down.stride, stride);
        for (read, written) in &strips {
            let (read_len, written_len) = (len(read) * layout.channels, len(written) * layout.channels);
            let bytes = written.start as usize * layout.pixel_bytes()..written.end as usize * layout.pixel_bytes();
            decoded.held.fill(None);
            for (top, group) in rows.clone().step_by(GROUP).zip(band.chunks_mut(GROUP * layout.row_bytes())) {
                for (y, row) in (top..rows.end).zip(by_row.chunks_exact_mut(stride)) {
                    if y + LOOKAHEAD < rows.end {
                        let [last, next] = [y + LOOKAHEAD - 1, y + LOOKAHEAD].map(|y| resample.down.footprint(y..y + 1));
                        job.prefetch(&[read.clone(), last.end.max(next.start)..next.end]);
                    }
                    filter_down(job, resample.down.of(y as usize), read, &mut decoded, &mut row[..read_len])?;
                }
                with_channels!(layout.channels, C => dispatch!(job.level, V => {
                    to_columns::<V>(&by_row, &mut before[..read_len.next_multiple_of(4)]);
                    filter_across::<V, C>(resample, written.clone(), read.start, before.as_chunks().0, after.as_chunks_mut().0);
                    to_rows::<V>(&after[..written_len.next_multiple_of(4)], &mut by_row);
                }));
                for (working, row) in by_row.chunks_exact_mut(stride).zip(group.chunks_exact_mut(layout.row_bytes())) {
                    job.write(&mut working[..written_len], &mut row[bytes.clone()]);
                }
            }
        }
        Ok(())
    })
}

/// The working values of the source rows read last, for a strip that cannot be read as stored.
struct DecodedRows {
    values: Vec<f32>,
    /// The source row in each slot. Row y goes in slot y modulo their number.
    held: Vec<Option<i64>>,
    stride: usize,
}

impl DecodedRows {
    fn new(taps: usize, stride: usize) -> Self {
        Self { values: Vec::new(), held: vec![None; taps.min(TAP_BLOCK).next_power_of_two()], stride }
    }

    fn slot(&self, y: i64) -> usize {
        y as usize & (self.held.len() - 1)
    }

    fn load(&mut self, job: &Job, left: i64, rows: Range<i64>, samples: usize) -> Result<()> {
        if self.values.is_empty() {
            self.values = memory::zeroed(self.held.len() * self.stride)?;
        }
        for y in rows {
            let slot = self.slot(y);
            if self.held[slot].replace(y) != Some(y) {
                job.read(left, y, &mut self.values[slot * self.stride..][..samples]);
            }
        }
        Ok(())
    }
}

/// One output row's vertical filter, over `columns` of the source.
fn filter_down(
    job: &Job,
    (top, weights): (i64, &[f32]),
    columns: &Range<i64>,
    decoded: &mut DecodedRows,
    sums: &mut [f32],
) -> Result<()> {
    let input = job.frame.input;
    let mut totals: Vec<f64> = Vec::new();
    for (top, block) in (top..).step_by(TAP_BLOCK).zip(weights.chunks(TAP_BLOCK)) {
        let rows = top..top + block.len() as i64;
        let mut starts = [0; TAP_BLOCK];
        if input.coding.is_plain() && job.holds(&[columns.clone(), rows.clone()]) {
            for (start, y) in starts.iter_mut().zip(rows) {
                *start = job.row_start(y) / input.layout.depth.bytes() + columns.start as usize * input.layout.channels;
            }
            with_depth!(input.layout.depth, T => sum_rows::<T>(job, cast_slice(job.source.bytes), &starts, block, sums));
        } else {
            decoded.load(job, columns.start, rows.clone(), sums.len())?;
            starts.iter_mut().zip(rows).for_each(|(start, y)| *start = decoded.slot(y) * decoded.stride);
            sum_rows(job, &decoded.values, &starts, block, sums);
        }
        if weights.len() > TAP_BLOCK {
            totals.resize(sums.len(), -0.0);
            totals.iter_mut().zip(&*sums).for_each(|(total, &sum)| *total += f64::from(sum));
        }
    }
    sums.iter_mut().zip(totals).for_each(|(sum, total)| *sum = total as f32);
    Ok(())
}

/// The weighted sum of the runs of `samples` that begin at `starts`.
fn sum_rows<T: Sample>(job: &Job, samples: &[T], starts: &[usize], weights: &[f32], sums: &mut [f32]) {
    const VECTORS: usize = 8;
    const STEP: usize = 8 * VECTORS;
    dispatch!(job.level, V => {
        let Some(last) = sums.len().checked_sub(STEP) else {
            sums.fill(0.0);
            for (&start, &weight) in starts.iter().zip(weights) {
                for (sum, &sample) in sums.iter_mut().zip(&samples[start..]) {
                    *sum = weight.mul_add(sample.into(), *sum);
                }
            }
            return;
        };
        // The last step overlaps the one before, so there is no scalar tail.
        for offset in (0..sums.len()).step_by(STEP) {
            let offset = offset.min(last);
            let mut vectors = [V::splat(0.0); VECTORS];
            for (&start, &weight) in starts.iter().zip(weights) {
                let (run, weight) = (samples[start + offset..][..STEP].as_chunks::<8>().0, V::splat(weight));
                for index in 0..VECTORS {
                    vectors[index] = weight.mul_add(widen::<V, T>(&run[index]), vectors[index]);
                }
            }
            for (stored, vector) in sums[offset..][..STEP].as_chunks_mut().0.iter_mut().zip(vectors) {
                *stored = vector.to_array();
            }
        }
    });
}

#[inline(always)]
fn widen<V: Vector, T: Sample>(samples: &[T; 8]) -> V {
    match T::DEPTH {
        Depth::U8 => V::from_bytes(bytemuck::cast_ref(samples)),
        Depth::U16 => V::from_words(bytemuck::cast_ref(samples)),
        Depth::F32 => V::load(bytemuck::cast_ref(samples)),
    }
}

/// One sample of each of a group's rows.
type Column = [f32; GROUP];

#[inline(always)]
fn to_columns<V: Vector>(rows: &[f32], columns: &mut [Column]) {
    let (quads, stride) = (cast_slice::<f32, [f32; 4]>(rows), rows.len() / GROUP / 4);
    for (index, columns) in columns.as_chunks_mut::<4>().0.iter_mut().enumerate() {
        let mut vectors = [V::splat(0.0); 4];
        for (row, vector) in vectors.iter_mut().enumerate() {
            *vector = V::join(&quads[row * stride + index], &quads[(row + 4) * stride + index]);
        }
        for (column, vector) in columns.iter_mut().zip(V::transpose(vectors)) {
            *column = vector.to_array();
        }
    }
}

#[inline(always)]
fn to_rows<V: Vector>(columns: &[Column], rows: &mut [f32]) {
    let stride = rows.len() / GROUP / 4;
    let quads = cast_slice_mut::<f32, [f32; 4]>(rows);
    for (index, [a, b, c, d]) in columns.as_chunks::<4>().0.iter().enumerate() {
        let vectors = V::transpose([V::load(a), V::load(b), V::load(c), V::load(d)]);
        for (row, vector) in vectors.iter().enumerate() {
            [quads[row * stride + index], quads[(row + 4) * stride + index]] = vector.halves();
        }
    }
}

/// The horizontal filter for `outputs`, from pixels that start at source column `left`.
#[inline(always)]
fn filter_across<V: Vector, const C: usize>(
    resample: &Resample,
    outputs: Range<i64>,
    left: i64,
    pixels: &[[Column; C]],
    filtered: &mut [[Column; C]],
) {
    for (x, result) in outputs.zip(filtered) {
        let (first, weights) = resample.across.of(x as usize);
        let pixels = &pixels[(first - left) as usize..][..weights.len()];
        if weights.len() <= TAP_BLOCK {
            sum_pixels::<V, C>(weights, pixels, result);
            continue;
        }
        let mut totals = [[-0.0; GROUP]; C];
        for (weights, pixels) in weights.chunks(TAP_BLOCK).zip(pixels.chunks(TAP_BLOCK)) {
            sum_pixels::<V, C>(weights, pixels, result);
            for (total, &sum) in totals.as_flattened_mut().iter_mut().zip(result.as_flattened()) {
                *total += f64::from(sum);
            }
        }
        *result = totals.map(|column| column.map(|total| total as f32));
    }
}

#[inline(always)]
fn sum_pixels<V: Vector, const C: usize>(weights: &[f32], pixels: &[[Column; C]], result: &mut [Column; C]) {
    let mut sums = [V::splat(0.0); C];
    for (&weight, pixel) in weights.iter().zip(pixels) {
        for channel in 0..C {
            sums[channel] = V::splat(weight).mul_add(V::load(&pixel[channel]), sums[channel]);
        }
    }
    for channel in 0..C {
        result[channel] = sums[channel].to_array();
    }
}
