//! The GPU device: one context, shared by a few lanes so that one job's copies overlap another's kernels.

pub(crate) mod arguments;
mod driver;
mod job;
mod kernels;
mod lane;
mod probe;
mod run;
mod settings;
mod staging;
mod texture;
mod tiles;

pub(crate) use job::GpuJob;
pub(crate) use probe::Storage;
pub(crate) use settings::Settings;
pub(crate) use texture::Surface;

use crate::device::Timings;
use crate::error::{Error, Result};
use crate::image::{Layout, Raster};
use crate::pass::{Pass, Rect, len};
use crate::selftest::fetches;
use cudarc::driver::sys::CUdevice_attribute::*;
use driver::{Card, Context};
use lane::Lane;
use run::Runner;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

/// Jobs in flight. One thread packs pixels at a fraction of what the bus carries.
const MAX_LANES: usize = 8;
/// Positions in 256ths of a pixel are exact in f32 up to here, and a grid's rows stay within their limit.
const MAX_SIDE: u32 = 65_000;

/// The pixels of `layout` in a chunk of 16 bytes of device memory.
pub(crate) fn chunk_pixels(layout: Layout) -> usize {
    16 / layout.channels.next_power_of_two() / layout.depth.bytes()
}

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

pub(crate) struct Gpu {
    info: GpuInfo,
    context: Arc<Context>,
    kernels: kernels::Kernels,
    pitch_alignment: usize,
    multiprocessors: usize,
    pub settings: Settings,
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
        let context = Context::open(card)?;
        let max_side = MAX_SIDE
            .min(card.attribute(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_WIDTH)?)
            .min(card.attribute(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_HEIGHT)?)
            .min(card.attribute(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_PITCH)? / 16 - 512);
        // One share more than there are lanes leaves room for kernels' code and for other processes.
        let memory = context.free_memory()? / (MAX_LANES as u64 + 1);
        let settings = Settings { max_side: max_side as usize, memory, hardware_filter: true, junk: false };
        let mut gpu = Self {
            info,
            context,
            kernels: kernels::Kernels::default(),
            pitch_alignment: card.attribute(CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT)?.max(16) as usize,
            multiprocessors: card.attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as usize,
            settings: settings.lowered_by_environment()?,
            lanes: Mutex::new((0..MAX_LANES).map(|_| None).collect()),
            lane_returned: Condvar::new(),
        };
        gpu.settings.hardware_filter = fetches::filter_matches_model(&gpu)?;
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

    pub fn run(&self, passes: &[Pass], source: &Raster, settings: Settings) -> Result<(Raster, Timings)> {
        self.with_lane(|lane| Runner { gpu: self, lane, settings, timings: Timings::default() }.run(passes, source))
    }

    /// See [`Runner::time`].
    pub fn time(&self, passes: &[Pass], source: &Raster, repeats: usize) -> Result<[Vec<Duration>; 2]> {
        self.with_lane(|lane| {
            Runner { gpu: self, lane, settings: self.settings, timings: Timings::default() }
                .time(passes, source, repeats)
        })
    }

    /// `work` must not use rayon: a thread that stole another job while holding a lane could wait for itself.
    fn with_lane<R>(&self, work: impl FnOnce(&mut Lane) -> Result<R>) -> Result<R> {
        self.context.bind()?;
        let idle = self.lanes.lock().unwrap_or_else(PoisonError::into_inner);
        let lane =
            self.lane_returned.wait_while(idle, |idle| idle.is_empty()).unwrap_or_else(PoisonError::into_inner).pop();
        let mut loan = Loan { gpu: self, lane: None };
        let mut lane = lane.flatten().map_or_else(|| Lane::new(&self.context), Ok)?;
        let result = work(&mut lane)?;
        loan.lane = Some(lane);
        Ok(result)
    }

    /// The shape of `area` of an image in device memory, as yet without an address.
    fn surface(&self, layout: Layout, area: &Rect, spare_chunks: usize) -> Surface {
        let (width, lanes) = (len(&area[0]), layout.channels.next_power_of_two());
        let row_bytes = width * lanes * layout.depth.bytes() + 16 * spare_chunks;
        // Long rows start on a cache line.
        let pitch =
            row_bytes.next_multiple_of(if row_bytes > 1024 { 128 } else { 1 }).next_multiple_of(self.pitch_alignment);
        Surface { address: 0, pitch, width, height: len(&area[1]), lanes, depth: layout.depth }
    }
}

/// Returns a lane's place in the pool however its job ends. A lane that failed is not used again.
struct Loan<'a> {
    gpu: &'a Gpu,
    lane: Option<Lane>,
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        self.gpu.lanes.lock().unwrap_or_else(PoisonError::into_inner).push(self.lane.take());
        self.gpu.lane_returned.notify_one();
    }
}
