//! Pixels in memory: their layout and their samples.

use crate::error::{Error, Result};
use crate::memory;

/// The default bound on the pixels of an input or an output.
pub const DEFAULT_MAX_PIXELS: u64 = 1 << 31;

/// The longest side. It keeps coordinates, with a window's reach added, inside 32 bits.
pub const MAX_SIDE: u32 = 1 << 26;

/// The type of an image's samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, clap::ValueEnum)]
#[non_exhaustive]
pub enum Depth {
    /// 8-bit integers
    #[value(name = "8")]
    U8,
    /// 16-bit integers
    #[value(name = "16")]
    U16,
    /// 32-bit floats, with full scale at 1
    F32,
}

impl Depth {
    /// The size of one sample.
    pub fn bytes(self) -> usize {
        match self {
            Self::U8 => 1,
            Self::U16 => 2,
            Self::F32 => 4,
        }
    }

    /// The largest maxval that this depth allows.
    pub fn full_scale(self) -> u16 {
        match self {
            Self::U8 => 255,
            Self::U16 => 65535,
            Self::F32 => 1,
        }
    }
}

/// The size and pixel format of a [`Raster`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    /// Pixels in a row.
    pub width: u32,
    /// Rows.
    pub height: u32,
    /// 1 to 4: grey, grey and alpha, RGB, RGBA.
    pub channels: usize,
    /// The sample type.
    pub depth: Depth,
    /// The value of white. Integer samples never exceed it; for floats it is 1.
    pub maxval: u16,
}

impl Layout {
    /// A layout that uses the whole range of `depth`.
    pub fn new(width: u32, height: u32, channels: usize, depth: Depth) -> Self {
        Self { width, height, channels, depth, maxval: depth.full_scale() }
    }

    /// Whether the last channel is alpha.
    pub fn has_alpha(&self) -> bool {
        self.channels.is_multiple_of(2)
    }

    /// The channels before alpha: 1 or 3.
    pub fn color_channels(&self) -> usize {
        self.channels - usize::from(self.has_alpha())
    }

    /// Width times height.
    pub fn pixels(&self) -> u64 {
        u64::from(self.width) * u64::from(self.height)
    }

    /// Samples in a row.
    pub fn row_len(&self) -> usize {
        self.width as usize * self.channels
    }

    /// The size of all samples in memory.
    pub fn bytes(&self) -> u64 {
        self.pixels().saturating_mul(self.pixel_bytes() as u64)
    }

    /// Refuses a layout that is empty, malformed or over a limit.
    #[doc(hidden)]
    pub fn check(&self, max_pixels: u64) -> Result<()> {
        let Self { width, height, channels, depth, maxval } = *self;
        let invalid = |reason: String| Err(Error::InvalidImage(reason));
        if width == 0 || height == 0 {
            invalid(format!("an image of {width}x{height} has no pixels"))
        } else if !(1..=4).contains(&channels) {
            invalid(format!("{channels} channels: an image has 1 to 4"))
        } else if maxval == 0 || maxval > depth.full_scale() {
            invalid(format!("maxval {maxval} is not in 1 to {}", depth.full_scale()))
        } else {
            check_size(width.into(), height.into(), max_pixels)
        }
    }

    pub(crate) fn pixel_bytes(&self) -> usize {
        self.channels * self.depth.bytes()
    }

    pub(crate) fn row_bytes(&self) -> usize {
        self.width as usize * self.pixel_bytes()
    }

    /// Width and height, for code that treats both axes alike.
    pub(crate) fn size(&self) -> [i64; 2] {
        [self.width.into(), self.height.into()]
    }

    pub(crate) fn resized(self, width: u32, height: u32) -> Self {
        Self { width, height, ..self }
    }

    pub(crate) fn with_depth(self, depth: Depth) -> Self {
        Self::new(self.width, self.height, self.channels, depth)
    }
}

/// Refuses a size over `max_pixels` or [`MAX_SIDE`], naming the limit.
pub(crate) fn check_size(width: u64, height: u64, max_pixels: u64) -> Result<()> {
    if width.saturating_mul(height) > max_pixels {
        Err(Error::Limit(format!("{width}x{height} is over the limit of {max_pixels} pixels (--max-pixels)")))
    } else if width.max(height) > MAX_SIDE.into() {
        Err(Error::Limit(format!("{width}x{height} is over the limit of {MAX_SIDE} pixels on a side")))
    } else {
        Ok(())
    }
}

/// Interleaved samples, row after row from the top, with no padding.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Samples {
    /// 8-bit samples.
    U8(Vec<u8>),
    /// 16-bit samples.
    U16(Vec<u16>),
    /// Float samples.
    F32(Vec<f32>),
}

/// Evaluates `$body` with `$values` bound to the vector inside a [`Samples`], whatever its type.
macro_rules! with_samples {
    ($samples:expr, $values:ident => $body:expr) => {
        match $samples {
            $crate::raster::Samples::U8($values) => $body,
            $crate::raster::Samples::U16($values) => $body,
            $crate::raster::Samples::F32($values) => $body,
        }
    };
}
pub(crate) use with_samples;

/// Evaluates `$body` with `$T` naming the sample type of a [`Depth`].
macro_rules! with_depth {
    ($depth:expr, $T:ident => $body:expr) => {
        match $depth {
            $crate::raster::Depth::U8 => {
                type $T = u8;
                $body
            }
            $crate::raster::Depth::U16 => {
                type $T = u16;
                $body
            }
            $crate::raster::Depth::F32 => {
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
        $crate::raster::with_constant!($channels, $C in [1, 2, 3, 4] => $body)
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

/// A grid of pixels, without metadata.
#[derive(Clone, Debug, PartialEq)]
pub struct Raster {
    layout: Layout,
    samples: Samples,
}

impl Raster {
    /// Wraps `samples`, whose type, number and range must match `layout`.
    pub fn new(layout: Layout, samples: Samples) -> Result<Self> {
        fn fits<T: Sample>(values: &[T], layout: &Layout) -> bool {
            let narrowed = layout.maxval < T::DEPTH.full_scale();
            T::DEPTH == layout.depth
                && size_of_val(values) as u64 == layout.bytes()
                && !(narrowed && values.iter().any(|&value| value.into() > f32::from(layout.maxval)))
        }
        layout.check(u64::MAX)?;
        if with_samples!(&samples, values => fits(values, &layout)) {
            Ok(Self { layout, samples })
        } else {
            Err(Error::InvalidImage(format!("the samples' type, number or range do not match {layout:?}")))
        }
    }

    pub(crate) fn zeroed(layout: Layout) -> Result<Self> {
        layout.check(u64::MAX)?;
        let len = usize::try_from(layout.pixels() * layout.channels as u64)
            .map_err(|_| Error::OutOfMemory(layout.bytes()))?;
        let samples = match layout.depth {
            Depth::U8 => Samples::U8(memory::zeroed(len)?),
            Depth::U16 => Samples::U16(memory::zeroed(len)?),
            Depth::F32 => Samples::F32(memory::zeroed(len)?),
        };
        Ok(Self { layout, samples })
    }

    /// Like `clone`, but running out of memory is an error.
    pub(crate) fn try_clone(&self) -> Result<Self> {
        let mut copy = Self::zeroed(self.layout)?;
        copy.bytes_mut().copy_from_slice(self.bytes());
        Ok(copy)
    }

    /// The size and pixel format.
    pub fn layout(&self) -> Layout {
        self.layout
    }

    /// The samples.
    pub fn samples(&self) -> &Samples {
        &self.samples
    }

    /// Gives the samples back.
    pub fn into_samples(self) -> Samples {
        self.samples
    }

    /// The samples' bytes, in this machine's byte order.
    pub fn bytes(&self) -> &[u8] {
        with_samples!(&self.samples, values => bytemuck::cast_slice(values))
    }

    /// One sample, in the image's levels.
    ///
    /// # Panics
    /// If the position or the channel lies outside the image.
    pub fn get(&self, x: u32, y: u32, channel: usize) -> f32 {
        assert!(x < self.layout.width && channel < self.layout.channels);
        self.pixel(x as usize, y as usize)[channel]
    }

    /// One pixel's levels, with 0 for the channels that the image lacks.
    pub(crate) fn pixel(&self, x: usize, y: usize) -> [f32; 4] {
        let channels = self.layout.channels;
        let start = y * self.layout.row_len() + x * channels;
        with_samples!(&self.samples, values => levels(&values[start..start + channels]))
    }

    pub(crate) fn bytes_mut(&mut self) -> &mut [u8] {
        with_samples!(&mut self.samples, values => bytemuck::cast_slice_mut(values))
    }

    pub(crate) fn as_slice<T: Sample>(&self) -> &[T] {
        assert_eq!(T::DEPTH, self.layout.depth);
        bytemuck::cast_slice(self.bytes())
    }

    pub(crate) fn as_mut_slice<T: Sample>(&mut self) -> &mut [T] {
        assert_eq!(T::DEPTH, self.layout.depth);
        bytemuck::cast_slice_mut(self.bytes_mut())
    }
}
