//! Gathers requests that go to the GPU together.

use super::Format;
use super::budget::Share;
use super::policy::Work;
use super::task::{Job, Task};
use super::worker::{Run, contained};
use crate::backend::cuda::{MAX_LANES, Surface};
use crate::error::Result;
use crate::format::jpeg::cuda::{self as gpu_jpeg, GpuScan};
use crate::format::jpeg::head::JpegHead;
use crate::image::Layout;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

/// A group is full at any of these. Larger ones gain little, and take longer to pin memory for and to end a run with.
const MAX_FILES: usize = 256;
const MAX_BUS_BYTES: u64 = 12 << 20;
const MAX_DEVICE_BYTES: u64 = 1 << 30;

/// What the CPU's JPEG codec takes on one core, in seconds.
const DECODING_A_PIXEL: f64 = 1.2e-9;
const DECODING_A_BYTE: f64 = 6e-9;
const ENCODING_A_PIXEL: f64 = 2.5e-9;

/// The requests that one worker has gathered.
#[derive(Default)]
pub(super) struct Group<'a> {
    members: Vec<Member<'a>>,
    bus_bytes: u64,
    device_bytes: u64,
    /// Those that came back undone, and are to be placed again.
    pub returned: Vec<Task>,
}

/// A task whose source is either a JPEG that the GPU decodes, or pixels.
pub(super) struct Member<'a> {
    pub task: Task,
    /// For each job whose file the GPU encodes.
    pub heads: Vec<Option<JpegHead>>,
    pub share: Share<'a>,
}

/// How much a run has asked of the GPU.
#[derive(Default)]
pub(super) struct GpuTraffic {
    /// The groups that are on the GPU, or waiting for it.
    pub groups: AtomicUsize,
    has_started: AtomicBool,
    /// Whether a group has come back, so that its kernels are loaded. That takes seconds if the driver must compile them.
    pub is_warm: AtomicBool,
}

impl GpuTraffic {
    /// Whether a worker that starts another group would only wait.
    pub fn is_jammed(&self) -> bool {
        if self.is_warm.load(Relaxed) { self.groups.load(Relaxed) >= MAX_LANES } else { self.has_started.load(Relaxed) }
    }
}

impl<'a> Group<'a> {
    pub fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    pub fn take_members(&mut self) -> Vec<Member<'a>> {
        (self.bus_bytes, self.device_bytes) = (0, 0);
        std::mem::take(&mut self.members)
    }
}

impl Run<'_> {
    /// Adds `task` to `group`, and runs that once it is full.
    pub fn join_group<'g>(&self, group: &mut Group<'g>, mut task: Task, share: Share<'g>) {
        let (heads, device_bytes) = match contained(|| task.prepare_for_gpu()) {
            Ok(prepared) => prepared,
            Err(error) => return self.fail(task.jobs, &error),
        };
        let room = self.engine.devices.lane_bytes().unwrap_or(u64::MAX).min(MAX_DEVICE_BYTES);
        if group.device_bytes + device_bytes > room {
            self.run_group(group);
        }
        (group.bus_bytes, group.device_bytes) = (group.bus_bytes + task.bus_bytes(), group.device_bytes + device_bytes);
        // Two files load a group's kernels as well as many, and the last requests are shared among all workers.
        let most_files = if self.traffic.is_warm.load(Relaxed) { MAX_FILES } else { 2 };
        let most_files = most_files.min(task.requests_left / self.threads);
        group.members.push(Member { task, heads, share });
        self.traffic.has_started.store(true, Relaxed);
        if group.members.len() >= most_files || group.bus_bytes >= MAX_BUS_BYTES {
            self.run_group(group);
        }
    }
}

impl Job {
    /// A review may have to fit the result to its format, which the host then does.
    fn encodes_on_gpu(&self) -> bool {
        self.outcome.format == Some(Format::Jpeg)
            && !self.encoding.progressive
            && self.graph().passes.len() == self.plan.passes.len()
    }
}

impl Task {
    /// Reads the file, decodes it unless the GPU will, and gives each job's head and the device memory for all.
    fn prepare_for_gpu(&mut self) -> Result<(Vec<Option<JpegHead>>, u64)> {
        let mut device_bytes = match self.scan()? {
            Some(scan) => scan.device_bytes(),
            None => Surface::bytes_for(self.decode()?.stored.layout()) as u64,
        };
        let mut heads = Vec::with_capacity(self.jobs.len());
        for job in &self.jobs {
            // Any fault of the head's shows again when the host encodes.
            let head =
                job.encodes_on_gpu().then(|| JpegHead::new(&job.outline(&self.origin), &job.encoding).ok()).flatten();
            let encoding_bytes = head.as_ref().and_then(gpu_jpeg::encoding_bytes);
            device_bytes += job.plan.device_bytes() + encoding_bytes.unwrap_or(0);
            heads.push(head.filter(|_| encoding_bytes.is_some()));
        }
        Ok((heads, device_bytes))
    }

    /// The source, if the GPU is to decode it.
    pub fn scan(&mut self) -> Result<Option<GpuScan<'_>>> {
        let Some(reader) = self.pixels.as_jpeg().filter(|_| self.gpu_file_bytes.is_some()) else { return Ok(None) };
        let reduction = reader.reduction();
        let (header, file) = reader.coded()?;
        Ok(GpuScan::new(header, file, reduction))
    }

    /// Roughly what would cross the bus, both ways.
    fn bus_bytes(&self) -> u64 {
        let down = |job: &Job| job.graph().output().bytes() / if job.encodes_on_gpu() { 6 } else { 1 };
        self.gpu_file_bytes.unwrap_or(self.source_layout().bytes()) + self.jobs.iter().map(down).sum::<u64>()
    }

    fn source_layout(&self) -> Layout {
        self.jobs[0].plan.graph().input
    }

    /// What the GPU could take off the CPU.
    pub fn work(&self) -> Work {
        let decoding = |bytes| self.source_layout().pixels() as f64 * DECODING_A_PIXEL + bytes as f64 * DECODING_A_BYTE;
        let of_job = |job: &Job| {
            let encoded_pixels = if job.encodes_on_gpu() { job.graph().output().pixels() } else { 0 };
            job.graph().cpu_seconds() + encoded_pixels as f64 * ENCODING_A_PIXEL
        };
        let cpu_seconds = self.gpu_file_bytes.map_or(0.0, decoding) + self.jobs.iter().map(of_job).sum::<f64>();
        Work { cpu_seconds, bytes: self.bus_bytes() }
    }

    /// Whether [`Self::work`] holds the decoding, and the encoding.
    pub fn gpu_codecs(&self) -> [bool; 2] {
        [self.gpu_file_bytes.is_some(), self.jobs.iter().all(Job::encodes_on_gpu)]
    }

    /// The most host memory that it takes in a group. What crosses the bus has a pinned copy too.
    pub fn bytes_in_group(&self) -> u64 {
        if self.gpu_codecs() == [true; 2] && !self.jobs.iter().any(|job| job.is_reviewed) {
            return 3 * self.bus_bytes();
        }
        self.whole_bytes().saturating_add(self.bus_bytes())
    }
}
