//! Runs a group on the GPU, sees to what goes wrong there, and delivers what comes back.

use super::Delivery;
use super::group::Member;
use super::launch::{self, Harvest, Setback};
use super::task::{Job, Origin, Pixels, Task};
use super::worker::{Run, contained};
use crate::error::{Error, Result};
use crate::format::cuda::{CodedFile, GpuHead};
use crate::format::strips::Sink;
use crate::format::{self, DecodeOptions, Decoder};
use crate::image::{Image, Raster};
use std::borrow::Cow;
use std::io::Cursor;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

/// What the GPU made for one job: one of the two, or for a review both.
struct GpuResult<'a> {
    raster: Option<Raster>,
    file: Option<(&'a GpuHead, CodedFile<'a>)>,
}

impl Run<'_> {
    /// Tasks that have to go another way are left in `returned`.
    pub fn run_members(&self, mut members: Vec<Member>, returned: &mut Vec<Task>) {
        self.traffic.groups.fetch_add(1, Relaxed);
        let launched = contained(|| {
            let gpu = self.engine.devices.gpu(self.observer)?;
            let cpu_seconds = members.iter().map(|member| member.work.cpu_seconds).sum::<f64>() / self.threads as f64;
            let patience = self.engine.devices.kernel_patience(cpu_seconds);
            let harvest = match (launch::launch(gpu, &mut members, patience)?, &members[..]) {
                (Err(Setback::TooLarge), [alone]) if matches!(alone.task.pixels, Pixels::Decoded(_)) => {
                    Ok(launch::in_tiles(gpu, alone)?)
                }
                (harvest, _) => harvest,
            };
            Ok(harvest.map(|harvest| (harvest, gpu.name())))
        });
        self.traffic.groups.fetch_sub(1, Relaxed);
        self.traffic.is_warm.store(!matches!(launched, Ok(Err(Setback::TooEarly))), Relaxed);
        match launched {
            Ok(Ok((harvest, device))) => self.share_out(members, harvest, &device, returned),
            Ok(Err(Setback::TooEarly)) => {
                returned.extend(members.into_iter().map(|member| Task { came_early: true, ..member.task }));
            }
            Err(error) if self.engine.devices.falls_back(&error, self.observer) => {
                returned.extend(members.into_iter().map(|member| member.task));
            }
            Err(error) if error.is_gpu_fault() || members.len() == 1 => {
                members.into_iter().for_each(|member| self.fail(member.task.jobs, &error));
            }
            // Tiles are cut from pixels on the host.
            Ok(Err(_)) if members.len() == 1 => returned.push(members.remove(0).task.for_the_hosts_decoder()),
            // Halves need less room, and in the end leave a bad file by itself.
            _ => {
                let second = members.split_off(members.len() / 2);
                [members, second].into_iter().for_each(|half| self.run_members(half, returned));
            }
        }
    }

    fn share_out(&self, members: Vec<Member>, mut harvest: Harvest, device: &str, returned: &mut Vec<Task>) {
        let job_count = members.iter().map(|member| member.task.jobs.len() as u32).sum();
        let (mut verdicts, mut rasters) = (harvest.verdicts.into_iter(), harvest.rasters.into_iter());
        let (members, heads): (Vec<_>, Vec<_>) =
            members.into_iter().map(|member| ((member.task, member.share), member.heads)).unzip();
        let files = harvest.coded.as_mut().and_then(|coded| coded.files(heads.iter().flatten().flatten()).ok());
        let mut files = files.unwrap_or_default().into_iter();
        for ((mut task, _share), heads) in members.into_iter().zip(&heads) {
            let mut results = Vec::with_capacity(heads.len());
            for (job, head) in task.jobs.iter().zip(heads) {
                let file = head.as_ref().and_then(|head| Some((head, files.next()?)));
                let raster = (file.is_none() || job.is_reviewed).then(|| rasters.next()).flatten();
                results.push(GpuResult { raster, file });
            }
            let decoded_on_gpu = matches!(task.pixels, Pixels::Coded(_));
            let checked = match decoded_on_gpu.then(|| verdicts.next().flatten()) {
                Some(None) => {
                    returned.push(task.for_the_hosts_decoder());
                    continue;
                }
                Some(Some(coded_end)) => contained(|| task.finish_reading(coded_end)),
                None => Ok(()),
            };
            if let Err(error) = checked {
                self.fail(task.jobs, &error);
                continue;
            }
            for (mut job, result) in task.jobs.into_iter().zip(results) {
                job.note_maker(device.into(), true);
                job.outcome.decoded_on_gpu = decoded_on_gpu;
                job.outcome.times.add_share(&harvest.times, job_count);
                let delivery = contained(|| self.conclude_from_gpu(&mut job, &task.origin, &task.pixels, result));
                self.finish(job, delivery);
            }
        }
    }

    fn conclude_from_gpu(&self, job: &mut Job, origin: &Origin, source: &Pixels, made: GpuResult) -> Result<Delivery> {
        job.check_replacing(origin)?;
        let expected =
            if let Pixels::Decoded(image) = source { job.run_reference(origin, &image.stored)? } else { None };
        let Some((head, coded)) = made.file else {
            return self.conclude(job, origin, Cow::Owned(made.raster.ok_or(Error::Internal)?), expected);
        };
        job.report_findings(origin);
        let (started, mut parts) = (Instant::now(), coded.parts()?);
        job.outcome.times.encode += started.elapsed();
        job.outcome.encoded_on_gpu = !coded.needs_host();
        if let Some(raster) = made.raster {
            let hosts = expected.is_some().then(|| hosts_file(job, origin, &raster)).transpose()?;
            let correction = hosts.filter(|file| *file != parts.concat());
            let (result, expected) = match &correction {
                Some(file) => (decoded(parts.concat()).map_err(damaged_by_gpu)?, Some(decoded(file.clone())?)),
                None => (job.plan.result(&origin.metadata, raster), expected),
            };
            if !self.review(job, &result, expected.as_ref()) {
                return Ok(Delivery::Withheld);
            }
            if let Some(file) = correction {
                (parts, job.outcome.encoded_on_gpu) = (vec![file.into()], false);
            }
        }
        let started = Instant::now();
        job.outcome.notices.extend_from_slice(head.warnings());
        let write = &mut |_: &mut Job, out: &mut dyn Sink| Ok(parts.iter().try_for_each(|part| out.write_all(part))?);
        let delivery = self.deliver(job, origin.path.as_deref(), write);
        job.outcome.times.encode += started.elapsed();
        delivery
    }
}

/// The file that the reference encoder makes of a job's result.
fn hosts_file(job: &Job, origin: &Origin, result: &Raster) -> Result<Vec<u8>> {
    let (format, mut file) = (job.outcome.format.ok_or(Error::Internal)?, Cursor::new(Vec::new()));
    format::write_all(&job.outline(origin), result.bytes(), format, &job.encoding, None, &mut file)?;
    Ok(file.into_inner())
}

fn decoded(file: Vec<u8>) -> Result<Image> {
    Ok(Decoder::from_bytes(file, &DecodeOptions { max_pixels: u64::MAX, auto_orient: false })?.decode()?.image)
}

fn damaged_by_gpu(error: Error) -> Error {
    Error::Gpu(format!("the GPU failed: the file that it encoded cannot be read ({error}); use --device cpu"))
}

impl Task {
    fn for_the_hosts_decoder(self) -> Self {
        Self { gpu_decoding: None, ..self }
    }

    /// Goes on from pixels that the GPU has decoded and found sound. For a review, the reference decodes them too.
    fn finish_reading(&mut self, coded_end: u64) -> Result<()> {
        let Pixels::Coded(decoder) = &mut self.pixels else { return Ok(()) };
        if self.jobs.iter().any(|job| job.reference.is_some()) {
            decoder.run_on(None);
            return self.decode().map(drop);
        }
        decoder.finish_after_gpu(coded_end, &mut self.origin.findings)
    }
}
