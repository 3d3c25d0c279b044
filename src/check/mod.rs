//! Comparing two rasters: how much they differ, where, and most likely why.

mod cause;
mod diff;
mod pair;
mod tally;

pub use cause::Cause;
pub use diff::{difference_image, error_map};

use crate::image::Raster;
use pair::Pair;
use tally::ErrorSums;

/// How much difference a comparison accepts, in the images' levels. The default accepts none.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Limits {
    /// A sample mismatches if it differs by more than this.
    pub tolerance: f64,
    /// The percentage of samples that may mismatch.
    pub max_mismatch: f64,
    /// A bound on the root mean square error.
    pub max_rms: Option<f64>,
    /// A bound on the largest error.
    pub max_error: Option<f64>,
}

/// What [`compare`] found.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Comparison {
    /// Each reason why the check failed.
    pub failures: Vec<Failure>,
    /// `None` if the sizes or channel counts differ.
    pub metrics: Option<Metrics>,
    /// What explains the difference, if anything does.
    pub likely_cause: Option<Cause>,
}

impl Comparison {
    /// Whether the images agree within the limits.
    pub fn passed(&self) -> bool {
        self.failures.is_empty()
    }
}

/// A reason why a check failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Failure {
    /// The widths or heights differ.
    Size,
    /// The channel counts differ.
    Channels,
    /// A NaN or an infinity stands against something else. No limit excuses that.
    NotFinite,
    /// Too many samples mismatch.
    MaxMismatch,
    /// The root mean square error is too large.
    MaxRms,
    /// The largest error is too large.
    MaxError,
}

/// How much two images of one shape differ.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Metrics {
    /// White, in the levels that errors are given in: the smaller maxval, or 1 between two float images.
    pub full_scale: f64,
    /// Pixels times channels.
    pub samples: u64,
    /// The samples that differ by more than the tolerance.
    pub mismatches: u64,
    /// The mismatches where a NaN or an infinity stands against something else.
    pub not_finite: u64,
    /// The root mean square error over all samples, with the `not_finite` ones counted as zero.
    pub rms: f64,
    /// The largest error: infinite if `not_finite` is not zero.
    pub max_error: f64,
    /// The first sample with the largest error; `None` if the images are equal.
    pub worst: Option<Position>,
}

impl Metrics {
    /// The mismatches as a percentage of all samples.
    pub fn mismatch_percent(&self) -> f64 {
        100.0 * self.mismatches as f64 / self.samples as f64
    }

    /// The peak signal-to-noise ratio in decibels; `None` if `rms` is zero.
    pub fn psnr(&self) -> Option<f64> {
        (self.rms > 0.0).then(|| 20.0 * libm::log10(self.full_scale / self.rms))
    }

    fn failures(&self, limits: &Limits) -> Vec<Failure> {
        let over = |value: f64, limit: Option<f64>| limit.is_some_and(|limit| value > limit);
        let tests = [
            (self.not_finite > 0, Failure::NotFinite),
            (self.mismatch_percent() > limits.max_mismatch, Failure::MaxMismatch),
            (over(self.rms, limits.max_rms), Failure::MaxRms),
            (over(self.max_error, limits.max_error), Failure::MaxError),
        ];
        tests.into_iter().filter_map(|(failed, failure)| failed.then_some(failure)).collect()
    }
}

/// Where a sample is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    /// The column, from 0.
    pub x: u32,
    /// The row, from 0 at the top.
    pub y: u32,
    /// The channel, from 0.
    pub channel: usize,
}

/// Compares two rasters on the current rayon pool. The result does not depend on the number of threads.
///
/// Images of different depths or maxvals are compared in the levels of the coarser one, and an image equals
/// its widened copy. All NaNs count as one value.
///
/// ```
/// use texresample::{Depth, Layout, Limits, Position, Raster, Samples, compare};
///
/// let layout = Layout::new(2, 2, 1, Depth::U8);
/// let left = Raster::new(layout, Samples::U8(vec![10, 20, 30, 40]))?;
/// let right = Raster::new(layout, Samples::U8(vec![10, 22, 30, 40]))?;
///
/// let comparison = compare(&left, &right, &Limits::default());
/// assert!(!comparison.passed());
/// let metrics = comparison.metrics.unwrap();
/// assert_eq!((metrics.rms, metrics.mismatch_percent()), (1.0, 25.0));
/// assert_eq!(metrics.worst, Some(Position { x: 1, y: 0, channel: 0 }));
///
/// let mut lenient = Limits::default();
/// lenient.tolerance = 2.0;
/// assert!(compare(&left, &right, &lenient).passed());
/// # Ok::<(), texresample::Error>(())
/// ```
pub fn compare(left: &Raster, right: &Raster, limits: &Limits) -> Comparison {
    let pair = match Pair::new(left, right) {
        Ok(pair) => pair,
        Err(failure) => return Comparison { failures: vec![failure], metrics: None, likely_cause: None },
    };
    let tolerance = limits.tolerance.max(0.0);
    let chunks = pair.tally_chunks(tolerance);
    let total = chunks.iter().fold(ErrorSums::default(), ErrorSums::plus);
    let metrics = Metrics {
        full_scale: pair.full_scale,
        samples: pair.len() as u64,
        mismatches: total.mismatches,
        not_finite: total.not_finite,
        rms: (total.squares / pair.len() as f64).sqrt(),
        max_error: total.max,
        worst: pair.worst(&chunks, total.max),
    };
    let failures = metrics.failures(limits);
    let agree = failures.is_empty() && metrics.mismatches == 0;
    let likely_cause = if agree { None } else { cause::diagnose(&pair, &chunks, &metrics, !failures.is_empty()) };
    Comparison { failures, metrics: Some(metrics), likely_cause }
}
