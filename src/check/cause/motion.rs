//! A shift, a turn or a zoom, and how well it leads from one image to the other.

use super::Cause;
use super::evidence::{mean, variance};
use super::least_squares::{error, least_error, solve};
use super::views::ScaledPair;
use super::words::short;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum MotionKind {
    Shift,
    Rotation,
    Zoom,
}

/// Leads from a point of the right image to the point of the left one that shows the same.
#[derive(Clone, Copy)]
pub(super) struct Motion {
    pub kind: MotionKind,
    pub angle: f64,
    pub scale: [f64; 2],
    pub offset: [f64; 2],
}

/// Mean squares over the part that both images show.
struct Misfit {
    /// Of the errors once the motion is undone.
    error: f64,
    /// Of the values about their mean.
    detail: f64,
}

impl Motion {
    pub fn none(kind: MotionKind) -> Self {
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
    pub fn taking(self, from: [f64; 2], to: [f64; 2]) -> Self {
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
    pub fn score(self, view: &ScaledPair, points: &[[f64; 2]]) -> f64 {
        self.misfit(view, points, 1).map_or(f64::INFINITY, |misfit| misfit.error / misfit.detail)
    }

    /// For each point: how its value follows each entry of an affine matrix, by rows, and the error that is left.
    fn linearised(self, view: &ScaledPair, points: &[[f64; 2]]) -> Vec<([f64; 6], f64)> {
        let row = |[[x, y], source]: [[f64; 2]; 2]| {
            let [dx, dy] = view.slope(0, source);
            ([dx * x, dx * y, dx, dy * x, dy * y, dy], view.at(1, [x, y]) - view.at(0, source))
        };
        self.pairs(view, points).map(row).collect()
    }

    /// The same for the angle, the scales and the offset, with zeros for those that its kind keeps fixed.
    fn own_terms(self, rows: &[([f64; 6], f64)]) -> Vec<([f64; 5], f64)> {
        let [turns, zooms] = [MotionKind::Rotation, MotionKind::Zoom].map(|kind| f64::from(self.kind == kind));
        let (sin, cos) = libm::sincos(self.angle);
        let terms =
            |[a, b, c, d, e, f]: [f64; 6]| [turns * ((d - b) * cos - (a + e) * sin), zooms * a, zooms * e, c, f];
        rows.iter().map(|&(affine, target)| (terms(affine), target)).collect()
    }

    /// Whether a freer matrix fits much better, as it does for a shear that moves one object.
    pub fn is_outdone(self, view: &ScaledPair, pixels: &[[i64; 2]]) -> bool {
        let points = view.points(pixels);
        let (rows, before) = (self.linearised(view, &points), self.error_before(view, &points, 1));
        let own = least_error(&self.own_terms(&rows));
        own > 0.025 * before && least_error(&rows) < 0.6 * own
    }

    pub fn refined(mut self, view: &ScaledPair, points: &[[f64; 2]], radius: f64) -> Self {
        for _ in 0..6 {
            let rows = self.own_terms(&self.linearised(view, points));
            let step @ [angle, across, down, x, y] = solve(&rows);
            self.angle += angle;
            self.scale = [self.scale[0] + across, self.scale[1] + down];
            self.offset = [self.offset[0] + x, self.offset[1] + y];
            let length = (angle.abs() + across.abs() + down.abs()) * radius + x.abs() + y.abs();
            if length < 0.03 * view.cell as f64 || error(&rows, step) > 0.985 * error(&rows, [0.0; 5]) {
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

    fn error_before(self, view: &ScaledPair, points: &[[f64; 2]], target: usize) -> f64 {
        mean(self.errors(view, points, target).map(|[before, _]| before * before))
    }

    /// Whether it leaves too little for another motion to explain.
    pub fn is_exact(self, view: &ScaledPair, pixels: &[[i64; 2]]) -> bool {
        let points = view.points(pixels);
        let fits = |target| {
            self.misfit(view, &points, target)
                .is_some_and(|fit| fit.error < 1e-3 * self.error_before(view, &points, target))
        };
        fits(1) || fits(0)
    }

    /// The least share of the difference that it leaves in any view, if it is convincing there.
    pub fn unexplained(self, views: &[ScaledPair], pixels: &[[i64; 2]]) -> Option<f64> {
        let share = |view: &ScaledPair, target: usize| {
            let points = view.points(pixels);
            let Misfit { error, detail } = self.misfit(view, &points, target)?;
            let share = error / self.error_before(view, &points, target);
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
    pub fn reach(self, radius: f64) -> f64 {
        radius * self.scale.iter().map(|scale| (scale - 1.0).abs()).fold(self.angle.abs(), f64::max)
    }

    pub fn cause(self) -> Cause {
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
