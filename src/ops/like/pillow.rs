//! Pillow's `Image.resize`. Its result shows the order of these floating-point steps, so they must keep it.

use super::push;
use crate::error::Result;
use crate::image::check_size;
use crate::ops::{Lowering, Scale};
use crate::pass::len;
use crate::pass::replica::{PILLOW_BITS, PillowAxis, Replica};
use crate::sampling::weights::{Stretch, Weights};
use crate::sampling::{Edge, Filter};

/// Appends a pass for each axis that changes, as one must. Without an `edge`, taps outside the image are dropped.
pub(super) fn lower(
    scale: &Scale,
    edge: Option<Edge>,
    weighs_by_alpha: bool,
    stretches: &[Stretch; 2],
    lowering: &mut Lowering,
) -> Result<()> {
    let lost = stretches.each_ref().map(|stretch| stretch.source_len - stretch.scaled_len);
    let order = if lost[1] > 0 && lost[1] > 2 * lost[0] { [1, 0] } else { [0, 1] };
    let changed = order.into_iter().filter(|&axis| lost[axis] != 0);
    let tables = changed.map(|axis| Ok((axis, weights(scale, edge, &stretches[axis])?)));
    let mut tables = tables.collect::<Result<Vec<_>>>()?;
    // The first pass also crops the other axis: to what the second reads, or to what is kept if there is none.
    let mut passed = stretches[1 - tables[0].0].kept.clone();
    if let Some((_, second)) = tables.get_mut(1) {
        passed = second.footprint(0..second.taps.len() as i64);
        second.taps.iter_mut().for_each(|taps| taps.first -= passed.start as i32);
    }
    let last = tables.len() - 1;
    for (index, (axis, weights)) in tables.into_iter().enumerate() {
        let (mut size, offset) = ([len(&passed); 2], passed.start);
        (size[axis], passed) = (weights.taps.len(), 0..weights.taps.len() as i64);
        let (multiplies, divides) = (weighs_by_alpha && index == 0, weighs_by_alpha && index == last);
        push(lowering, size, Replica::Pillow(PillowAxis { axis, weights, offset, multiplies, divides }));
    }
    Ok(())
}

/// The source's length passes through f32.
fn step(stretch: &Stretch) -> f64 {
    f64::from(stretch.source_len as f32) / stretch.scaled_len as f64
}

/// Each is the one before plus a step, so rounding errors add up, from the first pixel that a crop leaves out.
pub(super) fn nearest_positions(stretch: &Stretch) -> Result<impl Iterator<Item = f64>> {
    check_size(stretch.scaled_len as u64, 1, u64::MAX)?;
    let step = step(stretch);
    Ok(std::iter::successors(Some(0.5 * step), move |position| Some(position + step)).skip(stretch.kept.start as usize))
}

fn weights(scale: &Scale, edge: Option<Edge>, stretch: &Stretch) -> Result<Weights> {
    let (filter, step, source_len) = (scale.filter, step(stretch), stretch.source_len);
    let widening = if scale.antialias || filter == Filter::Area { step.max(1.0) } else { 1.0 };
    let (reach, narrowing) = (0.5 * filter.taps() as f64 * widening, 1.0 / widening);
    let most_taps = (2.0 * reach).ceil() as usize + 1;
    Weights::build(stretch.kept.clone(), most_taps, edge.unwrap_or(Edge::Clamp), source_len, |pixel| {
        let centre = (pixel as f64 + 0.5) * step;
        let [mut first, mut end] = [centre - reach, centre + reach].map(|bound| (bound + 0.5).floor() as i64);
        if edge.is_none() {
            first = first.clamp(0, source_len - 1);
            end = end.min(source_len);
        }
        let taps = first..end.clamp(first + 1, first + most_taps as i64);
        let mut weights: Vec<f64> = taps.map(|tap| kernel(filter, (tap as f64 - centre + 0.5) * narrowing)).collect();
        let sum: f64 = weights.iter().sum();
        for weight in weights.iter_mut().filter(|_| sum != 0.0) {
            let scaled = *weight / sum * f64::from(1 << PILLOW_BITS);
            *weight = (scaled + 0.5f64.copysign(scaled)).trunc();
        }
        (first, weights)
    })
}

/// Our Catmull-Rom is factored in another way, and so rounds differently.
fn kernel(filter: Filter, offset: f64) -> f64 {
    match (filter, offset.abs()) {
        (Filter::Cubic, x @ ..1.0) => (1.5 * x - 2.5) * x * x + 1.0,
        (Filter::Cubic, x @ ..2.0) => -0.5 * (((x - 5.0) * x + 8.0) * x - 4.0),
        _ => filter.kernel(offset),
    }
}
