//! The run's side of the engine: it judges results, and turns outcomes into records.

use super::args::FileArgs;
use super::checks::Checks;
use super::interrupt;
use super::jobs::FileJob;
use super::progress::{FileReport, Progress};
use crate::cli::check::CheckFindings;
use crate::cli::images::LATER_IMAGES;
use crate::cli::record::{Milliseconds, Record, Stages, Status};
use crate::cli::terminal::{escaped, shown};
use anyhow::Result;
use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Mutex;
use texresample::Error;
use texresample::engine::{Candidate, Delivery, Engine, Format, Observer, Outcome, Times};

/// The GPU that a run needs did not open. That is said once, rather than for each file.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct NoGpu(Error);

pub struct RunObserver<'a> {
    /// One for each request.
    pub jobs: Vec<&'a FileJob>,
    pub engine: &'a Engine,
    pub files: &'a FileArgs,
    pub checks: Option<&'a Checks<'a>>,
    pub progress: &'a Progress<'a>,
    /// By request, from its review until its end.
    pub checked: Mutex<HashMap<usize, Result<CheckFindings>>>,
    /// Of the inputs, and of the outputs, of the files written so far.
    pub formats: Mutex<[HashSet<Format>; 2]>,
}

impl Observer for RunObserver<'_> {
    fn approves(&self, candidate: Candidate) -> bool {
        let request = candidate.outcome.request;
        let Some(found) = self.checks.map(|checks| checks.check(self.jobs[request], candidate)) else { return true };
        let approved =
            found.as_ref().is_ok_and(|found| found.passed || !(self.files.in_place || found.result_is_wrong));
        super::lock(&self.checked).insert(request, found);
        approved
    }

    fn finished(&self, outcome: Outcome) {
        let job = self.jobs[outcome.request];
        let written = matches!(outcome.result, Ok(Delivery::Written));
        let mut record = record_of(job, &outcome, written);
        if written {
            let [inputs, outputs] = &mut *super::lock(&self.formats);
            inputs.extend(outcome.source_format);
            outputs.extend(outcome.format);
        }
        let found = self.checks.and_then(|_| super::lock(&self.checked).remove(&outcome.request)).transpose();
        let (mut status, mut check_lines) = (Status::Ok, Vec::new());
        let checked = found.map(|found| {
            let Some(found) = found else { return };
            (record.verify, check_lines) = (Some(found.json), found.lines);
            if !found.passed {
                status = Status::Mismatch;
                record.error = self.files.in_place.then(|| "left as it was, since its check failed".into());
            }
        });
        let delivered = outcome.result.map_err(|error| match error {
            Error::Write(cause) => {
                anyhow::Error::from(*cause).context(format!("could not write {}", shown(&job.output)))
            }
            _ if error.is_gpu_fault() && self.engine.ready().is_err() => NoGpu(error).into(),
            other => other.into(),
        });
        record.warnings = outcome.notices;
        record.warnings.extend(outcome.left_behind.iter().map(|what| format!("left behind: {what}")));
        let own_warnings =
            outcome.warnings.into_iter().chain(outcome.has_later_images.then(|| LATER_IMAGES.into())).collect();
        let report = FileReport { job, record, own_warnings, check_lines, written };
        self.progress.finished(report, checked.and(delivered).map(|_| status));
    }

    fn replaced(&self, path: &Path) {
        interrupt::note_replaced(path);
    }

    fn warn(&self, warning: &str) {
        self.progress.warn(&escaped(warning));
    }

    fn wants_more(&self) -> bool {
        !self.progress.stdout_failed()
    }
}

fn record_of(job: &FileJob, outcome: &Outcome, written: bool) -> Record {
    let Times { decode, process, upload, kernels, download, check, encode, total, .. } = outcome.times;
    let [decode, process, upload, kernels, download, check, encode, total] =
        [decode, process, upload, kernels, download, check, encode, total].map(Milliseconds);
    let place = |on_gpu| if on_gpu { "gpu" } else { "cpu" };
    let (width, height) = outcome.layout.map(|layout| (layout.width, layout.height)).unzip();
    Record {
        device: outcome.device.clone(),
        decoded_on: outcome.device.is_some().then(|| place(outcome.decoded_on_gpu)),
        encoded_on: written.then(|| place(outcome.encoded_on_gpu)),
        width,
        height,
        ms: Stages { decode, process, upload, kernels, download, check, encode, total },
        ..Record::new(&job.input.path)
    }
}
