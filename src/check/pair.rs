//! Two rasters of one shape, read on a common scale.

use super::{Failure, Position};
use crate::image::{Depth, Layout, Raster, Sample, levels, with_samples};
use std::ops::Range;

/// How many samples are turned into levels at a time, on the stack.
const BLOCK: usize = 256;

/// One raster, read in the levels of the comparison.
#[derive(Clone, Copy)]
pub(super) struct Levels<'a> {
    pub raster: &'a Raster,
    /// The step between two values that the raster can hold: 0 for floats.
    pub step: f64,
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
        Self { raster, step: if depth == Depth::F32 { 0.0 } else { factor }, rescale }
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

    /// The samples of the pixel nearest to (x, y) inside the image.
    #[inline]
    fn samples_at(&self, [x, y]: [i64; 2]) -> Range<usize> {
        let ([width, height], channels) = (self.raster.layout().size(), self.raster.layout().channels);
        let start = (y.max(0).min(height - 1) * width + x.max(0).min(width - 1)) as usize * channels;
        start..start + channels
    }

    /// The pixel nearest to `at`. Channels that it lacks are zero.
    #[inline]
    pub fn raw_pixel(&self, at: [i64; 2]) -> [f64; 4] {
        let pixel = with_samples!(self.raster.samples(), values => levels(&values[self.samples_at(at)])).map(f64::from);
        self.rescale.map_or(pixel, |rescale| pixel.map(|level| rescale.apply(level)))
    }

    /// Like [`Self::raw_pixel`], but fit for arithmetic: NaN and infinity read as zero.
    #[inline]
    pub fn pixel(&self, at: [i64; 2]) -> [f64; 4] {
        self.raw_pixel(at).map(finite)
    }

    /// The sample at `index` in memory, read as by [`Self::pixel`]. `None` past the end.
    pub fn sample(&self, index: usize) -> Option<f64> {
        let mut level = [0.0];
        with_samples!(self.raster.samples(), values => index < values.len()).then(|| {
            self.read(index, &mut level);
            finite(level[0])
        })
    }

    /// The sum of a pixel's channels, or zero if that is not finite.
    #[inline]
    pub fn grey(&self, at: [i64; 2]) -> f64 {
        fn sum<T: Sample>(values: &[T]) -> f64 {
            values.iter().map(|&value| f64::from(value.into())).sum()
        }
        let sum = with_samples!(self.raster.samples(), values => sum(&values[self.samples_at(at)]));
        finite(sum) * self.rescale.map_or(1.0, |rescale| rescale.factor)
    }
}

fn finite(level: f64) -> f64 {
    if level.is_finite() { level } else { 0.0 }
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

    /// The left side and the right.
    pub fn sides(&self) -> [&Levels<'a>; 2] {
        [&self.left, &self.right]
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
