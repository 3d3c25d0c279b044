//! Several sizes of one image: the levels that [`Size::Mips`] stands for, and the work that all sizes have in common.

use super::plan::{Plan, Subject};
use super::{Operation, Scale, Size, Step};
use std::borrow::Cow;

fn mips_step(steps: &[Step]) -> Option<usize> {
    steps.iter().position(|step| matches!(step.operation, Operation::Scale(Scale { size: Size::Mips, .. })))
}

pub(crate) fn has_mips(steps: &[Step]) -> bool {
    mips_step(steps).is_some()
}

/// How many levels `steps` make of `subject`. Where the earlier steps fail, one.
pub(crate) fn mip_levels(subject: &Subject, steps: &[Step]) -> u32 {
    let earlier = Plan::for_subject(subject, &steps[..mips_step(steps).unwrap_or(0)], None, u64::MAX);
    earlier.map_or(1, |plan| plan.output().width.max(plan.output().height).ilog2() + 1)
}

/// The steps that make one level.
pub(crate) fn at_level(steps: &[Step], level: Option<u32>) -> Cow<'_, [Step]> {
    let mut steps = Cow::Borrowed(steps);
    if let Some((level, place)) = level.zip(mips_step(&steps))
        && let Operation::Scale(scale) = &mut steps.to_mut()[place].operation
    {
        scale.size = Size::Level(level);
    }
    steps
}

/// How many of their first passes two plans for one subject have in common. Only steps that part at the size of a
/// `scale` are known to have any: all that comes before that step's own work.
pub(crate) fn common_passes([steps, others]: [&[Step]; 2], [plan, other_plan]: [&Plan; 2]) -> usize {
    let parting = steps.iter().zip(others).position(|(step, other)| step != other).or(mips_step(steps));
    let is_scale = |step: &Step| matches!(step.operation, Operation::Scale(_));
    let only_scales_apart = |&place: &usize| {
        let (step, other) = (&steps[place], &others[place]);
        is_scale(step) && is_scale(other) && Step { operation: step.operation.clone(), ..other.clone() } == *step
    };
    let Some(place) = parting.filter(only_scales_apart) else { return 0 };
    // One size may keep a palette that another has to look up.
    let [sides, other_sides] = [plan, other_plan]
        .map(|plan| plan.passes[..plan.work_starts[place]].iter().map(|pass| [pass.frame.input, pass.frame.output]));
    sides.zip(other_sides).take_while(|(sides, other_sides)| sides == other_sides).count()
}
