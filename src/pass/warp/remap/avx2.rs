//! The loops of `direct` in AVX2. The compiler's own narrowing takes twice the instructions.

use super::Homography;
use super::direct::RunTexels;
use crate::backend::cpu::avx::Avx2;
use crate::pass::warp::gather::RUN;
use bytemuck::cast;
use std::arch::x86_64::*;

/// Bits 16 to 47 of two vectors' lanes, by turns: anchored points in 256ths of a pixel.
#[inline(always)]
fn subtexels(_: Avx2, [even, odd]: [__m256d; 2]) -> __m256i {
    // SAFETY: the token proves AVX2.
    unsafe { _mm256_blend_epi32::<0xaa>(_mm256_srli_epi64::<16>(cast(even)), _mm256_slli_epi64::<16>(cast(odd))) }
}

/// Stores the `group`th eight pixels of a run. `steps` are the bytes in a pixel and in a row.
#[inline(always)]
fn store(_: Avx2, [x, y]: [__m256i; 2], steps: [u32; 2], group: usize, [offsets, fractions]: &mut RunTexels) {
    // SAFETY: the token proves AVX2.
    unsafe {
        let across = _mm256_mullo_epi32(_mm256_srli_epi32::<8>(x), cast([steps[0]; 8]));
        let down = _mm256_mullo_epi32(_mm256_srli_epi32::<8>(y), cast([steps[1]; 8]));
        offsets.as_chunks_mut::<8>().0[group] = cast(_mm256_add_epi32(across, down));
        let (across, down) = (_mm256_and_si256(x, cast([255; 8])), _mm256_and_si256(y, cast([255; 8])));
        fractions.as_chunks_mut::<8>().0[group] = cast(_mm256_or_si256(across, _mm256_slli_epi32::<8>(down)));
    }
}

/// The texels of the run from `[left, y]`, which lies in front of the horizon.
#[inline(always)]
pub(super) fn by_matrix<const AFFINE: bool>(
    proof: Avx2,
    matrix: &Homography,
    [left, y]: [i64; 2],
    anchors: [f64; 2],
    steps: [u32; 2],
    texels: &mut RunTexels,
) {
    let mut terms: [[__m256d; 2]; 3] = cast([0.0f64; 24]);
    for (terms, [a, b, c]) in terms.iter_mut().zip(matrix.rows) {
        *terms = cast([[a; 4], [b.mul_add(y as f64, c); 4]]);
    }
    // SAFETY: the token proves AVX2 and FMA.
    unsafe {
        let (one, mut even) =
            (_mm256_set1_pd(1.0), _mm256_add_pd(cast([left as f64; 4]), cast([0.0f64, 2.0, 4.0, 6.0])));
        for group in 0..RUN / 8 {
            let mut anchored = [[one; 2]; 2];
            for (parity, columns) in [even, _mm256_add_pd(even, one)].into_iter().enumerate() {
                let scale =
                    if AFFINE { one } else { _mm256_div_pd(one, _mm256_fmadd_pd(terms[2][0], columns, terms[2][1])) };
                for axis in 0..2 {
                    let homogeneous = _mm256_fmadd_pd(terms[axis][0], columns, terms[axis][1]);
                    anchored[axis][parity] = _mm256_fmadd_pd(homogeneous, scale, cast([anchors[axis]; 4]));
                }
            }
            store(proof, [subtexels(proof, anchored[0]), subtexels(proof, anchored[1])], steps, group, texels);
            even = _mm256_add_pd(even, _mm256_set1_pd(8.0));
        }
    }
}

/// The texels of a run of a map's `points`.
#[inline(always)]
pub(super) fn by_map(proof: Avx2, points: &[[f32; 2]], anchors: [f64; 2], steps: [u32; 2], texels: &mut RunTexels) {
    for (group, &points) in points[..RUN].as_chunks::<8>().0.iter().enumerate() {
        let (pairs, order): ([__m128; 4], __m256i) = (cast(points), cast([0, 4, 1, 5, 2, 6, 3, 7]));
        let mut anchored: [__m256d; 4] = [cast([anchors; 2]); 4];
        // SAFETY: the token proves AVX2.
        unsafe {
            for pair in 0..4 {
                anchored[pair] = _mm256_add_pd(_mm256_cvtps_pd(pairs[pair]), anchored[pair]);
            }
            // The low half has x of points 0 and 2, then their y; the high half those of 1 and 3. Then 4 to 7 likewise.
            let (first, second) =
                (subtexels(proof, [anchored[0], anchored[1]]), subtexels(proof, [anchored[2], anchored[3]]));
            let x = _mm256_permutevar8x32_epi32(_mm256_unpacklo_epi64(first, second), order);
            let y = _mm256_permutevar8x32_epi32(_mm256_unpackhi_epi64(first, second), order);
            store(proof, [x, y], steps, group, texels);
        }
    }
}
