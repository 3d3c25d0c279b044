//! Hypotheses that one image is the other moved, turned or scaled: a search on small copies, then Gauss-Newton steps
//! on ever finer ones.

use super::evidence::{Evidence, mean, thin, variance};
use super::least_squares::{error, solve};
use super::views::ScaledPair;
use super::words::short;
use super::{Cause, gain, geometry};

/// Smaller images are tried for short shifts only.
const MIN_SIDE: i64 = 16;

#[derive(Clone, Copy, PartialEq)]
enum MotionKind {
    Shift,
    Rotation,
    Zoom,
}

/// Leads from a point of the right image to the point of the left one that shows the same.
#[derive(Clone, Copy)]
struct Motion {
    kind: MotionKind,
    angle: f64,
    scale: [f64; 2],
    offset: [f64; 2],
}

/// Mean squares over the part that both images show.
struct Misfit {
    /// Of the errors once the motion is undone.
    error: f64,
    /// Of the values about their mean.
    detail: f64,
}

impl Motion {
    fn none(kind: MotionKind) -> Self {
        Self { kind, angle: 0.0, scale: [1.0; 2], offset: [0.0; 2] }
    }

    fn mapping(self) -> impl Fn([f64; 2]) -> [f64; 2] {
        let (sin, cos) = libm::sincos(self.angle);
        move |[x, y]| {
            let (x, y) = (x * self.scale[0], y * self.scale[1]);
            [x * cos - y * sin + self.offset[0], x * sin + y * cos + self.offset[1]]
        }
    }

    /// The same turn or zoom, which takes `from` to `to`.
    fn taking(self, from: [f64; 2], to: [f64; 2]) -> Self {
        let moved = Self { offset: [0.0; 2], ..self }.mapping()(from);
        Self { offset: [to[0] - moved[0], to[1] - moved[1]], ..self }
    }

    /// A motion never both turns and scales, so their order does not matter.
    fn inverse(self) -> Self {
        Self { angle: -self.angle, scale: self.scale.map(f64::recip), ..self }.taking(self.offset, [0.0; 2])
    }

    fn leading_from(self, side: usize) -> Self {
        if side == 1 { self } else { self.inverse() }
    }

    /// Each of `points` with the point that it is led to, where the view holds that.
    fn pairs(self, view: &ScaledPair, points: &[[f64; 2]]) -> impl Iterator<Item = [[f64; 2]; 2]> {
        let mapping = self.mapping();
        points.iter().map(move |&point| [point, mapping(point)]).filter(|&[_, source]| view.holds(source))
    }

    /// How well the `target` side is had by resampling the other. `None` if they overlap too little.
    fn misfit(self, view: &ScaledPair, points: &[[f64; 2]], target: usize) -> Option<Misfit> {
        let pairs = self.leading_from(target).pairs(view, points);
        let values: Vec<[f64; 2]> =
            pairs.map(|[point, source]| [view.at(target, point), view.at(1 - target, source)]).collect();
        let error = mean(values.iter().map(|[target, source]| (target - source).powi(2)));
        let detail = mean((0..2).map(|side| variance(values.iter().map(|values| values[side]))));
        (values.len() * 10 >= points.len().max(160) && detail > 0.0).then_some(Misfit { error, detail })
    }

    /// The share of the images' detail that does not match.
    fn score(self, view: &ScaledPair, points: &[[f64; 2]]) -> f64 {
        self.misfit(view, points, 1).map_or(f64::INFINITY, |misfit| misfit.error / misfit.detail)
    }

    fn refined(mut self, view: &ScaledPair, points: &[[f64; 2]], radius: f64) -> Self {
        let [turns, zooms] = [MotionKind::Rotation, MotionKind::Zoom].map(|kind| f64::from(self.kind == kind));
        for _ in 0..6 {
            let row = |[point, source]: [[f64; 2]; 2]| {
                let [dx, dy] = view.slope(0, source);
                let turning = dy * (source[0] - self.offset[0]) - dx * (source[1] - self.offset[1]);
                let terms = [turns * turning, zooms * dx * point[0], zooms * dy * point[1], dx, dy];
                (terms, view.at(1, point) - view.at(0, source))
            };
            let rows: Vec<_> = self.pairs(view, points).map(row).collect();
            let step @ [angle, across, down, x, y] = solve(&rows);
            self.angle += angle;
            self.scale = [self.scale[0] + across, self.scale[1] + down];
            self.offset = [self.offset[0] + x, self.offset[1] + y];
            let length = (angle.abs() + across.abs() + down.abs()) * radius + x.abs() + y.abs();
            if length < 0.03 * view.cell as f64 || error(&rows, step) > 0.95 * error(&rows, [0.0; 5]) {
                break;
            }
        }
        self
    }

    /// The error at each point of the `target` side, before and after the other is resampled.
    fn errors(self, view: &ScaledPair, points: &[[f64; 2]], target: usize) -> impl Iterator<Item = [f64; 2]> {
        let pairs = self.leading_from(target).pairs(view, points);
        pairs.map(move |ends| ends.map(|end| (view.at(1 - target, end) - view.at(target, ends[0])).abs()))
    }

    /// The least share of the difference that it leaves in any view, if it is convincing there.
    fn unexplained(self, views: &[ScaledPair], pixels: &[[i64; 2]]) -> Option<f64> {
        let share = |view: &ScaledPair, target: usize| {
            let points = view.points(pixels);
            let Misfit { error, detail } = self.misfit(view, &points, target)?;
            let share = error / mean(self.errors(view, &points, target).map(|[before, _]| before * before));
            let is_worse =
                |other: Self, times| other.misfit(view, &points, target).is_none_or(|fit| fit.error > times * error);
            // Noise cannot be resampled well, but it matches in one place only.
            let nudged = Self { offset: self.offset.map(|pixels| pixels + 1.5), ..self };
            let is_close =
                || error < 0.04 * detail || (view.cell == 1 && error < 0.4 * detail && is_worse(nudged, 4.0));
            // Interpolating also smooths away noise and sharpening, but does that as well in the opposite direction.
            (share < 0.15 && is_close() && is_worse(self.inverse(), 5.0)).then_some(share)
        };
        let least = views.iter().flat_map(|view| [share(view, 0), share(view, 1)]).flatten().min_by(f64::total_cmp)?;
        // One strong edge may outweigh all the rest, so most pixels must gain too.
        let (whole, points) = views.last().map(|view| (view, view.points(pixels)))?;
        let gaining = |target| {
            let changed = self.errors(whole, &points, target).filter(|[before, after]| before != after);
            mean(changed.map(|[before, after]| f64::from(after < before)))
        };
        (gaining(0) > 0.6 || gaining(1) > 0.6).then_some(least)
    }

    /// How far its turn or zoom moves a point at `radius`.
    fn reach(self, radius: f64) -> f64 {
        radius * self.scale.iter().map(|scale| (scale - 1.0).abs()).fold(self.angle.abs(), f64::max)
    }

    fn cause(self) -> Cause {
        match self.kind {
            MotionKind::Shift => {
                let [x, y] = self.offset.map(|pixels| (-4.0 * pixels).round() / 4.0 + 0.0);
                Cause::Shift { x, y }
            }
            MotionKind::Rotation => {
                Cause::Rotation { degrees: short((self.angle.to_degrees() + 180.0).rem_euclid(360.0) - 180.0, 2) }
            }
            MotionKind::Zoom => Cause::Zoom { x: short(1.0 / self.scale[0], 4), y: short(1.0 / self.scale[1], 4) },
        }
    }
}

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

/// `rival` is a motion that was found by other means.
fn best_motion(evidence: &Evidence, rival: Option<Motion>) -> Option<Motion> {
    let (views, size) = (ScaledPair::pyramid(evidence), evidence.size());
    let radius = size[0].max(size[1]) as f64 / 2.0;
    let pixels: Vec<[i64; 2]> = evidence
        .spread()
        .iter()
        .take(384)
        .copied()
        .chain(thin(evidence.suspects(), 256))
        .map(|probe| probe.at)
        .collect();
    let few: Vec<[f64; 2]> = thin(&views[0].points(&pixels), 192).collect();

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
        let points = view.points(&pixels);
        let refined = motions.iter().map(|motion| motion.refined(view, &points, radius));
        let mut scored: Vec<_> = refined.map(|motion| (motion.score(view, &points), motion)).collect();
        scored.sort_by(|a, b| a.0.total_cmp(&b.0));
        let bound = f64::min(0.9, 3.0 * scored.first()?.0 + 0.01);
        motions.clear();
        // After the second view, only the best of each kind goes on.
        for (_, motion) in scored.into_iter().filter(|&(score, _)| score < bound) {
            if level == 0 || motions.iter().all(|kept| kept.kind != motion.kind) {
                motions.push(motion);
            }
        }
    }
    motions.extend(rival);
    let is_felt = |motion: &Motion| match motion.kind {
        MotionKind::Shift => motion.offset.iter().any(|pixels| pixels.abs() > 0.125),
        _ => motion.reach(radius) > 0.15 && motion.scale.iter().all(|scale| (0.2..5.0).contains(scale)),
    };
    let finer = &views[usize::from(views.len() > 1)..];
    let judged =
        motions.into_iter().filter(is_felt).filter_map(|motion| Some((motion.unexplained(finer, &pixels)?, motion)));
    // A turn or a zoom has more freedom than a shift, and must earn it.
    let rank =
        |&(share, motion): &(f64, Motion)| if motion.kind == MotionKind::Shift { share } else { 2.0 * share + 1e-4 };
    let (share, best) = judged.min_by(|a, b| rank(a).total_cmp(&rank(b)))?;
    // A shear that moves one object looks much like a shift.
    (best.kind != MotionKind::Shift || share < 0.05).then_some(best)
}

pub(super) fn shift_rotation_or_zoom(evidence: &Evidence) -> Option<Cause> {
    if gain::is_linear(evidence) {
        return None;
    }
    // Trying each short shift is exact, and needs no broad shapes to go by.
    let short_shift = geometry::shift(evidence);
    let rival = match short_shift {
        Some(Cause::Shift { x, y }) => Some(Motion { offset: [-x, -y], ..Motion::none(MotionKind::Shift) }),
        _ => None,
    };
    let is_large = evidence.size().iter().all(|&side| side >= MIN_SIDE);
    match is_large.then(|| best_motion(evidence, rival)).flatten() {
        Some(motion) if motion.kind != MotionKind::Shift => Some(motion.cause()),
        found => short_shift.or(found.map(Motion::cause)),
    }
}
