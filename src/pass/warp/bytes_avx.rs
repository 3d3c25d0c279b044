//! One linear fetch of plain bytes in AVX2, eight pixels at a time, with texels that stay in registers.
//!
//! One instruction multiplies unsigned bytes by signed ones. The weights are the unsigned, and 127 less each texel the
//! signed. A weight of 256 is cut to 255, which in this form still rounds to its texel.

use super::bytes::WIDEST_READ;
use super::gather::RUN;
use crate::backend::cpu::avx::Avx2;
use bytemuck::cast;
use std::arch::x86_64::*;

/// What turns a weighted sum of 127 less each texel into 256 times their mean, and a half.
pub(super) const MIRROR: i16 = 127 * 256 + 128;

/// `ByteSource::fetch`, unless its reads would pass the end of `source`.
#[inline(always)]
pub(super) fn try_fetch<const C: usize>(
    proof: Avx2,
    source: &[u8],
    stride: usize,
    offsets: &[u32; RUN],
    fractions: &[u32; RUN],
    output: &mut [u8],
) -> bool {
    let mut farthest = 0;
    for &offset in offsets {
        farthest = offset.max(farthest);
    }
    if farthest as usize + stride + WIDEST_READ > source.len() || stride < 2 {
        return false;
    }
    let rows = [source.as_ptr(), source[stride..].as_ptr()];
    let groups = offsets.as_chunks::<16>().0.iter().zip(fractions.as_chunks::<16>().0);
    for ((offsets, fractions), output) in groups.zip(output[..RUN * C].chunks_exact_mut(16 * C)) {
        let ([first, second], offsets) = (weights(proof, fractions), offsets.as_chunks::<8>().0);
        // SAFETY: the token proves AVX2, and the farthest read has been checked.
        unsafe {
            if C == 1 {
                let words = _mm256_packs_epi32(grey(rows, &offsets[0], first), grey(rows, &offsets[1], second));
                let levels = _mm256_packus_epi16(levels(words), _mm256_setzero_si256());
                let in_order = _mm256_permutevar8x32_epi32(levels, cast([0, 4, 1, 5, 0, 0, 0, 0]));
                output.copy_from_slice(&cast::<_, [u8; 32]>(in_order)[..16]);
            } else {
                colors::<C>(rows, &offsets[0], first, &mut output[..8 * C]);
                colors::<C>(rows, &offsets[1], second, &mut output[8 * C..]);
            }
        }
    }
    true
}

/// The weights of `texture::weights` as four bytes for each pixel: top left, top right, bottom left, bottom right.
#[inline(always)]
fn weights(_: Avx2, fractions: &[u32; 16]) -> [__m256i; 2] {
    let [first, second]: [__m256i; 2] = cast(*fractions);
    // SAFETY: the token proves AVX2.
    unsafe {
        let (fractions, low) = (_mm256_packus_epi32(first, second), _mm256_set1_epi16(255));
        let (across, down) = (_mm256_and_si256(fractions, low), _mm256_srli_epi16::<8>(fractions));
        let both = _mm256_srli_epi16::<8>(_mm256_add_epi16(_mm256_mullo_epi16(across, down), _mm256_set1_epi16(128)));
        let (right, below) = (_mm256_sub_epi16(across, both), _mm256_sub_epi16(down, both));
        let own = _mm256_min_epi16(_mm256_sub_epi16(_mm256_sub_epi16(_mm256_set1_epi16(256), across), below), low);
        let top = _mm256_or_si256(own, _mm256_slli_epi16::<8>(right));
        let bottom = _mm256_or_si256(below, _mm256_slli_epi16::<8>(both));
        [_mm256_unpacklo_epi16(top, bottom), _mm256_unpackhi_epi16(top, bottom)]
    }
}

/// # Safety
/// All of these need AVX2, and [`WIDEST_READ`] bytes at each offset from both `rows`, which lie two or more apart.
#[inline(always)]
unsafe fn weighted(weights: __m256i, texels: __m256i) -> __m256i {
    // SAFETY: as above.
    unsafe { _mm256_maddubs_epi16(weights, _mm256_xor_si256(texels, _mm256_set1_epi8(127))) }
}

#[inline(always)]
unsafe fn levels(sums: __m256i) -> __m256i {
    // SAFETY: as for `weighted`.
    unsafe { _mm256_srli_epi16::<8>(_mm256_sub_epi16(_mm256_set1_epi16(MIRROR), sums)) }
}

/// Eight weighted sums, in 32 bits.
#[inline(always)]
unsafe fn grey(rows: [*const u8; 2], offsets: &[u32; 8], weights: __m256i) -> __m256i {
    // SAFETY: as for `weighted`.
    unsafe {
        let mut words = [[0u32; 8]; 2];
        for (index, &offset) in offsets.iter().enumerate() {
            words[0][index] = rows[0].add(offset as usize).cast::<u32>().read_unaligned();
            words[1][index] = rows[1].add(offset as usize).sub(2).cast::<u32>().read_unaligned();
        }
        let texels = _mm256_blend_epi16::<0xaa>(cast(words[0]), cast(words[1]));
        _mm256_madd_epi16(weighted(weights, texels), _mm256_set1_epi16(1))
    }
}

/// Eight pixels of two to four channels.
#[inline(always)]
unsafe fn colors<const C: usize>(rows: [*const u8; 2], offsets: &[u32; 8], weights: __m256i, output: &mut [u8]) {
    /// A shuffle that is alike in both halves.
    macro_rules! order {
        (|$byte:ident| $source:expr) => {
            cast::<[u8; 32], __m256i>(
                const {
                    let (mut order, mut index) = ([0; 32], 0);
                    while index < 32 {
                        let $byte = index % 16;
                        order[index] = $source as u8;
                        index += 1;
                    }
                    order
                },
            )
        };
    }
    // SAFETY: as for `weighted`.
    unsafe {
        let mut halves = [_mm256_setzero_si256(); 2];
        for (half, sums) in halves.iter_mut().enumerate() {
            for (row, start) in rows.into_iter().enumerate() {
                let mut pairs = [0u64; 4];
                for (pair, pixel) in pairs.iter_mut().zip([0, 1, 4, 5]) {
                    *pair = start.add(offsets[2 * half + pixel] as usize).cast::<u64>().read_unaligned();
                }
                let texels =
                    _mm256_shuffle_epi8(cast(pairs), order!(|byte| byte / 8 * 8 + byte % 8 / 2 + byte % 2 * C));
                let place = _mm256_set1_epi8((8 * half + 2 * row) as i8);
                let spread =
                    _mm256_shuffle_epi8(weights, _mm256_add_epi8(order!(|byte| byte / 8 * 4 + byte % 2), place));
                *sums = _mm256_add_epi16(*sums, weighted(spread, texels));
            }
        }
        let pixels = _mm256_packus_epi16(levels(halves[0]), levels(halves[1]));
        let [low, high]: [[u8; 16]; 2] =
            cast(_mm256_shuffle_epi8(pixels, order!(|byte| (byte / C * 4 + byte % C) % 16)));
        // The second store overwrites the first one's surplus.
        output[..16].copy_from_slice(&low);
        output[4 * C..8 * C].copy_from_slice(&high[..4 * C]);
    }
}
