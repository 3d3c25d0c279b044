//! Runs the operations on a thread of their own, so that a slow one never freezes the keys.

use super::settings::{Difference, Settings};
use crate::cli::check::{Verify, figure, percent};
use crate::cli::device_choice::DeviceChoice;
use anyhow::{Context, Result};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};
use texresample::internal::{DEFAULT_MAX_PIXELS, Plan, difference_image};
use texresample::{Device, Image, Limits, compare};

/// A quick operation runs again until this much time has passed, for a frame rate that is past its warm-up.
const TIMING_SPAN: Duration = Duration::from_millis(30);

/// One result, ready to show.
pub struct Frame {
    pub settings: Settings,
    pub image: Image,
    pub device: DeviceChoice,
    pub device_name: String,
    /// The fastest run on the device, with its copies.
    pub time: Duration,
    /// The figures of a difference, or a warning.
    pub remark: Option<String>,
}

pub struct Worker {
    source: Image,
    device: Device,
    choice: DeviceChoice,
    /// Whether the CPU may take over from a GPU that fails.
    may_fall_back: bool,
    warning: Option<String>,
}

impl Worker {
    /// `auto` takes a GPU if there is one, since a session soon repays starting it.
    pub fn new(source: Image, wish: DeviceChoice) -> Result<Self> {
        let (device, choice, warning) = match wish {
            DeviceChoice::Cpu => (Device::cpu(), wish, None),
            DeviceChoice::Reference => (Device::reference(), wish, None),
            DeviceChoice::Gpu(index) => (Device::gpu(index)?, wish, None),
            DeviceChoice::Auto => match Device::gpu(0) {
                Ok(gpu) => (gpu, DeviceChoice::Gpu(0), None),
                Err(texresample::Error::NoDriver) => (Device::cpu(), DeviceChoice::Cpu, None),
                Err(error) => (Device::cpu(), DeviceChoice::Cpu, Some(error.to_string())),
            },
        };
        let warning = warning.or_else(|| device.warnings().pop());
        Ok(Self { source, device, choice, may_fall_back: wish == DeviceChoice::Auto, warning })
    }

    /// Starts the thread, which answers each request with a frame.
    pub fn spawn(mut self) -> Result<(Sender<Settings>, Receiver<Result<Frame>>)> {
        let ((ask, requests), (answer, frames)) = (channel(), channel());
        let serve = move || requests.iter().try_for_each(|settings| answer.send(self.frame(settings)).ok());
        std::thread::Builder::new().spawn(serve).context("cannot start a thread")?;
        Ok((ask, frames))
    }

    pub fn frame(&mut self, settings: Settings) -> Result<Frame> {
        let steps = [settings.step()?];
        let plan = Plan::new(&steps, &self.source, DEFAULT_MAX_PIXELS)?;
        let (mut image, time) = match self.timed(&plan) {
            Err(error) if error.is_gpu_fault() && self.may_fall_back => {
                (self.device, self.choice, self.warning) = (Device::cpu(), DeviceChoice::Cpu, Some(error.to_string()));
                self.timed(&plan)?
            }
            result => result?,
        };
        let mut remark = self.warning.take().or_else(|| plan.warnings().first().cloned());
        if settings.difference != Difference::Off {
            let is_exact = settings.difference == Difference::Exact;
            let (verify, name) = if is_exact { (Verify::Exact, "exact") } else { (Verify::Reference, "reference") };
            let reference = Device::reference().apply(&self.source, &verify.reference_steps(&steps))?;
            let (left, right) = (image.pixels()?, reference.pixels()?);
            let metrics = compare(&left, &right, &Limits::default()).metrics.context("the sizes differ")?;
            let (rms, share, max) =
                (figure(metrics.rms), percent(metrics.mismatch_percent()), figure(metrics.max_error));
            remark = Some(format!("difference from {name}: RMS {rms}, {share} mismatched, largest error {max}"));
            image = difference_image(&left, &right)?.into();
        }
        Ok(Frame { settings, image, device: self.choice, device_name: self.device.name(), time, remark })
    }

    fn timed(&self, plan: &Plan) -> texresample::Result<(Image, Duration)> {
        let (first, mut fastest) = (Instant::now(), Duration::MAX);
        // A GPU's first run of an operation also loads its kernels.
        let mut is_warm = !self.device.is_gpu();
        loop {
            let start = Instant::now();
            let (image, _) = self.device.run(plan, &self.source)?;
            fastest = fastest.min(start.elapsed());
            if is_warm && first.elapsed() >= TIMING_SPAN {
                return Ok((image, fastest));
            }
            is_warm = true;
        }
    }
}
