//! What users can ask for. Options left at `None` take the operation's default, or that of `like`.

mod filters;
mod geometry;

pub use filters::*;
pub use geometry::*;

use crate::image::{Depth, StoredDepth};
use crate::sampling::{Edge, Filter};
use clap::ValueEnum;

/// One operation, with the options that all operations share.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Step {
    /// The work to do.
    pub operation: Operation,
    /// What lies outside the image.
    pub edge: Option<Edge>,
    /// The colour of borders, of padding, of the gaps between pixelize shapes, and under alpha that is removed.
    pub background: Option<Color>,
    /// How alpha takes part in filtering.
    pub alpha: Option<Alpha>,
    /// Whether to filter in linear light.
    pub linear_light: Option<bool>,
    /// The output's depth.
    pub depth: Option<Depth>,
    /// How the output is stored. It takes effect after the work, and half floats only on a last step.
    pub stored: Option<StoredDepth>,
    /// Another tool to reproduce.
    pub like: Option<Like>,
    /// The output's channels.
    pub channels: Option<Channels>,
    /// Whether to convert from the file's ICC profile to sRGB before the work.
    pub to_srgb: bool,
}

impl From<Operation> for Step {
    fn from(operation: Operation) -> Self {
        Self {
            operation,
            edge: None,
            background: None,
            alpha: None,
            linear_light: None,
            depth: None,
            stored: None,
            like: None,
            channels: None,
            to_srgb: false,
        }
    }
}

macro_rules! operations {
    ($($name:ident: $doc:literal),*) => {
        /// The operations.
        #[derive(Clone, Debug, PartialEq)]
        #[non_exhaustive]
        pub enum Operation {
            $(#[doc = $doc] $name($name)),*
        }

        $(impl From<$name> for Step {
            fn from(options: $name) -> Self {
                Operation::$name(options).into()
            }
        })*
    };
}
operations! {
    Rotate: "Turn about a point.",
    Scale: "Change the size.",
    Pixelize: "Replace blocks by their means.",
    Sobel: "Find edges.",
    MovingAverage: "Average over a sliding window.",
    Crop: "Cut out a rectangle.",
    Flip: "Mirror.",
    Warp: "Move pixels by a matrix, four corners or a map.",
    Gaussian: "Blur with a Gaussian."
}

/// A rectangle, which may overhang the image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region {
    /// The top left pixel.
    pub origin: [i32; 2],
    /// Width and height.
    pub size: [u32; 2],
}

/// Who works out the weights of an interpolation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
#[non_exhaustive]
pub enum Precision {
    /// The texture unit, with 8-bit weights
    Texture,
    /// Software, with full weights
    Exact,
    /// The texture unit for plain linear filtering of 8-bit images, else exact
    #[default]
    Auto,
}

/// How alpha takes part in filtering.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
#[non_exhaustive]
pub enum Alpha {
    /// Weight colour by alpha, so that hidden colour never bleeds
    Weighted,
    /// Filter alpha as one more plain channel
    Independent,
}

/// Another tool whose results to reproduce, quirks included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
#[non_exhaustive]
pub enum Like {
    /// NVIDIA's simpleTexture and SobelFilter samples (rotate, sobel, moving-average)
    CudaSamples,
    /// GEGL's pixelize, as in GIMP (pixelize)
    Gegl,
    /// Pillow's Image.resize (scale)
    Pillow,
    /// torchvision's Resize and CenterCrop on Pillow images (scale, crop)
    Torchvision,
    /// OpenCV's resize (scale)
    Opencv,
}

impl Like {
    /// The filter that this tool scales with by default, if it scales.
    pub fn default_filter(self) -> Option<Filter> {
        match self {
            Self::Pillow => Some(Filter::Cubic),
            Self::Torchvision | Self::Opencv => Some(Filter::Linear),
            Self::CudaSamples | Self::Gegl => None,
        }
    }
}

/// The channels of an output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
#[non_exhaustive]
pub enum Channels {
    /// One channel: 0.299 R + 0.587 G + 0.114 B
    #[value(alias = "gray")]
    Grey,
    /// Grey and alpha
    #[value(alias = "gray-alpha")]
    GreyAlpha,
    /// Red, green and blue
    Rgb,
    /// Red, green, blue and alpha
    Rgba,
}

/// Red, green, blue and alpha, as stored in an 8-bit sRGB image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Color(pub [u8; 4]);

impl Color {
    /// Opaque black.
    pub const BLACK: Self = Self([0, 0, 0, 255]);
    /// Opaque white.
    pub const WHITE: Self = Self([255; 4]);
    /// Transparent black.
    pub const TRANSPARENT: Self = Self([0; 4]);
}
