//! The transforms and the conversion from YCbCr in AVX2.

use super::PairedBlock;
use super::portable::{BLUE_EXCESS, GREEN_WEIGHTS, RED_EXCESS, flat_level, odd_weights, shifts};
use crate::backend::cpu::avx::Avx2;
use crate::format::jpeg::lanes::{first, gather_bytes, shuffles, weigh};
use bytemuck::cast;
use std::arch::x86_64::*;

/// Turns a line of blocks into `side` rows of `samples`. `side` is 8, 4 or 2.
pub(super) fn inverse(_: Avx2, side: usize, blocks: &[PairedBlock], steps: &PairedBlock, samples: &mut [u8]) {
    // SAFETY: the token proves AVX2.
    unsafe {
        match side {
            8 => inverse_line::<8>(blocks, steps, samples),
            4 => inverse_line::<4>(blocks, steps, samples),
            _ => inverse_line::<2>(blocks, steps, samples),
        }
    }
}

/// Takes as many blocks at once as give eight rows between the passes, and so eight samples across.
#[target_feature(enable = "avx2")]
fn inverse_line<const SIDE: usize>(blocks: &[PairedBlock], steps: &PairedBlock, samples: &mut [u8]) {
    let (steps, at_once, [first_shift, second_shift]) = (cast::<_, [__m256i; 4]>(*steps), 8 / SIDE, shifts(SIDE));
    let (samples, count) = (samples.as_chunks_mut::<8>().0, blocks.len() / at_once);
    let stride = samples.len() / SIDE;
    assert!(count <= stride);
    let mut store = |x: usize, levels: [[u8; 8]; 8]| {
        for (y, levels) in levels.into_iter().enumerate().take(SIDE) {
            // SAFETY: x is below `count`, and so below `stride`.
            *unsafe { samples.get_unchecked_mut(y * stride + x) } = levels;
        }
    };
    for (x, group) in blocks.chunks_exact(at_once).enumerate() {
        if SIDE == 8 && is_flat(&group[0]) {
            store(x, [[flat_level(&group[0], &cast(steps)); 8]; 8]);
            continue;
        }
        let mut rows = [_mm256_setzero_si256(); 8];
        for (index, block) in group.iter().enumerate() {
            let mut pairs: [__m256i; 4] = cast(*block);
            for (pair, steps) in pairs.iter_mut().zip(steps) {
                *pair = _mm256_mullo_epi16(*pair, steps);
            }
            for (y, row) in butterfly::<SIDE>(pairs, first_shift).into_iter().enumerate() {
                rows[y * at_once + index] = row;
            }
        }
        store(x, to_levels(butterfly::<SIDE>(transposed(rows), second_shift)));
    }
}

#[inline]
#[target_feature(enable = "avx2")]
fn is_flat(block: &PairedBlock) -> bool {
    let [with_dc, b, c, d]: [__m256i; 4] = cast(*block);
    let a = _mm256_andnot_si256(_mm256_set_epi64x(0, 0, 0, 0xffff), with_dc);
    let any = _mm256_or_si256(_mm256_or_si256(a, b), _mm256_or_si256(c, d));
    _mm256_testz_si256(any, any) == 1
}

/// One pass over eight lanes, whose frequencies come in the pairs (0, 4), (2, 6), (1, 3) and (5, 7).
#[inline]
#[target_feature(enable = "avx2")]
fn butterfly<const SIDE: usize>(pairs: [__m256i; 4], shift: i32) -> [__m256i; SIDE] {
    let (add, sub) = (|a, b| _mm256_add_epi32(a, b), |a, b| _mm256_sub_epi32(a, b));
    let half = _mm256_set1_epi32(1 << (shift - 1));
    let even = match SIDE {
        8 => {
            let (outer, inner) = (add(weigh(pairs[0], 8192, 8192), half), add(weigh(pairs[0], 8192, -8192), half));
            let (wide, narrow) = (weigh(pairs[1], 10703, 4433), weigh(pairs[1], 4433, -10704));
            [add(outer, wide), add(inner, narrow), sub(inner, narrow), sub(outer, wide)]
        }
        4 => {
            let (mean, swing) = (add(weigh(pairs[0], 16384, 0), half), weigh(pairs[1], 15137, -6270));
            [add(mean, swing), sub(mean, swing), mean, mean]
        }
        _ => [sub(half, weigh(pairs[0], i16::MIN, 0)); 4],
    };
    let (mut sums, shift) = ([half; SIDE], _mm_cvtsi32_si128(shift));
    for (x, &[one, three, five, seven]) in odd_weights(SIDE).iter().enumerate() {
        let odd = add(weigh(pairs[2], one, three), weigh(pairs[3], five, seven));
        sums[x] = _mm256_sra_epi32(add(even[x], odd), shift);
        sums[SIDE - 1 - x] = _mm256_sra_epi32(sub(even[x], odd), shift);
    }
    sums
}

/// From a vector for each row to one for each pair of columns, saturated to 16 bits.
#[inline]
#[target_feature(enable = "avx2")]
fn transposed(rows: [__m256i; 8]) -> [__m256i; 4] {
    let two = |y: usize| _mm256_castsi256_ps(_mm256_packs_epi32(rows[y], rows[y + 1]));
    let (a, b, c, d) = (two(0), two(2), two(4), two(6));
    let (top_first, top_second) = (_mm256_shuffle_ps::<0x88>(a, b), _mm256_shuffle_ps::<0xdd>(a, b));
    let (bottom_first, bottom_second) = (_mm256_shuffle_ps::<0x88>(c, d), _mm256_shuffle_ps::<0xdd>(c, d));
    cast([
        _mm256_permute2f128_ps::<0x20>(top_first, bottom_first),
        _mm256_permute2f128_ps::<0x20>(top_second, bottom_second),
        _mm256_permute2f128_ps::<0x31>(top_first, bottom_first),
        _mm256_permute2f128_ps::<0x31>(top_second, bottom_second),
    ])
}

/// From a vector for each column to bytes, lane by lane. The first `SIDE` rows of the result count.
#[inline]
#[target_feature(enable = "avx2")]
fn to_levels<const SIDE: usize>(columns: [__m256i; SIDE]) -> [[u8; 8]; 8] {
    let two = |x: usize| _mm256_packs_epi32(columns[x % SIDE], columns[(x + 1) % SIDE]);
    let order: [u8; 16] = match SIDE {
        2 => [0, 4, 1, 5, 2, 6, 3, 7, 0, 4, 1, 5, 2, 6, 3, 7],
        _ => [0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15],
    };
    let four = |x: usize| {
        let levels = _mm256_xor_si256(_mm256_packs_epi16(two(x), two(x + 2)), _mm256_set1_epi8(i8::MIN));
        _mm256_shuffle_epi8(levels, cast([order; 2]))
    };
    let (left, right) = (four(0), four(4));
    let (low, high) = match SIDE {
        8 => (_mm256_unpacklo_epi32(left, right), _mm256_unpackhi_epi32(left, right)),
        _ => (left, left),
    };
    let [a, b, e, f, c, d, g, h]: [[u8; 8]; 8] = cast([low, high]);
    match SIDE {
        8 => [a, b, c, d, e, f, g, h],
        4 => [a, b, e, f, a, b, e, f],
        _ => [a, e, a, e, a, e, a, e],
    }
}

/// From padded rows of Y, Cb and Cr.
pub(super) fn rgb(_: Avx2, [luma, blue, red]: [&[u8]; 3], out: &mut [u8]) {
    #[target_feature(enable = "avx2")]
    fn run(luma: &[u8], chroma: [&[u8]; 2], out: &mut [u8]) {
        convert(luma, out, |component, x| even_and_odd(cast(first::<_, 32>(&chroma[component][x..]))));
    }
    // SAFETY: the token proves AVX2.
    unsafe { run(luma, [blue, red], out) }
}

/// From a padded row of Y, and the `sums` of Cb and Cr at half the width, which are upsampled on the way.
pub(super) fn rgb_from_halves(_: Avx2, luma: &[u8], sums: [&[u16]; 2], biases: [u16; 2], out: &mut [u8]) {
    #[target_feature(enable = "avx2")]
    fn run(luma: &[u8], sums: [&[u16]; 2], biases: [u16; 2], out: &mut [u8]) {
        convert(luma, out, |component, x| {
            let sums = &sums[component][x / 2..][..18];
            let at = |offset: usize| cast::<_, __m256i>(first::<_, 16>(&sums[offset..]));
            let own = _mm256_mullo_epi16(at(1), _mm256_set1_epi16(3));
            let mixed = |other, bias: u16| {
                _mm256_srli_epi16::<4>(_mm256_add_epi16(_mm256_add_epi16(own, other), _mm256_set1_epi16(bias as i16)))
            };
            [mixed(at(0), biases[0]), mixed(at(2), biases[1])]
        });
    }
    // SAFETY: the token proves AVX2.
    unsafe { run(luma, sums, biases, out) }
}

#[inline]
#[target_feature(enable = "avx2")]
fn even_and_odd(bytes: __m256i) -> [__m256i; 2] {
    [_mm256_and_si256(bytes, _mm256_set1_epi16(0xff)), _mm256_srli_epi16::<8>(bytes)]
}

/// `chroma` gives Cb or Cr for the even and the odd ones of the 32 pixels from an x.
#[inline]
#[target_feature(enable = "avx2")]
fn convert(luma: &[u8], out: &mut [u8], chroma: impl Fn(usize, usize) -> [__m256i; 2]) {
    /// For each third of 16 pixels and each channel, whose bytes hold the even pixels and then the odd.
    const INTERLEAVE: [[[u8; 32]; 3]; 3] = shuffles!(3, |third, channel, byte| {
        let (pixel, own) = ((16 * third + byte) / 3, (16 * third + byte) % 3);
        if own == channel { pixel / 2 + pixel % 2 * 8 } else { 0x80 }
    });
    let mut spare = [0; 96];
    let (tail, count) = (out.len() % 96, out.len().div_ceil(96));
    let whole = out.as_chunks_mut::<96>().0;
    for index in 0..count {
        let x = 32 * index;
        let (luma, blue, red) = (even_and_odd(cast(first::<_, 32>(&luma[x..]))), chroma(0, x), chroma(1, x));
        let (even, odd) = (channels(luma[0], blue[0], red[0]), channels(luma[1], blue[1], red[1]));
        let packed = |channel: usize| _mm256_packus_epi16(even[channel], odd[channel]);
        let packed = [packed(0), packed(1), packed(2)];
        let third = |third: usize| gather_bytes(packed, &INTERLEAVE[third]);
        let [a, d, b, e, c, f]: [__m128i; 6] = cast([third(0), third(1), third(2)]);
        *whole.get_mut(index).unwrap_or(&mut spare) = cast([a, b, c, d, e, f]);
    }
    let whole_len = out.len() - tail;
    out[whole_len..].copy_from_slice(&spare[..tail]);
}

#[inline]
#[target_feature(enable = "avx2")]
fn channels(luma: __m256i, blue: __m256i, red: __m256i) -> [__m256i; 3] {
    let (blue, red) = (_mm256_sub_epi16(blue, _mm256_set1_epi16(128)), _mm256_sub_epi16(red, _mm256_set1_epi16(128)));
    let scaled = |level, excess| {
        _mm256_add_epi16(_mm256_add_epi16(luma, level), _mm256_mulhrs_epi16(level, _mm256_set1_epi16(excess)))
    };
    let green = |pairs| {
        let sum = weigh(pairs, GREEN_WEIGHTS[0], GREEN_WEIGHTS[1]);
        _mm256_srai_epi32::<16>(_mm256_add_epi32(sum, _mm256_set1_epi32(1 << 15)))
    };
    let green = _mm256_packs_epi32(green(_mm256_unpacklo_epi16(blue, red)), green(_mm256_unpackhi_epi16(blue, red)));
    [scaled(red, RED_EXCESS), _mm256_add_epi16(_mm256_sub_epi16(luma, red), green), scaled(blue, BLUE_EXCESS)]
}
