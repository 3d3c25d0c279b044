//! The options of the operations that move pixels.

use super::{Precision, Region};
use crate::image::Raster;
use crate::sampling::Filter;
use clap::ValueEnum;
use std::sync::Arc;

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
    /// This mip level: each side halved so many times, rounded down, and at least 1.
    Level(u32),
    /// Every level down to 1x1, each as a result of its own from an [engine](crate::engine). Elsewhere, level 0.
    Mips,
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
