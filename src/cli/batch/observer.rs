//! The run's side of the engine: it names and judges results, and turns outcomes into records.

use super::args::FileArgs;
use super::checks::{self, Checks, PageFindings};
use super::claims::Claims;
use super::jobs::{self, FileJob, Skip};
use super::pattern::NameNumbers;
use super::progress::{Answer, FileReport, Progress};
use super::{interrupt, lock};
use crate::cli::flags;
use crate::cli::images::LATER_IMAGES;
use crate::cli::record::{Milliseconds, Record, Stages, Status, json_name};
use crate::cli::terminal::{escaped, shown};
use anyhow::Result;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use texresample::Error;
use texresample::engine::{Candidate, Delivery, Engine, Format, Observer, Outcome, Times};

/// The GPU that a run needs did not open. That is said once, rather than for each file.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct NoGpu(Error);

pub struct RunObserver<'a> {
    pub engine: &'a Engine,
    pub files: &'a FileArgs,
    pub checks: Option<&'a Checks>,
    pub progress: &'a Progress<'a>,
    pub claims: &'a Claims,
    /// Whether a request's claims end with it.
    pub is_resident: bool,
    pub in_flight: Mutex<HashMap<usize, Arc<InFlight>>>,
    /// Of the inputs, and of the outputs, of the files written so far.
    pub formats: Mutex<[HashSet<Format>; 2]>,
}

/// A request that the engine has taken.
pub struct InFlight {
    /// One for each output.
    jobs: Vec<FileJob>,
    notes: Mutex<RequestNotes>,
}

/// An output, its level, and its page unless all go to one file.
type ResultKey = (usize, Option<u32>, Option<u32>);

#[derive(Default)]
struct RequestNotes {
    /// From a result's review until its end.
    checked: HashMap<ResultKey, PageFindings>,
    /// Those that were given no name.
    skipped: HashMap<ResultKey, (PathBuf, Skip)>,
    /// A fault of the input's is said once, however many outputs it costs.
    said: HashSet<String>,
    /// A line's latest answer waits until it is known whether more follow.
    latest: Option<Answer>,
}

impl RunObserver<'_> {
    pub fn expect(&self, request: usize, jobs: Vec<FileJob>) {
        lock(&self.in_flight).insert(request, Arc::new(InFlight { jobs, notes: Mutex::default() }));
    }

    fn find(&self, outcome: &Outcome) -> (Arc<InFlight>, ResultKey) {
        let request = lock(&self.in_flight)[&outcome.request].clone();
        let page = request.jobs[outcome.output].splits_pages(self.files).then_some(outcome.page);
        (request, (outcome.output, outcome.level, page))
    }

    /// A result's name, and any reason to leave it out.
    fn claim(&self, job: &FileJob, outcome: &Outcome) -> Result<(PathBuf, Option<Skip>)> {
        let size = outcome.layout.map_or([0; 2], |layout| [layout.width, layout.height]);
        let (level, page) = (outcome.level.or(job.recipe.level), outcome.page);
        let path =
            job.naming.output(&job.input, self.files, NameNumbers { size: size.map(Some), level, page: Some(page) })?;
        if !self.claims.write(&job.input, &path, job.recipe.ends_in_list.then_some((outcome.request, page, size)))? {
            return Ok((path, Some(Skip::SameSize)));
        }
        self.checks.iter().try_for_each(|checks| checks.admit(job, &path, self.claims))?;
        let skip = jobs::is_done(&path, self.files).then_some(Skip::OutputExists);
        Ok((path, skip))
    }

    fn answer(&self, job: &FileJob, outcome: Outcome, key: ResultKey, notes: &mut RequestNotes) -> Answer {
        let (written, path) =
            (matches!(outcome.result, Ok(Delivery::Written)), outcome.path.as_ref().unwrap_or(&job.output));
        let mut record = self.record_of(job, &outcome, written);
        if let Some((path, skip)) = notes.skipped.remove(&key) {
            return self.progress.skipped(&job.input, &path, skip, record);
        }
        if written {
            record.output = Some(json_name(path));
            let [inputs, outputs] = &mut *lock(&self.formats);
            inputs.extend(outcome.source_format);
            outputs.extend(outcome.format);
        }
        let found = notes.checked.remove(&key).map(|(_, found)| found).transpose();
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
            Error::Write(cause) => anyhow::Error::from(*cause).context(format!("could not write {}", shown(path))),
            _ if error.is_gpu_fault() && self.engine.ready().is_err() => NoGpu(error).into(),
            _ if outcome.page > 1 && job.recipe.numbers(self.files.pages).page.is_none() => {
                anyhow::Error::from(error).context(format!("page {}", outcome.page))
            }
            other => other.into(),
        });
        record.warnings = outcome.notices;
        record.warnings.extend(outcome.left_behind.iter().map(|what| format!("left behind: {what}")));
        // Whoever asks for one page knows of the others.
        let misses_pages = outcome.has_later_images && !(flags::given("--pages") && record.page.is_some());
        let can_be_paged = outcome.source_format.is_some_and(|format| format.holds_pages() || format == Format::Gif);
        let remedy = if can_be_paged && !flags::given("--pages") { "; --pages all takes them all" } else { "" };
        let later = misses_pages.then(|| format!("{LATER_IMAGES}{remedy}"));
        let own_warnings = outcome.warnings.into_iter().chain(later).collect();
        let report = FileReport { input: &job.input, record, own_warnings, check_lines, written };
        self.progress.finished(report, checked.and(delivered).map(|_| status), &mut notes.said)
    }

    fn record_of(&self, job: &FileJob, outcome: &Outcome, written: bool) -> Record {
        let Times { decode, process, upload, kernels, download, check, encode, total, .. } = outcome.times;
        let [decode, process, upload, kernels, download, check, encode, total] =
            [decode, process, upload, kernels, download, check, encode, total].map(Milliseconds);
        let place = |on_gpu| if on_gpu { "gpu" } else { "cpu" };
        let (width, height) = outcome.layout.map(|layout| (layout.width, layout.height)).unzip();
        let joins_pages = job.joins_pages(self.files);
        Record {
            level: outcome.level.or(job.recipe.level).filter(|_| job.recipe.is_one_of_several),
            page: (flags::given("--pages") && !joins_pages).then_some(outcome.page),
            pages: (joins_pages && written).then_some(outcome.page),
            device: outcome.device.clone(),
            decoded_on: outcome.device.is_some().then(|| place(outcome.decoded_on_gpu)),
            encoded_on: written.then(|| place(outcome.encoded_on_gpu)),
            width,
            height,
            ms: Stages { decode, process, upload, kernels, download, check, encode, total },
            ..job.input.record()
        }
    }
}

impl Observer for RunObserver<'_> {
    fn name(&self, outcome: &Outcome) -> texresample::Result<Option<PathBuf>> {
        let (request, key) = self.find(outcome);
        match self.claim(&request.jobs[outcome.output], outcome).map_err(|error| Error::Encode(format!("{error:#}")))? {
            (path, None) => Ok(Some(path)),
            (path, Some(skip)) => Ok(lock(&request.notes).skipped.insert(key, (path, skip)).and(None)),
        }
    }

    fn approves(&self, candidate: Candidate) -> bool {
        let ((request, key), Some(checks)) = (self.find(candidate.outcome), self.checks) else { return true };
        let found = checks.check(&request.jobs[candidate.outcome.output], candidate, self.files);
        let approved =
            found.as_ref().is_ok_and(|found| found.passed || !(self.files.in_place || found.result_is_wrong));
        let checked = &mut lock(&request.notes).checked;
        let found = checked.remove(&key).into_iter().fold((candidate.outcome.page, found), checks::merged);
        checked.insert(key, found);
        approved
    }

    fn finished(&self, outcome: Outcome) {
        let (request, key) = self.find(&outcome);
        let (job, notes) = (&request.jobs[outcome.output], &mut *lock(&request.notes));
        let answer = self.answer(job, outcome, key, notes);
        if job.input.line.is_none() {
            self.progress.publish(answer, false);
        } else if let Some(earlier) = notes.latest.replace(answer) {
            self.progress.publish(earlier, true);
        }
    }

    fn ended(&self, request: usize) {
        let request = lock(&self.in_flight).remove(&request).expect("a request ends once");
        // First, since the caller may use a name again as soon as it has the answer.
        if self.is_resident {
            self.claims.release(request.jobs[0].input.line);
        }
        if let Some(last) = lock(&request.notes).latest.take() {
            self.progress.publish(last, false);
        }
        self.progress.advance(request.jobs.len());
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
