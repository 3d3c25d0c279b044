//! The size and pixel format of a raster, and their limits.

use crate::error::{Error, Result};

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

/// A form that samples take in a file, though never in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum StoredDepth {
    /// Black or white, which starts at half scale.
    Bit,
    /// 16-bit floats.
    Half,
}

/// The size and pixel format of a [`Raster`](super::Raster).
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
