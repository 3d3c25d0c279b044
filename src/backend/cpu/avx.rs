//! The x86 levels. AVX-512 runs the same vector code with twice the registers, and widens plain loops and [`Wide`].

use super::simd::{Simd, Vector, Wide};
use crate::image::{Depth, Sample};
use bytemuck::cast;
use std::arch::is_x86_feature_detected as has;
use std::arch::x86_64::*;

/// Proof that this processor has AVX2, FMA, BMI1 and BMI2. Only [`detect`] makes one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Avx2(());

/// Proof that it also has AVX-512 as Ice Lake and Zen 4 do, with byte shuffles and dot products. Earlier ones run AVX2.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Avx512(());

pub(super) fn detect() -> Option<(Avx2, Option<Avx512>)> {
    let has_avx2 = has!("avx2") && has!("fma") && has!("bmi1") && has!("bmi2");
    let has_avx512 = has!("avx512f") && has!("avx512bw") && has!("avx512dq") && has!("avx512vl");
    let has_later =
        has!("popcnt") && has!("avx512cd") && has!("avx512vbmi") && has!("avx512vbmi2") && has!("avx512vnni");
    has_avx2.then_some((Avx2(()), (has_avx512 && has_later).then_some(Avx512(()))))
}

macro_rules! run_with {
    ($Token:ty, $features:literal) => {
        impl $Token {
            /// Runs `body`, which must be inlined, with the instructions that this proves.
            #[inline(always)]
            pub fn run<R>(self, body: impl FnOnce(Self) -> R) -> R {
                #[target_feature(enable = $features)]
                fn enabled<R>(proof: $Token, body: impl FnOnce($Token) -> R) -> R {
                    body(proof)
                }
                // SAFETY: the token proves these instructions.
                unsafe { enabled(self, body) }
            }
        }
    };
}
run_with!(Avx2, "avx2,fma,bmi1,bmi2");
run_with!(
    Avx512,
    "avx2,fma,bmi1,bmi2,popcnt,avx512f,avx512bw,avx512cd,avx512dq,avx512vl,avx512vbmi,avx512vbmi2,avx512vnni"
);

/// Only a token makes one, so it is as good a proof.
#[derive(Clone, Copy)]
pub(crate) struct Avx(__m256);

/// Only an [`Avx512`] makes one.
#[derive(Clone, Copy)]
pub(crate) struct Sixteen(__m512);

macro_rules! avx {
    ($instructions:expr) => {
        // SAFETY: each user holds a token or a vector, which proves its instructions. No pointers are involved.
        unsafe { $instructions }
    };
}

impl Vector for Avx {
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
}

/// Either token, with what the two do differently.
pub(crate) trait X86: Copy {
    type Widest: Wide;

    fn splat_widest(self, value: f32) -> Self::Widest;
    fn load_widest<T: Sample>(self, samples: &[T]) -> Self::Widest;
}

impl<X: X86> Simd for X {
    type Vector = Avx;
    type Wide = X::Widest;

    #[inline(always)]
    fn splat(self, value: f32) -> Avx {
        Avx(avx!(_mm256_set1_ps(value)))
    }

    #[inline(always)]
    fn load(self, values: &[f32; 8]) -> Avx {
        Avx(cast(*values))
    }

    #[inline(always)]
    fn fill(self, value: f32) -> X::Widest {
        self.splat_widest(value)
    }

    #[inline(always)]
    fn widen<T: Sample>(self, samples: &[T]) -> X::Widest {
        self.load_widest(samples)
    }

    #[inline(always)]
    fn join(self, low: &[f32; 4], high: &[f32; 4]) -> Avx {
        Avx(avx!(_mm256_set_m128(cast(*high), cast(*low))))
    }

    #[inline(always)]
    fn running_sums(self, values: [i32; 8], carried: &mut [i32; 8]) -> [i32; 8] {
        let (values, before): (__m256i, __m256i) = (cast(values), cast(*carried));
        avx!({
            let pairs = _mm256_add_epi32(values, _mm256_slli_si256::<4>(values));
            let in_halves = _mm256_add_epi32(pairs, _mm256_slli_si256::<8>(pairs));
            let totals = _mm256_shuffle_epi32::<0xff>(in_halves);
            let swapped = _mm256_permute2x128_si256::<1>(totals, totals);
            let after = _mm256_add_epi32(before, _mm256_add_epi32(totals, swapped));
            *carried = cast(after);
            // The high half counts back from the end.
            cast(_mm256_add_epi32(in_halves, _mm256_blend_epi32::<0xf0>(before, _mm256_sub_epi32(after, totals))))
        })
    }

    #[inline(always)]
    fn add_share(self, sums: [u16; 16], weight: u16, pair: [&[u16; 16]; 2]) -> [u16; 16] {
        cast(avx!({
            let both = _mm256_add_epi16(cast(*pair[0]), cast(*pair[1]));
            _mm256_add_epi16(cast(sums), _mm256_mulhi_epu16(both, _mm256_set1_epi16(weight as i16)))
        }))
    }

    #[inline(always)]
    fn reorder_bytes(self, bytes: &[u8; 32], order: &[u8; 32]) -> [u8; 32] {
        let (halves, order): ([__m128i; 2], __m256i) = (cast(*bytes), cast(*order));
        cast(avx!(_mm256_blendv_epi8(
            _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(halves[0]), order),
            cast(*bytes),
            order
        )))
    }

    #[inline(always)]
    fn round_to_bytes(self, levels: &[f32; 32], maxval: f32) -> [u8; 32] {
        let order = [0, 4, 1, 5, 2, 6, 3, 7];
        cast(avx!(_mm256_permutevar8x32_epi32(round_and_pack(self, cast(*levels), maxval), cast(order))))
    }

    #[inline(always)]
    fn round_and_interleave(self, levels: &[[f32; 8]; 4], maxval: f32) -> [[u8; 4]; 8] {
        let order = [[0u8, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15]; 2];
        cast(avx!(_mm256_shuffle_epi8(round_and_pack(self, cast(*levels), maxval), cast(order))))
    }
}

/// The bytes of the four low halves, then those of the high ones. The compiler takes three times the instructions.
#[inline(always)]
fn round_and_pack(_proof: impl X86, levels: [__m256; 4], maxval: f32) -> __m256i {
    avx!({
        let mut whole = [_mm256_setzero_si256(); 4];
        for quarter in 0..4 {
            // NaN passes the minimum, becomes i32::MIN and saturates to 0.
            let raised = _mm256_add_ps(levels[quarter], _mm256_set1_ps(0.5));
            whole[quarter] = _mm256_cvttps_epi32(_mm256_min_ps(_mm256_set1_ps(maxval), raised));
        }
        _mm256_packus_epi16(_mm256_packs_epi32(whole[0], whole[1]), _mm256_packs_epi32(whole[2], whole[3]))
    })
}

impl X86 for Avx2 {
    type Widest = Avx;

    #[inline(always)]
    fn splat_widest(self, value: f32) -> Avx {
        self.splat(value)
    }

    #[inline(always)]
    fn load_widest<T: Sample>(self, samples: &[T]) -> Avx {
        let samples: [T; 8] = *samples.first_chunk().expect("there is one for each lane");
        Avx(avx!(match T::DEPTH {
            Depth::U8 => _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_cvtsi64_si128(cast(samples)))),
            Depth::U16 => _mm256_cvtepi32_ps(_mm256_cvtepu16_epi32(cast(samples))),
            Depth::F32 => cast(samples),
        }))
    }
}

impl X86 for Avx512 {
    type Widest = Sixteen;

    #[inline(always)]
    fn splat_widest(self, value: f32) -> Sixteen {
        Sixteen(avx!(_mm512_set1_ps(value)))
    }

    #[inline(always)]
    fn load_widest<T: Sample>(self, samples: &[T]) -> Sixteen {
        let samples: [T; 16] = *samples.first_chunk().expect("there is one for each lane");
        Sixteen(avx!(match T::DEPTH {
            Depth::U8 => _mm512_cvtepi32_ps(_mm512_cvtepu8_epi32(cast(samples))),
            Depth::U16 => _mm512_cvtepi32_ps(_mm512_cvtepu16_epi32(cast(samples))),
            Depth::F32 => cast(samples),
        }))
    }
}

impl Wide for Sixteen {
    const LANES: usize = 16;

    #[inline(always)]
    fn mul_add(self, factor: Self, addend: Self) -> Self {
        Self(avx!(_mm512_fmadd_ps(self.0, factor.0, addend.0)))
    }

    #[inline(always)]
    fn store(self, output: &mut [f32]) {
        output[..16].copy_from_slice(&cast::<_, [f32; 16]>(self.0));
    }
}
