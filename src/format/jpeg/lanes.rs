//! What the AVX2 code of both directions shares.

use bytemuck::cast;
use std::arch::x86_64::*;

/// The shuffles with which [`gather_bytes`] makes `$count` vectors from as many, alike in both halves.
/// The formula gives the place in that input of an output's byte, or 0x80 if another input has it.
macro_rules! shuffles {
    ($count:literal, |$output:ident, $input:ident, $byte:ident| $source:expr) => {{
        let (mut table, mut index) = ([[[0; 32]; $count]; $count], 0);
        while index < $count * $count * 32 {
            let ($output, $input, $byte) = (index / 32 / $count, index / 32 % $count, index % 16);
            table[$output][$input][index % 32] = $source as u8;
            index += 1;
        }
        table
    }};
}
pub(super) use shuffles;

#[inline(always)]
pub(super) fn first<T: Copy, const LEN: usize>(values: &[T]) -> [T; LEN] {
    *values.first_chunk().expect("rows are padded")
}

/// The weighted sum of each pair of 16-bit lanes.
#[inline]
#[target_feature(enable = "avx2")]
pub(super) fn weigh(pairs: __m256i, first: i16, second: i16) -> __m256i {
    _mm256_madd_epi16(pairs, cast([[first, second]; 8]))
}

/// Takes each byte from the one of `sources` whose shuffle names one for it.
#[inline]
#[target_feature(enable = "avx2")]
pub(super) fn gather_bytes<const COUNT: usize>(sources: [__m256i; COUNT], shuffles: &[[u8; 32]; COUNT]) -> __m256i {
    let mut bytes = _mm256_setzero_si256();
    for (source, shuffle) in sources.into_iter().zip(shuffles) {
        bytes = _mm256_or_si256(bytes, _mm256_shuffle_epi8(source, cast(*shuffle)));
    }
    bytes
}
