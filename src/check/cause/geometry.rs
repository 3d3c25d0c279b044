//! Hypotheses about where pixels are: flips and short shifts.

use super::Cause;
use super::evidence::{Evidence, MIN_PROBES, Probe, distance, thin};
use crate::check::pair::Levels;

/// The longest shift that is looked for, in pixels.
const MAX_SHIFT: i64 = 24;

pub(super) fn flip(evidence: &Evidence) -> Option<Cause> {
    let [width, height] = evidence.size();
    if evidence.spread().len() < MIN_PROBES {
        return None;
    }
    let flips = (1..if width == height { 8 } else { 4 }).map(|bits| [1, 2, 4].map(|bit| bits & bit != 0));
    let [x, y, transposed] = evidence.best(flips, 0.05, |[flip_x, flip_y, transposed], probe| {
        let [x, y] = probe.at;
        let (x, y) = (if flip_x { width - 1 - x } else { x }, if flip_y { height - 1 - y } else { y });
        distance(evidence.pair.left.pixel(if transposed { [y, x] } else { [x, y] }), probe.right)
    })?;
    let is_quarter_turn = transposed && x != y;
    Some(if is_quarter_turn {
        Cause::Rotation { degrees: if y { 90.0 } else { -90.0 } }
    } else {
        Cause::Flip { x, y, transposed }
    })
}

/// Finds the best whole shift, then refines it to a half and a quarter of a pixel.
pub(super) fn shift(evidence: &Evidence) -> Option<Cause> {
    let size = evidence.size();
    let reach = size.map(|side| (side / 4).min(MAX_SHIFT));
    let inside = |probe: &Probe| (0..2).all(|axis| (reach[axis]..size[axis] - reach[axis]).contains(&probe.at[axis]));
    let inner: Vec<Probe> = evidence.all().iter().copied().filter(inside).collect();
    if inner.len() < MIN_PROBES {
        return None;
    }
    let probes: Vec<Probe> = thin(&inner, 512).collect();
    let misfit = |shift| shift_misfit(evidence, &probes, shift);
    let mut best = whole_shift(evidence, &probes, reach).map(|pixels| pixels as f64);
    let mut least = misfit(best);
    // A quarter must earn its place: the blur of interpolation alone can favour it slightly.
    for (step, margin) in [(0.5, 1.0), (0.25, 0.7)] {
        let (centre, to_beat) = (best, least * margin);
        for offset in nearest_first(reach.map(|reach| reach.min(1))) {
            let candidate = [0, 1].map(|axis| centre[axis] + step * offset[axis] as f64);
            let error = misfit(candidate);
            if error < to_beat && error < least {
                (best, least) = (candidate, error);
            }
        }
    }
    // Interpolating also smooths away noise and sharpening, but does that as well in the opposite direction.
    let explains = least < 0.4 * misfit([0.0; 2]) && least < 0.25 * misfit(best.map(|pixels| -pixels));
    // Where one image has no detail, its best match is no evidence.
    let has_detail = |side: fn(&Probe) -> [f64; 4]| {
        let unrelated = probes.iter().zip(probes.iter().cycle().skip(probes.len() / 3));
        least < 0.1 * unrelated.map(|(a, b)| distance(side(a), side(b))).sum::<f64>()
    };
    let explains = explains && has_detail(|probe| probe.left) && has_detail(|probe| probe.right);
    // A long shift can match one dark patch with another, while it spoils all the rest.
    let spread: Vec<Probe> = thin(evidence.spread(), 512).filter(inside).collect();
    let spoils = || shift_misfit(evidence, &spread, best) > shift_misfit(evidence, &spread, [0.0; 2]);
    (explains && !spoils()).then_some(Cause::Shift { x: best[0], y: best[1] })
}

fn nearest_first([reach_x, reach_y]: [i64; 2]) -> Vec<[i64; 2]> {
    let mut offsets: Vec<_> = (-reach_y..=reach_y).flat_map(|y| (-reach_x..=reach_x).map(move |x| [x, y])).collect();
    offsets.sort_by_key(|[x, y]| x * x + y * y);
    offsets
}

fn whole_shift(evidence: &Evidence, probes: &[Probe], reach: [i64; 2]) -> [i64; 2] {
    let (mut best, mut least) = ([0, 0], f64::INFINITY);
    // The suspects come last, and rule a wrong shift out soonest.
    let probes: Vec<Probe> = thin(probes, 192).collect();
    for [x, y] in nearest_first(reach) {
        let error = probes.iter().rev().try_fold(0.0, |sum, probe| {
            let moved = evidence.pair.left.pixel([probe.at[0] - x, probe.at[1] - y]);
            Some(sum + distance(moved, probe.right)).filter(|&sum| sum < least)
        });
        if let Some(error) = error {
            (best, least) = ([x, y], error);
        }
    }
    best
}

/// The squared error left by undoing `shift`. Either image may have been resampled from the other, or both
/// from a third, so this takes the best of moving the left, the right, or each half of the way.
fn shift_misfit(evidence: &Evidence, probes: &[Probe], shift: [f64; 2]) -> f64 {
    let misfit = |left_share: f64| {
        let residual = |probe: &Probe| {
            let moved = |share: f64| [0, 1].map(|axis| probe.at[axis] as f64 + share * shift[axis]);
            let left = bilinear(&evidence.pair.left, moved(-left_share));
            distance(left, bilinear(&evidence.pair.right, moved(1.0 - left_share)))
        };
        probes.iter().map(residual).sum::<f64>()
    };
    let is_whole = shift.iter().all(|pixels| pixels.fract() == 0.0);
    if is_whole { misfit(1.0) } else { misfit(1.0).min(misfit(0.5)).min(misfit(0.0)) }
}

fn bilinear(image: &Levels, [x, y]: [f64; 2]) -> [f64; 4] {
    let taps = |at: f64| [(at.floor() as i64, 1.0 - (at - at.floor())), (at.floor() as i64 + 1, at - at.floor())];
    let mut sum = [0.0; 4];
    for (row, row_weight) in taps(y) {
        for (column, weight) in taps(x).into_iter().filter(|(_, weight)| weight * row_weight > 0.0) {
            let pixel = image.pixel([column, row]);
            sum.iter_mut().zip(pixel).for_each(|(sum, level)| *sum += weight * row_weight * level);
        }
    }
    sum
}
