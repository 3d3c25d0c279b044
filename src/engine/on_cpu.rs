//! One request on the host: in bands where that saves memory and time, else whole.

use super::devices::Load;
use super::fork::share;
use super::policy::Work;
use super::task::{Job, Origin, Pixels, Task};
use super::worker::{Run, contained};
use super::{Delivery, Times};
use crate::backend::cpu::Level;
use crate::device::host_name;
use crate::error::Result;
use crate::format::{self, Decoder};
use crate::graph::bands::{Banding, Fan, Outlet, StripShape};
use crate::graph::{Graph, Host};
use crate::image::{Image, Raster};
use std::borrow::Cow;
use std::cell::RefCell;
use std::io::Cursor;
use std::sync::Arc;
use std::time::Instant;

/// A smaller image has too few bands to overlap.
pub(super) const MIN_BANDED_BYTES: u64 = 6 << 20;

/// How the host would take a request.
pub(super) struct CpuRoute {
    way: HostWay,
    /// The most memory that this takes.
    pub bytes: u64,
}

enum HostWay {
    Whole,
    /// For one output.
    Bands(Banding),
    /// For several.
    Fan(Fan),
}

impl CpuRoute {
    pub fn is_banded(&self) -> bool {
        !matches!(self.way, HostWay::Whole)
    }
}

impl Run<'_> {
    /// The way through `task` on up to `threads`, within `room` bytes if it can be.
    pub fn cpu_route(&self, task: &Task, room: u64, threads: usize) -> CpuRoute {
        let whole =
            CpuRoute { way: HostWay::Whole, bytes: task.whole_bytes() + task.trunk().map_or(0, Graph::peak_bytes) };
        let (Pixels::Coded(decoder), Host::Simd(level)) = (&task.pixels, self.engine.devices.host) else {
            return whole;
        };
        if task.jobs.iter().any(|job| job.is_reviewed) || !decoder.gives_bands() {
            return whole;
        }
        let [job] = &task.jobs[..] else {
            return task.fan(room, threads).map_or(whole, |(fan, bytes)| CpuRoute { way: HostWay::Fan(fan), bytes });
        };
        let graph = job.plan.graph();
        let is_large = graph.input.bytes().max(graph.peak_bytes() / 2) >= MIN_BANDED_BYTES || whole.bytes > room;
        let only_reads = graph.passes.is_empty() && job.outcome.format.is_none();
        if !is_large || only_reads {
            return whole;
        }
        // Any fault of the writer's shows again when it is started for good.
        let start = |format| {
            format::start(&job.outline(&task.origin), format, &job.encoding, Some(level), &mut Cursor::new(Vec::new()))
        };
        let writer = job.outcome.format.and_then(|format| contained(|| start(format)).ok());
        let strips =
            writer.map(|writer| StripShape { rows: writer.strip_rows(), reads_row_above: writer.reads_row_above() });
        let Some(bands) = Banding::cut(graph, strips, room.saturating_sub(task.reading_bytes()).max(room / 2), threads)
        else {
            return whole;
        };
        let held_by_writer = if job.encoding.progressive { job.encoding_bytes() } else { 0 };
        let rest = bands.rest_of(graph).map_or(held_by_writer, |rest| rest.peak_bytes() + job.encoding_bytes());
        let bytes = task.reading_bytes() + bands.bytes() + rest;
        // Filling an image costs a copy of it, which sparing a smaller source does not repay.
        let saves_little = bands.rest_of(graph).is_some_and(|rest| rest.input.bytes() > graph.input.bytes());
        if saves_little && whole.bytes <= self.engine.budget.limit {
            whole
        } else {
            CpuRoute { bytes, way: HostWay::Bands(bands) }
        }
    }

    pub fn run_on_cpu(&self, mut task: Task, route: &CpuRoute, work: Work, load: Load) {
        let (host, [decodes, encodes]) = (self.engine.devices.host, task.gpu_codecs());
        let (spent, outputs) = (RefCell::new(Times::default()), task.jobs.len() as u32);
        let conclude = |job: Job, result: Result<Delivery>| {
            if result.is_ok() {
                // Each output shows the whole decoding.
                let times = Times { decode: job.outcome.times.decode / outputs, ..job.outcome.times };
                spent.borrow_mut().add_share(&times, 1);
            }
            self.finish(job, result);
        };
        match (&route.way, &mut task.pixels, host) {
            (HostWay::Bands(bands), Pixels::Coded(decoder), Host::Simd(level)) => {
                let mut job = task.jobs.remove(0);
                let result = contained(|| self.run_in_bands(&mut job, &mut task.origin, decoder, bands, level));
                conclude(job, result);
            }
            (HostWay::Fan(fan), Pixels::Coded(_), Host::Simd(level)) => match contained(|| task.run_fan(fan, level)) {
                Ok(firsts) => {
                    for (mut job, first) in task.jobs.into_iter().zip(firsts) {
                        let result = contained(|| self.run_from(1, &mut job, &task.origin, Cow::Owned(first), None));
                        conclude(job, result);
                    }
                }
                Err(error) => self.fail(task.jobs, &error),
            },
            _ => self.run_whole(task, &conclude),
        }
        let Times { decode, process, encode, .. } = spent.into_inner();
        let seconds =
            |[decoding, encoding]: [bool; 2]| (decode * decoding.into() + encode * encoding.into()).as_secs_f64();
        if !decode.is_zero() {
            // Bands give their times summed over their threads.
            let working = process.as_secs_f64() * if route.is_banded() { 1.0 } else { load.cores };
            self.engine.devices.observe(
                work,
                load,
                working + seconds([decodes, encodes]),
                seconds([!decodes, !encodes]),
            );
        }
    }

    fn run_whole(&self, mut task: Task, conclude: &dyn Fn(Job, Result<Delivery>)) {
        let done = task.trunk().map_or(0, |trunk| trunk.passes.len());
        let made = task.decode().and_then(|image| {
            let (Some(trunk), started) = (task.trunk(), Instant::now()) else { return Ok((image, None)) };
            let made = contained(|| Raster::owned(trunk.run(self.engine.devices.host, Cow::Borrowed(&image.stored))?))?;
            share(&mut task.jobs, started.elapsed());
            Ok((image, Some(made)))
        });
        let Task { pixels, origin, jobs, .. } = task;
        drop(pixels);
        let (mut image, trunk) = match made {
            Ok((image, trunk)) => (Some(image), trunk),
            Err(error) => return self.fail(jobs, &error),
        };
        let last = jobs.len() - 1;
        for (place, mut job) in jobs.into_iter().enumerate() {
            // The last output may use the source up.
            let image =
                if place == last { image.take() } else { image.clone() }.expect("only the last output takes it");
            let result = contained(|| {
                job.check_replacing(&origin)?;
                let expected = job.run_reference(&origin, &image.stored)?;
                let run = |source: Cow<Raster>| self.run_from(done, &mut job, &origin, source, expected);
                match (&trunk, Arc::try_unwrap(image)) {
                    (Some(trunk), _) => run(Cow::Borrowed(trunk)),
                    (None, Ok(own)) => run(Cow::Owned(own.stored)),
                    (None, Err(shared)) => run(Cow::Borrowed(&shared.stored)),
                }
            });
            conclude(job, result);
        }
    }

    /// Goes on from `made`, the output of the job's first `done` passes.
    fn run_from(
        &self,
        done: usize,
        job: &mut Job,
        origin: &Origin,
        made: Cow<Raster>,
        expected: Option<Image>,
    ) -> Result<Delivery> {
        let (host, started) = (self.engine.devices.host, Instant::now());
        let made = job.graph().split_at(done).1.run(host, made)?;
        job.outcome.times.process += started.elapsed();
        job.outcome.times.kernels = job.outcome.times.process;
        job.note_maker(host_name(host), false);
        self.conclude(job, origin, made, expected)
    }

    fn run_in_bands(
        &self,
        job: &mut Job,
        origin: &mut Origin,
        decoder: &mut Decoder,
        bands: &Banding,
        level: Level,
    ) -> Result<Delivery> {
        job.check_replacing(origin)?;
        job.outcome.bands = bands.count();
        let (plan, host) = (job.plan.clone(), Host::Simd(level));
        let mut run = |job: &mut Job, origin: &mut Origin, outlet: Outlet| {
            let [reading, working, writing] =
                bands.run(plan.graph(), level, &mut |rows| decoder.read_rows(rows), outlet)?;
            decoder.finish(&mut origin.findings)?;
            let times = &mut job.outcome.times;
            (times.decode, times.process, times.kernels, times.encode) =
                (times.decode + reading, working, working, writing);
            job.note_maker(host_name(host), false);
            job.check_replacing(origin)
        };
        let Some(rest) = bands.rest_of(plan.graph()) else {
            let source_path = origin.path.clone();
            let delivery = self.deliver(job, source_path.as_deref(), &mut |job, out| {
                let format = job.outcome.format.expect("bands are strips only of a format");
                let writer = format::start(&job.outline(origin), format, &job.encoding, Some(level), out)?;
                run(job, origin, Outlet::File(&*writer, out))?;
                job.outcome.notices.extend(writer.finish(out)?);
                Ok(())
            });
            job.report_findings(origin);
            return delivery;
        };
        let mut filled = Raster::zeroed(rest.input)?;
        run(job, origin, Outlet::Image(&mut filled))?;
        self.run_from(plan.passes.len() - rest.passes.len(), job, origin, Cow::Owned(filled), None)
    }
}
