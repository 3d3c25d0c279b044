//! Colour conversion, the transform and quantisation in AVX2.

use super::Reciprocals;
use crate::backend::cpu::avx::Avx2;
use crate::format::jpeg::basis::ODD_WEIGHTS;
use crate::format::jpeg::encode::QuantisedBlock;
use crate::format::jpeg::lanes::{first, gather_bytes, shuffles, weigh};
use crate::format::jpeg::tables::ZIGZAG;
use bytemuck::cast;
use std::arch::asm;
use std::arch::x86_64::*;

/// From RGB to Y, Cb and Cr, less 128. Returns how many pixels it has done: all, unless they are fewer than 16.
pub(super) fn convert(_: Avx2, pixels: &[u8], rows: &mut [&mut [i16]; 3]) -> usize {
    #[target_feature(enable = "avx2")]
    fn run(pixels: &[u8], rows: &mut [&mut [i16]; 3]) -> usize {
        let Some(last) = (pixels.len() / 3).checked_sub(16) else { return 0 };
        for x in (0..last + 16).step_by(16).map(|x| x.min(last)) {
            for (row, samples) in rows.iter_mut().zip(convert_sixteen(&pixels[3 * x..][..48])) {
                row[x..][..16].copy_from_slice(&cast::<_, [i16; 16]>(samples));
            }
        }
        last + 16
    }
    // SAFETY: the token proves AVX2.
    unsafe { run(pixels, rows) }
}

#[inline]
#[target_feature(enable = "avx2")]
fn convert_sixteen(pixels: &[u8]) -> [__m256i; 3] {
    // Four pixels in each half, as pairs of red and blue less green.
    let differences = |low: usize, high: usize, skipped: u8| {
        let bytes = cast([first::<_, 16>(&pixels[low..]), first(&pixels[high..])]);
        let order = |start: u8| [0, 3, 6, 9].map(|pixel| start + pixel).map(|red| [red, red + 1, red + 2, red + 1]);
        let paired = _mm256_shuffle_epi8(bytes, cast([order(0), order(skipped)]));
        (_mm256_maddubs_epi16(paired, cast([[1_i8, -1]; 16])), _mm256_srli_epi32::<24>(paired))
    };
    let ((left, left_green), (right, right_green)) = (differences(0, 24, 0), differences(12, 32, 4));
    // With the weights negated, since 32768 fits 16 bits only so.
    let mixed = |red: i16, blue: i16, bias: i32| {
        let half = |pairs| _mm256_srai_epi32::<16>(_mm256_sub_epi32(_mm256_set1_epi32(bias), weigh(pairs, red, blue)));
        _mm256_packs_epi32(half(left), half(right))
    };
    let luma = _mm256_add_epi16(mixed(-19595, -7471, 32768 - (128 << 16)), _mm256_packs_epi32(left_green, right_green));
    [luma, mixed(11059, i16::MIN, 32767), mixed(i16::MIN, 5329, 32767)]
}

/// As [`super::BlockMaker::forward`].
pub(super) fn forward(_: Avx2, samples: &[i16], by: &Reciprocals, blocks: &mut [QuantisedBlock], steps: [usize; 2]) {
    // SAFETY: the token proves AVX2.
    unsafe { forward_line(samples, by, blocks, steps) }
}

/// Takes two blocks at once, one in each half of the vectors.
#[target_feature(enable = "avx2")]
fn forward_line(samples: &[i16], by: &Reciprocals, blocks: &mut [QuantisedBlock], [to_second, to_next]: [usize; 2]) {
    let stride = samples.len() / 8;
    let lines: [&[[i16; 16]]; 8] = std::array::from_fn(|y| &samples[y * stride..].as_chunks().0[..stride / 16]);
    for pair in 0..stride / 16 {
        let mut rows = [_mm256_setzero_si256(); 8];
        for (row, line) in rows.iter_mut().zip(lines) {
            *row = cast(line[pair]);
        }
        rows = butterfly::<15>(transposed(butterfly::<11>(transposed(rows))));
        for (y, row) in rows.iter_mut().enumerate() {
            let of_row = |table: &[u16; 64]| cast([first::<_, 8>(&table[8 * y..]); 2]);
            let rounded = _mm256_add_epi16(_mm256_abs_epi16(*row), of_row(&by.halves));
            let magnitude = high_half(high_half(rounded, of_row(&by.factors)), of_row(&by.scales));
            *row = _mm256_sign_epi16(magnitude, *row);
        }
        for (half, nonzero) in nonzero(rows).into_iter().enumerate() {
            let block = &mut blocks[pair * to_next + half * to_second];
            for (stored, row) in block.coefficients.as_chunks_mut::<8>().0.iter_mut().zip(rows) {
                *stored =
                    cast(if half == 0 { _mm256_castsi256_si128(row) } else { _mm256_extracti128_si256::<1>(row) });
            }
            block.nonzero = nonzero;
        }
    }
}

/// `_mm256_mulhi_epu16`. With a factor that a loop does not change, the compiler turns that into eight instructions.
#[inline]
#[target_feature(enable = "avx2")]
fn high_half(mut value: __m256i, factor: __m256i) -> __m256i {
    // SAFETY: the instruction is part of AVX2, and touches only these registers.
    unsafe {
        asm!("vpmulhuw {0}, {0}, {1}", inout(ymm_reg) value, in(ymm_reg) factor, options(pure, nomem, nostack, preserves_flags));
    }
    value
}

#[inline]
#[target_feature(enable = "avx2")]
fn transposed([a, b, c, d, e, f, g, h]: [__m256i; 8]) -> [__m256i; 8] {
    let words = |a, b| (_mm256_unpacklo_epi16(a, b), _mm256_unpackhi_epi16(a, b));
    let pairs = |a, b| (_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b));
    let fours = |a, b| (_mm256_unpacklo_epi64(a, b), _mm256_unpackhi_epi64(a, b));
    let (ab, cd, ef, gh) = (words(a, b), words(c, d), words(e, f), words(g, h));
    let (top, bottom) = ((pairs(ab.0, cd.0), pairs(ab.1, cd.1)), (pairs(ef.0, gh.0), pairs(ef.1, gh.1)));
    let ((a, b), (c, d)) = (fours(top.0.0, bottom.0.0), fours(top.0.1, bottom.0.1));
    let ((e, f), (g, h)) = (fours(top.1.0, bottom.1.0), fours(top.1.1, bottom.1.1));
    [a, b, c, d, e, f, g, h]
}

#[inline]
#[target_feature(enable = "avx2")]
fn butterfly<const SHIFT: i32>([a, b, c, d, e, f, g, h]: [__m256i; 8]) -> [__m256i; 8] {
    let (add, sub) = (|a, b| _mm256_add_epi16(a, b), |a, b| _mm256_sub_epi16(a, b));
    let paired = |a, b| [_mm256_unpacklo_epi16(a, b), _mm256_unpackhi_epi16(a, b)];
    let descaled = |low, high| {
        let round = |sum| _mm256_srai_epi32::<SHIFT>(_mm256_add_epi32(sum, _mm256_set1_epi32(1 << (SHIFT - 1))));
        _mm256_packs_epi32(round(low), round(high))
    };
    // Times 2^13 and descaled. The second pass's sums lie from -2^15 to 2^15 - 256.
    let plain =
        |sum| if SHIFT == 11 { _mm256_slli_epi16::<2>(sum) } else { _mm256_mulhrs_epi16(sum, cast([8192_i16; 16])) };
    let sums = [add(a, h), add(b, g), add(c, f), add(d, e)];
    let (outer, inner) = (add(sums[0], sums[3]), add(sums[1], sums[2]));
    let swings = paired(sub(sums[0], sums[3]), sub(sums[1], sums[2]));
    let even = |wide, narrow| descaled(weigh(swings[0], wide, narrow), weigh(swings[1], wide, narrow));
    let (far, near) = (paired(sub(a, h), sub(b, g)), paired(sub(c, f), sub(d, e)));
    let odd = |index: usize| {
        let [a, b, c, d] = ODD_WEIGHTS[index];
        let half = |half: usize| _mm256_add_epi32(weigh(far[half], a, b), weigh(near[half], c, d));
        descaled(half(0), half(1))
    };
    let (mean, alternating) = (plain(add(outer, inner)), plain(sub(outer, inner)));
    [mean, odd(0), even(10703, 4433), odd(1), alternating, odd(2), even(4433, -10704), odd(3)]
}

/// [`QuantisedBlock::nonzero`] for the block in each half.
#[inline]
#[target_feature(enable = "avx2")]
fn nonzero(rows: [__m256i; 8]) -> [u64; 2] {
    const TO_ZIGZAG: [[[u8; 32]; 4]; 4] = shuffles!(4, |output, input, byte| {
        let place = ZIGZAG[16 * output + byte] as usize;
        if place / 16 == input { place % 16 } else { 0x80 }
    });
    let two = |y: usize| _mm256_packs_epi16(rows[y], rows[y + 1]);
    let (bytes, mut zeros) = ([two(0), two(2), two(4), two(6)], [1; 2]);
    for (quarter, shuffles) in TO_ZIGZAG.iter().enumerate() {
        let bits =
            _mm256_movemask_epi8(_mm256_cmpeq_epi8(gather_bytes(bytes, shuffles), _mm256_setzero_si256())) as u32;
        zeros[0] |= u64::from(bits & 0xffff) << (16 * quarter);
        zeros[1] |= u64::from(bits >> 16) << (16 * quarter);
    }
    [!zeros[0], !zeros[1]]
}
