//! Hypotheses about precision: whole levels, floats of 32 and 16 bits, and the texture unit's weights.

use super::Cause;
use super::evidence::{Evidence, MIN_PROBES, Probe, mean, share, thin};
use super::filter::neighbours;
use half::f16;

/// The largest relative error of rounding to a half float.
const HALF_ERROR: f64 = 1.0 / 2048.0;

/// Errors are one level at most, or two in a few places.
pub(super) fn rounding(evidence: &Evidence) -> Option<Cause> {
    let unit = evidence.rounding_error;
    let errors = evidence.suspects().iter().flat_map(|probe| (0..4).map(|c| probe.right[c] - probe.left[c]));
    let errors: Vec<f64> = errors.filter(|&error| error != 0.0).collect();
    let large = errors.iter().filter(|error| error.abs() > unit).count();
    // In a bitmap or a mask of a few labels, one level is no small error.
    let levels_are_fine = !evidence.pair.has_whole_levels || evidence.pair.full_scale >= 15.0;
    let one_sided = errors.iter().all(|&error| error > 0.0) || errors.iter().all(|&error| error < 0.0);
    (levels_are_fine && evidence.max_error <= 2.0 * unit && large * 20 <= errors.len())
        .then_some(Cause::Rounding { truncated: one_sided && errors.len() >= 16 })
}

/// One image holds only half floats, or the errors are those of a filter that read them.
pub(super) fn half_floats(evidence: &Evidence) -> Option<Cause> {
    if evidence.suspects().len() < MIN_PROBES || evidence.max_error > 8.0 * HALF_ERROR * evidence.peak {
        return None;
    }
    let holds_halves = |side: usize| {
        let is_half = |level: f64| {
            let value = (level / evidence.pair.full_scale) as f32;
            f16::from_f32(value).to_f32() == value
        };
        evidence.pair.sides()[side].step == 0.0 && evidence.all().iter().flat_map(|p| p.sides()[side]).all(is_half)
    };
    let ulps = errors_against(evidence, |low, high| HALF_ERROR * low.abs().max(high.abs()));
    // Sums of halves round several times.
    let bound = if holds_halves(0) || holds_halves(1) { 6.0 } else { 1.0 };
    let fits =
        share(&ulps, |ulps| ulps.abs() <= bound) >= 0.97 && mean(ulps.iter().map(|ulps| ulps.abs().min(1.0))) > 0.02;
    fits.then_some(Cause::HalfFloat)
}

/// Weights of 8 bits miss by up to 1/512 of the step between two texels, on each axis.
pub(super) fn texture_weights(evidence: &Evidence) -> Option<Cause> {
    if evidence.suspects().len() < MIN_PROBES || evidence.max_error > evidence.peak / 100.0 {
        return None;
    }
    let errors = errors_against(evidence, |low, high| (high - low) / 256.0);
    (share(&errors, |error| error.abs() <= 1.0) >= 0.95).then_some(Cause::Rounding { truncated: false })
}

/// The suspects' errors, in a `unit` that follows from the lowest and highest value around each.
fn errors_against(evidence: &Evidence, unit: impl Fn(f64, f64) -> f64) -> Vec<f64> {
    let errors = |Probe { at, left, right }| {
        let around = neighbours(at).map(|at| evidence.pair.left.pixel(at));
        let bound = move |c: usize, pick: fn(f64, f64) -> f64| around.iter().map(|pixel| pixel[c]).fold(right[c], pick);
        let unit = &unit;
        let wrong = (0..4).filter(move |&c| left[c] != right[c]);
        wrong.map(move |c| {
            (right[c] - left[c]) / unit(bound(c, f64::min), bound(c, f64::max)).max(evidence.rounding_error)
        })
    };
    thin(evidence.suspects(), 256).flat_map(errors).collect()
}
