//! The horizontal filter, on a group of rows that is transposed and back.

use super::GROUP;
use crate::backend::cpu::Vector;
use crate::pass::len;
use crate::pass::resample::TAP_BLOCK;
use crate::sampling::weights::Weights;
use bytemuck::{cast_slice, cast_slice_mut};
use std::ops::Range;

/// One sample of each of a group's rows.
pub(super) type Column = [f32; GROUP];

#[inline(always)]
pub(super) fn to_columns<V: Vector>(rows: &[f32], columns: &mut [Column]) {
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
pub(super) fn to_rows<V: Vector>(columns: &[Column], rows: &mut [f32]) {
    let stride = rows.len() / GROUP / 4;
    let quads = cast_slice_mut::<f32, [f32; 4]>(rows);
    for (index, [a, b, c, d]) in columns.as_chunks::<4>().0.iter().enumerate() {
        let vectors = V::transpose([V::load(a), V::load(b), V::load(c), V::load(d)]);
        for (row, vector) in vectors.iter().enumerate() {
            [quads[row * stride + index], quads[(row + 4) * stride + index]] = vector.halves();
        }
    }
}

/// The horizontal filter for `outputs`, from pixels that start at source column `left`. If they `are_finite`,
/// a whole stride of them must follow each first tap.
#[inline(always)]
pub(super) fn filter<V: Vector, const C: usize>(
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
        4 => filter_together::<V, C, 4>(table, outputs.start as usize, left, pixels, &mut filtered[..done]),
        _ => filter_together::<V, C, 2>(table, outputs.start as usize, left, pixels, &mut filtered[..done]),
    }
    for (x, result) in outputs.zip(filtered).skip(done) {
        let (first, weights) = table.of(x as usize);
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

/// `N` outputs at a time, whose sums do not wait for each other. One with fewer taps goes on with the zeros after
/// them, which change nothing.
#[inline(always)]
fn filter_together<V: Vector, const C: usize, const N: usize>(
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
        let mut sums = [[V::splat(0.0); C]; N];
        for tap in 0..count {
            for ((weights, pixels), sums) in runs.iter().zip(&mut sums) {
                for channel in 0..C {
                    sums[channel] = V::splat(weights[tap]).mul_add(V::load(&pixels[tap][channel]), sums[channel]);
                }
            }
        }
        for (result, sum) in results.as_flattened_mut().iter_mut().zip(sums.as_flattened()) {
            *result = sum.to_array();
        }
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
