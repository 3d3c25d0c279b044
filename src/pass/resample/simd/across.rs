//! The horizontal filter, on a group of rows that is transposed and back.

use super::GROUP;
use crate::backend::cpu::{Simd, Vector};
use crate::pass::len;
use crate::pass::resample::TAP_BLOCK;
use crate::sampling::weights::Weights;
use bytemuck::{cast_slice, cast_slice_mut};
use std::array::from_mut;
use std::ops::Range;

/// One sample of each of a group's rows.
pub(super) type Column = [f32; GROUP];

#[inline(always)]
pub(super) fn to_columns<S: Simd>(simd: S, rows: &[f32], columns: &mut [Column]) {
    let (quads, stride) = (cast_slice::<f32, [f32; 4]>(rows), rows.len() / GROUP / 4);
    for (index, columns) in columns.as_chunks_mut::<4>().0.iter_mut().enumerate() {
        let mut vectors = [simd.splat(0.0); 4];
        for (row, vector) in vectors.iter_mut().enumerate() {
            *vector = simd.join(&quads[row * stride + index], &quads[(row + 4) * stride + index]);
        }
        for (column, vector) in columns.iter_mut().zip(Vector::transpose(vectors)) {
            *column = vector.to_array();
        }
    }
}

#[inline(always)]
pub(super) fn to_rows<S: Simd>(simd: S, columns: &[Column], rows: &mut [f32]) {
    let stride = rows.len() / GROUP / 4;
    let quads = cast_slice_mut::<f32, [f32; 4]>(rows);
    for (index, [a, b, c, d]) in columns.as_chunks::<4>().0.iter().enumerate() {
        let vectors = Vector::transpose([simd.load(a), simd.load(b), simd.load(c), simd.load(d)]);
        for (row, vector) in vectors.iter().enumerate() {
            [quads[row * stride + index], quads[(row + 4) * stride + index]] = vector.halves();
        }
    }
}

/// The horizontal filter for `outputs`, from pixels that start at source column `left`. If they `are_finite`,
/// a whole stride of them must follow each first tap.
#[inline(always)]
pub(super) fn filter<S: Simd, const C: usize>(
    simd: S,
    table: &Weights,
    are_finite: bool,
    outputs: Range<i64>,
    left: i64,
    pixels: &[[Column; C]],
    filtered: &mut [[Column; C]],
) {
    let together = if C == 1 { 4 } else { 2 };
    let done = if are_finite && table.stride <= TAP_BLOCK { len(&outputs) / together * together } else { 0 };
    match together {
        4 => filter_together::<_, C, 4>(simd, table, outputs.start as usize, left, pixels, &mut filtered[..done]),
        _ => filter_together::<_, C, 2>(simd, table, outputs.start as usize, left, pixels, &mut filtered[..done]),
    }
    for (x, result) in outputs.zip(filtered).skip(done) {
        let (first, weights) = table.of(x as usize);
        let pixels = &pixels[(first - left) as usize..][..weights.len()];
        if weights.len() <= TAP_BLOCK {
            sum_pixels(simd, weights.len(), [(weights, pixels)], from_mut(result));
            continue;
        }
        let mut totals = [[-0.0; GROUP]; C];
        for (weights, pixels) in weights.chunks(TAP_BLOCK).zip(pixels.chunks(TAP_BLOCK)) {
            sum_pixels(simd, weights.len(), [(weights, &pixels[..weights.len()])], from_mut(result));
            for (total, &sum) in totals.as_flattened_mut().iter_mut().zip(result.as_flattened()) {
                *total += f64::from(sum);
            }
        }
        *result = totals.map(|column| column.map(|total| total as f32));
    }
}

/// `N` outputs at a time, whose sums do not wait for each other. One with fewer taps goes on with the zeros after
/// them, which change nothing.
#[inline(always)]
fn filter_together<S: Simd, const C: usize, const N: usize>(
    simd: S,
    table: &Weights,
    start: usize,
    left: i64,
    pixels: &[[Column; C]],
    filtered: &mut [[Column; C]],
) {
    let all_weights = table.values[start * table.stride..].chunks_exact(N * table.stride);
    let all_taps = table.taps[start..].as_chunks::<N>().0;
    for ((results, taps), weights) in filtered.as_chunks_mut::<N>().0.iter_mut().zip(all_taps).zip(all_weights) {
        let count = taps.iter().fold(0, |most, taps| most.max(taps.count as usize));
        let mut runs = [(&weights[..count], &pixels[..count]); N];
        for output in 0..N {
            runs[output] = (
                &weights[output * table.stride..][..count],
                &pixels[(i64::from(taps[output].first) - left) as usize..][..count],
            );
        }
        sum_pixels(simd, count, runs, results);
    }
}

/// The sum of the first `count` weighted pixels of each run.
#[inline(always)]
fn sum_pixels<S: Simd, const C: usize, const N: usize>(
    simd: S,
    count: usize,
    runs: [(&[f32], &[[Column; C]]); N],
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
