//! What users can ask for. Options left at `None` take the operation's default, or that of `like`.

use crate::image::{Depth, Raster};
pub use crate::pass::sobel::Variant;
use crate::sampling::{Edge, Filter};
use clap::ValueEnum;
use std::sync::Arc;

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
    /// The point that stays in place, with pixel centres at +0.5; by default the image's centre. Not with `expand`.
    pub center: Option<[f64; 2]>,
}

impl Rotate {
    /// A linear rotation on a canvas of the same size.
    pub fn new(degrees: f64) -> Self {
        Self { degrees, filter: Filter::Linear, expand: false, precision: Precision::Auto, center: None }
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
    /// This length for the shorter side; the other follows.
    ShortSide(u32),
    /// This length for the longer side; the other follows.
    LongSide(u32),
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

/// Options of `crop`: the rectangle to keep. What it holds of the outside follows the step's edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Crop {
    /// This rectangle.
    Region(Region),
    /// This width and height, about the centre.
    Centered(u32, u32),
}

/// Options of `flip`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Flip {
    /// Left for right.
    Horizontal,
    /// Top for bottom.
    Vertical,
    /// Both, which is half a turn.
    Both,
}

/// Options of `warp`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Warp {
    /// Where pixels go.
    pub mapping: Mapping,
    /// The canvas; by default the source's size, or the map's.
    pub size: Option<[u32; 2]>,
    /// The interpolation filter.
    pub filter: Filter,
    /// Whether the texture unit filters.
    pub precision: Precision,
    /// Average several samples for each pixel where a matrix or corners shrink the image.
    pub antialias: bool,
}

impl Warp {
    /// A linear, antialiased warp.
    pub fn new(mapping: Mapping) -> Self {
        Self { mapping, size: None, filter: Filter::Linear, precision: Precision::Auto, antialias: true }
    }
}

/// How `warp` pairs points of the source and the output. Pixel centres lie at +0.5 on both sides.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Mapping {
    /// A 3x3 matrix by rows, from source to output. An affine one ends with 0, 0, 1.
    Matrix([f64; 9]),
    /// The same, from output to source.
    InverseMatrix([f64; 9]),
    /// The source points that become the canvas's outer corners: top left, top right, bottom right, bottom left.
    Corners([[f64; 2]; 4]),
    /// Two channels of floats: each output pixel's source point. NaN gives the background.
    Map(Arc<Raster>),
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
    /// The parts to change, each in turn. With none, that is the whole image.
    pub regions: Vec<Region>,
}

impl Default for MovingAverage {
    fn default() -> Self {
        Self { radius: [1; 2], tone: Tone::default(), regions: Vec::new() }
    }
}

/// Options of `gaussian`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Gaussian {
    /// The standard deviation in pixels, across and down.
    pub sigma: [f64; 2],
    /// The parts to change, each in turn. With none, that is the whole image.
    pub regions: Vec<Region>,
}

impl Default for Gaussian {
    fn default() -> Self {
        Self { sigma: [1.0; 2], regions: Vec::new() }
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
