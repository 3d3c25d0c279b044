//! Runs the operations on a thread of their own, so that a slow one never freezes the keys.

use super::settings::{Difference, ViewSettings};
use crate::cli::check::{at_exact_precision, figure, percent};
use anyhow::{Context, Result};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};
use texresample::engine::{
    Destination, DeviceChoice, Engine, EngineOptions, Observer, Outcome, Output, Request, Source,
};
use texresample::ops::Step;
use texresample::{Device, Image, Limits, compare, difference_image};

/// A quick operation runs again until this much time has passed, for a frame rate that is past its warm-up.
const TIMING_SPAN: Duration = Duration::from_millis(30);

/// One result, ready to show.
pub struct Preview {
    pub settings: ViewSettings,
    pub image: Image,
    pub device: DeviceChoice,
    pub device_name: String,
    /// The fastest run on the device, with its copies.
    pub time: Duration,
    /// The figures of a difference, or a warning.
    pub remark: Option<String>,
}

pub struct Worker {
    source: Arc<Image>,
    engine: Engine,
    wish: DeviceChoice,
}

/// Passes on what the engine says of one request.
struct PreviewObserver {
    outcomes: Sender<Outcome>,
    warnings: Sender<String>,
}

impl Observer for PreviewObserver {
    fn finished(&self, outcome: Outcome) {
        let _ = self.outcomes.send(outcome);
    }

    fn warn(&self, warning: &str) {
        let _ = self.warnings.send(warning.into());
    }
}

impl Worker {
    /// `auto` takes a GPU if there is one, since a session soon repays starting it.
    pub fn new(source: Image, wish: DeviceChoice) -> Result<Self> {
        let mut options = EngineOptions::default();
        options.device = if wish == DeviceChoice::Auto { DeviceChoice::PreferGpu } else { wish };
        let engine = Engine::new(options);
        engine.ready()?;
        Ok(Self { source: Arc::new(source), engine, wish })
    }

    /// Starts the thread, which answers each request with a frame.
    pub fn spawn(self) -> Result<(Sender<ViewSettings>, Receiver<Result<Preview>>)> {
        let ((ask, requests), (answer, frames)) = (channel(), channel());
        let serve = move || requests.iter().try_for_each(|settings| answer.send(self.frame(settings)).ok());
        std::thread::Builder::new().spawn(serve).context("cannot start a thread")?;
        Ok((ask, frames))
    }

    pub fn frame(&self, settings: ViewSettings) -> Result<Preview> {
        let steps: Arc<[Step]> = Arc::new([settings.step()?]);
        let (outcome, time, warning) = self.timed(&steps)?;
        let mut image = outcome.result?.into_image().context("the engine gave no image")?;
        let mut remark = warning.or_else(|| outcome.notices.first().cloned());
        if settings.difference != Difference::Off {
            let (name, steps) = match settings.difference {
                Difference::Exact => ("exact", at_exact_precision(&steps)),
                _ => ("reference", steps.to_vec()),
            };
            let reference = Device::reference().apply(&self.source, &steps)?;
            let (left, right) = (image.pixels()?, reference.pixels()?);
            let metrics = compare(&left, &right, &Limits::default()).metrics.context("the sizes differ")?;
            let (rms, share, max) =
                (figure(metrics.rms), percent(metrics.mismatch_percent()), figure(metrics.max_error));
            remark = Some(format!("difference from {name}: RMS {rms}, {share} mismatched, largest error {max}"));
            image = difference_image(&left, &right)?.into();
        }
        let device = match self.wish {
            DeviceChoice::Auto if outcome.on_gpu => DeviceChoice::Gpu(0),
            DeviceChoice::Auto => DeviceChoice::Cpu,
            wish => wish,
        };
        Ok(Preview { settings, image, device, device_name: outcome.device.unwrap_or_default(), time, remark })
    }

    /// The last run's outcome, the fastest time, and any warning about the device.
    fn timed(&self, steps: &Arc<[Step]>) -> Result<(Outcome, Duration, Option<String>)> {
        let ((outcomes, finished), (warnings, warned)) = (channel(), channel());
        let (listener, first, mut fastest) = (PreviewObserver { outcomes, warnings }, Instant::now(), None);
        loop {
            let output = Output::new(steps.clone(), Destination::Image);
            self.engine.run([Request::new(Source::Image(self.source.clone()), [output])], &listener);
            let outcome = finished.try_recv()?;
            // A GPU's first run of an operation also loads its kernels.
            let is_warm = fastest.is_some() || !outcome.on_gpu;
            let time = *fastest.insert(outcome.times.process.min(fastest.unwrap_or(Duration::MAX)));
            if outcome.result.is_err() || (is_warm && first.elapsed() >= TIMING_SPAN) {
                return Ok((outcome, time, warned.try_recv().ok()));
            }
        }
    }
}
