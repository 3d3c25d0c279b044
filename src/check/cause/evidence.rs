//! The pixels that hypotheses are tried on.

use crate::check::pair::Pair;
use crate::check::tally::ErrorSums;
use crate::check::{Metrics, Position};

/// With fewer pixels than this, chance would explain too much.
pub(super) const MIN_PROBES: usize = 12;
const SPREAD_PIXELS: usize = 2048;
const SUSPECT_PIXELS: usize = 1024;
const SUSPECT_CHUNKS: usize = 64;

/// One pixel of both images.
#[derive(Clone, Copy)]
pub(super) struct Probe {
    pub at: [i64; 2],
    pub left: [f64; 4],
    pub right: [f64; 4],
}

impl Probe {
    pub fn sides(&self) -> [[f64; 4]; 2] {
        [self.left, self.right]
    }

    /// The squared difference.
    pub fn energy(&self) -> f64 {
        distance(self.left, self.right)
    }
}

/// The sum of the squared errors between two pixels.
pub(super) fn distance(a: [f64; 4], b: [f64; 4]) -> f64 {
    a.iter().zip(b).map(|(&a, b)| (a - b).powi(2)).sum()
}

/// A hypothesis must explain the suspects, which differ, without spoiling pixels spread over the whole image.
pub(super) struct Evidence<'a> {
    pub pair: &'a Pair<'a>,
    pub max_error: f64,
    /// The largest magnitude among the pixels spread over both images.
    pub peak: f64,
    /// Full scale, or 255 between floats that seem to run that far.
    pub white: f64,
    /// The error that rounding may leave: one level, or for floats a millionth of the largest magnitude.
    pub rounding_error: f64,
    /// Errors up to this are taken for noise beside the main fault.
    pub noise: f64,
    chunks: &'a [ErrorSums],
    probes: Vec<Probe>,
    spread_len: usize,
}

impl<'a> Evidence<'a> {
    pub fn gather(pair: &'a Pair<'a>, chunks: &'a [ErrorSums], metrics: &Metrics) -> Option<Self> {
        let probe = |at| Probe { at, left: pair.left.pixel(at), right: pair.right.pixel(at) };
        let mut probes: Vec<Probe> = spread(pair.layout.width.into(), pair.layout.height.into()).map(probe).collect();
        let spread_len = probes.len();
        let peak = probes.iter().flat_map(Probe::sides).flatten().map(f64::abs).fold(0.0, f64::max);
        let white = if !pair.has_whole_levels && (16.0..=256.0).contains(&peak) { 255.0 } else { pair.full_scale };
        let rounding_error = if pair.has_whole_levels { 1.0 } else { 2e-6 * peak };
        let max_error = metrics.max_error;
        let noise = if max_error > 4.0 * rounding_error { rounding_error } else { 0.0 };
        probes.extend(suspects(pair, chunks, noise).into_iter().map(probe));
        let evidence = Self { pair, max_error, peak, white, rounding_error, noise, chunks, probes, spread_len };
        (!evidence.suspects().is_empty()).then_some(evidence)
    }

    /// The first sample whose error is more than noise.
    pub fn first_fault(&self) -> Option<Position> {
        let chunk = self.chunks.iter().position(|chunk| chunk.max > self.noise)?;
        self.pair.chunk_errors(chunk).find(|&(_, error)| error > self.noise).map(|(index, _)| self.pair.position(index))
    }

    pub fn all(&self) -> &[Probe] {
        &self.probes
    }

    pub fn spread(&self) -> &[Probe] {
        &self.probes[..self.spread_len]
    }

    pub fn suspects(&self) -> &[Probe] {
        &self.probes[self.spread_len..]
    }

    pub fn size(&self) -> [i64; 2] {
        [self.pair.layout.width.into(), self.pair.layout.height.into()]
    }

    /// The share of the squared difference that is left once a hypothesis has undone its fault.
    pub fn unexplained(&self, residual: impl Fn(&Probe) -> f64) -> f64 {
        self.probes.iter().map(residual).sum::<f64>() / self.probes.iter().map(Probe::energy).sum::<f64>()
    }

    /// The candidate that leaves the least unexplained, if that is under `bound`. Ties go to the first.
    pub fn best<T: Copy>(
        &self,
        candidates: impl IntoIterator<Item = T>,
        bound: f64,
        residual: impl Fn(T, &Probe) -> f64,
    ) -> Option<T> {
        let scored = candidates.into_iter().map(|candidate| (candidate, self.unexplained(|p| residual(candidate, p))));
        scored.filter(|(_, share)| *share < bound).min_by(|a, b| a.1.total_cmp(&b.1)).map(|(candidate, _)| candidate)
    }
}

/// Every pixel of a small image, else a low-discrepancy sequence, which no periodic pattern can hide from.
fn spread(width: i64, height: i64) -> impl Iterator<Item = [i64; 2]> {
    const PLASTIC_NUMBER: f64 = 1.324_717_957_244_746;
    let count = (width * height).min(SPREAD_PIXELS as i64);
    (0..count).map(move |index| {
        if count == width * height {
            return [index % width, index / width];
        }
        let along = |step: f64, side: i64| ((0.5 + index as f64 / step).fract() * side as f64) as i64;
        [along(PLASTIC_NUMBER, width), along(PLASTIC_NUMBER * PLASTIC_NUMBER, height)]
    })
}

/// Pixels with an error above `noise`, from all over the parts that differ.
fn suspects(pair: &Pair, chunks: &[ErrorSums], noise: f64) -> Vec<[i64; 2]> {
    let differing: Vec<usize> = (0..chunks.len()).filter(|&index| chunks[index].max > noise).collect();
    let quota = SUSPECT_PIXELS / differing.len().clamp(1, SUSPECT_CHUNKS);
    let in_chunk = |index| {
        let channels = pair.layout.channels;
        let wrong = pair.chunk_errors(index).filter(|&(_, error)| error > noise);
        let mut pixels: Vec<usize> = wrong.map(|(sample, _)| sample / channels).collect();
        pixels.dedup();
        let positions = thin(&pixels, quota).map(|pixel| pair.position(pixel * channels));
        positions.map(|position| [position.x.into(), position.y.into()]).collect::<Vec<_>>()
    };
    thin(&differing, SUSPECT_CHUNKS).flat_map(in_chunk).collect()
}

/// At most `count` items, evenly spaced.
pub(super) fn thin<T: Copy>(items: &[T], count: usize) -> impl Iterator<Item = T> {
    let count = count.min(items.len());
    (0..count).map(move |index| items[(2 * index + 1) * items.len() / (2 * count)])
}

/// The share of `items` that pass `test`; NaN, which passes no comparison, if there are none.
pub(super) fn share<T>(items: impl IntoIterator<Item = T>, test: impl Fn(T) -> bool) -> f64 {
    mean(items.into_iter().map(|item| f64::from(test(item))))
}

pub(super) fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) = values.into_iter().fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}

pub(super) fn variance(values: impl Iterator<Item = f64> + Clone) -> f64 {
    let centre = mean(values.clone());
    mean(values.map(|value| (value - centre).powi(2)))
}

pub(super) fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied()
}
