//! The horizontal filter, on the columns of a group of rows.

use super::GROUP;
use super::transpose::Column;
use crate::backend::cpu::{CpuJob, Simd, Vector, dispatch};
use crate::image::{Depth, with_channels};
use crate::pass::resample::TAP_BLOCK;
use crate::sampling::weights::Weights;
use std::ops::Range;

/// Some weights, and as many pixels.
type TapRun<'a, const C: usize> = (&'a [f32], &'a [[Column; C]]);

/// The horizontal filter for `outputs`, from `columns` that start at source pixel `left`. A whole stride of pixels
/// must follow each first tap.
pub(super) fn filter(
    job: &CpuJob,
    table: &Weights,
    outputs: Range<i64>,
    left: i64,
    columns: &[Column],
    filtered: &mut [Column],
) {
    let (layout, start) = (job.frame.input.layout, outputs.start as usize);
    let taps = &table.taps[start..outputs.end as usize];
    // Among others, an output with fewer taps goes on with the zeros after them. Those change no sum of finite values.
    let go_together = layout.depth != Depth::F32 || taps.iter().all(|other| other.count == taps[0].count);
    with_channels!(layout.channels, C => {
        const N: usize = if C < 4 { 4 } else { 2 };
        let pixels = columns.as_chunks().0;
        let (together, alone) = filtered.as_chunks_mut().0[..taps.len()].split_at_mut(if go_together { taps.len() / N * N } else { 0 });
        if table.stride <= TAP_BLOCK {
            filter_together::<C, N, false>(job, table, start, left, pixels, together);
        } else {
            filter_together::<C, N, true>(job, table, start, left, pixels, together);
        }
        filter_together::<C, 1, true>(job, table, start + together.len(), left, pixels, alone);
    });
}

/// `N` outputs at a time, whose sums do not wait for each other. Only a `LONG` filter may have several blocks.
fn filter_together<const C: usize, const N: usize, const LONG: bool>(
    job: &CpuJob,
    table: &Weights,
    start: usize,
    left: i64,
    pixels: &[[Column; C]],
    filtered: &mut [[Column; C]],
) {
    dispatch!(job.level, simd => {
        let (stride, left, pixels) = (table.stride, left, pixels);
        let all_weights = table.values[start * stride..].chunks_exact(N * stride);
        let all_taps = table.taps[start..].as_chunks::<N>().0;
        for ((results, taps), weights) in filtered.as_chunks_mut::<N>().0.iter_mut().zip(all_taps).zip(all_weights) {
            let count = taps.iter().fold(0, |most, taps| most.max(taps.count as usize));
            let mut runs = [(&weights[..count], &pixels[..count]); N];
            for output in 0..N {
                runs[output] = (
                    &weights[output * stride..][..count],
                    &pixels[(i64::from(taps[output].first) - left) as usize..][..count],
                );
            }
            if LONG && count > TAP_BLOCK {
                sum_by_blocks(simd, count, runs, results);
            } else {
                sum_pixels(simd, count, runs, results);
            }
        }
    });
}

/// [`sum_pixels`] for any `count`.
#[inline(always)]
fn sum_by_blocks<S: Simd, const C: usize, const N: usize>(
    simd: S,
    count: usize,
    runs: [TapRun<C>; N],
    results: &mut [[Column; C]; N],
) {
    let mut totals = [[[-0.0; GROUP]; C]; N];
    let totals = totals.as_flattened_mut().as_flattened_mut();
    for start in (0..count).step_by(TAP_BLOCK) {
        let (mut block, count) = (runs, TAP_BLOCK.min(count - start));
        for (weights, pixels) in &mut block {
            (*weights, *pixels) = (&weights[start..][..count], &pixels[start..][..count]);
        }
        sum_pixels(simd, count, block, results);
        for (total, &sum) in totals.iter_mut().zip(results.as_flattened().as_flattened()) {
            *total += f64::from(sum);
        }
    }
    for (result, &mut total) in results.as_flattened_mut().as_flattened_mut().iter_mut().zip(totals) {
        *result = total as f32;
    }
}

/// The sum of the first `count` weighted pixels of each run.
#[inline(always)]
fn sum_pixels<S: Simd, const C: usize, const N: usize>(
    simd: S,
    count: usize,
    runs: [TapRun<C>; N],
    results: &mut [[Column; C]; N],
) {
    let mut sums = [[simd.splat(0.0); C]; N];
    for tap in 0..count {
        for ((weights, pixels), sums) in runs.iter().zip(&mut sums) {
            for channel in 0..C {
                sums[channel] = simd.splat(weights[tap]).mul_add(simd.load(&pixels[tap][channel]), sums[channel]);
            }
        }
    }
    for (result, sum) in results.as_flattened_mut().iter_mut().zip(sums.as_flattened()) {
        *result = sum.to_array();
    }
}
