//! The options of the operations that leave pixels in their places.

use super::Region;
pub use crate::pass::sobel::Variant;
use clap::ValueEnum;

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
