//! What users can ask for. Options left at `None` take the operation's default, or that of `like`.

use crate::image::Depth;
pub use crate::pass::sobel::Variant;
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
    /// The colour of borders, of padding, and of the gaps between pixelize shapes.
    pub background: Option<Color>,
    /// How alpha takes part in filtering.
    pub alpha: Option<Alpha>,
    /// Whether to filter in linear light.
    pub linear_light: Option<bool>,
    /// The output's depth.
    pub depth: Option<Depth>,
    /// Another tool to reproduce.
    pub like: Option<Like>,
}

impl From<Operation> for Step {
    fn from(operation: Operation) -> Self {
        Self { operation, edge: None, background: None, alpha: None, linear_light: None, depth: None, like: None }
    }
}

macro_rules! operations {
    ($($name:ident: $doc:literal),*) => {
        /// The five operations.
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
    Rotate: "Turn about the centre.",
    Scale: "Change the size.",
    Pixelize: "Replace blocks by their means.",
    Sobel: "Find edges.",
    MovingAverage: "Average over a sliding window."
}

/// Options of `rotate`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Rotate {
    /// Degrees, counter-clockwise on screen.
    pub degrees: f64,
    /// The interpolation filter.
    pub filter: Filter,
    /// Grow the canvas to hold the whole image.
    pub expand: bool,
    /// Whether the texture unit filters.
    pub precision: Precision,
}

impl Rotate {
    /// A linear rotation on a canvas of the same size.
    pub fn new(degrees: f64) -> Self {
        Self { degrees, filter: Filter::Linear, expand: false, precision: Precision::Auto }
    }
}

impl Default for Rotate {
    fn default() -> Self {
        Self::new((-0.5f64).to_degrees())
    }
}

/// Options of `scale`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Scale {
    /// The size to reach.
    pub size: Size,
    /// The resampling filter.
    pub filter: Filter,
    /// Widen the filter when shrinking.
    pub antialias: bool,
    /// Whether an image may grow.
    pub enlarge: bool,
}

impl Scale {
    /// Antialiased cubic scaling to `size`.
    pub fn new(size: Size) -> Self {
        Self { size, filter: Filter::Cubic, antialias: true, enlarge: true }
    }
}

/// The ways to ask for a size.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Size {
    /// Multiply the width and the height.
    Factor(f64, f64),
    /// This width; the height follows.
    Width(u32),
    /// This height; the width follows.
    Height(u32),
    /// A width and a height, and how to fit the image to them.
    Frame(u32, u32, Fit),
}

/// How an image meets a frame of another shape.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
#[non_exhaustive]
pub enum Fit {
    /// Fill the frame, changing the shape
    #[default]
    Stretch,
    /// The largest size that fits inside the frame
    Contain,
    /// Fill the frame and crop about the centre
    Cover,
    /// Fit inside the frame and fill the rest with the background
    Pad,
}

/// Options of `pixelize`. Pairs are across, then down.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Pixelize {
    /// The size of a block.
    pub block: [u32; 2],
    /// Where a block starts.
    pub offset: [i32; 2],
    /// The part to change. With no region at all, that is the whole image.
    pub region: Option<Region>,
    /// Further parts to change, each in turn, after `region`.
    pub more_regions: Vec<Region>,
    /// The shape drawn in each block.
    pub shape: Shape,
    /// The shape's size within its block: above 0, at most 1.
    pub ratio: [f64; 2],
}

impl Default for Pixelize {
    fn default() -> Self {
        Self {
            block: [16; 2],
            offset: [0; 2],
            region: None,
            more_regions: Vec::new(),
            shape: Shape::Square,
            ratio: [1.0; 2],
        }
    }
}

/// A rectangle, which may overhang the image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region {
    /// The top left pixel.
    pub origin: [i32; 2],
    /// Width and height.
    pub size: [u32; 2],
}

/// The shape drawn in each block of `pixelize`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
#[non_exhaustive]
pub enum Shape {
    /// A rectangle
    #[default]
    Square,
    /// An ellipse
    Round,
    /// A rhombus
    Diamond,
}

/// Options of `sobel`.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Sobel {
    /// How the two gradients combine.
    pub norm: Norm,
    /// One gradient alone, instead of the norm.
    pub axis: Option<Axis>,
    /// The GPU kernel; by default the faster.
    pub variant: Option<Variant>,
    /// Gain and threshold.
    pub tone: Tone,
}

/// How `sobel` combines its gradients.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
#[non_exhaustive]
pub enum Norm {
    /// The sum of their magnitudes
    #[default]
    L1,
    /// The root of their squares
    L2,
}

/// A direction in the image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Axis {
    /// Right minus left
    X,
    /// Bottom minus top
    Y,
}

/// Options of `moving-average`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct MovingAverage {
    /// The window's reach on each side, across and down.
    pub radius: [u32; 2],
    /// Gain and threshold.
    pub tone: Tone,
}

impl Default for MovingAverage {
    fn default() -> Self {
        Self { radius: [1; 2], tone: Tone::default() }
    }
}

/// The point operations that end `sobel` and `moving-average`. They leave alpha alone.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Tone {
    /// Multiplies before rounding.
    pub gain: f64,
    /// Gives full scale where the rounded result is above this level, and 0 elsewhere.
    pub threshold: Option<f64>,
}

impl Default for Tone {
    fn default() -> Self {
        Self { gain: 1.0, threshold: None }
    }
}

/// Who works out the weights of an interpolation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
#[non_exhaustive]
pub enum Precision {
    /// The texture unit, with 8-bit weights
    Texture,
    /// Software, with full weights
    Exact,
    /// The texture unit for plain linear rotation of 8-bit images, else exact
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
