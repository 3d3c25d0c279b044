//! Two rasters of one shape, read on a common scale.

use super::{Failure, Position};
use crate::image::{Depth, Layout, Raster, Sample, with_samples};

/// How many samples are turned into levels at a time, on the stack.
const BLOCK: usize = 256;

/// One raster, read in the levels of the comparison.
#[derive(Clone, Copy)]
pub(super) struct Levels<'a> {
    pub raster: &'a Raster,
    rescale: Option<Rescale>,
}

/// Brings the finer image's samples to the coarser one's levels.
#[derive(Clone, Copy)]
struct Rescale {
    factor: f64,
    /// A sample that is as near to a whole level as its own type can be counts as that level.
    /// How near that is has a fixed part, for integers, and a part that grows with the level, for floats.
    fixed_slack: f64,
    relative_slack: f64,
}

impl Rescale {
    #[inline(always)]
    fn apply(self, value: f64) -> f64 {
        // Adding and taking away this number rounds to the nearest integer, and vectorises on any CPU.
        const ROUNDER: f64 = (3u64 << 51) as f64;
        let level = value * self.factor;
        let whole = (level + ROUNDER) - ROUNDER;
        if (level - whole).abs() <= self.fixed_slack + self.relative_slack * whole { whole } else { level }
    }
}

impl<'a> Levels<'a> {
    fn new(raster: &'a Raster, full_scale: f64, other: Depth) -> Self {
        let Layout { depth, maxval, .. } = raster.layout();
        let factor = full_scale / f64::from(maxval);
        let rescale = if depth == Depth::F32 {
            (other != Depth::F32).then_some(Rescale { factor, fixed_slack: 0.0, relative_slack: f32::EPSILON.into() })
        } else {
            (factor != 1.0).then_some(Rescale { factor, fixed_slack: factor * 0.500_001, relative_slack: 0.0 })
        };
        Self { raster, rescale }
    }

    /// Fills `levels` with the samples from `start` on.
    #[inline]
    fn read(&self, start: usize, levels: &mut [f64]) {
        fn widen<T: Sample>(values: &[T], levels: &mut [f64]) {
            levels.iter_mut().zip(values).for_each(|(level, &value)| *level = f64::from(value.into()));
        }
        with_samples!(self.raster.samples(), values => widen(&values[start..], levels));
        if let Some(rescale) = self.rescale {
            levels.iter_mut().for_each(|level| *level = rescale.apply(*level));
        }
    }

    /// The pixel nearest to (x, y) inside the image. Channels that it lacks are zero.
    pub fn pixel(&self, [x, y]: [i64; 2]) -> [f64; 4] {
        let Layout { width, height, channels, .. } = self.raster.layout();
        let (x, y) = (x.clamp(0, i64::from(width) - 1) as usize, y.clamp(0, i64::from(height) - 1) as usize);
        let mut pixel = [0.0; 4];
        self.read((y * width as usize + x) * channels, &mut pixel[..channels]);
        pixel
    }
}

/// The two sides of a comparison.
pub(super) struct Pair<'a> {
    pub left: Levels<'a>,
    pub right: Levels<'a>,
    /// The left side's layout. Only its size and channels hold for both.
    pub layout: Layout,
    pub full_scale: f64,
    /// Whether at least one side holds integers, so that a level is a natural unit.
    pub has_whole_levels: bool,
}

impl<'a> Pair<'a> {
    pub fn new(left: &'a Raster, right: &'a Raster) -> Result<Self, Failure> {
        let (a, b) = (left.layout(), right.layout());
        if (a.width, a.height) != (b.width, b.height) {
            return Err(Failure::Size);
        }
        if a.channels != b.channels {
            return Err(Failure::Channels);
        }
        let coarser = [a, b].iter().filter(|side| side.depth != Depth::F32).map(|side| side.maxval).min();
        let full_scale = f64::from(coarser.unwrap_or(1));
        Ok(Self {
            left: Levels::new(left, full_scale, b.depth),
            right: Levels::new(right, full_scale, a.depth),
            layout: a,
            full_scale,
            has_whole_levels: coarser.is_some(),
        })
    }

    /// The samples on each side.
    pub fn len(&self) -> usize {
        self.layout.row_len() * self.layout.height as usize
    }

    /// The depth of both sides, if their samples can be compared as they are stored.
    pub fn shared_depth(&self) -> Option<Depth> {
        (self.layout == self.right.raster.layout()).then_some(self.layout.depth)
    }

    pub fn position(&self, index: usize) -> Position {
        let (row_len, channels) = (self.layout.row_len(), self.layout.channels);
        Position { x: (index % row_len / channels) as u32, y: (index / row_len) as u32, channel: index % channels }
    }

    /// Fills `errors` with the error of each sample from `start` on.
    pub fn errors(&self, start: usize, errors: &mut [f64]) {
        self.left.read(start, errors);
        let mut right = [0.0; BLOCK];
        for (index, block) in errors.chunks_mut(BLOCK).enumerate() {
            self.right.read(start + index * BLOCK, &mut right[..block.len()]);
            block.iter_mut().zip(&right).for_each(|(left, &right)| *left = error(*left, right));
        }
    }
}

/// The distance between two levels. Never NaN: a NaN equals any other, and is infinitely far from a number.
#[inline(always)]
pub(super) fn error(left: f64, right: f64) -> f64 {
    let distance = (left - right).abs();
    let same = (left == right) | (left.is_nan() & right.is_nan());
    let apart = if distance.is_nan() { f64::INFINITY } else { distance };
    if same { 0.0 } else { apart }
}
