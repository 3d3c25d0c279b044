//! What a run tells its user as files finish: JSON, messages and the progress bar.

use super::inputs::Input;
use super::jobs::{BadEntry, FileJob, Skip};
use super::observer::NoGpu;
use super::tally::RunTally;
use super::{interrupt, lock};
use crate::cli::check::Checker;
use crate::cli::exit::{Exit, is_closed_pipe};
use crate::cli::record::{Record, Status, json_name};
use crate::cli::terminal::{self, escaped};
use anyhow::Result;
use indicatif::{ProgressBar, ProgressState, ProgressStyle};
use std::collections::HashSet;
use std::io::{self, ErrorKind, IsTerminal};
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

/// A warning may name a step's values, and a pipe may bring any number of those.
const MAX_KEPT_WARNINGS: usize = 4096;

/// What there is to say of a file that has ended.
pub struct FileReport<'a> {
    pub input: &'a Input,
    /// Its `warnings` follow from the options, so each is printed once in a run.
    pub record: Record,
    /// Warnings about this file itself.
    pub own_warnings: Vec<String>,
    /// The result line of each check.
    pub check_lines: Vec<String>,
    pub written: bool,
}

/// A record that is ready to be printed and counted.
pub struct Answer {
    record: Record,
    written: bool,
    exit: Exit,
}

pub struct Progress<'a> {
    /// Its reports list the files that were never checked too.
    checker: Option<&'a Checker>,
    json: bool,
    quiet: bool,
    bar: Option<ProgressBar>,
    jobs_left: AtomicUsize,
    tally: Mutex<RunTally>,
    warned: Mutex<HashSet<String>>,
    stdout_failed: AtomicBool,
}

impl<'a> Progress<'a> {
    pub fn new(json: bool, quiet: bool, jobs: usize, checker: Option<&'a Checker>) -> Self {
        Self {
            checker,
            json,
            quiet,
            bar: (jobs > 1 && !quiet && io::stderr().is_terminal()).then(|| bar(jobs)),
            jobs_left: jobs.into(),
            tally: Mutex::default(),
            warned: Mutex::default(),
            stdout_failed: AtomicBool::new(false),
        }
    }

    /// Whether the records have lost their reader, so that no more files should start.
    pub fn stdout_failed(&self) -> bool {
        self.stdout_failed.load(Ordering::Relaxed)
    }

    pub fn warn(&self, message: &str) {
        self.above_bar(|| terminal::warning(message));
    }

    /// Reports the skipped jobs of one input, and takes them out.
    pub fn pass_over(&self, jobs: &mut Vec<FileJob>) {
        let is_all = jobs.iter().all(|job| job.skip.is_some());
        for (place, job) in jobs.iter().enumerate() {
            let Some(skip) = job.skip else { continue };
            let level = job.recipe.level.filter(|_| job.recipe.is_one_of_several);
            let answer = self.skipped(&job.input, &job.output, skip, Record { level, ..job.input.record() });
            self.publish(answer, job.input.line.is_some() && !(is_all && place + 1 == jobs.len()));
            self.advance(1);
        }
        jobs.retain(|job| job.skip.is_none());
    }

    pub fn skipped(&self, input: &Input, output: &Path, skip: Skip, mut record: Record) -> Answer {
        let line = |reason| format!("{}: skipped: {reason}", input.label());
        let note = |reason| self.above_bar(|| terminal::say(line(reason)));
        match skip {
            Skip::OutputExists | Skip::SameSize => record.output = Some(json_name(output)),
            Skip::IsOutput { is_replaced: true } => {
                self.warn(&line("it is this run's output for another input, and is replaced"));
            }
            Skip::Yields => self.warn(&line("its output would be that of a file in another format")),
            _ if self.quiet => {}
            Skip::IsOutput { .. } => note("it is this run's output for another input"),
            Skip::Repeated => note("it was named before"),
        }
        self.checker.inspect(|checker| checker.note_skipped(&input.path));
        Answer { record: Record { status: Status::Skipped, ..record }, written: false, exit: Exit::Done }
    }

    pub fn refused(&self, BadEntry { input, error }: BadEntry) {
        let (record, (own_warnings, check_lines)) = (input.record(), Default::default());
        let report = FileReport { input: &input, record, own_warnings, check_lines, written: false };
        self.publish(self.finished(report, Err(error), &mut HashSet::new()), false);
    }

    /// Prints a result's messages, less those that were `said` of its input before.
    pub fn finished(&self, report: FileReport, result: Result<Status>, said: &mut HashSet<String>) -> Answer {
        // After Ctrl-C writes fail on purpose, and that is not the file's fault.
        drop(interrupt::hold_off());
        let FileReport { input, mut record, own_warnings, check_lines, written } = report;
        let about_file = |message: &str| format!("{}: {}", input.label(), escaped(message));
        let own = own_warnings.iter().filter(|&warning| said.insert(warning.clone()));
        for warning in own.chain(record.warnings.iter().filter(|warning| self.is_new(warning))) {
            self.warn(&about_file(warning));
        }
        record.warnings.extend(own_warnings);
        if !self.quiet || !matches!(result, Ok(Status::Ok)) {
            check_lines.iter().for_each(|line| self.above_bar(|| terminal::say(line)));
        }
        let said_at_the_end = result.as_ref().is_err_and(|error| error.is::<NoGpu>());
        let exit;
        (record.status, exit) = match result {
            Ok(Status::Mismatch) => (Status::Mismatch, Exit::CheckFailed),
            Ok(status) => (status, Exit::Done),
            Err(error) if is_closed_pipe(&error) => {
                self.stdout_failed.store(true, Ordering::Relaxed);
                let check_failed = record.verify.as_ref().is_some_and(|verify| verify["passed"] == false);
                (Status::Skipped, if check_failed { Exit::CheckFailed } else { Exit::Done })
            }
            Err(error) => {
                let message = record.error.insert(format!("{error:#}"));
                self.checker.inspect(|checker| checker.note_error(&input.path, message));
                (Status::Error, if said_at_the_end { Exit::GpuFailed } else { Exit::of(&error) })
            }
        };
        if let Some(message) = record.error.as_ref().filter(|&message| !said_at_the_end && said.insert(message.clone()))
        {
            self.above_bar(|| terminal::error(about_file(message)));
        }
        Answer { record, written, exit }
    }

    fn is_new(&self, warning: &str) -> bool {
        let mut warned = lock(&self.warned);
        if warned.len() == MAX_KEPT_WARNINGS {
            warned.clear();
        }
        warned.insert(warning.into())
    }

    /// Counts `jobs` as done.
    pub fn advance(&self, jobs: usize) {
        let _ = self.jobs_left.try_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(jobs));
        self.bar.iter().for_each(|bar| bar.inc(jobs as u64));
    }

    /// Of those that were known at the start.
    pub fn has_jobs_left(&self) -> bool {
        self.jobs_left.load(Ordering::Relaxed) > 0
    }

    /// Removes the bar, and gives up the counts.
    pub fn end(&self) -> RunTally {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
        std::mem::take(&mut lock(&self.tally))
    }

    /// `more` says that other answers to the same line follow.
    pub fn publish(&self, Answer { mut record, written, mut exit }: Answer, more: bool) {
        record.more = more;
        if self.json && !self.stdout_failed() {
            let printed = if self.bar.is_some() && io::stdout().is_terminal() {
                self.above_bar(|| record.print())
            } else {
                record.print()
            };
            if let Err(error) = printed
                && !self.stdout_failed.swap(true, Ordering::Relaxed)
                && error.kind() != ErrorKind::BrokenPipe
            {
                self.above_bar(|| terminal::error(format_args!("could not write the JSON: {error}")));
                exit = exit.max(Exit::BadInput);
            }
        }
        lock(&self.tally).add(record, written, exit);
    }

    fn above_bar<T>(&self, print: impl FnOnce() -> T) -> T {
        match &self.bar {
            Some(bar) => bar.suspend(print),
            None => print(),
        }
    }
}

fn bar(files: usize) -> ProgressBar {
    let rate = |state: &ProgressState, out: &mut dyn std::fmt::Write| _ = write!(out, "{:.1}", state.per_sec());
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len}, {rate} files/s, {eta} left")
        .expect("the template is well formed")
        .with_key("rate", rate);
    let bar = ProgressBar::new(files as u64).with_style(style);
    bar.tick();
    bar
}
