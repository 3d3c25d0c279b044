//! The vertical filter.

use super::GROUP;
use crate::backend::cpu::{CpuJob, Simd, Vector, dispatch};
use crate::error::Result;
use crate::image::{Depth, Sample, with_depth};
use crate::memory;
use crate::pass::resample::TAP_BLOCK;
use crate::pass::{Rect, len};
use crate::sampling::weights::Weights;
use bytemuck::cast_slice;
use std::ops::Range;

/// Samples that are summed side by side.
const VECTORS: usize = 8;
const STEP: usize = 8 * VECTORS;

/// A strip's rows are too short for the processor to foresee, so they are asked for this many output rows early.
const LOOKAHEAD: i64 = 2;

/// The most source rows under a group whose floats stay in the first-level cache.
const MAX_TILE_ROWS: usize = 96;

#[repr(align(64))]
#[derive(Clone, Copy, bytemuck::Zeroable)]
struct TileRow([f32; STEP]);

/// Filters one band, strip after strip.
pub(super) struct Down<'a> {
    job: &'a CpuJob<'a>,
    weights: &'a Weights,
    band: Range<i64>,
    decoded: DecodedRows,
    tile: Vec<TileRow>,
}

impl<'a> Down<'a> {
    /// Rows of sums will lie `stride` apart.
    pub fn new(job: &'a CpuJob, weights: &'a Weights, band: Range<i64>, stride: usize) -> Self {
        Self { job, weights, band, decoded: DecodedRows::new(weights.stride, stride), tile: Vec::new() }
    }

    pub fn start_strip(&mut self) {
        self.decoded.held.fill(None);
    }

    /// The group of rows from `top` on, over `columns` of the source.
    pub fn filter(&mut self, top: i64, columns: &Range<i64>, sums: &mut [f32]) -> Result<()> {
        let (job, weights, input) = (self.job, self.weights, self.job.frame.input);
        let (rows, samples) = (top..self.band.end.min(top + GROUP as i64), len(columns) * input.layout.channels);
        let read = weights.footprint(rows.clone());
        let fits_tile = len(&read) <= MAX_TILE_ROWS && weights.stride <= TAP_BLOCK && samples >= STEP;
        // With few taps for each source row, storing its floats costs more than making them again.
        let repays_tile = weights.stride * len(&rows) >= 3 * len(&read) / 2;
        if input.is_plain_integer() && fits_tile && repays_tile && job.holds(&[columns.clone(), read.clone()]) {
            match input.layout.depth {
                Depth::U8 => self.filter_tiles::<u8>(rows, [columns.clone(), read], sums),
                _ => self.filter_tiles::<u16>(rows, [columns.clone(), read], sums),
            }
            return Ok(());
        }
        for (y, row) in rows.zip(sums.chunks_exact_mut(self.decoded.stride)) {
            if y + LOOKAHEAD < self.band.end {
                let [last, next] = [y + LOOKAHEAD - 1, y + LOOKAHEAD].map(|y| weights.footprint(y..y + 1));
                job.prefetch(&[columns.clone(), last.end.max(next.start)..next.end]);
            }
            filter_row(job, weights.of(y as usize), columns, &mut self.decoded, &mut row[..samples])?;
        }
        Ok(())
    }

    /// What the next group reads beyond the footprint of `rows`: further down, or about where the next strip starts.
    fn upcoming(&self, rows: &Range<i64>, [columns, read]: &Rect) -> Rect {
        let group = |top: i64| self.weights.footprint(top..self.band.end.min(top + GROUP as i64));
        if rows.end < self.band.end {
            let next = group(rows.end);
            [columns.clone(), read.end.clamp(next.start, next.end)..next.end]
        } else {
            [columns.end..2 * columns.end - columns.start, group(self.band.start)]
        }
    }

    /// Turns each source sample into a float once for the whole group, not once for each of its taps.
    fn filter_tiles<T: Sample>(&mut self, rows: Range<i64>, footprint: Rect, sums: &mut [f32]) {
        let (job, layout) = (self.job, self.job.frame.input.layout);
        let mut upcoming = job.lines_of(&self.upcoming(&rows, &footprint));
        let [columns, read] = footprint;
        self.tile.resize(len(&read), bytemuck::Zeroable::zeroed());
        let source = &cast_slice::<u8, T>(&job.source.bytes[job.row_start(read.start)..])
            [columns.start as usize * layout.channels..];
        let (samples, row_len, tile) = (len(&columns) * layout.channels, layout.row_len(), &mut self.tile[..]);
        let steps = samples.div_ceil(STEP);
        let lines_per_row = upcoming.count().div_ceil(steps * len(&rows));
        let taps: [_; GROUP] =
            std::array::from_fn(|index| self.weights.of((rows.end as usize - 1).min(rows.start as usize + index)));
        let stride = self.decoded.stride;
        // Plain loops, which AVX-512 makes twice as wide.
        dispatch!(job.level, {
            // The last step overlaps the one before, so there is no scalar tail.
            for step in 0..steps {
                let offset = (step * STEP).min(samples - STEP);
                let mut start = offset;
                for floats in tile.iter_mut() {
                    for (float, &sample) in floats.0.iter_mut().zip(&source[start..start + STEP]) {
                        *float = sample.into();
                    }
                    start += row_len;
                }
                for (&(first, weights), sums) in taps[..len(&rows)].iter().zip(sums.chunks_exact_mut(stride)) {
                    upcoming.prefetch(lines_per_row);
                    let mut totals = [0.0; STEP];
                    for (&weight, floats) in weights.iter().zip(&tile[(first - read.start) as usize..]) {
                        for (total, &float) in totals.iter_mut().zip(&floats.0) {
                            *total = weight.mul_add(float, *total);
                        }
                    }
                    sums[offset..offset + STEP].copy_from_slice(&totals);
                }
            }
        });
    }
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

    fn load(&mut self, job: &CpuJob, left: i64, rows: Range<i64>, samples: usize) -> Result<()> {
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
fn filter_row(
    job: &CpuJob,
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
fn sum_rows<T: Sample>(job: &CpuJob, samples: &[T], starts: &[usize], weights: &[f32], sums: &mut [f32]) {
    dispatch!(job.level, simd => {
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
            let mut vectors = [simd.splat(0.0); VECTORS];
            for (&start, &weight) in starts.iter().zip(weights) {
                let (run, weight) = (samples[start + offset..][..STEP].as_chunks::<8>().0, simd.splat(weight));
                for index in 0..VECTORS {
                    vectors[index] = weight.mul_add(widen::<_, T>(simd, &run[index]), vectors[index]);
                }
            }
            for (stored, vector) in sums[offset..][..STEP].as_chunks_mut().0.iter_mut().zip(vectors) {
                *stored = vector.to_array();
            }
        }
    });
}

#[inline(always)]
fn widen<S: Simd, T: Sample>(simd: S, samples: &[T; 8]) -> S::Vector {
    match T::DEPTH {
        Depth::U8 => simd.load_bytes(bytemuck::cast_ref(samples)),
        Depth::U16 => simd.load_words(bytemuck::cast_ref(samples)),
        Depth::F32 => simd.load(bytemuck::cast_ref(samples)),
    }
}
