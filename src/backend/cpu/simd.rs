//! SIMD levels, run-time dispatch, and a vector of eight floats that rounds alike on all levels.

use crate::image::Sample;

/// An instruction set that this processor has. Only detection makes one, which `dispatch!` relies on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Level(Isa);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Isa {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
}

impl Level {
    /// Every level that this processor runs, the best first.
    pub fn available() -> Vec<Self> {
        let mut levels = Vec::new();
        #[cfg(target_arch = "x86_64")]
        {
            use std::arch::is_x86_feature_detected as has;
            if has!("avx2") && has!("fma") && has!("bmi1") && has!("bmi2") {
                if has!("avx512f") && has!("avx512bw") && has!("avx512dq") && has!("avx512vl") {
                    levels.push(Self(Isa::Avx512));
                }
                levels.push(Self(Isa::Avx2));
            }
        }
        levels.push(Self(Isa::Portable));
        levels
    }

    /// The fastest level of this processor.
    pub fn best() -> Self {
        Self::available()[0]
    }

    /// The instruction set's usual name.
    pub fn name(self) -> &'static str {
        match self.0 {
            Isa::Portable => "portable",
            #[cfg(target_arch = "x86_64")]
            Isa::Avx2 => "AVX2",
            #[cfg(target_arch = "x86_64")]
            Isa::Avx512 => "AVX-512",
        }
    }

    pub(crate) fn isa(self) -> Isa {
        self.0
    }
}

/// Compiles `$body` for each level and runs the copy for `$level`, with `$V` as its [`Vector`].
///
/// What the body calls must be `#[inline(always)]` to be compiled for the level too.
macro_rules! dispatch {
    ($level:expr, $V:ident => $body:expr) => {
        match $level.isa() {
            $crate::backend::cpu::simd::Isa::Portable => {
                #[allow(dead_code)]
                type $V = $crate::backend::cpu::simd::Portable;
                $body
            }
            #[cfg(target_arch = "x86_64")]
            _ => $crate::backend::cpu::avx::run($level, #[inline(always)] || {
                #[allow(dead_code)]
                type $V = $crate::backend::cpu::avx::Avx;
                $body
            }),
        }
    };
    ($level:expr, $body:expr) => {
        $crate::backend::cpu::dispatch!($level, Unused => $body)
    };
}
pub(crate) use dispatch;

/// Eight floats, in two halves of four.
pub(crate) trait Vector: Copy {
    fn splat(value: f32) -> Self;
    fn load(values: &[f32; 8]) -> Self;
    fn from_bytes(values: &[u8; 8]) -> Self;
    fn from_words(values: &[u16; 8]) -> Self;
    fn join(low: &[f32; 4], high: &[f32; 4]) -> Self;
    fn to_array(self) -> [f32; 8];
    fn halves(self) -> [[f32; 4]; 2];
    /// `self * factor + addend`, rounded once.
    fn mul_add(self, factor: Self, addend: Self) -> Self;
    /// Each element of a half, spread over that half.
    fn spread(self) -> [Self; 4];
    /// Transposes the 4x4 matrix in the low halves, and the one in the high halves.
    fn transpose(rows: [Self; 4]) -> [Self; 4];

    /// Rounds half up and saturates at `maxval`.
    #[inline(always)]
    fn round_to_bytes(levels: &[f32; 32], maxval: f32) -> [u8; 32] {
        levels.map(|level| Sample::round(level, maxval))
    }

    /// The sum of the `values` before each, on top of `carried`: one number in all lanes, which then takes them all in.
    #[inline(always)]
    fn sums_before(values: [i32; 8], carried: &mut [i32; 8]) -> [i32; 8] {
        values.map(|value| std::mem::replace(carried, [carried[0].wrapping_add(value); 8])[0])
    }

    /// The `bytes` that `order` names, among the first 16; or all of them as they are, if it is 0x80 throughout.
    #[inline(always)]
    fn reorder_bytes(bytes: &[u8; 32], order: &[u8; 32]) -> [u8; 32] {
        if order[0] == 0x80 { *bytes } else { order.map(|index| bytes[usize::from(index % 16)]) }
    }
}

/// Plain arrays, which the compiler vectorises as the target allows.
#[derive(Clone, Copy)]
pub(crate) struct Portable([f32; 8]);

impl Vector for Portable {
    #[inline(always)]
    fn splat(value: f32) -> Self {
        Self([value; 8])
    }

    #[inline(always)]
    fn load(values: &[f32; 8]) -> Self {
        Self(*values)
    }

    #[inline(always)]
    fn from_bytes(values: &[u8; 8]) -> Self {
        Self(values.map(f32::from))
    }

    #[inline(always)]
    fn from_words(values: &[u16; 8]) -> Self {
        Self(values.map(f32::from))
    }

    #[inline(always)]
    fn join(low: &[f32; 4], high: &[f32; 4]) -> Self {
        Self(bytemuck::cast([*low, *high]))
    }

    #[inline(always)]
    fn to_array(self) -> [f32; 8] {
        self.0
    }

    #[inline(always)]
    fn halves(self) -> [[f32; 4]; 2] {
        bytemuck::cast(self.0)
    }

    #[inline]
    fn mul_add(self, factor: Self, addend: Self) -> Self {
        Self(std::array::from_fn(|lane| self.0[lane].mul_add(factor.0[lane], addend.0[lane])))
    }

    #[inline]
    fn spread(self) -> [Self; 4] {
        std::array::from_fn(|element| Self::join(&[self.0[element]; 4], &[self.0[4 + element]; 4]))
    }

    #[inline]
    fn transpose(rows: [Self; 4]) -> [Self; 4] {
        std::array::from_fn(|column| Self(std::array::from_fn(|lane| rows[lane % 4].0[lane / 4 * 4 + column])))
    }
}
