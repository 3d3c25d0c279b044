//! Between a group's rows, which lie a multiple of four apart, and its columns.

use super::GROUP;
use crate::backend::cpu::{Simd, Vector};
use bytemuck::{cast_slice, cast_slice_mut};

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
