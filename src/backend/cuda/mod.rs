//! The GPU: one context, shared by a few lanes so that one lane's copies overlap another's kernels.
//!
//! A [`Lane`] hands out device memory and queues copies and kernels. A pass records its launches in a [`GpuJob`], and
//! [`Batches`] join those of many images.

mod arena;
mod arguments;
mod batches;
mod call;
mod driver;
mod job;
mod kernels;
mod lane;
mod pinned;
mod pointer;
pub(crate) mod probe;
mod rasters;
mod runs;
mod settings;
mod staging;
mod surface;
mod texture;

pub(crate) use batches::{Batches, PassRecipe, ReadyLaunches};
pub(crate) use job::{GpuJob, PassKernel};
pub(crate) use kernels::{CudaKernel, has_kernel_cache};
pub(crate) use lane::Lane;
pub(crate) use pinned::PinnedBuffer;
pub(crate) use pointer::DevicePtr;
pub(crate) use runs::{BlockRuns, SUM_THREADS};
pub(crate) use settings::GpuSettings;
pub(crate) use surface::{Surface, chunk_pixels};

use crate::error::{Error, Result};
use cudarc::driver::sys::CUdevice_attribute::*;
use driver::{Card, Context};
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Condvar, Mutex, PoisonError};

/// Lanes in use at once. One thread packs pixels at a fraction of what the bus carries.
pub(crate) const MAX_LANES: usize = 8;
/// Positions in 256ths of a pixel are exact in f32 up to here, and a grid's rows stay within their limit.
const MAX_SIDE: u32 = 65_000;

/// A GPU as `texresample devices` lists it.
#[derive(Clone, Debug)]
pub struct GpuInfo {
    /// Its number in `--device gpu:N`.
    pub index: u32,
    /// The maker's name for it.
    pub name: String,
    /// Major and minor.
    pub compute_capability: [u32; 2],
    /// Its memory, in bytes.
    pub memory: u64,
}

impl GpuInfo {
    /// Every GPU that the driver shows. None of them is opened.
    pub fn list() -> Result<Vec<Self>> {
        (0..driver::count_devices()?).map(|index| Self::of(index, Card::new(index)?)).collect()
    }

    fn of(index: u32, card: Card) -> Result<Self> {
        let major = card.attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        let minor = card.attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        Ok(Self { index, name: card.name()?, compute_capability: [major, minor], memory: card.total_memory()? })
    }

    /// As reports name the device.
    pub fn label(&self) -> String {
        format!("gpu:{} ({})", self.index, self.name)
    }
}

/// What the lanes of a GPU share.
struct Hardware {
    context: Arc<Context>,
    kernels: kernels::Kernels,
    pinned: Arc<pinned::PinnedPool>,
    multiprocessors: usize,
    /// The longest side of a texture.
    max_side: usize,
}

pub(crate) struct Gpu {
    info: GpuInfo,
    hardware: Arc<Hardware>,
    pub settings: GpuSettings,
    /// The idle lanes. `None` is one that has yet to be made.
    lanes: Mutex<Vec<Option<Lane>>>,
    lane_returned: Condvar,
}

impl Gpu {
    pub fn open(index: u32) -> Result<Self> {
        let card = Card::new(index)?;
        let info = GpuInfo::of(index, card)?;
        if let [major @ ..6, minor] = info.compute_capability {
            let label = info.label();
            return Err(Error::Gpu(format!(
                "{label} has compute capability {major}.{minor}, and 6.0 is needed: use --device cpu"
            )));
        }
        let alignment = card.attribute(CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT)? as usize;
        if !surface::PITCH_ALIGNMENT.is_multiple_of(alignment) {
            let label = info.label();
            return Err(Error::Gpu(format!("{label} aligns textures' rows to {alignment} bytes: use --device cpu")));
        }
        let context = Context::open(card)?;
        let max_side = MAX_SIDE
            .min(card.attribute(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_WIDTH)? - 128)
            .min(card.attribute(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_HEIGHT)?)
            .min(card.attribute(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_PITCH)? / 16 - 8)
            as usize;
        // One share more than there are lanes leaves room for kernels' code and for other processes.
        let memory = context.free_memory()? / (MAX_LANES as u64 + 1);
        let multiprocessors = card.attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as usize;
        let (kernels, pinned) = Default::default();
        let mut gpu = Self {
            info,
            hardware: Arc::new(Hardware { context, kernels, pinned, multiprocessors, max_side }),
            settings: GpuSettings::within(max_side, memory).lowered_by_environment()?,
            lanes: Mutex::new((0..MAX_LANES).map(|_| None).collect()),
            lane_returned: Condvar::new(),
        };
        gpu.settings.hardware_filter = probe::filter_matches_model(&gpu)?;
        Ok(gpu)
    }

    pub fn name(&self) -> String {
        self.info.label()
    }

    pub fn warnings(&self) -> Vec<String> {
        let differs = || {
            format!(
                "the texture unit of {} differs from the model: filtering in software, which gives the same bytes",
                self.name()
            )
        };
        (!self.settings.hardware_filter).then(differs).into_iter().collect()
    }

    /// Whether the driver is loading a kernel, which work for the GPU would likely wait for.
    pub fn is_loading(&self) -> bool {
        self.hardware.kernels.are_loading()
    }

    /// An empty lane, as soon as one is idle.
    ///
    /// A rayon thread must not wait on rayon while it holds one: it could steal a job that waits for that lane.
    pub fn lane(&self) -> Result<LaneLoan<'_>> {
        self.lane_with(self.settings)
    }

    /// Like [`Self::lane`], under other settings.
    pub fn lane_with(&self, settings: GpuSettings) -> Result<LaneLoan<'_>> {
        let idle = self.lanes.lock().unwrap_or_else(PoisonError::into_inner);
        let lane =
            self.lane_returned.wait_while(idle, |idle| idle.is_empty()).unwrap_or_else(PoisonError::into_inner).pop();
        let mut loan = LaneLoan { gpu: self, lane: None };
        let mut lane = lane.flatten().map_or_else(|| Lane::new(&self.hardware, settings), Ok)?;
        lane.settings = settings;
        lane.reset()?;
        loan.lane = Some(lane);
        Ok(loan)
    }
}

/// A lane that goes back to its GPU when dropped. What was reserved on it ends then.
pub(crate) struct LaneLoan<'a> {
    gpu: &'a Gpu,
    /// `None` only while the loan is being made, so that a failure then still gives the place back.
    lane: Option<Lane>,
}

impl Deref for LaneLoan<'_> {
    type Target = Lane;

    fn deref(&self) -> &Lane {
        self.lane.as_ref().expect("a loan has its lane")
    }
}

impl DerefMut for LaneLoan<'_> {
    fn deref_mut(&mut self) -> &mut Lane {
        self.lane.as_mut().expect("a loan has its lane")
    }
}

impl Drop for LaneLoan<'_> {
    fn drop(&mut self) {
        self.gpu.lanes.lock().unwrap_or_else(PoisonError::into_inner).push(self.lane.take());
        self.gpu.lane_returned.notify_one();
    }
}
