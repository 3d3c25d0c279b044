//! Integer vectors as wide as an x86 level has them, for the code of both directions.

use crate::backend::cpu::avx::{Avx2, Avx512};
use bytemuck::{Pod, cast, cast_slice, pod_read_unaligned};
use std::arch::asm;
use std::arch::x86_64::*;

/// Runs `$body`, whose calls must be inlined, with the level's widest [`Lanes`]. Gives `None` if it has none.
macro_rules! with_lanes {
    ($level:expr, $lanes:ident => $body:expr) => {
        match ($level.avx512(), $level.avx2()) {
            (Some(proof), _) => Some(proof.run(
                #[inline(always)]
                |$lanes| $body,
            )),
            (_, Some(proof)) => Some(proof.run(
                #[inline(always)]
                |$lanes| $body,
            )),
            _ => None,
        }
    };
}
pub(super) use with_lanes;

/// An array whose element at `$index` is the formula's, worked out when compiling.
macro_rules! table {
    ($len:expr, |$index:ident| $element:expr) => {
        const {
            let (mut table, mut $index) = ([0; $len], 0);
            while $index < $len {
                table[$index] = $element as _;
                $index += 1;
            }
            table
        }
    };
}
pub(super) use table;

/// Each operation's arguments and result, and then its instructions in AVX2 and in AVX-512.
macro_rules! operations {
    ($($(#[$doc:meta])* fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty = $avx2:expr, $avx512:expr;)*) => {
        /// A token that proves the instructions for vectors of two or four 16-byte lanes.
        /// Packing, unpacking and shuffling stay within each lane.
        pub(super) trait Lanes: Copy {
            type V: Pod;
            const LANES: usize = size_of::<Self::V>() / 16;
            $($(#[$doc])* fn $name(self, $($argument: $type),*) -> $result;)*

            #[inline(always)]
            fn fill16(self, value: i16) -> Self::V {
                self.fill32(cast([value; 2]))
            }

            /// The weighted sum of each pair of 16-bit elements.
            #[inline(always)]
            fn weigh(self, pairs: Self::V, first: i16, second: i16) -> Self::V {
                self.dot16(pairs, self.fill32(cast([first, second])))
            }

            #[inline(always)]
            fn add_weighed(self, sums: Self::V, pairs: Self::V, first: i16, second: i16) -> Self::V {
                self.add_dot16(sums, pairs, self.fill32(cast([first, second])))
            }
        }
        operations!(Avx2, __m256i, $($name($($argument: $type),*) -> $result = $avx2;)*);
        operations!(Avx512, __m512i, $($name($($argument: $type),*) -> $result = $avx512;)*);
    };
    ($Token:ty, $Vector:ty, $($name:ident($($argument:ident: $type:ty),*) -> $result:ty = $body:expr;)*) => {
        impl Lanes for $Token {
            type V = $Vector;
            $(#[inline(always)]
            fn $name(self, $($argument: $type),*) -> $result {
                // SAFETY: the token proves the instructions. No pointers are involved.
                unsafe { $body }
            })*
        }
    };
}

operations! {
    fn fill32(value: i32) -> Self::V = _mm256_set1_epi32(value), _mm512_set1_epi32(value);
    fn in_each_lane(lane: __m128i) -> Self::V = _mm256_broadcastsi128_si256(lane), _mm512_broadcast_i32x4(lane);
    fn and(a: Self::V, b: Self::V) -> Self::V = _mm256_and_si256(a, b), _mm512_and_si512(a, b);
    fn or(a: Self::V, b: Self::V) -> Self::V = _mm256_or_si256(a, b), _mm512_or_si512(a, b);
    fn xor(a: Self::V, b: Self::V) -> Self::V = _mm256_xor_si256(a, b), _mm512_xor_si512(a, b);
    fn add16(a: Self::V, b: Self::V) -> Self::V = _mm256_add_epi16(a, b), _mm512_add_epi16(a, b);
    fn sub16(a: Self::V, b: Self::V) -> Self::V = _mm256_sub_epi16(a, b), _mm512_sub_epi16(a, b);
    fn mul16(a: Self::V, b: Self::V) -> Self::V = _mm256_mullo_epi16(a, b), _mm512_mullo_epi16(a, b);
    fn abs16(a: Self::V) -> Self::V = _mm256_abs_epi16(a), _mm512_abs_epi16(a);
    fn add32(a: Self::V, b: Self::V) -> Self::V = _mm256_add_epi32(a, b), _mm512_add_epi32(a, b);
    fn sub32(a: Self::V, b: Self::V) -> Self::V = _mm256_sub_epi32(a, b), _mm512_sub_epi32(a, b);
    /// Unsigned.
    fn shift16(a: Self::V, bits: i32) -> Self::V =
        _mm256_srl_epi16(a, _mm_cvtsi32_si128(bits)), _mm512_srl_epi16(a, _mm_cvtsi32_si128(bits));
    /// Signed.
    fn shift32(a: Self::V, bits: i32) -> Self::V =
        _mm256_sra_epi32(a, _mm_cvtsi32_si128(bits)), _mm512_sra_epi32(a, _mm_cvtsi32_si128(bits));
    /// `a` times `b` 32768ths, rounded.
    fn scale16(a: Self::V, b: Self::V) -> Self::V = _mm256_mulhrs_epi16(a, b), _mm512_mulhrs_epi16(a, b);
    /// Of an unsigned product.
    fn high_half(a: Self::V, b: Self::V) -> Self::V = high_half_256(a, b), high_half_512(a, b);
    /// For a `magnitude` that is zero where `of` is.
    fn with_sign16(magnitude: Self::V, of: Self::V) -> Self::V = _mm256_sign_epi16(magnitude, of),
        _mm512_mask_sub_epi16(magnitude, _mm512_movepi16_mask(of), _mm512_setzero_si512(), magnitude);
    /// The sum of each two products, of unsigned by signed bytes.
    fn dot8(a: Self::V, b: Self::V) -> Self::V = _mm256_maddubs_epi16(a, b), _mm512_maddubs_epi16(a, b);
    fn dot16(a: Self::V, b: Self::V) -> Self::V = _mm256_madd_epi16(a, b), _mm512_madd_epi16(a, b);
    /// `sums` plus the dot products.
    fn add_dot16(sums: Self::V, a: Self::V, b: Self::V) -> Self::V =
        _mm256_add_epi32(sums, _mm256_madd_epi16(a, b)), _mm512_dpwssd_epi32(sums, a, b);
    fn pack16(a: Self::V, b: Self::V) -> Self::V = _mm256_packs_epi16(a, b), _mm512_packs_epi16(a, b);
    fn pack16_unsigned(a: Self::V, b: Self::V) -> Self::V = _mm256_packus_epi16(a, b), _mm512_packus_epi16(a, b);
    fn pack32(a: Self::V, b: Self::V) -> Self::V = _mm256_packs_epi32(a, b), _mm512_packs_epi32(a, b);
    fn shuffle8(a: Self::V, order: Self::V) -> Self::V = _mm256_shuffle_epi8(a, order), _mm512_shuffle_epi8(a, order);
    fn zip16(a: Self::V, b: Self::V) -> [Self::V; 2] =
        [_mm256_unpacklo_epi16(a, b), _mm256_unpackhi_epi16(a, b)],
        [_mm512_unpacklo_epi16(a, b), _mm512_unpackhi_epi16(a, b)];
    fn zip32(a: Self::V, b: Self::V) -> [Self::V; 2] =
        [_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b)],
        [_mm512_unpacklo_epi32(a, b), _mm512_unpackhi_epi32(a, b)];
    fn zip64(a: Self::V, b: Self::V) -> [Self::V; 2] =
        [_mm256_unpacklo_epi64(a, b), _mm256_unpackhi_epi64(a, b)],
        [_mm512_unpacklo_epi64(a, b), _mm512_unpackhi_epi64(a, b)];
    /// The even elements of both, and the odd ones.
    fn unzip32(a: Self::V, b: Self::V) -> [Self::V; 2] =
        cast([_mm256_shuffle_ps::<0x88>(cast(a), cast(b)), _mm256_shuffle_ps::<0xdd>(cast(a), cast(b))]),
        cast([_mm512_shuffle_ps::<0x88>(cast(a), cast(b)), _mm512_shuffle_ps::<0xdd>(cast(a), cast(b))]);
    /// Within each pair of lanes: the first of both, and the second of both.
    fn zip_lanes(a: Self::V, b: Self::V) -> [Self::V; 2] =
        [_mm256_permute2x128_si256::<0x20>(a, b), _mm256_permute2x128_si256::<0x31>(a, b)],
        [
            _mm512_permutex2var_epi64(a, cast([0_u64, 1, 8, 9, 4, 5, 12, 13]), b),
            _mm512_permutex2var_epi64(a, cast([2_u64, 3, 10, 11, 6, 7, 14, 15]), b),
        ];
    /// From each pair of lanes. AVX2 has only the first.
    fn join(pairs: [[i16; 16]; 2]) -> Self::V = _mm256_castps_si256(cast(pairs[0])),
        _mm512_inserti64x4::<1>(_mm512_castsi256_si512(cast(pairs[0])), cast(pairs[1]));
    fn is_zero(a: Self::V) -> bool = _mm256_testz_si256(a, a) == 1, _mm512_test_epi64_mask(a, a) == 0;
    /// A bit for each byte that is zero.
    fn zero_bytes(a: Self::V) -> u64 =
        u64::from(_mm256_movemask_epi8(_mm256_cmpeq_epi8(a, _mm256_setzero_si256())) as u32),
        _mm512_testn_epi8_mask(a, a);
    /// Eight RGB pixels for each lane, as red, green, blue, green: the first four in one vector, the rest in the other.
    fn spread_rgb(pixels: &[u8]) -> [Self::V; 2] = spread_rgb_256(pixels), spread_rgb_512(pixels);
    /// RGB pixels from three channels, whose lanes each hold eight even pixels and then the odd ones.
    fn interleave_rgb(channels: [Self::V; 3]) -> [Self::V; 3] =
        interleave_rgb_256(channels), interleave_rgb_512(channels);
}

/// The vector at the start of `values`.
#[inline(always)]
pub(super) fn load<V: Pod>(values: &[impl Pod]) -> V {
    pod_read_unaligned(&cast_slice(values)[..size_of::<V>()])
}

/// With a factor that a loop does not change, the compiler turns the intrinsic into eight instructions.
macro_rules! high_half {
    ($name:ident, $Vector:ty, $feature:literal, $class:ident) => {
        #[inline]
        #[target_feature(enable = $feature)]
        fn $name(value: $Vector, factor: $Vector) -> $Vector {
            let product;
            // SAFETY: the instruction is part of the feature, and touches only these registers.
            unsafe {
                asm!(
                    "vpmulhuw {}, {}, {}", lateout($class) product, in($class) value, in($class) factor,
                    options(pure, nomem, nostack, preserves_flags),
                );
            }
            product
        }
    };
}
high_half!(high_half_256, __m256i, "avx2", ymm_reg);
high_half!(high_half_512, __m512i, "avx512bw", zmm_reg);

/// Where in RGB pixels a byte of red, green, blue, green comes from.
const fn spread_from(byte: usize) -> usize {
    byte / 4 * 3 + [0, 1, 2, 1][byte % 4]
}

#[inline]
#[target_feature(enable = "avx2")]
fn spread_rgb_256(pixels: &[u8]) -> [__m256i; 2] {
    let lanes = |low: usize, high: usize| _mm256_set_m128i(load(&pixels[high..]), load(&pixels[low..]));
    let first: [u8; 32] = table!(32, |byte| spread_from(byte % 16));
    // The last load starts four bytes early, to end with the pixels.
    let second: [u8; 32] = table!(32, |byte| spread_from(byte % 16) + byte / 16 * 4);
    [_mm256_shuffle_epi8(lanes(0, 24), cast(first)), _mm256_shuffle_epi8(lanes(12, 32), cast(second))]
}

#[inline]
#[target_feature(enable = "avx512bw,avx512vbmi")]
fn spread_rgb_512(pixels: &[u8]) -> [__m512i; 2] {
    let (start, end) = (load(pixels), _mm512_zextsi256_si512(load(&pixels[64..])));
    let first: [u8; 64] = table!(64, |byte| byte / 16 * 24 + spread_from(byte % 16));
    let second: [u8; 64] = table!(64, |byte| byte / 16 * 24 + 12 + spread_from(byte % 16));
    [_mm512_permutex2var_epi8(start, cast(first), end), _mm512_permutex2var_epi8(start, cast(second), end)]
}

/// Where in its channel a byte of RGB pixels comes from.
const fn interleaved_from(byte: usize) -> usize {
    let pixel = byte / 3;
    pixel / 16 * 16 + pixel % 16 / 2 + pixel % 2 * 8
}

#[inline]
#[target_feature(enable = "avx2")]
fn interleave_rgb_256(channels: [__m256i; 3]) -> [__m256i; 3] {
    // For each channel, the 48 bytes that a lane's pixels make.
    let orders: [u8; 144] = table!(144, |at| if at % 3 == at / 48 { interleaved_from(at % 48) } else { 0x80 });
    let mut thirds = [_mm256_setzero_si256(); 3];
    for (channel, orders) in channels.into_iter().zip(cast::<_, [[__m128i; 3]; 3]>(orders)) {
        for (third, order) in thirds.iter_mut().zip(orders) {
            *third = _mm256_or_si256(*third, _mm256_shuffle_epi8(channel, _mm256_broadcastsi128_si256(order)));
        }
    }
    let [a, d, b, e, c, f]: [__m128i; 6] = cast(thirds);
    cast([a, b, c, d, e, f])
}

#[inline]
#[target_feature(enable = "avx512bw,avx512vbmi")]
fn interleave_rgb_512([red, green, blue]: [__m512i; 3]) -> [__m512i; 3] {
    const EVERY_THIRD: u64 = 0x9249_2492_4924_9249;
    let orders: [u8; 192] = table!(192, |byte| interleaved_from(byte) + if byte % 3 == 1 { 64 } else { 0 });
    let mut thirds: [__m512i; 3] = cast(orders);
    for (third, order) in thirds.iter_mut().enumerate() {
        let blues = EVERY_THIRD << (2 - third);
        *order = _mm512_mask_permutexvar_epi8(_mm512_permutex2var_epi8(red, *order, green), blues, *order, blue);
    }
    thirds
}
