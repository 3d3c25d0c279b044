//! What lets one piece of code serve every sample type and channel count.

use super::Depth;

/// Evaluates `$body` with `$values` bound to the vector inside a [`Samples`], whatever its type.
macro_rules! with_samples {
    ($samples:expr, $values:ident => $body:expr) => {
        match $samples {
            $crate::image::Samples::U8($values) => $body,
            $crate::image::Samples::U16($values) => $body,
            $crate::image::Samples::F32($values) => $body,
        }
    };
}
pub(crate) use with_samples;

/// Evaluates `$body` with `$T` naming the sample type of a [`Depth`].
macro_rules! with_depth {
    ($depth:expr, $T:ident => $body:expr) => {
        match $depth {
            $crate::image::Depth::U8 => {
                type $T = u8;
                $body
            }
            $crate::image::Depth::U16 => {
                type $T = u16;
                $body
            }
            $crate::image::Depth::F32 => {
                type $T = f32;
                $body
            }
        }
    };
}
pub(crate) use with_depth;

/// Evaluates `$body` with the constant `$C` holding a number of channels.
macro_rules! with_channels {
    ($channels:expr, $C:ident => $body:expr) => {
        $crate::image::with_constant!($channels, $C in [1, 2, 3, 4] => $body)
    };
}
pub(crate) use with_channels;

/// Evaluates `$body` with the constant `$N` equal to `$value`, which is one of those listed.
macro_rules! with_constant {
    ($value:expr, $N:ident in [$($each:literal),*] => $body:expr) => {
        match $value {
            $($each => {
                const $N: usize = $each;
                $body
            })*
            other => unreachable!("{} cannot be {other}", stringify!($value)),
        }
    };
}
pub(crate) use with_constant;

/// What code that is generic over the three sample types needs of them.
pub(crate) trait Sample: bytemuck::Pod + PartialOrd + Default + Send + Sync + Into<f32> {
    const DEPTH: Depth;

    /// Truncates an integer toward zero and saturates it at `maxval` (NaN gives 0); keeps a float.
    fn truncate(value: f32, maxval: f32) -> Self;

    /// Like [`Self::truncate`], but rounds half up.
    #[inline(always)]
    fn round(value: f32, maxval: f32) -> Self {
        Self::truncate(if Self::DEPTH == Depth::F32 { value } else { value + 0.5 }, maxval)
    }
}

/// Clamps to the range from 0 to `maxval`, with NaN going to 0.
#[inline(always)]
pub(crate) fn saturate(value: f32, maxval: f32) -> f32 {
    let positive = if value > 0.0 { value } else { 0.0 };
    if positive < maxval { positive } else { maxval }
}

macro_rules! integer_sample {
    ($T:ty, $depth:expr) => {
        impl Sample for $T {
            const DEPTH: Depth = $depth;

            #[inline(always)]
            fn truncate(value: f32, maxval: f32) -> Self {
                // Adding 2^23 leaves the nearest integer in the low bits. Unlike `as`, it vectorises.
                const SHIFT: f32 = 8_388_608.0;
                (saturate(value, maxval).floor() + SHIFT).to_bits() as Self
            }
        }
    };
}
integer_sample!(u8, Depth::U8);
integer_sample!(u16, Depth::U16);

impl Sample for f32 {
    const DEPTH: Depth = Depth::F32;

    #[inline(always)]
    fn truncate(value: f32, _: f32) -> Self {
        value
    }
}

/// The samples of one pixel as floats, padded with zeros.
#[inline]
pub(crate) fn levels<T: Sample>(pixel: &[T]) -> [f32; 4] {
    std::array::from_fn(|channel| pixel.get(channel).map_or(0.0, |&value| value.into()))
}
