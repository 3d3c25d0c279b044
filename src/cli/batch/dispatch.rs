//! Gives each job its device. The GPU opens once, in the background, while the first files are decoded.

use super::policy::{Decision, Gpu, Policy, Work};
use crate::cli::check;
use crate::cli::device_choice::DeviceChoice;
use crate::cli::terminal;
use anyhow::Result;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};
use texresample::internal::{Plan, Timings};
use texresample::{Device, Error, Image};

/// The process's GPU. It is never dropped: the driver frees everything sooner at exit.
static GPU: OnceLock<Result<Device, Error>> = OnceLock::new();
static OPENED_AT: OnceLock<Instant> = OnceLock::new();

/// The GPU that a run needs did not open. That is said once, rather than for each file.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct NoGpu(#[from] &'static Error);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    /// The CPU or the reference, as asked.
    Host,
    Gpu,
    /// `--verify` without `--device`: the GPU, unless the machine has no driver.
    GpuIfDriver,
    Auto,
}

/// How much of the machine a job has.
#[derive(Clone, Copy)]
pub struct Load {
    pub cores: f64,
    pub jobs_left: usize,
}

/// A job's result, and who made it.
pub struct Processed<'a> {
    pub image: Image,
    pub timings: Timings,
    pub device: &'a Device,
}

pub struct Dispatcher {
    mode: Mode,
    host: Device,
    policy: Mutex<Policy>,
    /// Whether `auto` has given the GPU up.
    gpu_failed: AtomicBool,
    gpu_warnings_shown: AtomicBool,
}

impl Dispatcher {
    pub fn new(choice: DeviceChoice, verifies: bool, threads: usize) -> Self {
        let mode = match choice {
            DeviceChoice::Cpu | DeviceChoice::Reference => Mode::Host,
            DeviceChoice::Gpu(_) => Mode::Gpu,
            DeviceChoice::Auto if verifies => Mode::GpuIfDriver,
            DeviceChoice::Auto => Mode::Auto,
        };
        match choice {
            DeviceChoice::Gpu(index) => start_opening(index),
            _ if mode == Mode::GpuIfDriver => start_opening(0),
            _ => {}
        }
        Self {
            mode,
            host: if choice == DeviceChoice::Reference { Device::reference() } else { Device::cpu() },
            policy: Mutex::new(Policy::new(threads)),
            gpu_failed: AtomicBool::new(false),
            gpu_warnings_shown: AtomicBool::new(false),
        }
    }

    /// The device that every job must use, or under `auto` the CPU. It waits for a GPU to open.
    pub fn required(&self) -> Result<&Device, NoGpu> {
        match self.mode {
            Mode::Host | Mode::Auto => Ok(&self.host),
            Mode::Gpu | Mode::GpuIfDriver => match GPU.wait() {
                Ok(gpu) => Ok(gpu),
                Err(Error::NoDriver) if self.mode == Mode::GpuIfDriver => Ok(&self.host),
                Err(error) => Err(NoGpu(error)),
            },
        }
    }

    /// Fails if it is known by now that no job can run, which saves decoding the rest.
    pub fn ensure_usable(&self) -> Result<(), NoGpu> {
        if GPU.get().is_some() { self.required().map(drop) } else { Ok(()) }
    }

    pub fn run(&self, plan: &Plan, image: &Image, load: Load, warn: impl Fn(&str)) -> Result<Processed<'_>> {
        let run_on = |device| {
            let (image, timings) = Device::run(device, plan, image)?;
            if device.is_gpu() && !self.gpu_warnings_shown.swap(true, Ordering::Relaxed) {
                device.warnings().iter().for_each(|warning| warn(warning));
            }
            Ok::<_, Error>(Processed { image, timings, device })
        };
        if self.mode == Mode::Auto && self.prefers_gpu(work(plan, image), load) {
            let fault = match GPU.wait().as_ref().map(run_on) {
                Ok(Err(error)) if error.is_gpu_fault() => Some(error.to_string()),
                Ok(outcome) => return Ok(outcome?),
                // Most machines have no driver, and that is no fault.
                Err(Error::NoDriver) => None,
                Err(error) => Some(error.to_string()),
            };
            if !self.gpu_failed.swap(true, Ordering::Relaxed)
                && let Some(fault) = fault
            {
                warn(&format!("the CPU takes over from the GPU, with the same bytes: {}", terminal::escaped(&fault)));
            }
        }
        Ok(run_on(self.required()?)?)
    }

    /// Whether [`Self::run`] would use the SIMD path.
    pub fn chooses_cpu(&self, work: Work, load: Load) -> bool {
        match self.mode {
            Mode::Host => self.host.name() != Device::reference().name(),
            Mode::Auto => !self.prefers_gpu(work, load),
            Mode::Gpu | Mode::GpuIfDriver => false,
        }
    }

    /// What a check should say of the GPU, for a result that `device` made.
    pub fn gpu_role(&self, device: &Device) -> check::Gpu {
        match self.mode {
            _ if device.is_gpu() => check::Gpu::Checked,
            Mode::GpuIfDriver => check::Gpu::NoDriver,
            _ => check::Gpu::NotAsked,
        }
    }

    /// Lets `auto` learn from a job that the CPU did.
    pub fn observe(&self, work: Work, load: Load, processing: Duration, codecs: Duration) {
        self.policy().observe(work, processing.as_secs_f64() * load.cores, codecs.as_secs_f64());
    }

    fn prefers_gpu(&self, work: Work, load: Load) -> bool {
        if self.gpu_failed.load(Ordering::Relaxed) {
            return false;
        }
        let gpu = match (GPU.get(), OPENED_AT.get()) {
            (Some(_), _) => Gpu::Open,
            (None, Some(start)) => Gpu::Opening(start.elapsed().as_secs_f64()),
            (None, None) => Gpu::Closed,
        };
        let decision = self.policy().decide(work, load.cores, load.jobs_left, gpu);
        if decision != Decision::Cpu {
            start_opening(0);
        }
        decision == Decision::Gpu
    }

    fn policy(&self) -> MutexGuard<'_, Policy> {
        self.policy.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub fn work(plan: &Plan, input: &Image) -> Work {
    Work { cpu_seconds: plan.cpu_seconds(), bytes: input.layout().bytes() + plan.output().bytes() }
}

/// Whether the driver is starting on another thread.
pub fn gpu_is_opening() -> bool {
    OPENED_AT.get().is_some() && GPU.get().is_none()
}

fn start_opening(index: u32) {
    OPENED_AT.get_or_init(|| {
        let open = move || {
            // A pool of its own, since the shared pool's threads are busy with images.
            let open = || match rayon::ThreadPoolBuilder::new().num_threads(1).build() {
                Ok(pool) => pool.install(|| Device::gpu(index)),
                Err(_) => Device::gpu(index),
            };
            // Jobs wait for an answer, so even a panic must give one.
            let panicked = |_| Err(Error::Gpu("the NVIDIA driver could not be started; use --device cpu".into()));
            GPU.get_or_init(|| std::panic::catch_unwind(open).unwrap_or_else(panicked));
        };
        if std::thread::Builder::new().spawn(open).is_err() {
            open();
        }
        Instant::now()
    });
}
