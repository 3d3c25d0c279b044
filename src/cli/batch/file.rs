//! One file's way: decode, plan, device, check, encode.

use super::args::{FileArgs, RunArgs};
use super::budget::{Budget, Share};
use super::checks::Checks;
use super::dispatch::{self, Dispatcher, Load};
use super::interrupt;
use super::jobs::{Job, Skip};
use super::naming::Destination;
use super::progress::{Outcome, Progress};
use crate::cli::record::{Milliseconds, Status};
use crate::cli::streams;
use crate::cli::terminal::shown;
use anyhow::{Context, Result, anyhow, bail};
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;
use texresample::Image;
use texresample::internal::Plan;
use texresample::internal::format::{self, Format};
use texresample::ops::Step;

/// A job that needs more memory is spread over all cores, so that it cannot be left running alone on one.
const WIDE_JOB_BYTES: u64 = 32 << 20;

/// What all files of a run share.
pub struct Batch<'a> {
    pub steps: &'a [Step],
    pub files: &'a FileArgs,
    pub run: &'a RunArgs,
    pub destination: &'a Destination,
    pub threads: usize,
    pub dispatcher: Dispatcher,
    pub budget: Budget,
    pub checks: Option<&'a Checks<'a>>,
    pub progress: Progress<'a>,
    /// A folder's images often share a size, and a small one takes longer to plan than to work on.
    pub last_plan: Mutex<Option<Arc<Plan>>>,
}

/// A file that is decoded and planned.
pub struct Loaded<'a> {
    outcome: Outcome<'a>,
    source: Source,
    jobs_left: usize,
    narrow: bool,
    _share: Share<'a>,
}

struct Source {
    image: Image,
    format: Format,
    plan: Arc<Plan>,
}

impl Loaded<'_> {
    /// Whether the file is best done on one core, beside others.
    pub fn is_narrow(&self) -> bool {
        self.narrow
    }
}

impl Batch<'_> {
    /// The first half of a job. If it ends here, it is reported.
    pub fn load<'a>(&'a self, job: &'a Job, jobs_left: usize) -> Option<Loaded<'a>> {
        let exists = || self.files.skip_existing && !streams::is_standard(&job.output) && job.output.is_file();
        if let Some(skip) = job.skip.or_else(|| exists().then_some(Skip::OutputExists)) {
            self.progress.skipped(job, skip);
            return None;
        }
        let mut share = self.budget.admit();
        let mut outcome = Outcome::new(job);
        match contained(|| self.decode_and_plan(&mut outcome, &mut share, jobs_left)) {
            Ok(Some(source)) => {
                let room = WIDE_JOB_BYTES.min(self.budget.limit() / self.threads as u64);
                let narrow = self.threads > 1 && jobs_left >= self.threads && source.plan.peak_bytes() <= room;
                Some(Loaded { outcome, source, jobs_left, narrow, _share: share })
            }
            ended => {
                self.progress.finished(outcome, ended.map(|_| Status::Ok));
                None
            }
        }
    }

    /// The second half of a job, and its report.
    pub fn finish(&self, file: Loaded) {
        let Loaded { mut outcome, source, jobs_left, narrow, _share } = file;
        let cores = if narrow { 1.0 } else { self.threads as f64 / self.budget.running() as f64 };
        let result = contained(|| self.process_and_write(&mut outcome, source, Load { cores, jobs_left }));
        self.progress.finished(outcome, result);
    }

    /// `None` if the whole job was done in bands.
    fn decode_and_plan(&self, outcome: &mut Outcome, share: &mut Share, jobs_left: usize) -> Result<Option<Source>> {
        self.dispatcher.ensure_usable()?;
        let options = self.files.decode_options(self.run);
        let mut lap = Instant::now();
        let decoder = streams::open_image(&outcome.job.input.path, &options)?;
        let opening = lap.elapsed();
        // Until there is a plan, guess that the output is as large as the input.
        share.grow_to(decoder.layout().bytes().saturating_mul(2));
        lap = Instant::now();
        let decoded = decoder.decode()?;
        outcome.record.ms.decode = Milliseconds(opening + lap.elapsed());
        if let Some(reason) = decoded.findings.objection_to_replacing(self.files.strip).filter(|_| self.files.in_place)
        {
            bail!("left as it was, since {reason}");
        }
        outcome.own_warnings = decoded.findings.warnings(self.files.strip);
        let plan = self.plan(&decoded.image)?;
        outcome.record.warnings.extend_from_slice(plan.warnings());
        share.grow_to(plan.peak_bytes().saturating_add(self.checks.map_or(0, |checks| checks.extra_bytes(&plan))));
        Ok(Some(Source { image: decoded.image, format: decoded.format, plan }))
    }

    fn plan(&self, image: &Image) -> Result<Arc<Plan>> {
        let last_plan = || self.last_plan.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(plan) = last_plan().clone().filter(|plan| plan.also_serves(image)) {
            return Ok(plan);
        }
        let plan = Arc::new(Plan::new(self.steps, image, self.run.max_pixels)?);
        *last_plan() = Some(Arc::clone(&plan));
        Ok(plan)
    }

    fn process_and_write(&self, outcome: &mut Outcome, source: Source, load: Load) -> Result<Status> {
        let Source { image: input, format, plan } = source;
        let (job, record) = (outcome.job, &mut outcome.record);
        let mut lap = Instant::now();
        let mut split = || Milliseconds(std::mem::replace(&mut lap, Instant::now()).elapsed());

        let work = dispatch::work(&plan, &input);
        let result = self.dispatcher.run(&plan, &input, load, |message| self.progress.warn(message))?;
        record.ms.process = split();
        [record.ms.upload, record.ms.kernels, record.ms.download] =
            [result.timings.upload, result.timings.kernels, result.timings.download].map(Milliseconds);
        record.device = Some(result.device.name());
        (record.width, record.height) = (Some(plan.output().width), Some(plan.output().height));

        let format = self.destination.format(&job.output, format, self.files);
        let mut status = Status::Ok;
        if let Some(checks) = self.checks {
            let found = checks.check(job, &input, &result, self.dispatcher.gpu_role(result.device), format)?;
            record.ms.check = split();
            (record.verify, outcome.check_lines) = (Some(found.json), found.lines);
            if !found.passed {
                status = Status::Mismatch;
                if self.files.in_place {
                    record.error = Some("left as it was, since its check failed".into());
                }
                if self.files.in_place || found.result_is_wrong {
                    return Ok(status);
                }
            }
        }
        drop(input);

        let written = self.write(&result.image, &job.output, format);
        record.warnings.extend(written.with_context(|| format!("could not write {}", shown(&job.output)))?);
        record.ms.encode = split();
        outcome.written = true;
        if !result.device.is_gpu() {
            self.dispatcher.observe(work, load, record.ms.process.0, record.ms.decode.0 + record.ms.encode.0);
        }
        Ok(status)
    }

    fn write(&self, image: &Image, path: &Path, format: Format) -> Result<Vec<String>> {
        let (options, in_place) = (self.files.encode_options(), self.files.in_place);
        if streams::is_standard(path) {
            return Ok(format::encode(image, format, &options, &mut io::stdout())?);
        }
        // A signal must not come between replacing an original and noting that it was.
        let (warnings, _uninterrupted) = streams::write_file(path, in_place, |file| {
            Ok((format::encode(image, format, &options, file)?, in_place.then(interrupt::hold_off)))
        })?;
        if in_place {
            interrupt::note_replaced(path);
        }
        Ok(warnings)
    }
}

/// One file must not stop a batch, even if it trips a bug in a decoder.
fn contained<T>(stage: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(stage)).unwrap_or_else(|_| Err(anyhow!("internal error; please report this file")))
}
