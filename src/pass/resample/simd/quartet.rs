//! The vertical filter of plain integers, for four output rows at once. A source sample becomes a float once for all
//! four, and their sums stay in registers.

use super::GROUP;
use super::transpose::{Column, to_columns};
use crate::backend::cpu::{CpuJob, LINE, Simd, Wide, prefetch_at};
use crate::image::Sample;
use crate::pass::len;
use std::ops::Range;

const ROWS: usize = 4;
/// The most vectors of sums for each row, and the most samples in them.
const VECTORS: usize = 4;
pub(super) const MAX_STEP: usize = 64;

/// The processor does not foresee so many rows at once, so each is asked for this many samples early.
const LOOKAHEAD: usize = 192;

/// The first source row of an output row, and its weights.
pub(super) type RowTaps<'a> = (i64, &'a [f32]);

/// The vectors of sums for each row, as registers allow.
const fn vectors<S: Simd>() -> usize {
    if S::Wide::LANES > 8 { VECTORS } else { VECTORS - 1 }
}

#[repr(align(64))]
struct StepSums([f32; GROUP * MAX_STEP]);

/// Fills `sums` for a group of rows from `columns` of the source.
#[inline(always)]
pub(super) fn filter<S: Simd, T: Sample>(
    simd: S,
    job: &CpuJob,
    taps: &[[RowTaps; ROWS]],
    columns: &Range<i64>,
    sums: &mut [Column],
) {
    let step = vectors::<S>() * S::Wide::LANES;
    let quartets = [Quartet::<S, T>::new(simd, job, &taps[0], columns), Quartet::new(simd, job, &taps[1], columns)];
    let (steps, mut by_row) = (sums.len().div_ceil(step), StepSums([0.0; GROUP * MAX_STEP]));
    for index in 0..steps {
        // The last step overlaps the one before, so there is no scalar tail.
        let offset = (index * step).min(sums.len() - step);
        for (quartet, by_row) in quartets.iter().zip(by_row.0.chunks_exact_mut(ROWS * MAX_STEP)) {
            if let Some(quartet) = quartet {
                quartet.sum(simd, offset, by_row);
            } else {
                by_row.fill(0.0);
            }
        }
        to_columns(simd, &by_row.0, &mut sums[offset..][..step]);
    }
}

/// Going down the source, the output rows join in one by one, and then leave in the same order. Where their taps do
/// not lie so, zeros make up for it, which change no sum of integers.
struct Quartet<'a, S: Simd, T> {
    /// From the first sample that is read.
    source: &'a [T],
    row_len: usize,
    /// For each source row, its weight in each output row. Spreading them while summing would take a multiplier's turn.
    weights: Vec<[S::Wide; ROWS]>,
    /// How many source rows lie between one output row's joining or leaving and the next one's.
    phases: [usize; 2 * ROWS - 1],
}

impl<'a, S: Simd, T: Sample> Quartet<'a, S, T> {
    /// `None` if no row has weights.
    #[inline(always)]
    fn new(simd: S, job: &'a CpuJob, taps: &[RowTaps; ROWS], columns: &Range<i64>) -> Option<Self> {
        let used = taps.iter().filter(|(_, weights)| !weights.is_empty());
        let top = used.clone().map(|(first, _)| *first).min()?;
        let end = used.fold(top, |end, (first, weights)| end.max(first + weights.len() as i64));
        let (mut weights, mut turns) = (vec![[simd.fill(0.0); ROWS]; len(&(top..end))], [0; 2 * ROWS]);
        for (row, &(first, own)) in taps.iter().enumerate() {
            let start = (first.clamp(top, end) - top) as usize;
            for (all, &weight) in weights[start..].iter_mut().zip(own) {
                all[row] = simd.fill(weight);
            }
            (turns[row], turns[ROWS + row]) = (start, start + own.len());
        }
        (1..ROWS).rev().for_each(|row| turns[row - 1] = turns[row - 1].min(turns[row]));
        (ROWS..2 * ROWS).for_each(|turn| turns[turn] = turns[turn].max(turns[turn - 1]));
        let phases = std::array::from_fn(|phase| turns[phase + 1] - turns[phase]);
        assert_eq!(phases.iter().sum::<usize>(), weights.len());
        let layout = job.frame.input.layout;
        let source: &[T] = bytemuck::cast_slice(&job.source.bytes[job.row_start(top)..]);
        let source = &source[columns.start as usize * layout.channels..];
        Some(Self { source, row_len: layout.row_len(), weights, phases })
    }

    /// One step, from sample `offset` on.
    #[inline(always)]
    fn sum(&self, simd: S, offset: usize, by_row: &mut [f32]) {
        let (vectors, step) = (vectors::<S>(), vectors::<S>() * S::Wide::LANES);
        let mut next = self.source[offset..][..(self.weights.len() - 1) * self.row_len + step].as_ptr();
        let (mut totals, mut weights) = ([[simd.fill(0.0); VECTORS]; ROWS], self.weights.as_ptr());
        macro_rules! phases {
            ($($phase:literal: $rows:expr),*) => {$(
                for _ in 0..self.phases[$phase] {
                    // SAFETY: the phases add up to the number of weights, and `next` came from as many rows.
                    let (samples, of_row) = unsafe { (std::slice::from_raw_parts(next, step), &*weights) };
                    for line in 0..size_of_val(samples).div_ceil(LINE) {
                        prefetch_at(next.wrapping_add(LOOKAHEAD).cast::<u8>().wrapping_add(line * LINE));
                    }
                    add_row(simd, samples, of_row, $rows, &mut totals);
                    (next, weights) = (next.wrapping_add(self.row_len), weights.wrapping_add(1));
                }
            )*};
        }
        phases!(0: 0..1, 1: 0..2, 2: 0..3, 3: 0..4, 4: 1..4, 5: 2..4, 6: 3..4);
        for row in 0..ROWS {
            for vector in 0..vectors {
                totals[row][vector].store(&mut by_row[row * MAX_STEP + vector * S::Wide::LANES..]);
            }
        }
    }
}

#[inline(always)]
fn add_row<S: Simd, T: Sample>(
    simd: S,
    samples: &[T],
    weights: &[S::Wide; ROWS],
    rows: Range<usize>,
    totals: &mut [[S::Wide; VECTORS]; ROWS],
) {
    let mut floats = [simd.fill(0.0); VECTORS];
    for vector in 0..vectors::<S>() {
        floats[vector] = simd.widen(&samples[vector * S::Wide::LANES..]);
    }
    for row in rows {
        for vector in 0..vectors::<S>() {
            totals[row][vector] = weights[row].mul_add(floats[vector], totals[row][vector]);
        }
    }
}
