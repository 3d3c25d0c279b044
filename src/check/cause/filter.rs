//! The hypothesis that both images were resampled alike, one at the nearest pixel and one with a filter.

use super::Cause;
use super::evidence::{Evidence, MIN_PROBES, mean, share, thin};
use super::least_squares::least_error;
use crate::check::pair::Levels;

/// The radius of the blurs that are ruled out.
const REACH: i64 = 3;

/// A pixel and the eight around it, by rows.
pub(super) fn neighbours([x, y]: [i64; 2]) -> [[i64; 2]; 9] {
    std::array::from_fn(|index| [x + index as i64 % 3 - 1, y + index as i64 / 3 - 1])
}

/// The [`neighbours`] in grey.
#[derive(Clone, Copy)]
struct GreyWindow([f64; 9]);

impl GreyWindow {
    fn centre(self) -> f64 {
        self.0[4]
    }

    fn bounds(self) -> [f64; 2] {
        [f64::min, f64::max].map(|pick| self.0.into_iter().fold(self.centre(), pick))
    }

    fn contrast(self) -> f64 {
        self.bounds()[1] - self.bounds()[0]
    }

    fn roughness(self) -> f64 {
        [[1, 7], [3, 5]].iter().map(|&[a, b]| (self.0[a] + self.0[b] - 2.0 * self.centre()).powi(2)).sum()
    }
}

/// One pixel of the jagged image and of the smooth one.
#[derive(Clone, Copy)]
struct FilterProbe {
    at: [i64; 2],
    jagged: GreyWindow,
    smooth: GreyWindow,
}

impl FilterProbe {
    fn errors(&self) -> GreyWindow {
        GreyWindow(std::array::from_fn(|index| self.jagged.0[index] - self.smooth.0[index]))
    }

    fn error(&self) -> f64 {
        self.jagged.centre() - self.smooth.centre()
    }
}

pub(super) fn nearest(evidence: &Evidence) -> Option<Cause> {
    let (sides, size) = (evidence.pair.sides(), evidence.size());
    let is_inside = |at: &[i64; 2]| (0..2).all(|axis| (REACH..size[axis] - REACH).contains(&at[axis]));
    let pixels: Vec<[i64; 2]> = thin(evidence.all(), 1024).map(|probe| probe.at).filter(is_inside).collect();
    let around = sides
        .map(|side| pixels.iter().map(|&at| GreyWindow(neighbours(at).map(|at| side.grey(at)))).collect::<Vec<_>>());
    let roughness = around.each_ref().map(|around| mean(around.iter().map(|place| place.roughness())));
    let [jagged, smooth] = if roughness[1] > roughness[0] { [1, 0] } else { [0, 1] };
    let probe =
        |index: usize| FilterProbe { at: pixels[index], jagged: around[jagged][index], smooth: around[smooth][index] };
    let mut probes: Vec<FilterProbe> = (0..pixels.len()).map(probe).collect();
    if roughness[jagged] < 1.7 * roughness[smooth] || !errors_follow_contrast(&mut probes) {
        return None;
    }

    probes.sort_by(|a, b| b.error().abs().total_cmp(&a.error().abs()));
    let worst = &probes[..probes.iter().take_while(|probe| probe.error() != 0.0).count() / 3];
    let step = sides[0].step.max(sides[1].step);
    // A filter gives a value between those of the nearest pixels; a median gives one of them.
    let between = share(worst, |probe| {
        let [low, high] = probe.jagged.bounds();
        (low - step..=high + step).contains(&probe.smooth.centre())
    });
    let copied = share(worst, |probe| {
        let (value, around) = (sides[smooth].pixel(probe.at), neighbours(probe.at).map(|at| sides[jagged].pixel(at)));
        (0..4).all(|c| around.iter().any(|pixel| (pixel[c] - value[c]).abs() <= 0.51 * step))
    });

    // After enlarging by a whole factor, linear is a mere blur of nearest, whose rows and columns repeat.
    let repeats =
        || share(thin(worst, 24), |probe| (0..2).all(|axis| has_twin(sides[jagged], probe.at, axis, worst))) > 0.9;
    let is_no_blur = || {
        let rounding = evidence.pair.layout.channels as f64 * step * step / 6.0;
        let energy = mean(probes.iter().map(|probe| probe.error().powi(2)));
        let left_over = |from: usize| (convolution_error(sides[from], sides[1 - from], &pixels) - rounding) / energy;
        // Two blurs of one image differ smoothly; the errors of nearest change from pixel to pixel.
        let is_fine_grained = mean(probes.iter().map(|probe| probe.errors().roughness())) > 5.0 * energy;
        between > 0.95 && is_fine_grained && left_over(jagged) > 0.007 && left_over(smooth) > 0.3
    };
    let fits = worst.len() >= MIN_PROBES && between > 0.75 && copied < 0.9 && (repeats() || is_no_blur());
    fits.then_some(Cause::Filter { second: jagged == 1 })
}

/// Whether the errors are unbiased and grow with the contrast, as those of noise or compression do not.
fn errors_follow_contrast(probes: &mut [FilterProbe]) -> bool {
    probes.sort_by(|a, b| a.smooth.contrast().total_cmp(&b.smooth.contrast()));
    let size = |part: &[FilterProbe]| mean(part.iter().map(|probe| probe.error().abs()));
    let (flat, busy) = (&probes[..probes.len() / 4], &probes[probes.len() - probes.len() / 8..]);
    size(flat) < 0.4 * size(busy)
        && size(busy) > 0.06 * mean(busy.iter().map(|probe| probe.smooth.contrast()))
        && mean(probes.iter().map(FilterProbe::error)).abs() < 0.3 * size(probes)
}

/// Whether the column (for `axis` 0) or row through `at` equals one beside it, wherever it passes `others`.
fn has_twin(image: &Levels, at: [i64; 2], axis: usize, others: &[FilterProbe]) -> bool {
    let pixel = |place: i64, [x, y]: [i64; 2]| image.pixel(if axis == 0 { [place, y] } else { [x, place] });
    [-1, 1]
        .iter()
        .any(|step| thin(others, 96).all(|other| pixel(at[axis], other.at) == pixel(at[axis] + step, other.at)))
}

/// The mean squared error of the symmetric convolution of `source` that comes nearest to `target`. A blur leaves none.
fn convolution_error(source: &Levels, target: &Levels, pixels: &[[i64; 2]]) -> f64 {
    let rows: Vec<_> = thin(pixels, 512)
        .map(|[x, y]| {
            let (centre, mut terms) = (source.grey([x, y]), [0.0; ((REACH + 1) * (REACH + 1)) as usize]);
            for (dx, dy) in (-REACH..=REACH).flat_map(|dy| (-REACH..=REACH).map(move |dx| (dx, dy))) {
                terms[(dy.abs() * (REACH + 1) + dx.abs()) as usize] += source.grey([x + dx, y + dy]) - centre;
            }
            (terms, target.grey([x, y]) - centre)
        })
        .collect();
    least_error(&rows)
}
