//! Runs a group on the GPU, sees to what goes wrong there, and delivers what comes back.

use super::group::{Group, Member};
use super::launch::{self, Harvest};
use super::task::{Job, Origin, Pixels, Task};
use super::worker::{Run, contained};
use super::{Delivery, Times};
use crate::error::{Error, Result};
use crate::format::jpeg::cuda::CodedGroup;
use crate::format::jpeg::head::{JpegHead, TAIL};
use crate::format::strips::Sink;
use crate::format::{self, DecodeOptions, Decoder, Format};
use crate::image::{Image, Raster};
use std::borrow::Cow;
use std::io::Cursor;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

/// What the GPU made for one job: one of the two, or for a review both.
struct GpuResult<'a> {
    raster: Option<Raster>,
    file: Option<(JpegHead, &'a [u8])>,
}

impl Run<'_> {
    /// Empties `group`. Tasks that have to go another way are left in [`Group::returned`].
    pub fn run_group(&self, group: &mut Group) {
        let members = group.take_members();
        if !members.is_empty() {
            self.run_members(members, &mut group.returned);
        }
    }

    fn run_members(&self, mut members: Vec<Member>, returned: &mut Vec<Task>) {
        self.traffic.groups.fetch_add(1, Relaxed);
        let launched = contained(|| {
            let gpu = self.engine.devices.gpu(self.observer)?;
            let harvest = match (launch::launch(gpu, &mut members)?, &members[..]) {
                (None, [alone]) if matches!(alone.task.pixels, Pixels::Decoded(_)) => {
                    Some(launch::in_tiles(gpu, alone)?)
                }
                (harvest, _) => harvest,
            };
            let Some(mut harvest) = harvest else { return Ok(None) };
            // The copy of the coded files may fail too.
            harvest.coded.as_mut().map(CodedGroup::files).transpose()?;
            Ok(Some((harvest, gpu.name())))
        });
        self.traffic.groups.fetch_sub(1, Relaxed);
        self.traffic.is_warm.store(true, Relaxed);
        match launched {
            Ok(Some((harvest, device))) => self.share_out(members, harvest, &device, returned),
            Err(error) if self.engine.devices.falls_back(&error, self.observer) => {
                returned.extend(members.into_iter().map(|member| member.task));
            }
            Err(error) if error.is_gpu_fault() || members.len() == 1 => {
                members.into_iter().for_each(|member| self.fail(member.task.jobs, &error));
            }
            // Tiles are cut from pixels on the host.
            Ok(None) if members.len() == 1 => returned.push(members.remove(0).task.for_the_hosts_decoder()),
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
        let mut files = harvest.coded.as_mut().and_then(|coded| coded.files().ok()).unwrap_or_default().into_iter();
        for Member { mut task, heads, share: _share } in members {
            let result_of = |(job, head): (&Job, Option<JpegHead>)| {
                let file = head.and_then(|head| Some((head, files.next()?)));
                GpuResult { raster: (file.is_none() || job.is_reviewed).then(|| rasters.next()).flatten(), file }
            };
            let results = Vec::from_iter(task.jobs.iter().zip(heads).map(result_of));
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
        let (parts, mut correction) = ([&head.bytes[..], coded, &TAIL], None);
        if let Some(raster) = made.raster {
            let hosts = expected.is_some().then(|| hosts_file(job, origin, &raster)).transpose()?;
            correction = hosts.filter(|file| *file != parts.concat());
            let (result, expected) = match &correction {
                Some(file) => (decoded(parts.concat()).map_err(damaged_by_gpu)?, Some(decoded(file.clone())?)),
                None => (job.plan.result(&origin.metadata, raster), expected),
            };
            if !self.review(job, &result, expected.as_ref()) {
                return Ok(Delivery::Withheld);
            }
        }
        let (parts, started) = (correction.as_ref().map_or(parts, |file| [file, &[], &[]]), Instant::now());
        job.outcome.encoded_on_gpu = correction.is_none();
        job.outcome.notices.extend_from_slice(&head.warnings);
        let write = &mut |_: &mut Job, out: &mut dyn Sink| Ok(parts.iter().try_for_each(|part| out.write_all(part))?);
        let delivery = self.deliver(job, origin.path.as_deref(), write);
        job.outcome.times.encode += started.elapsed();
        delivery
    }
}

/// The JPEG that the reference encoder makes of a job's result.
fn hosts_file(job: &Job, origin: &Origin, result: &Raster) -> Result<Vec<u8>> {
    let mut file = Cursor::new(Vec::new());
    format::write_all(&job.outline(origin), result.bytes(), Format::Jpeg, &job.encoding, None, &mut file)?;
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
        Self { gpu_file_bytes: None, ..self }
    }

    /// Goes on from a scan that the GPU has decoded and found sound. For a review, the reference decodes it too.
    fn finish_reading(&mut self, coded_end: u64) -> Result<()> {
        let Pixels::Coded(decoder) = &mut self.pixels else { return Ok(()) };
        if self.jobs.iter().any(|job| job.reference.is_some()) {
            decoder.run_on(None);
            return self.decode().map(drop);
        }
        decoder.as_jpeg().into_iter().for_each(|reader| reader.skip_scan(coded_end));
        decoder.finish(&mut self.origin.findings)
    }
}

impl Times {
    pub(super) fn add_share(&mut self, group: &Self, members: u32) {
        self.decode += group.decode / members;
        self.process += group.process / members;
        self.upload += group.upload / members;
        self.kernels += group.kernels / members;
        self.download += group.download / members;
        self.encode += group.encode / members;
    }
}
