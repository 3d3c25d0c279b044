//! The hypothesis that one image is the other times a number.

use super::Cause;
use super::evidence::{Evidence, MIN_PROBES, mean, share, variance};
use super::least_squares::{least_error, solve};

/// The ratios between the full scales of floats, bytes and 16 bits.
const USUAL_GAINS: [f64; 3] = [255.0, 257.0, 65535.0];

/// The colour samples of the brighter image and of the other.
struct GainSamples {
    brighter_side: usize,
    unclipped: Vec<[f64; 2]>,
    clipped: Vec<[f64; 2]>,
}

impl GainSamples {
    fn new(evidence: &Evidence) -> Self {
        let colors = evidence.pair.layout.color_channels();
        let samples = || evidence.all().iter().flat_map(|probe| (0..colors).map(|c| [probe.left[c], probe.right[c]]));
        let brighter_side = usize::from(samples().map(|[left, right]| right.abs() - left.abs()).sum::<f64>() > 0.0);
        let ordered = samples().map(|sides| [sides[brighter_side], sides[1 - brighter_side]]);
        let (clipped, unclipped) = ordered.partition(|&[bright, _]| bright == evidence.white);
        Self { brighter_side, unclipped, clipped }
    }
}

fn line_terms(samples: &[[f64; 2]]) -> Vec<([f64; 2], f64)> {
    samples.iter().map(|&[bright, dim]| ([bright, 1.0], dim)).collect()
}

fn mean_square(samples: &[[f64; 2]], value: impl Fn(f64, f64) -> f64) -> f64 {
    mean(samples.iter().map(|&[bright, dim]| value(bright, dim).powi(2)))
}

pub(super) fn range(evidence: &Evidence) -> Option<Cause> {
    if evidence.max_error <= 2.0 * evidence.rounding_error || evidence.spread().len() < MIN_PROBES {
        return None;
    }
    let GainSamples { brighter_side, mut unclipped, mut clipped } = GainSamples::new(evidence);
    // Where little but black and white is left, as in a mask, white is all there is to go by.
    if share(&unclipped, |&[bright, _]| bright == 0.0) > 0.99 {
        unclipped.append(&mut clipped);
    }
    let samples = &unclipped[..];
    let [bright_step, step] = [brighter_side, 1 - brighter_side].map(|side| evidence.pair.sides()[side].step);
    let (line, line_error) = (solve(&line_terms(samples)), least_error(&line_terms(samples)));
    let rounding = (step.powi(2) + (bright_step * line[0]).powi(2)) / 12.0;
    let step = step.max(bright_step * line[0]);
    // Truncation takes half a step from each sample.
    let offset = line[1].clamp(-0.6 * step, 0.6 * step);
    let gain = (mean_square(samples, |bright, _| bright) / mean_square(samples, |_, dim| dim - offset)).sqrt();
    let error = mean_square(samples, |bright, dim| bright / gain + offset - dim);
    let (detail, difference) = (variance(samples.iter().map(|sides| sides[1])), mean_square(samples, |a, b| a - b));

    let is_exact = error <= 1.5 * line_error + rounding / 2.0 + (evidence.rounding_error / gain).powi(2) * 0.01
        && error - 1.25 * rounding < 0.01 * detail.min(difference)
        && error < 0.1 * difference
        && clipped.iter().filter(|&&[bright, dim]| dim < 0.98 * bright / gain - step).count() * 20 <= clipped.len();
    // So large a gain is worth naming even if it hides a lesser fault.
    let is_plain = gain > 100.0 && line_error < 0.3 * detail;
    let is_related = line[0] > 0.0 && line_error < 0.5 * detail;

    let is_binary = step > 0.0 && samples.iter().all(|&[_, dim]| dim == 0.0 || dim == step);
    let gain = if is_binary && gain > 16.0 { evidence.white / step } else { gain };
    let usual = USUAL_GAINS.into_iter().min_by(|a, b| (a - gain).abs().total_cmp(&(b - gain).abs()));
    let gain = usual.filter(|usual| (gain / usual - 1.0).abs() < 0.02).unwrap_or(gain);
    (is_related && (is_exact || is_plain))
        .then(|| Cause::Range { gain: if brighter_side == 1 { gain } else { 1.0 / gain } })
}

/// The mean squared error that the best gain and offset leave.
pub(super) fn line_error(evidence: &Evidence) -> f64 {
    least_error(&line_terms(&GainSamples::new(evidence).unclipped))
}

/// Whether a gain and an offset explain the difference, which on a smooth slope would pass for a motion.
pub(super) fn is_linear(evidence: &Evidence) -> bool {
    let samples = GainSamples::new(evidence).unclipped;
    let (difference, detail) = (mean_square(&samples, |a, b| a - b), variance(samples.iter().map(|sides| sides[1])));
    least_error(&line_terms(&samples)) < 0.03 * difference.min(detail)
}
