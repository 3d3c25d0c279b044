//! Weight tables for one axis of a separable filter. Inner loops see these and know no geometry.

use super::{Edge, Filter, filter};
use crate::error::Result;
use crate::memory;
use rayon::prelude::*;
use std::ops::Range;

/// Fewer weights do not repay waking a thread.
const TAPS_PER_TASK: usize = 4096;

/// The source pixels that one output pixel reads.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
pub(crate) struct Taps {
    pub first: i32,
    pub count: i32,
}

/// Which outputs of a resized axis to compute.
#[derive(Clone, Debug)]
pub(crate) struct Stretch {
    pub source_len: i64,
    /// The length that the whole source takes on.
    pub scaled_len: i64,
    /// The part of it that is kept.
    pub kept: Range<i64>,
}

/// For each output pixel, weights that sum to one.
///
/// Taps past the edge are folded onto the pixels they show, so no output reads much more than the
/// whole axis. Only `Wrap` and `Border` leave taps outside the image.
#[derive(Debug, PartialEq)]
pub(crate) struct Weights {
    pub taps: Vec<Taps>,
    /// `stride` values for each output, of which its `count` are used.
    pub values: Vec<f32>,
    pub stride: usize,
}

impl Weights {
    /// Resamples with `filter`, from a source that has `rim` extra pixels at each end.
    pub fn scaling(stretch: &Stretch, filter: Filter, antialias: bool, edge: Edge, rim: i64) -> Result<Self> {
        let (source, scaled) = (stretch.source_len, stretch.scaled_len);
        let step = source as f64 / scaled as f64;
        let widening = if antialias { step.max(1.0) } else { 1.0 };
        let reach = if filter == Filter::Area { 0.5 * (step + 1.0) } else { 0.5 * filter.taps() as f64 * widening };
        let most_taps = (2.0 * reach).ceil() as usize + 1;
        Self::build(stretch.kept.clone(), most_taps, edge, source + 2 * rim, |x| {
            let centre = ((2 * x + 1) * source - scaled) as f64 / (2 * scaled) as f64;
            let first = (centre - reach).ceil() as i64;
            let weight = |pixel: i64| match filter {
                // In units of 1 / scaled, where coverage is a whole number.
                Filter::Area => {
                    (((x + 1) * source).min((pixel + 1) * scaled) - (x * source).max(pixel * scaled)).max(0) as f64
                }
                _ => filter.kernel((pixel as f64 - centre) / widening),
            };
            (first + rim, filter::normalized((first..first + most_taps as i64).map(weight).collect()))
        })
    }

    /// The spline prefilter, with `rim` extra outputs at each end.
    pub fn prefilter(len: i64, edge: Edge, rim: i64) -> Result<Self> {
        Self::convolution(&filter::prefilter_weights(), len, edge, rim)
    }

    /// The same `kernel`, of odd length, centred on each pixel and on `rim` more at each end.
    pub fn convolution(kernel: &[f64], len: i64, edge: Edge, rim: i64) -> Result<Self> {
        Self::build(-rim..len + rim, kernel.len(), edge, len, |x| (x - kernel.len() as i64 / 2, kernel.to_vec()))
    }

    pub fn identity(len: i64) -> Result<Self> {
        Self::build(0..len, 1, Edge::Clamp, len, |x| (x, vec![1.0]))
    }

    pub fn build(
        outputs: Range<i64>,
        most_taps: usize,
        edge: Edge,
        len: i64,
        raw: impl Fn(i64) -> (i64, Vec<f64>) + Sync,
    ) -> Result<Self> {
        let count = (outputs.end - outputs.start) as usize;
        let stride = most_taps.min(len as usize + 2);
        memory::check_table(count as u64 * (4 * stride as u64 + 8) + 16 * most_taps as u64)?;
        let mut table = Self { taps: memory::zeroed(count)?, values: memory::zeroed(count * stride)?, stride };
        let fill = |(index, (taps, values)): (usize, (&mut Taps, &mut [f32]))| {
            let (first, weights) = raw(outputs.start + index as i64);
            let (first, weights) = fold(first, weights, edge, len);
            // Zero weights are dropped, so that a NaN under one does no harm.
            let start = weights.iter().position(|&weight| weight != 0.0).unwrap_or(0);
            let end = weights.iter().rposition(|&weight| weight != 0.0).unwrap_or(0) + 1;
            *taps = Taps { first: (first + start as i64) as i32, count: (end - start) as i32 };
            values.iter_mut().zip(&weights[start..end]).for_each(|(value, &weight)| *value = weight as f32);
        };
        let rows = table.taps.par_iter_mut().zip(table.values.par_chunks_mut(stride));
        rows.enumerate().with_min_len(TAPS_PER_TASK.div_ceil(most_taps)).for_each(fill);
        Ok(table)
    }

    /// The first source pixel of `output`, and its weights.
    #[inline(always)]
    pub fn of(&self, output: usize) -> (i64, &[f32]) {
        let taps = self.taps[output];
        (taps.first.into(), &self.values[output * self.stride..][..taps.count as usize])
    }

    /// The outputs that do not repeat the one before them, on an axis of `len` pixels.
    pub fn distinct_outputs(&self, edge: Edge, len: i64) -> Vec<usize> {
        let read = |output: usize| {
            let (first, weights) = self.of(output);
            (if edge == Edge::Wrap { first.rem_euclid(len) } else { first }, weights)
        };
        (0..self.taps.len()).filter(|&output| output == 0 || read(output) != read(output - 1)).collect()
    }

    /// The table of `outputs` alone.
    pub fn only(&self, outputs: &[usize]) -> Self {
        let values = outputs.iter().flat_map(|output| &self.values[output * self.stride..][..self.stride]);
        let taps = outputs.iter().map(|&output| self.taps[output]).collect();
        Self { taps, values: values.copied().collect(), stride: self.stride }
    }

    /// The source pixels that `outputs` read.
    pub fn footprint(&self, outputs: Range<i64>) -> Range<i64> {
        let taps = &self.taps[outputs.start as usize..outputs.end as usize];
        let first = taps.iter().map(|taps| taps.first).min().unwrap_or(0);
        let end = taps.iter().map(|taps| taps.first + taps.count).max().unwrap_or(0);
        first.into()..end.into()
    }

    /// Splits `outputs` into runs of at most `longest` that each read at most `widest` pixels, where they can.
    pub fn strips(&self, outputs: Range<i64>, longest: i64, widest: i64) -> Vec<Range<i64>> {
        let mut strips = Vec::new();
        let (mut start, mut low, mut high) = (outputs.start, i32::MAX, i32::MIN);
        for x in outputs.clone() {
            let Taps { first, count } = self.taps[x as usize];
            (low, high) = (low.min(first), high.max(first + count));
            if x > start && (x - start == longest || i64::from(high - low) > widest) {
                strips.push(start..x);
                (start, low, high) = (x, first, first + count);
            }
        }
        strips.push(start..outputs.end);
        strips
    }
}

/// Moves the weights of pixels outside `0..len` onto the pixels that they show.
fn fold(first: i64, weights: Vec<f64>, edge: Edge, len: i64) -> (i64, Vec<f64>) {
    let indices = first..first + weights.len() as i64;
    if indices.start >= 0 && indices.end <= len {
        return (first, weights);
    }
    let kept = match edge {
        Edge::Wrap => first..indices.end.min(first + len),
        Edge::Border => first.clamp(-1, len)..(indices.end - 1).clamp(-1, len) + 1,
        _ => edge.span(indices.clone(), len),
    };
    let mut folded = vec![0.0; (kept.end - kept.start) as usize];
    for (index, weight) in indices.zip(weights) {
        let mut add = |pixel: i64, weight: f64| folded[(pixel - kept.start) as usize] += weight;
        match edge {
            Edge::Wrap => add(first + (index - first) % len, weight),
            Edge::Border => add(index.clamp(-1, len), weight),
            Edge::Extrapolate => {
                Edge::reflection(index, len).for_each(|(pixel, share)| add(pixel, weight * f64::from(share)))
            }
            _ => add(edge.fold(index, len).unwrap_or(0), weight),
        }
    }
    (kept.start, folded)
}
