//! Scaling with the arithmetic of Pillow, torchvision and OpenCV. Sizes, cropping and padding stay with `scale`.

mod opencv;
mod pillow;

use super::lowering::View;
use super::{Alpha, Like, Lowering, Scale, Step};
use crate::error::{Error, Result};
use crate::image::Depth;
use crate::memory;
use crate::pass::len;
use crate::pass::replica::Replica;
use crate::sampling::weights::Stretch;
use crate::sampling::{Edge, Filter, Side};

/// Refuses what the step's library, if it names one, does not do.
pub(super) fn check(step: &Step, scale: &Scale) -> Result<()> {
    let Some(like) = step.like else { return Ok(()) };
    let refuse = |flag, reason: &str| Err(Error::option(flag, format!("--like {} {reason}", name(like))));
    let is_opencv = like == Like::Opencv;
    match scale.filter {
        Filter::Nearest | Filter::Linear | Filter::Area => {}
        Filter::Cubic if is_opencv => {
            return refuse(
                "--filter",
                "has no cubic, whose result depends on how OpenCV was built; try linear or area",
            );
        }
        _ if is_opencv => return refuse("--filter", "takes nearest, linear or area"),
        Filter::Cubic | Filter::Lanczos3 => {}
        _ => return refuse("--filter", "takes nearest, linear, cubic, lanczos3 or area"),
    }
    match step.edge {
        None | Some(Edge::Clamp) => {}
        _ if is_opencv => return refuse("--edge", "takes only clamp"),
        Some(Edge::Mirror | Edge::Mirror101) => {}
        _ => return refuse("--edge", "takes clamp, mirror or mirror101; without one, taps outside are dropped"),
    }
    if step.linear_light == Some(true) {
        refuse("--linear-light", "filters stored values; leave out one of the two")
    } else if is_opencv && step.alpha == Some(Alpha::Weighted) {
        refuse("--alpha", "filters plain channels; to weight colour by alpha, try --like pillow")
    } else if step.depth.is_some_and(|depth| depth != Depth::U8) {
        refuse("--depth", "covers only 8 bits")
    } else {
        Ok(())
    }
}

fn name(like: Like) -> String {
    format!("{like:?}").to_lowercase()
}

/// Refuses an image that is not of full bytes, unless the step asks for those. They are then made before the work.
pub(super) fn admit(step: &Step, lowering: &mut Lowering) -> Result<()> {
    lowering.narrow(step.depth);
    let held = match (lowering.layout.depth, lowering.layout.maxval) {
        _ if lowering.palette.is_some() => return Ok(()),
        (Depth::U8, 255) => return Ok(()),
        (Depth::U8, maxval) => format!("a maxval of {maxval}"),
        (Depth::U16, _) => "16 bits".into(),
        (Depth::F32, _) => "floats".into(),
    };
    let name = step.like.map(name).unwrap_or_default();
    Err(Error::option("--like", format!("{name} covers only 8 bits, and this image has {held}; add --depth 8")))
}

pub(super) fn resample(
    step: &Step,
    scale: &Scale,
    view: View,
    stretches: &[Stretch; 2],
    lowering: &mut Lowering,
) -> Result<()> {
    if step.like == Some(Like::Opencv) {
        let axes = opencv::axes(stretches, scale.filter, lowering.layout.channels)?;
        push(lowering, stretches.each_ref().map(|stretch| len(&stretch.kept)), Replica::Opencv(axes));
        Ok(())
    } else {
        pillow::lower(scale, step.edge, view.coding.weighted, stretches, lowering)
    }
}

/// No pass here makes more pixels than the source or the result has, and those are within the limits.
fn push(lowering: &mut Lowering, [width, height]: [usize; 2], replica: Replica) {
    lowering.push(View::PLAIN, Side::plain(lowering.layout.resized(width as u32, height as u32)), replica);
}

/// The source pixel that each kept pixel copies.
pub(super) fn nearest(like: Like, stretch: &Stretch) -> Result<Vec<i64>> {
    memory::check_table(8 * len(&stretch.kept) as u64)?;
    let mut indices = memory::zeroed(len(&stretch.kept))?;
    let mut fill = |positions: &mut dyn Iterator<Item = f64>| {
        for (index, position) in indices.iter_mut().zip(positions) {
            *index = (position as i64).min(stretch.source_len - 1);
        }
    };
    match like {
        Like::Opencv => fill(&mut stretch.kept.clone().map(|pixel| pixel as f64 * opencv::step(stretch))),
        _ => fill(&mut pillow::nearest_positions(stretch)?),
    }
    Ok(indices)
}
