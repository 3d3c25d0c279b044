//! The widest vector of floats that a level has, for sums that treat all lanes alike.

use super::{Simd, Vector};
use crate::image::{Depth, Sample};
use bytemuck::cast_ref;

/// A token that proves the instructions for such vectors. Slices hold [`Self::LANES`] values or more.
pub(crate) trait Widest: Copy {
    type Floats: Copy;
    const LANES: usize;

    fn fill(self, value: f32) -> Self::Floats;
    fn widen<T: Sample>(self, samples: &[T]) -> Self::Floats;
    /// `weight * value + sum`, rounded once.
    fn fused(self, weight: Self::Floats, value: Self::Floats, sum: Self::Floats) -> Self::Floats;
    fn store(self, floats: Self::Floats, output: &mut [f32]);
}

/// Like `dispatch!`, with `$simd` as the level's [`Widest`] token.
macro_rules! dispatch_widest {
    ($level:expr, $simd:ident => $body:expr) => {
        match $level.isa() {
            $crate::backend::cpu::simd::Isa::Portable => {
                let $simd = $crate::backend::cpu::simd::Portable;
                $body
            }
            #[cfg(target_arch = "x86_64")]
            $crate::backend::cpu::simd::Isa::Avx(avx2, None) => avx2.run(
                #[inline(always)]
                |$simd| $body,
            ),
            #[cfg(target_arch = "x86_64")]
            $crate::backend::cpu::simd::Isa::Avx(_, Some(avx512)) => avx512.run(
                #[inline(always)]
                |$simd| $body,
            ),
        }
    };
}
pub(crate) use dispatch_widest;

impl<S: Simd> Widest for S {
    type Floats = S::Vector;
    const LANES: usize = 8;

    #[inline(always)]
    fn fill(self, value: f32) -> S::Vector {
        self.splat(value)
    }

    #[inline(always)]
    fn widen<T: Sample>(self, samples: &[T]) -> S::Vector {
        let samples: &[T; 8] = samples.first_chunk().expect("there is one for each lane");
        match T::DEPTH {
            Depth::U8 => self.load_bytes(cast_ref(samples)),
            Depth::U16 => self.load_words(cast_ref(samples)),
            Depth::F32 => self.load(cast_ref(samples)),
        }
    }

    #[inline(always)]
    fn fused(self, weight: S::Vector, value: S::Vector, sum: S::Vector) -> S::Vector {
        weight.mul_add(value, sum)
    }

    #[inline(always)]
    fn store(self, floats: S::Vector, output: &mut [f32]) {
        output[..8].copy_from_slice(&floats.to_array());
    }
}
