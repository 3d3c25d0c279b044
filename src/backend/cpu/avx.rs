//! The x86 levels. AVX-512 runs the same vector code with twice the registers, and widens plain loops.

use super::simd::{Isa, Level, Vector};
use bytemuck::cast;
use std::arch::x86_64::*;

/// Runs `body`, which must be inlined, with the instructions of `level`.
#[inline(always)]
pub(crate) fn run<R>(level: Level, body: impl FnOnce() -> R) -> R {
    #[target_feature(enable = "avx2,fma,bmi1,bmi2")]
    fn with_avx2<R>(body: impl FnOnce() -> R) -> R {
        body()
    }
    #[target_feature(enable = "avx2,fma,bmi1,bmi2,avx512f,avx512bw,avx512dq,avx512vl")]
    fn with_avx512<R>(body: impl FnOnce() -> R) -> R {
        body()
    }
    // SAFETY: a `Level` exists only for instructions that were detected.
    unsafe {
        match level.isa() {
            Isa::Avx512 => with_avx512(body),
            Isa::Avx2 => with_avx2(body),
            Isa::Portable => unreachable!("the portable level has its own vector"),
        }
    }
}

/// Named only by `dispatch!`, inside [`run`].
#[derive(Clone, Copy)]
pub(crate) struct Avx(__m256);

macro_rules! avx {
    ($instructions:expr) => {
        // SAFETY: `Avx` is used only under `run`, where AVX2 and FMA are present. No pointers are involved.
        unsafe { $instructions }
    };
}

impl Vector for Avx {
    #[inline(always)]
    fn splat(value: f32) -> Self {
        Self(avx!(_mm256_set1_ps(value)))
    }

    #[inline(always)]
    fn load(values: &[f32; 8]) -> Self {
        Self(cast(*values))
    }

    #[inline(always)]
    fn from_bytes(values: &[u8; 8]) -> Self {
        Self(avx!(_mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_cvtsi64_si128(i64::from_le_bytes(*values))))))
    }

    #[inline(always)]
    fn from_words(values: &[u16; 8]) -> Self {
        Self(avx!(_mm256_cvtepi32_ps(_mm256_cvtepu16_epi32(cast(*values)))))
    }

    #[inline(always)]
    fn join(low: &[f32; 4], high: &[f32; 4]) -> Self {
        Self(avx!(_mm256_set_m128(cast(*high), cast(*low))))
    }

    #[inline(always)]
    fn to_array(self) -> [f32; 8] {
        cast(self.0)
    }

    #[inline(always)]
    fn halves(self) -> [[f32; 4]; 2] {
        avx!([cast(_mm256_castps256_ps128(self.0)), cast(_mm256_extractf128_ps::<1>(self.0))])
    }

    #[inline(always)]
    fn mul_add(self, factor: Self, addend: Self) -> Self {
        Self(avx!(_mm256_fmadd_ps(self.0, factor.0, addend.0)))
    }

    #[inline(always)]
    fn spread(self) -> [Self; 4] {
        avx!([
            Self(_mm256_permute_ps::<0x00>(self.0)),
            Self(_mm256_permute_ps::<0x55>(self.0)),
            Self(_mm256_permute_ps::<0xaa>(self.0)),
            Self(_mm256_permute_ps::<0xff>(self.0)),
        ])
    }

    #[inline(always)]
    fn transpose([a, b, c, d]: [Self; 4]) -> [Self; 4] {
        avx!({
            let (ab_low, ab_high) = (_mm256_unpacklo_ps(a.0, b.0), _mm256_unpackhi_ps(a.0, b.0));
            let (cd_low, cd_high) = (_mm256_unpacklo_ps(c.0, d.0), _mm256_unpackhi_ps(c.0, d.0));
            [
                Self(_mm256_shuffle_ps::<0x44>(ab_low, cd_low)),
                Self(_mm256_shuffle_ps::<0xee>(ab_low, cd_low)),
                Self(_mm256_shuffle_ps::<0x44>(ab_high, cd_high)),
                Self(_mm256_shuffle_ps::<0xee>(ab_high, cd_high)),
            ]
        })
    }

    #[inline(always)]
    fn sums_before(values: [i32; 8], carried: &mut [i32; 8]) -> [i32; 8] {
        let (values, before): (__m256i, __m256i) = (cast(values), cast(*carried));
        avx!({
            let pairs = _mm256_add_epi32(values, _mm256_slli_si256::<4>(values));
            let in_halves = _mm256_add_epi32(pairs, _mm256_slli_si256::<8>(pairs));
            let totals = _mm256_shuffle_epi32::<0xff>(in_halves);
            let swapped = _mm256_permute2x128_si256::<1>(totals, totals);
            *carried = cast(_mm256_add_epi32(before, _mm256_add_epi32(totals, swapped)));
            let from_low_half = _mm256_blend_epi32::<0xf0>(_mm256_setzero_si256(), swapped);
            cast(_mm256_add_epi32(_mm256_sub_epi32(in_halves, values), _mm256_add_epi32(before, from_low_half)))
        })
    }

    #[inline(always)]
    fn reorder_bytes(bytes: &[u8; 32], order: &[u8; 32]) -> [u8; 32] {
        let (halves, order): ([__m128i; 2], __m256i) = (cast(*bytes), cast(*order));
        cast(avx!(_mm256_blendv_epi8(
            _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(halves[0]), order),
            cast(*bytes),
            order
        )))
    }

    /// The compiler's own narrowing takes three times the instructions.
    #[inline(always)]
    fn round_to_bytes(levels: &[f32; 32], maxval: f32) -> [u8; 32] {
        let quarters: [__m256; 4] = cast(*levels);
        avx!({
            let mut whole = [_mm256_setzero_si256(); 4];
            for quarter in 0..4 {
                // NaN passes the minimum, becomes i32::MIN and saturates to 0.
                let raised = _mm256_add_ps(quarters[quarter], _mm256_set1_ps(0.5));
                whole[quarter] = _mm256_cvttps_epi32(_mm256_min_ps(_mm256_set1_ps(maxval), raised));
            }
            let halves = [_mm256_packs_epi32(whole[0], whole[1]), _mm256_packs_epi32(whole[2], whole[3])];
            let order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
            cast(_mm256_permutevar8x32_epi32(_mm256_packus_epi16(halves[0], halves[1]), order))
        })
    }
}
