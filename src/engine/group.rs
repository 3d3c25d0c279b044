//! Gathers requests that go to the GPU together.

use super::budget::Share;
use super::policy::Work;
use super::task::{Job, Pixels, Task};
use super::worker::{Run, contained};
use crate::backend::cuda::{MAX_LANES, Surface};
use crate::error::Result;
use crate::format::cuda::{CodecCost, GpuHead, GpuSource, encoding_cost};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

/// A larger group gains little.
const MAX_DEVICE_BYTES: u64 = 1 << 30;
/// For all groups together: half of what a process is usually allowed.
const MAX_OPEN_FILES: usize = 512;

/// The requests that one worker has gathered.
#[derive(Default)]
pub(super) struct Group<'a> {
    members: Vec<Member<'a>>,
    /// How full it is, from 0 to 1, by what crosses the bus.
    fullness: f64,
    device_bytes: u64,
    open_files: usize,
    /// Those that came back undone, and are to be placed again.
    pub returned: Vec<Task>,
}

/// A task whose source is either a file that the GPU decodes, or pixels.
pub(super) struct Member<'a> {
    pub task: Task,
    /// For each job whose file the GPU encodes.
    pub heads: Vec<Option<GpuHead>>,
    pub work: Work,
    pub share: Share<'a>,
}

/// How much a run has asked of the GPU.
#[derive(Default)]
pub(super) struct GpuTraffic {
    /// The groups that are being gathered.
    gathering: AtomicUsize,
    /// The groups that are on the GPU, or waiting for it.
    pub groups: AtomicUsize,
    /// Whether the last group found its kernels loaded.
    pub is_warm: AtomicBool,
}

impl GpuTraffic {
    /// Whether a worker that starts another group would only wait.
    pub fn is_jammed(&self) -> bool {
        let groups = self.groups.load(Relaxed);
        if self.is_warm.load(Relaxed) { groups >= MAX_LANES } else { groups + self.gathering.load(Relaxed) > 0 }
    }
}

impl Group<'_> {
    pub fn is_empty(&self) -> bool {
        self.members.is_empty()
    }
}

impl Run<'_> {
    /// Adds `task` to `group`, and runs that once it is full.
    pub fn join_group<'g>(&self, group: &mut Group<'g>, mut task: Task, work: Work, share: Share<'g>) {
        let (heads, device_bytes) = match contained(|| task.prepare_for_gpu()) {
            Ok(prepared) => prepared,
            Err(error) => return self.fail(task.jobs, &error),
        };
        let room = self.engine.devices.lane_bytes().unwrap_or(u64::MAX).min(MAX_DEVICE_BYTES);
        if group.device_bytes + device_bytes > room {
            self.run_group(group);
        }
        self.traffic.gathering.fetch_add(group.is_empty().into(), Relaxed);
        group.fullness += work.share_of_group();
        group.device_bytes += device_bytes;
        group.open_files += usize::from(task.gpu_decoding.is_some_and(|cost| cost.holds_file));
        // Two files load a group's kernels as well as many, and the last requests are shared among all workers.
        let most_files = if self.traffic.is_warm.load(Relaxed) { usize::MAX } else { 2 };
        let most_files = most_files.min(task.requests_left / self.threads);
        group.members.push(Member { task, heads, work, share });
        if group.members.len() >= most_files
            || group.fullness >= 1.0
            || group.open_files * self.threads >= MAX_OPEN_FILES
        {
            self.run_group(group);
        }
    }

    /// Empties `group`. Tasks that have to go another way are left in [`Group::returned`].
    pub fn run_group(&self, group: &mut Group) {
        if !group.is_empty() {
            (group.fullness, group.device_bytes, group.open_files) = (0.0, 0, 0);
            self.traffic.gathering.fetch_sub(1, Relaxed);
            self.run_members(std::mem::take(&mut group.members), &mut group.returned);
        }
    }
}

impl Task {
    /// `None` if the host encodes. A review may have to fit the result to its format, which the host then does.
    fn gpu_encoding(&self, job: &Job) -> Option<CodecCost> {
        let format = job.outcome.format.filter(|_| job.graph().passes.len() == job.plan.passes.len())?;
        let is_flat = job.plan.palette.is_some() || self.gpu_decoding.is_some_and(|file| file.is_flat);
        encoding_cost(format, job.graph().output(), &job.encoding, is_flat)
    }

    /// Reads the file, decodes it unless the GPU will, and gives each job's head and the device memory for all.
    fn prepare_for_gpu(&mut self) -> Result<(Vec<Option<GpuHead>>, u64)> {
        let mut device_bytes = match self.gpu_source()? {
            Some(source) => source.device_bytes(),
            None => Surface::bytes_for(self.decode()?.stored.layout()) as u64,
        };
        let mut heads = Vec::with_capacity(self.jobs.len());
        for job in &self.jobs {
            let format = self.gpu_encoding(job).and(job.outcome.format);
            let (head, encoding_bytes) =
                format.and_then(|format| GpuHead::new(&job.outline(&self.origin), format, &job.encoding)).unzip();
            device_bytes += job.plan.device_bytes() + encoding_bytes.unwrap_or(0);
            heads.push(head);
        }
        Ok((heads, device_bytes))
    }

    /// The source, if the GPU is to decode it.
    pub fn gpu_source(&mut self) -> Result<Option<GpuSource<'_>>> {
        match &mut self.pixels {
            Pixels::Coded(decoder) if self.gpu_decoding.is_some() => decoder.gpu_source(),
            _ => Ok(None),
        }
    }

    /// What the GPU could take off the CPU.
    pub fn work(&self) -> Work {
        let as_pixels = |bytes| CodecCost { bytes, ..CodecCost::default() };
        let decoding = self.gpu_decoding.unwrap_or(as_pixels(self.jobs[0].plan.graph().input.bytes()));
        let mut work = Work { cpu_seconds: decoding.cpu_seconds, bytes: decoding.bytes, latency: decoding.latency };
        for job in &self.jobs {
            let encoding = self.gpu_encoding(job).unwrap_or(as_pixels(job.graph().output().bytes()));
            work.cpu_seconds += job.graph().cpu_seconds() + encoding.cpu_seconds;
            work.bytes += encoding.bytes;
        }
        work
    }

    /// Whether [`Self::work`] holds the decoding, and the encoding.
    pub fn gpu_codecs(&self) -> [bool; 2] {
        [self.gpu_decoding.is_some(), self.jobs.iter().all(|job| self.gpu_encoding(job).is_some())]
    }

    /// The most host memory that it takes in a group. What crosses the bus has a pinned copy too.
    pub fn bytes_in_group(&self, work: Work) -> u64 {
        if self.gpu_codecs() == [true; 2] && !self.jobs.iter().any(|job| job.is_reviewed) {
            return 3 * work.bytes;
        }
        self.whole_bytes().saturating_add(work.bytes)
    }
}
