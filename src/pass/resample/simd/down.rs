//! The vertical filter.

use super::GROUP;
use super::quartet;
use super::transpose::{Column, to_columns};
use crate::backend::cpu::{Aligned, CpuJob, Simd, Wide, dispatch};
use crate::error::Result;
use crate::image::{Depth, Sample, with_depth};
use crate::pass::len;
use crate::pass::resample::TAP_BLOCK;
use crate::sampling::weights::Weights;
use bytemuck::cast_slice;
use std::ops::Range;

/// Samples that are summed side by side.
const STEP: usize = 64;

/// A strip's rows are too short for the processor to foresee, so they are asked for this many output rows early.
const LOOKAHEAD: i64 = 2;

/// Bounds the rows that a thread keeps decoded for a long filter.
const MAX_DECODED_BYTES: usize = 32 << 20;

/// Filters one band, strip after strip.
pub(super) struct Down<'a> {
    job: &'a CpuJob<'a>,
    weights: &'a Weights,
    band: Range<i64>,
    decoded: DecodedRows,
    /// The sums of a group that is filtered row by row.
    by_row: Aligned<f32>,
}

impl<'a> Down<'a> {
    /// For strips of up to `samples`.
    pub fn new(job: &'a CpuJob, weights: &'a Weights, band: Range<i64>, samples: usize) -> Self {
        // An odd number of cache lines, so that rows do not compete for the same cache sets.
        let stride = samples.next_multiple_of(32) + 16;
        Self { job, weights, band, decoded: DecodedRows::new(weights.stride, stride), by_row: Aligned::default() }
    }

    pub fn start_strip(&mut self) {
        self.decoded.held.fill(None);
    }

    /// The group of rows from `top` on, over `columns` of the source.
    pub fn filter(&mut self, top: i64, columns: &Range<i64>, sums: &mut [Column]) -> Result<()> {
        let (job, weights, input) = (self.job, self.weights, self.job.frame.input);
        let (rows, samples) = (top..self.band.end.min(top + GROUP as i64), len(columns) * input.layout.channels);
        let read = [columns.clone(), weights.footprint(rows.clone())];
        // Unless the rows share most of their source, a quartet's zeros cost more than it saves.
        let overlaps = match weights.stride {
            ..=TAP_BLOCK => 2 * weights.stride * len(&rows) >= 3 * len(&read[1]),
            _ => len(&read[1]) <= weights.stride + TAP_BLOCK / 2,
        };
        if input.is_plain_integer() && overlaps && samples >= quartet::MAX_STEP && job.holds(&read) {
            return self.filter_quartets(rows, columns, &mut sums[..samples]);
        }
        if self.by_row.is_empty() {
            self.by_row = Aligned::zeroed(GROUP * self.decoded.stride)?;
        }
        for (y, row) in rows.zip(self.by_row.chunks_exact_mut(self.decoded.stride)) {
            if y + LOOKAHEAD < self.band.end {
                let [last, next] = [y + LOOKAHEAD - 1, y + LOOKAHEAD].map(|y| weights.footprint(y..y + 1));
                job.prefetch(&[columns.clone(), last.end.max(next.start)..next.end]);
            }
            filter_row(job, weights.of(y as usize), columns, &mut self.decoded, &mut row[..samples])?;
        }
        dispatch!(job.level, simd => to_columns(simd, &self.by_row, &mut sums[..samples.next_multiple_of(4)]));
        Ok(())
    }

    fn filter_quartets(&self, rows: Range<i64>, columns: &Range<i64>, sums: &mut [Column]) -> Result<()> {
        let job = self.job;
        let mut taps: [quartet::RowTaps; GROUP] = [(0, &[]); GROUP];
        taps.iter_mut().zip(rows).for_each(|(taps, y)| *taps = self.weights.of(y as usize));
        let longest = taps.iter().fold(0, |longest, (_, weights)| weights.len().max(longest));
        by_blocks(job, longest, sums.as_flattened_mut(), |start, sums| {
            let block = taps.map(|(first, weights)| (first + start as i64, block_from(start, weights)));
            let (block, sums) = (block.as_chunks().0, sums.as_chunks_mut().0);
            match job.frame.input.layout.depth {
                Depth::U8 => dispatch!(job.level, simd => quartet::filter::<_, u8>(simd, job, block, columns, sums)),
                _ => dispatch!(job.level, simd => quartet::filter::<_, u16>(simd, job, block, columns, sums)),
            }
            Ok(())
        })
    }
}

/// The working values of the source rows read last, for a strip that cannot be read as stored.
struct DecodedRows {
    values: Aligned<f32>,
    /// The source row in each slot. Row y goes in slot y modulo their number.
    held: Vec<Option<i64>>,
    stride: usize,
}

impl DecodedRows {
    fn new(taps: usize, stride: usize) -> Self {
        // With fewer slots than taps, each output row decodes all its source rows again.
        let fits = taps.next_power_of_two() * stride * size_of::<f32>() <= MAX_DECODED_BYTES;
        let slots = if fits { taps } else { taps.min(TAP_BLOCK) };
        Self { values: Aligned::default(), held: vec![None; slots.next_power_of_two()], stride }
    }

    fn slot(&self, y: i64) -> usize {
        y as usize & (self.held.len() - 1)
    }

    fn load(&mut self, job: &CpuJob, left: i64, rows: Range<i64>, samples: usize) -> Result<()> {
        if self.values.is_empty() {
            self.values = Aligned::zeroed(self.held.len() * self.stride)?;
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
    by_blocks(job, weights.len(), sums, |start, sums| {
        let (top, block) = (top + start as i64, block_from(start, weights));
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
        Ok(())
    })
}

fn block_from(start: usize, weights: &[f32]) -> &[f32] {
    &weights[start.min(weights.len())..weights.len().min(start + TAP_BLOCK)]
}

/// Lets `block` put the sums of each block of `taps` in `sums`, given its first tap, and adds those up.
fn by_blocks(
    job: &CpuJob,
    taps: usize,
    sums: &mut [f32],
    mut block: impl FnMut(usize, &mut [f32]) -> Result<()>,
) -> Result<()> {
    let mut totals: Vec<f64> = Vec::new();
    for start in (0..taps).step_by(TAP_BLOCK) {
        block(start, sums)?;
        if taps > TAP_BLOCK {
            totals.resize(sums.len(), -0.0);
            job.add_to(&mut totals, sums);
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
            sum_step(simd, &samples[offset..], starts, weights, &mut sums[offset..][..STEP]);
        }
    });
}

#[inline(always)]
fn sum_step<S: Simd, T: Sample>(simd: S, samples: &[T], starts: &[usize], weights: &[f32], sums: &mut [f32]) {
    let (lanes, mut vectors) = (S::Wide::LANES, [simd.fill(0.0); STEP / 8]);
    for (&start, &weight) in starts.iter().zip(weights) {
        let (run, weight) = (&samples[start..][..STEP], simd.fill(weight));
        for index in 0..STEP / lanes {
            vectors[index] = weight.mul_add(simd.widen(&run[index * lanes..]), vectors[index]);
        }
    }
    for index in 0..STEP / lanes {
        vectors[index].store(&mut sums[index * lanes..]);
    }
}
