//! One group's way through the GPU: up, decoded, through its passes, encoded, and down.

use super::Times;
use super::group::Member;
use super::task::Pixels;
use crate::backend::clock::laps;
use crate::backend::cuda::{Gpu, GpuSettings, Lane, Surface};
use crate::error::Result;
use crate::format::cuda::{self as codecs, CodedFiles};
use crate::graph::gpu;
use crate::image::Raster;
use std::time::Duration;

/// What came down for a group, each in the order of its members and their jobs.
#[derive(Default)]
pub(super) struct Harvest {
    /// For each file that went up: where its coded pixels end, or `None` if the CPU has to decode it after all.
    pub verdicts: Vec<Option<u64>>,
    /// For each job that is not coded, or is reviewed.
    pub rasters: Vec<Raster>,
    /// For each job that has a head, unless there was no room to encode.
    pub coded: Option<CodedFiles>,
    pub times: Times,
}

/// Why a group came back undone, with nothing wrong.
pub(super) enum Setback {
    /// The GPU cannot take that much at once.
    TooLarge,
    /// The driver is still compiling a kernel.
    TooEarly,
}

pub(super) fn launch(gpu: &Gpu, members: &mut [Member], kernel_patience: Duration) -> Result<Result<Harvest, Setback>> {
    let mut jobs = members.iter().flat_map(|member| &member.task.jobs);
    if !jobs.all(|job| gpu::fits_whole(job.graph().passes, &gpu.settings)) {
        return Ok(Err(Setback::TooLarge));
    }
    let mut lane = gpu.lane_with(GpuSettings { kernel_patience, ..gpu.settings })?;
    match run(&mut lane, members) {
        Err(_) if lane.came_early() => Ok(Err(Setback::TooEarly)),
        Err(_) if lane.ran_short() => Ok(Err(Setback::TooLarge)),
        harvest => harvest.map(Ok),
    }
}

fn run(lane: &mut Lane, members: &mut [Member]) -> Result<Harvest> {
    let (mut times, mut split) = (Times::default(), laps());
    let files =
        members.iter_mut().filter_map(|member| member.task.gpu_source().transpose()).collect::<Result<Vec<_>>>()?;
    let decoding = (!files.is_empty()).then(|| codecs::decode(lane, files)).transpose()?;
    times.decode = split();
    let uploaded = lane.upload(&Vec::from_iter(members.iter().filter_map(raster_of)))?;
    times.upload = split();

    let (mut decoded, mut uploaded) = (decoding.iter().flat_map(|decoding| &decoding.surfaces), uploaded.iter());
    let mut images = Vec::with_capacity(members.len());
    for member in &*members {
        let source = if raster_of(member).is_some() { uploaded.next() } else { decoded.next() };
        let source: Surface = *source.expect("each member went up one way or the other");
        images.extend(member.task.jobs.iter().map(|job| (job.graph().passes, source)));
    }
    lane.start_timer()?;
    let outputs = gpu::queue(lane, &images)?;
    lane.stop_timer()?;
    times.process = split();

    let jobs = members.iter().flat_map(|member| member.task.jobs.iter().zip(&member.heads)).zip(outputs);
    let to_encode = Vec::from_iter(jobs.clone().filter_map(|((_, head), output)| Some((output, head.as_ref()?))));
    let mut coded = if to_encode.is_empty() { None } else { codecs::encode(lane, &to_encode)? };
    times.encode = split();
    // With no room to encode in, the host does it.
    let coming_down = jobs.filter(|((job, head), _)| head.is_none() || coded.is_none() || job.is_reviewed);
    let surfaces = Vec::from_iter(coming_down.map(|(_, output)| output));
    if coded.is_none() {
        lane.wait()?;
        times.process += split();
    }
    let rasters = lane.download(&surfaces)?;
    times.download = split();
    times.process += times.upload + times.download;
    times.kernels = lane.elapsed()?;
    let verdicts = decoding.map(|mut decoding| decoding.verdicts()).transpose()?.unwrap_or_default();
    coded.iter_mut().try_for_each(CodedFiles::wait)?;
    Ok(Harvest { verdicts, rasters, coded, times })
}

fn raster_of<'a>(member: &'a Member) -> Option<&'a Raster> {
    if let Pixels::Decoded(image) = &member.task.pixels { Some(&image.stored) } else { None }
}

/// For one member that has pixels and does not fit whole.
pub(super) fn in_tiles(gpu: &Gpu, member: &Member) -> Result<Harvest> {
    let (mut harvest, source) = (Harvest::default(), raster_of(member).expect("the host has decoded it"));
    for job in &member.task.jobs {
        let (raster, timings) = gpu::run(gpu, job.graph().passes, source, gpu.settings)?;
        harvest.rasters.push(raster);
        let times = &mut harvest.times;
        (times.upload, times.kernels, times.download) =
            (times.upload + timings.upload, times.kernels + timings.kernels, times.download + timings.download);
        times.process = times.upload + times.kernels + times.download;
    }
    Ok(harvest)
}
