//! Images of mixed sizes and kinds of work that are on the GPU together, and so share launches, tables and textures.

use super::cases::PassCase;
use super::{CaseVerdict, levels};
use crate::backend::cuda::{Gpu, GpuSettings, Lane};
use crate::error::Result;
use crate::graph::{self, Host};
use crate::image::random::Random;
use crate::image::{Layout, Raster};
use crate::ops::plan::Plan;
use rayon::prelude::*;
use std::borrow::Cow;
use std::sync::Arc;

/// One pass case in so many joins a group, in several sizes.
const EVERY: usize = 5;
const CASES_IN_A_GROUP: usize = 4;

struct GroupMember<'a> {
    case: &'a PassCase,
    plan: Arc<Plan>,
    source: Raster,
}

/// `copies` images with one plan at each size, leaving out sizes that the case's options do not suit.
fn members<'a>(case: &'a PassCase, sizes: &[(u32, u32)], copies: usize, random: &mut Random) -> Vec<GroupMember<'a>> {
    let planned = |&(width, height): &(u32, u32)| {
        let layout = case.subject.layout.resized(width, height);
        Some((layout, Arc::new(case.plan_for(layout).ok()?)))
    };
    let plans: Vec<_> = sizes.iter().filter_map(planned).collect();
    let member = |(layout, plan): &(Layout, Arc<Plan>)| GroupMember {
        case,
        plan: plan.clone(),
        source: random.raster(*layout, false),
    };
    plans.iter().cycle().take(copies * plans.len()).map(member).collect()
}

/// A verdict for each image of each group, whose work is drawn from `cases`.
pub(super) fn check(gpu: &Gpu, cases: &[PassCase]) -> Result<Vec<CaseVerdict>> {
    let settings = GpuSettings { junk: true, ..gpu.settings };
    let drawn: Vec<_> = cases.iter().step_by(EVERY).collect();
    let mixed = |(index, cases): (usize, &[&PassCase])| {
        let random = &mut Random(index as u64);
        let mut group = Vec::new();
        for case in cases {
            // Near enough to share a launch, and often a texture, though not the whole grid.
            let (width, height) = random.pick(&[(1, 1), (28, 14), (60, 30), (290, 3), (5, 290)]);
            let sizes = [0, 4, 30]
                .map(|spread| (width + random.below(spread + 1) as u32, height + random.below(spread + 1) as u32));
            group.extend(members(case, &sizes[..2], 2, random));
            group.extend(members(case, &sizes[2..], 1, random));
        }
        judge(gpu, settings, &group)
    };
    let mut verdicts = drawn.par_chunks(CASES_IN_A_GROUP).enumerate().map(mixed).collect::<Result<Vec<_>>>()?;

    let random = &mut Random(4);
    let rotates_bytes = |case: &&PassCase| case.group == "rotate Linear Texture";
    for case in cases.iter().filter(rotates_bytes).take(1) {
        // More images than are launched at once, and more rows than one texture shows; then too little memory for them.
        let mut crowd = members(case, &[(9, 111), (7, 130), (8, 120)], 200, random);
        verdicts.push(judge(gpu, GpuSettings { memory: settings.memory.min(1 << 20), ..settings }, &crowd[..300])?);
        crowd.extend(members(case, &[(3, 33_000)], 2, random).into_iter().filter(|member| {
            graph::gpu::fits_whole(&member.plan.passes, &settings) && member.plan.output().pixels() < 1 << 20
        }));
        verdicts.push(judge(gpu, settings, &crowd)?);
    }
    Ok(verdicts.into_iter().flatten().collect())
}

fn judge(gpu: &Gpu, settings: GpuSettings, group: &[GroupMember]) -> Result<Vec<CaseVerdict>> {
    // Under a lowered limit, some need tiles.
    let group: Vec<_> = group.iter().filter(|member| graph::gpu::fits_whole(&member.plan.passes, &settings)).collect();
    let results = run_in_halves(&mut *gpu.lane_with(settings)?, &group)?;
    let verdict = |(GroupMember { case, plan, source }, result): (&GroupMember, Raster)| {
        let expected = plan.graph().run(Host::Reference, Cow::Borrowed(source))?;
        let describe =
            |at| format!("sample {at} of {:?} on {:?}, among {} images", case.steps, source.layout(), group.len());
        Ok(CaseVerdict::new(&case.group, &levels(&result), &levels(&expected), describe))
    };
    group.iter().copied().zip(results).map(verdict).collect()
}

/// Splits the group where it does not fit.
fn run_in_halves(lane: &mut Lane, group: &[&GroupMember]) -> Result<Vec<Raster>> {
    match run(lane, group) {
        Err(_) if lane.ran_short() && group.len() > 1 => {
            let (first, second) = group.split_at(group.len() / 2);
            Ok([run_in_halves(lane, first)?, run_in_halves(lane, second)?].concat())
        }
        results => results,
    }
}

fn run(lane: &mut Lane, group: &[&GroupMember]) -> Result<Vec<Raster>> {
    lane.reset()?;
    let inputs = lane.upload(&group.iter().map(|member| &member.source).collect::<Vec<_>>())?;
    let images: Vec<_> = group.iter().map(|member| &member.plan.passes[..]).zip(inputs).collect();
    let room = lane.room();
    let outputs = graph::gpu::queue(lane, &images)?;
    let estimate = images.iter().map(|(passes, _)| graph::gpu::device_bytes(passes)).sum::<Result<u64>>()?;
    debug_assert!(room - lane.room() <= estimate, "the group took more than its estimate of {estimate} bytes");
    lane.download(&outputs)
}
