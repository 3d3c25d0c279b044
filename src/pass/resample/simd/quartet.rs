//! The vertical filter of plain integers, for four output rows at once. A source sample becomes a float once for all
//! four, and their sums stay in registers.

use crate::backend::cpu::{CpuJob, Lines, Widest, dispatch_widest};
use crate::image::{Depth, Sample};
use crate::pass::len;
use std::ops::Range;

pub(super) const ROWS: usize = 4;
/// Of sums, for each row.
const VECTORS: usize = 3;

/// Going down the source, the output rows join in one by one, and then leave in the same order. Where their taps do
/// not lie so, zeros make up for it, which change no sum of integers.
#[derive(Default)]
pub(super) struct Quartet {
    /// The first source row.
    top: i64,
    /// For each source row, its weight in each output row.
    weights: Vec<[f32; ROWS]>,
    /// Where in `weights` each output row joins, and then where each leaves.
    turns: [usize; 2 * ROWS],
}

impl Quartet {
    /// For the first source row and the weights of each output row. Some have weights.
    pub fn plan(&mut self, taps: [(i64, &[f32]); ROWS]) {
        let used = taps.iter().filter(|(_, weights)| !weights.is_empty());
        self.top = used.clone().fold(i64::MAX, |top, (first, _)| top.min(*first));
        let end = used.fold(self.top, |end, (first, weights)| end.max(first + weights.len() as i64));
        self.weights.clear();
        self.weights.resize(len(&(self.top..end)), [0.0; ROWS]);
        for (row, (first, weights)) in taps.into_iter().enumerate() {
            let start = (first.clamp(self.top, end) - self.top) as usize;
            self.weights[start..].iter_mut().zip(weights).for_each(|(all, &weight)| all[row] = weight);
            (self.turns[row], self.turns[ROWS + row]) = (start, start + weights.len());
        }
        (1..ROWS).rev().for_each(|row| self.turns[row - 1] = self.turns[row - 1].min(self.turns[row]));
        (ROWS..2 * ROWS).for_each(|turn| self.turns[turn] = self.turns[turn].max(self.turns[turn - 1]));
    }

    /// Fills the four rows of `sums` from `columns` of the source, and meanwhile asks for so many `lines` of `upcoming`.
    pub fn filter(&self, job: &CpuJob, columns: &Range<i64>, sums: &mut [f32], upcoming: &mut Lines, lines: usize) {
        match job.frame.input.layout.depth {
            Depth::U8 => {
                dispatch_widest!(job.level, simd => self.sum::<_, u8>(simd, job, columns, sums, upcoming, lines))
            }
            _ => dispatch_widest!(job.level, simd => self.sum::<_, u16>(simd, job, columns, sums, upcoming, lines)),
        }
    }

    #[inline(always)]
    fn sum<S: Widest, T: Sample>(
        &self,
        simd: S,
        job: &CpuJob,
        columns: &Range<i64>,
        sums: &mut [f32],
        upcoming: &mut Lines,
        lines: usize,
    ) {
        let (layout, step) = (job.frame.input.layout, VECTORS * S::LANES);
        let source: &[T] = bytemuck::cast_slice(&job.source.bytes[job.row_start(self.top)..]);
        let (source, samples) = (&source[columns.start as usize * layout.channels..], len(columns) * layout.channels);
        let (steps, stride, row_len) = (samples.div_ceil(step), sums.len() / ROWS, layout.row_len());
        let phases: [_; 2 * ROWS - 1] =
            std::array::from_fn(|phase| &self.weights[self.turns[phase]..self.turns[phase + 1]]);
        let (starts, lines_per_step) = (self.turns.map(|turn| turn * row_len), lines.div_ceil(steps));
        assert!(step <= samples && (self.weights.len() - 1) * row_len + samples <= source.len());
        for index in 0..steps {
            // The last step overlaps the one before, so there is no scalar tail.
            let offset = (index * step).min(samples - step);
            upcoming.prefetch(lines_per_step);
            let mut totals = [[simd.fill(0.0); VECTORS]; ROWS];
            macro_rules! phases {
                ($($phase:literal: $rows:expr, $vectors:expr;)*) => {$(
                    let mut next = source.as_ptr().wrapping_add(starts[$phase] + offset);
                    for weights in phases[$phase] {
                        // SAFETY: the phases take one row for each of `self.weights`, which the assertion covers.
                        let samples = unsafe { std::slice::from_raw_parts(next, step) };
                        add_row(simd, samples, weights, [$rows, $vectors], &mut totals);
                        next = next.wrapping_add(row_len);
                    }
                )*};
            }
            // With all rows at once, three vectors of the source would leave AVX2 one register short.
            phases!(
                0: 0..1, 0..3; 1: 0..2, 0..3; 2: 0..3, 0..3;
                3: 0..4, 0..2; 3: 0..4, 2..3;
                4: 1..4, 0..3; 5: 2..4, 0..3; 6: 3..4, 0..3;
            );
            for (row, totals) in totals.into_iter().enumerate() {
                let sums = &mut sums[row * stride + offset..][..step];
                for vector in 0..VECTORS {
                    simd.store(totals[vector], &mut sums[vector * S::LANES..]);
                }
            }
        }
    }
}

#[inline(always)]
fn add_row<S: Widest, T: Sample>(
    simd: S,
    samples: &[T],
    weights: &[f32; ROWS],
    [rows, vectors]: [Range<usize>; 2],
    totals: &mut [[S::Floats; VECTORS]; ROWS],
) {
    let mut floats = [simd.fill(0.0); VECTORS];
    for vector in vectors.clone() {
        floats[vector] = simd.widen(&samples[vector * S::LANES..]);
    }
    for row in rows {
        for vector in vectors.clone() {
            totals[row][vector] = simd.fused(simd.fill(weights[row]), floats[vector], totals[row][vector]);
        }
    }
}
