//! Passes: the few computations that all operations lower to.
//!
//! Each folder holds one: `mod.rs` has its formula and parameters, `reference.rs` defines its
//! result, and `simd.rs` and `cuda.rs` give the same bytes faster.

pub(crate) mod blocks;
pub(crate) mod convert;
mod cuda;
pub(crate) mod gaussian;
mod host;
pub(crate) mod lookup;
pub(crate) mod patch;
pub(crate) mod profile;
pub(crate) mod replica;
pub(crate) mod resample;
pub(crate) mod sobel;
pub(crate) mod tone;
pub(crate) mod warp;
pub(crate) mod window;

pub(crate) use crate::sampling::{Frame, Rect, grown, len};

use crate::backend::cpu;
use crate::backend::cuda::GpuJob;
use crate::error::Result;
use crate::image::Raster;
use std::ops::Range;

/// One computation, on each device.
pub(crate) trait Kernel: std::fmt::Debug + Send + Sync {
    /// The part of the extended source that `area` of the output depends on.
    fn footprint(&self, frame: &Frame, area: &Rect) -> Rect;

    /// Roughly how long one core takes for each output sample, in nanoseconds.
    fn cost(&self, frame: &Frame) -> f64;

    /// Whether a thin area costs about as much as its whole footprint, so that bands must be tall to pay.
    fn sums_footprint(&self) -> bool {
        false
    }

    /// The definition of the result.
    fn reference(&self, frame: &Frame, source: &Raster) -> Result<Raster>;

    /// Computes the job's rows into `output`.
    fn simd(&self, job: &cpu::CpuJob, output: &mut [u8]) -> Result<()>;

    /// Records the launches that compute the job's area.
    fn cuda(&self, job: &mut GpuJob) -> Result<()>;
}

/// A kernel, with the rasters' formats that it was planned for.
#[derive(Debug)]
pub(crate) struct Pass {
    pub frame: Frame,
    pub kernel: Box<dyn Kernel>,
}

impl Pass {
    /// The source pixels that `area` of the output reads. Under `Wrap` they may go on from 0.
    pub fn window(&self, area: &Rect) -> Rect {
        let footprint = self.kernel.footprint(&self.frame, area);
        let size = self.frame.input.layout.size();
        [0, 1].map(|axis| self.frame.edge.span(footprint[axis].clone(), size[axis]))
    }

    /// The source rows that whole `rows` of the output read; all of them, if those wrap round.
    pub fn source_rows(&self, rows: Range<i64>) -> Range<i64> {
        let ([columns, _], height) = (self.frame.whole_output(), self.frame.input.layout.height.into());
        let [_, read] = self.window(&[columns, rows]);
        if read.end <= height { read } else { 0..height }
    }
}

/// Implements the device methods of [`Kernel`] by the pass's three files.
macro_rules! on_each_device {
    () => {
        fn reference(
            &self,
            frame: &$crate::pass::Frame,
            source: &$crate::image::Raster,
        ) -> $crate::error::Result<$crate::image::Raster> {
            reference::run(self, frame, source)
        }

        fn simd(&self, job: &$crate::backend::cpu::CpuJob, output: &mut [u8]) -> $crate::error::Result<()> {
            simd::run(self, job, output)
        }

        fn cuda(&self, job: &mut $crate::backend::cuda::GpuJob) -> $crate::error::Result<()> {
            cuda::run(self, job)
        }
    };
}
use on_each_device;
