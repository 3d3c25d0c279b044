//! OpenCV's `resize` for bytes. Its result shows the order and the types of these steps, so they must keep both.

use crate::error::Result;
use crate::pass::replica::{OpencvAxes, OpencvSums};
use crate::sampling::weights::{Stretch, Weights};
use crate::sampling::{Edge, Filter};

/// A linear weight of one.
const UNIT: f32 = 2048.0;
/// An area that covers no more of a pixel than this leaves it out.
const SLIVER: f64 = 1e-3;

fn factor(stretch: &Stretch) -> f64 {
    stretch.scaled_len as f64 / stretch.source_len as f64
}

/// The source length of one output pixel. By way of the factor, some whole ratios such as 49 come out inexact.
pub(super) fn step(stretch: &Stretch) -> f64 {
    1.0 / factor(stretch)
}

pub(super) fn axes(stretches: &[Stretch; 2], filter: Filter, channels: usize) -> Result<OpencvAxes> {
    let steps = stretches.each_ref().map(step);
    let sums = if steps == [2.0; 2] {
        // Both filters then average four pixels. Halves round up, as linear sums do, unless there are two channels.
        if channels == 2 { OpencvSums::Whole } else { OpencvSums::Quarters }
    } else if filter == Filter::Linear || steps.iter().any(|&step| step < 1.0) {
        OpencvSums::Quarters
    } else if steps.iter().all(|step| (step - step.round()).abs() < f64::EPSILON) {
        OpencvSums::Whole
    } else {
        OpencvSums::Floats
    };
    let by_area = filter == Filter::Area && steps != [2.0; 2];
    let table = |axis: usize| {
        let (stretch, step) = (&stretches[axis], steps[axis]);
        let most_taps = if sums == OpencvSums::Quarters { 2 } else { step.ceil() as usize + 2 };
        // This edge leaves a row outside the image a tap of its own, which is truncated on its own.
        Weights::build(stretch.kept.clone(), most_taps, Edge::Border, stretch.source_len, |pixel| match sums {
            OpencvSums::Quarters => pair(stretch, pixel, by_area, axis == 0),
            OpencvSums::Whole => (pixel * step.round() as i64, vec![1.0; step.round() as usize]),
            OpencvSums::Floats => coverage(stretch, pixel),
        })
    };
    Ok(OpencvAxes { across: table(0)?, down: table(1)?, sums })
}

/// Two taps: linear ones, or what `area` becomes on both axes if either grows.
fn pair(stretch: &Stretch, pixel: i64, by_area: bool, stays_inside: bool) -> (i64, Vec<f64>) {
    let (first, fraction) = if by_area {
        let first = (pixel as f64 * step(stretch)).floor();
        let beyond = ((pixel + 1) as f64 - (first + 1.0) * factor(stretch)) as f32;
        (first as i64, beyond.max(0.0).fract())
    } else {
        let position = ((pixel as f64 + 0.5) * step(stretch) - 0.5) as f32;
        (position.floor() as i64, position - position.floor())
    };
    let last = stretch.source_len - 1;
    if stays_inside && !(0..last).contains(&first) {
        return (first.clamp(0, last), vec![UNIT.into()]);
    }
    (first, [1.0 - fraction, fraction].map(|share| (share * UNIT).round_ties_even().into()).into())
}

/// The share that each source pixel has of an output pixel's area.
fn coverage(stretch: &Stretch, pixel: i64) -> (i64, Vec<f64>) {
    let (step, source_len) = (step(stretch), stretch.source_len as f64);
    let start = pixel as f64 * step;
    let (end, length) = (start + step, step.min(source_len - start));
    let whole_end = end.floor().min(source_len - 1.0);
    let whole_start = start.ceil().min(whole_end);
    let [before, after] = [whole_start - start, (end - whole_end).min(1.0).min(length)];
    let [before, after] = [before, after].map(|part| (part > SLIVER).then_some(part));
    let parts = before.into_iter().chain((whole_start as i64..whole_end as i64).map(|_| 1.0)).chain(after);
    (whole_start as i64 - i64::from(before.is_some()), parts.map(|part| part / length).collect())
}
