//! SIMD levels, run-time dispatch, and vectors of floats that round alike on all levels.

#[cfg(target_arch = "x86_64")]
use super::avx::{self, Avx2, Avx512};
use crate::image::Sample;

/// An instruction set that this processor has. It holds the tokens that prove it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Level(Isa);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Isa {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx(Avx2, Option<Avx512>),
}

impl Level {
    /// Every level that this processor runs, the best first.
    pub fn available() -> Vec<Self> {
        std::iter::successors(Some(Self::best()), |level| level.below()).collect()
    }

    /// The fastest level of this processor.
    pub fn best() -> Self {
        #[cfg(target_arch = "x86_64")]
        if let Some((avx2, avx512)) = avx::detect() {
            return Self(Isa::Avx(avx2, avx512));
        }
        Self(Isa::Portable)
    }

    fn below(self) -> Option<Self> {
        match self.0 {
            Isa::Portable => None,
            #[cfg(target_arch = "x86_64")]
            Isa::Avx(_, None) => Some(Self(Isa::Portable)),
            #[cfg(target_arch = "x86_64")]
            Isa::Avx(avx2, Some(_)) => Some(Self(Isa::Avx(avx2, None))),
        }
    }

    /// The instruction set's usual name.
    pub fn name(self) -> &'static str {
        match self.0 {
            Isa::Portable => "portable",
            #[cfg(target_arch = "x86_64")]
            Isa::Avx(_, None) => "AVX2",
            #[cfg(target_arch = "x86_64")]
            Isa::Avx(_, Some(_)) => "AVX-512",
        }
    }

    /// The proof that code with AVX2 instructions of its own may run at this level.
    #[cfg(target_arch = "x86_64")]
    pub(crate) fn avx2(self) -> Option<Avx2> {
        match self.0 {
            Isa::Portable => None,
            Isa::Avx(avx2, _) => Some(avx2),
        }
    }

    /// The same for AVX-512.
    #[cfg(target_arch = "x86_64")]
    pub(crate) fn avx512(self) -> Option<Avx512> {
        match self.0 {
            Isa::Portable => None,
            Isa::Avx(_, avx512) => avx512,
        }
    }

    pub(crate) fn isa(self) -> Isa {
        self.0
    }
}

/// Compiles `$body` for each level and runs the copy for `$level`, with `$simd` as its [`Simd`] token.
///
/// What the body calls must be `#[inline(always)]` to be compiled for the level too.
macro_rules! dispatch {
    ($level:expr, $simd:ident => $body:expr) => {
        match $level.isa() {
            $crate::backend::cpu::simd::Isa::Portable => {
                let $simd = $crate::backend::cpu::simd::Portable;
                $body
            }
            #[cfg(target_arch = "x86_64")]
            $crate::backend::cpu::simd::Isa::Avx(avx2, None) => avx2.run(#[inline(always)] |$simd| $body),
            #[cfg(target_arch = "x86_64")]
            $crate::backend::cpu::simd::Isa::Avx(_, Some(avx512)) => avx512.run(#[inline(always)] |$simd| $body),
        }
    };
    ($level:expr, $body:expr) => {
        $crate::backend::cpu::dispatch!($level, _simd => $body)
    };
}
pub(crate) use dispatch;

/// The order that makes [`Simd::reorder_bytes`] keep its bytes. x86's blends and shuffles test this bit.
pub(crate) const KEEP_ORDER: [u8; 32] = [0x80; 32];

/// Eight floats, in two halves of four.
pub(crate) trait Vector: Copy {
    fn to_array(self) -> [f32; 8];
    fn halves(self) -> [[f32; 4]; 2];
    /// `self * factor + addend`, rounded once.
    fn mul_add(self, factor: Self, addend: Self) -> Self;
    /// Each element of a half, spread over that half.
    fn spread(self) -> [Self; 4];
    /// Transposes the 4x4 matrix in the low halves, and the one in the high halves.
    fn transpose(rows: [Self; 4]) -> [Self; 4];
}

/// As many floats as a level's registers hold, for sums that treat all lanes alike.
pub(crate) trait Wide: Copy {
    const LANES: usize;

    /// `self * factor + addend`, rounded once.
    fn mul_add(self, factor: Self, addend: Self) -> Self;
    /// To the start of `output`.
    fn store(self, output: &mut [f32]);
}

impl<V: Vector> Wide for V {
    const LANES: usize = 8;

    #[inline(always)]
    fn mul_add(self, factor: Self, addend: Self) -> Self {
        Vector::mul_add(self, factor, addend)
    }

    #[inline(always)]
    fn store(self, output: &mut [f32]) {
        output[..8].copy_from_slice(&self.to_array());
    }
}

/// A token of no size that proves a level's instructions. Nothing else makes that level's vectors.
pub(crate) trait Simd: Copy {
    type Vector: Vector;
    type Wide: Wide;

    fn splat(self, value: f32) -> Self::Vector;
    fn load(self, values: &[f32; 8]) -> Self::Vector;
    fn join(self, low: &[f32; 4], high: &[f32; 4]) -> Self::Vector;
    fn fill(self, value: f32) -> Self::Wide;
    /// The first of `samples`, one for each lane.
    fn widen<T: Sample>(self, samples: &[T]) -> Self::Wide;

    /// Rounds half up and saturates at `maxval`.
    #[inline(always)]
    fn round_to_bytes(self, levels: &[f32; 32], maxval: f32) -> [u8; 32] {
        levels.map(|level| Sample::round(level, maxval))
    }

    /// Like [`Self::round_to_bytes`], with the four values of each lane side by side.
    #[inline(always)]
    fn round_and_interleave(self, levels: &[[f32; 8]; 4], maxval: f32) -> [[u8; 4]; 8] {
        std::array::from_fn(|lane| levels.map(|levels| Sample::round(levels[lane], maxval)))
    }

    /// The sum of the `values` up to each, on top of `carried`: one number in all lanes, which then takes them all in.
    #[inline(always)]
    fn running_sums(self, values: [i32; 8], carried: &mut [i32; 8]) -> [i32; 8] {
        values.map(|value| {
            *carried = [carried[0].wrapping_add(value); 8];
            carried[0]
        })
    }

    /// `sums` plus `weight` 65536ths, truncated, of the sum of each two values of a `pair`. All sums wrap round.
    #[inline(always)]
    fn add_share(self, sums: [u16; 16], weight: u16, pair: [&[u16; 16]; 2]) -> [u16; 16] {
        let share = |lane: usize| (u32::from(weight) * u32::from(pair[0][lane].wrapping_add(pair[1][lane]))) >> 16;
        std::array::from_fn(|lane| sums[lane].wrapping_add(share(lane) as u16))
    }

    /// The `bytes` that `order` names, among the first 16; or all of them as they are, if it is [`KEEP_ORDER`].
    #[inline(always)]
    fn reorder_bytes(self, bytes: &[u8; 32], order: &[u8; 32]) -> [u8; 32] {
        if order[0] == KEEP_ORDER[0] { *bytes } else { order.map(|index| bytes[usize::from(index % 16)]) }
    }
}

/// The level that every processor has.
#[derive(Clone, Copy)]
pub(crate) struct Portable;

impl Simd for Portable {
    type Vector = PlainVector;
    type Wide = PlainVector;

    #[inline(always)]
    fn splat(self, value: f32) -> PlainVector {
        PlainVector([value; 8])
    }

    #[inline(always)]
    fn load(self, values: &[f32; 8]) -> PlainVector {
        PlainVector(*values)
    }

    #[inline(always)]
    fn fill(self, value: f32) -> PlainVector {
        self.splat(value)
    }

    #[inline(always)]
    fn widen<T: Sample>(self, samples: &[T]) -> PlainVector {
        PlainVector(samples.first_chunk().expect("there is one for each lane").map(T::into))
    }

    #[inline(always)]
    fn join(self, low: &[f32; 4], high: &[f32; 4]) -> PlainVector {
        PlainVector(bytemuck::cast([*low, *high]))
    }
}

/// An array, which the compiler vectorises as the target allows.
#[derive(Clone, Copy)]
pub(crate) struct PlainVector([f32; 8]);

impl Vector for PlainVector {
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
        std::array::from_fn(|element| Portable.join(&[self.0[element]; 4], &[self.0[4 + element]; 4]))
    }

    #[inline]
    fn transpose(rows: [Self; 4]) -> [Self; 4] {
        std::array::from_fn(|column| Self(std::array::from_fn(|lane| rows[lane % 4].0[lane / 4 * 4 + column])))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_level_runs_with_its_own_token() {
        let levels = Level::available();
        assert_eq!((levels[0], levels[levels.len() - 1].name()), (Level::best(), "portable"));
        for level in levels {
            let (size, token) = dispatch!(level, simd => (size_of_val(&simd), std::any::type_name_of_val(&simd)));
            assert!(size == 0 && token.to_lowercase().ends_with(&level.name().to_lowercase().replace('-', "")));
            #[cfg(target_arch = "x86_64")]
            assert_eq!(level.avx2().is_some(), level.name() != "portable");
        }
    }
}
