//! The three devices, behind one type.

pub(crate) mod timing;

use crate::backend::cpu::Level;
use crate::backend::cuda;
use crate::error::Result;
use crate::graph::Host;
use crate::graph::gpu::{self, Timings};
use crate::image::Image;
use crate::image::{DEFAULT_MAX_PIXELS, Raster};
use crate::ops::Step;
use crate::ops::plan::Plan;
use std::borrow::Cow;
use std::time::Instant;

/// Something that runs operations. All devices give the same bytes, and all take calls from many threads.
///
/// ```
/// use texresample::ops::{Scale, Size};
/// use texresample::{Depth, Device, Image, Layout, Raster, Samples};
///
/// let image = Image::from(Raster::new(Layout::new(2, 1, 1, Depth::U8), Samples::U8(vec![0, 200]))?);
/// let device = Device::gpu(0).unwrap_or_else(|_| Device::cpu());
/// let halved = device.apply(&image, &[Scale::new(Size::Width(1)).into()])?;
/// assert_eq!(halved.pixels()?.get(0, 0, 0), 100.0);
/// # Ok::<(), texresample::Error>(())
/// ```
pub struct Device(Processor);

enum Processor {
    Host(Host),
    Gpu(Box<cuda::Gpu>),
}

impl Device {
    /// The plain scalar code that defines every result.
    pub fn reference() -> Self {
        Self(Processor::Host(Host::Reference))
    }

    /// The best SIMD level of this processor, on the current rayon pool.
    pub fn cpu() -> Self {
        Self::cpu_at(Level::best())
    }

    #[doc(hidden)]
    pub fn cpu_at(level: Level) -> Self {
        Self(Processor::Host(Host::Simd(level)))
    }

    /// Opens an NVIDIA GPU, which takes a few tenths of a second. Keep it for many images.
    pub fn gpu(index: u32) -> Result<Self> {
        Ok(Self(Processor::Gpu(Box::new(cuda::Gpu::open(index)?))))
    }

    /// The device as reports name it, such as `gpu:0 (NVIDIA H200)`, `cpu (AVX2)` or `reference`.
    pub fn name(&self) -> String {
        match &self.0 {
            Processor::Host(host) => host_name(*host),
            Processor::Gpu(gpu) => gpu.name(),
        }
    }

    /// Whether this is a GPU.
    pub fn is_gpu(&self) -> bool {
        self.as_gpu().is_some()
    }

    /// What the user should know about this device, such as a texture unit that differs from the model.
    pub fn warnings(&self) -> Vec<String> {
        self.as_gpu().map(cuda::Gpu::warnings).unwrap_or_default()
    }

    /// Runs `steps` in order. On a GPU the image stays there between them.
    pub fn apply(&self, image: &Image, steps: &[Step]) -> Result<Image> {
        Ok(self.run(&Plan::new(steps, image, DEFAULT_MAX_PIXELS)?, image)?.0)
    }

    #[doc(hidden)]
    pub fn run(&self, plan: &Plan, image: &Image) -> Result<(Image, Timings)> {
        let (output, timings) = match &self.0 {
            Processor::Host(host) => {
                let started = Instant::now();
                let output = Raster::owned(plan.graph().run(*host, Cow::Borrowed(&image.stored))?)?;
                (output, Timings { kernels: started.elapsed(), ..Timings::default() })
            }
            Processor::Gpu(gpu) => gpu::run(gpu, &plan.passes, &image.stored, gpu.settings)?,
        };
        Ok((plan.result(&image.metadata, output), timings))
    }

    pub(crate) fn as_gpu(&self) -> Option<&cuda::Gpu> {
        match &self.0 {
            Processor::Gpu(gpu) => Some(gpu),
            _ => None,
        }
    }
}

impl std::fmt::Debug for Device {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.name())
    }
}

pub(crate) fn host_name(host: Host) -> String {
    match host {
        Host::Reference => "reference".into(),
        Host::Simd(level) => format!("cpu ({})", level.name()),
    }
}
