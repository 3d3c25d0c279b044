//! Gives each request its device. The GPU opens once, in the background, while the first files are read.

use super::policy::{Decision, GpuState, Policy, Work};
use super::{Observer, lock};
use crate::backend::cpu::Level;
use crate::backend::cuda::{Gpu, has_kernel_cache};
use crate::error::{Error, Result};
use crate::graph::Host;
use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::time::{Duration, Instant};

/// Where work runs. All give the same bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum DeviceChoice {
    /// Whatever finishes first: it starts on the CPU, and a GPU joins if the work left repays opening it.
    #[default]
    Auto,
    /// The first GPU if it works, else the CPU. For a session of many small requests.
    PreferGpu,
    /// This GPU, or an error. Formats that it has no codec for are still read and written by the CPU.
    Gpu(u32),
    /// The best SIMD level.
    Cpu,
    /// The plain scalar code that defines every result.
    Reference,
}

/// As `--device` spells it.
impl fmt::Display for DeviceChoice {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Auto | Self::PreferGpu => out.write_str("auto"),
            Self::Gpu(index) => write!(out, "gpu:{index}"),
            Self::Cpu => out.write_str("cpu"),
            Self::Reference => out.write_str("reference"),
        }
    }
}

/// How much of the machine a request has.
#[derive(Clone, Copy)]
pub(super) struct Load {
    pub cores: f64,
    /// Of the whole run. A worker cannot ask rayon, since it is a pool of one.
    pub threads: usize,
    pub requests_left: usize,
}

pub(super) struct Devices {
    pub choice: DeviceChoice,
    pub host: Host,
    gpu: Arc<OnceLock<Result<Gpu>>>,
    opened_at: OnceLock<Instant>,
    /// Made at first use, so that an engine can exist before rayon's pool is sized.
    policy: OnceLock<Mutex<Policy>>,
    /// Whether the CPU has taken over for good.
    gpu_given_up: AtomicBool,
    gpu_warnings_shown: AtomicBool,
}

impl Devices {
    pub fn new(choice: DeviceChoice) -> Self {
        let devices = Self {
            choice,
            host: if choice == DeviceChoice::Reference { Host::Reference } else { Host::Simd(Level::best()) },
            gpu: Arc::default(),
            opened_at: OnceLock::new(),
            policy: OnceLock::new(),
            gpu_given_up: false.into(),
            gpu_warnings_shown: false.into(),
        };
        if matches!(choice, DeviceChoice::Gpu(_) | DeviceChoice::PreferGpu) {
            devices.start_opening();
        }
        devices
    }

    fn insists_on_gpu(&self) -> bool {
        matches!(self.choice, DeviceChoice::Gpu(_))
    }

    pub fn ready(&self) -> Result<()> {
        if self.insists_on_gpu() { self.wait_for_gpu().map(drop) } else { Ok(()) }
    }

    /// Fails if it is known by now that no request can run, which saves reading the rest.
    pub fn ensure_usable(&self) -> Result<()> {
        if self.gpu.get().is_some() { self.ready() } else { Ok(()) }
    }

    fn wait_for_gpu(&self) -> Result<&Gpu> {
        self.gpu.wait().as_ref().map_err(Error::duplicate)
    }

    /// The device memory for one group, once the GPU is open.
    pub fn lane_bytes(&self) -> Option<u64> {
        Some(self.gpu.get()?.as_ref().ok()?.settings.memory)
    }

    /// Waits for the GPU, which [`Self::prefers_gpu`] has named.
    pub fn gpu(&self, observer: &dyn Observer) -> Result<&Gpu> {
        let gpu = self.wait_for_gpu()?;
        if !self.gpu_warnings_shown.swap(true, Relaxed) {
            gpu.warnings().iter().for_each(|warning| observer.warn(warning));
        }
        Ok(gpu)
    }

    /// How long a group waits for a kernel that the driver has to compile, if the CPU could do it in `cpu_seconds`.
    pub fn kernel_patience(&self, cpu_seconds: f64) -> Duration {
        /// Enough to load one from the driver's cache.
        const LEAST: f64 = 0.05;
        if self.choice == DeviceChoice::Auto { Duration::from_secs_f64(LEAST + cpu_seconds) } else { Duration::MAX }
    }

    /// Whether the CPU takes over after this error. If so, it has all later requests too.
    pub fn falls_back(&self, error: &Error, observer: &dyn Observer) -> bool {
        let falls_back = error.is_gpu_fault() && !self.insists_on_gpu();
        // Most machines have no driver, and that is no fault.
        if falls_back && !self.gpu_given_up.swap(true, Relaxed) && !matches!(error, Error::NoDriver) {
            observer.warn(&format!("the CPU takes over from the GPU, with the same bytes: {error}"));
        }
        falls_back
    }

    /// `suits_cpu` says that the request had better stay there, if there is a choice.
    pub fn prefers_gpu(&self, work: Work, load: Load, suits_cpu: bool) -> bool {
        match self.choice {
            DeviceChoice::Gpu(_) => return true,
            DeviceChoice::Cpu | DeviceChoice::Reference => return false,
            _ if self.gpu_given_up.load(Relaxed) => return false,
            DeviceChoice::PreferGpu => return true,
            DeviceChoice::Auto if suits_cpu => return false,
            DeviceChoice::Auto => {}
        }
        let state = match (self.gpu.get(), self.opened_at.get()) {
            (Some(Ok(gpu)), _) if gpu.is_loading() => GpuState::Opening(f64::INFINITY),
            (Some(_), _) => GpuState::Open,
            (None, Some(start)) => GpuState::Opening(start.elapsed().as_secs_f64()),
            (None, None) => GpuState::Closed,
        };
        let decision = self.policy(load).decide(work, load.cores, load.requests_left, state);
        if decision != Decision::Cpu {
            self.start_opening();
        }
        decision == Decision::Gpu
    }

    /// Lets `Auto` learn from a request that the CPU did: its seconds of one core on `work`, and on the rest.
    pub fn observe(&self, work: Work, load: Load, measured: f64, rest: f64) {
        if self.choice == DeviceChoice::Auto {
            self.policy(load).observe(work, measured, rest);
        }
    }

    fn policy(&self, load: Load) -> MutexGuard<'_, Policy> {
        lock(self.policy.get_or_init(|| Policy::new(load.threads, has_kernel_cache()).into()))
    }

    fn start_opening(&self) {
        self.opened_at.get_or_init(|| {
            let (slot, index) = (self.gpu.clone(), if let DeviceChoice::Gpu(index) = self.choice { index } else { 0 });
            let open = move || _ = slot.get_or_init(|| open(index));
            if std::thread::Builder::new().spawn(open.clone()).is_err() {
                open();
            }
            Instant::now()
        });
    }
}

/// Requests wait for an answer, so even a panic gives one. Every failure counts as the GPU's.
fn open(index: u32) -> Result<Gpu> {
    // A pool of its own, since the shared pool's threads are busy with images.
    let open = || match rayon::ThreadPoolBuilder::new().num_threads(1).build() {
        Ok(pool) => pool.install(|| Gpu::open(index)),
        Err(_) => Gpu::open(index),
    };
    let panicked = |_| Err(Error::Gpu("the NVIDIA driver could not be started; use --device cpu".into()));
    let opened = std::panic::catch_unwind(open).unwrap_or_else(panicked);
    opened.map_err(|error| if error.is_gpu_fault() { error } else { Error::Gpu(error.to_string()) })
}

#[test]
fn a_worker_forecasts_for_all_threads() {
    let (devices, own_core) =
        (Devices::new(DeviceChoice::Auto), rayon::ThreadPoolBuilder::new().num_threads(1).build());
    let work = Work { cpu_seconds: 0.01, bytes: 1 << 20, latency: 0.0 };
    // Ten seconds for one thread.
    own_core
        .unwrap()
        .install(|| devices.prefers_gpu(work, Load { cores: 1.0, threads: 16, requests_left: 1000 }, false));
    assert!(devices.opened_at.get().is_none());
}
