//! Hypotheses that one image is the other moved, turned or scaled: a search on small copies, then Gauss-Newton steps
//! on ever finer ones.

use super::evidence::{Evidence, thin};
use super::motion::{Motion, MotionKind};
use super::views::ScaledPair;
use super::{Cause, gain, geometry};

/// Smaller images are tried for short shifts only.
const MIN_SIDE: i64 = 16;

/// Motions close enough together for one to lie within a cell of the true one: about the centre or the first corner.
fn guesses(kind: MotionKind, size: [i64; 2], cell: f64) -> Vec<Motion> {
    let (none, corner) = (Motion::none(kind), size.map(|side| side as f64 / -2.0));
    let centred: Vec<Motion> = match kind {
        MotionKind::Shift => {
            let steps = || (-8..=8).map(|step| f64::from(step) * cell);
            return steps().flat_map(|y| steps().map(move |x| Motion { offset: [x, y], ..none })).collect();
        }
        MotionKind::Rotation => {
            (-45..45).map(|step| Motion { angle: f64::from(4 * step).to_radians(), ..none }).collect()
        }
        MotionKind::Zoom => {
            let factors = (-20..=20).map(|step| libm::exp2(f64::from(step) / 12.0));
            factors.flat_map(|f| [[f, f], [f, 1.0], [1.0, f]]).map(|scale| Motion { scale, ..none }).collect()
        }
    };
    centred.into_iter().flat_map(|motion| [motion, motion.taking(corner, corner)]).collect()
}

/// The best motions of each kind that may fit.
fn candidates(views: &[ScaledPair], pixels: &[[i64; 2]], size: [i64; 2], radius: f64) -> Vec<Motion> {
    let few: Vec<[f64; 2]> = thin(&views[0].points(pixels), 192).collect();

    let kinds = [MotionKind::Shift, MotionKind::Rotation, MotionKind::Zoom];
    let mut motions = kinds.map(Motion::none).to_vec();
    let is_far = motions[0].score(&views[0], &few) > 0.02;
    for kind in kinds.into_iter().filter(|_| is_far) {
        let guesses = guesses(kind, size, views[0].cell as f64).into_iter();
        let mut scored: Vec<_> = guesses.map(|guess| (guess.score(&views[0], &few), guess)).collect();
        scored.sort_by(|a, b| a.0.total_cmp(&b.0));
        motions.extend(scored.iter().take(3).map(|&(_, guess)| guess));
    }
    for (level, view) in views.iter().enumerate() {
        let points = view.points(pixels);
        let refined = motions.iter().map(|motion| motion.refined(view, &points, radius));
        let mut scored: Vec<_> = refined.map(|motion| (motion.score(view, &points), motion)).collect();
        scored.sort_by(|a, b| a.0.total_cmp(&b.0));
        let bound = f64::min(0.9, scored.first().map_or(0.0, |(score, _)| 3.0 * score + 0.01));
        motions.clear();
        // From the second view on, only the best of each kind goes on.
        for (_, motion) in scored.into_iter().filter(|&(score, _)| score < bound) {
            if level == 0 || motions.iter().all(|kept| kept.kind != motion.kind) {
                motions.push(motion);
            }
        }
    }
    motions
}

pub(super) fn shift_rotation_or_zoom(evidence: &Evidence) -> Option<Cause> {
    if gain::is_linear(evidence) {
        return None;
    }
    // Trying each short shift is exact, and needs no broad shapes to go by.
    let (short_shift, size) = (geometry::shift(evidence), evidence.size());
    if size.iter().any(|&side| side < MIN_SIDE) {
        return short_shift;
    }
    let probes = evidence.spread().iter().take(384).copied().chain(thin(evidence.suspects(), 256));
    let pixels: Vec<[i64; 2]> = probes.map(|probe| probe.at).collect();
    let rival = match short_shift {
        Some(Cause::Shift { x, y }) => Some(Motion { offset: [-x, -y], ..Motion::none(MotionKind::Shift) }),
        _ => None,
    };
    if rival.is_some_and(|rival| rival.is_exact(&ScaledPair::new(evidence, 1), &pixels)) {
        return short_shift;
    }

    let (views, radius) = (ScaledPair::pyramid(evidence), size[0].max(size[1]) as f64 / 2.0);
    let is_shift = |motion: &Motion| motion.kind == MotionKind::Shift;
    let is_felt = |motion: &Motion| match is_shift(motion) {
        true => motion.offset.iter().any(|pixels| pixels.abs() > 0.125),
        false => motion.reach(radius) > 0.15 && motion.scale.iter().all(|scale| (0.2..5.0).contains(scale)),
    };
    let motions = candidates(&views, &pixels, size, radius).into_iter().chain(rival).filter(is_felt);
    let finer = &views[usize::from(views.len() > 1)..];
    let judged = motions.filter_map(|motion| Some((motion.unexplained(finer, &pixels)?, motion)));
    // A turn or a zoom has more freedom than a shift, and must earn it.
    let rank = |(share, motion): &(f64, Motion)| if is_shift(motion) { *share } else { 2.0 * share + 1e-4 };
    let best = judged.min_by(|a, b| rank(a).total_cmp(&rank(b)));
    let motion = match best {
        Some((share, motion)) if !is_shift(&motion) || (rival.is_none() && share < 0.05) => motion,
        _ => rival?,
    };
    (!views.iter().take(2).any(|view| motion.is_outdone(view, &pixels))).then(|| motion.cause())
}
