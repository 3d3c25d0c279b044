//! What a run tells its user as files finish: JSON, messages and the progress bar.

use super::args::RunArgs;
use super::jobs::{FileJob, Skip};
use super::observer::NoGpu;
use super::tally::RunTally;
use super::{interrupt, lock};
use crate::cli::check::Checker;
use crate::cli::exit::{Exit, is_closed_pipe};
use crate::cli::record::{Record, Status, json_name};
use crate::cli::terminal::{self, escaped, shown};
use anyhow::Result;
use indicatif::{ProgressBar, ProgressState, ProgressStyle};
use std::collections::HashSet;
use std::io::{self, ErrorKind, IsTerminal};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

/// What there is to say of a file that has ended.
pub struct FileReport<'a> {
    pub job: &'a FileJob,
    /// Its `warnings` follow from the options, so each is printed once in a run.
    pub record: Record,
    /// Warnings about this file itself.
    pub own_warnings: Vec<String>,
    /// The result line of each check.
    pub check_lines: Vec<String>,
    pub written: bool,
}

pub struct Progress<'a> {
    /// Its reports list the files that were never checked too.
    checker: Option<&'a Checker>,
    json: bool,
    quiet: bool,
    bar: Option<ProgressBar>,
    tally: Mutex<RunTally>,
    warned: Mutex<HashSet<String>>,
    stdout_failed: AtomicBool,
}

impl<'a> Progress<'a> {
    pub fn new(run: &RunArgs, files: usize, checker: Option<&'a Checker>) -> Self {
        Self {
            checker,
            json: run.json,
            quiet: run.quiet,
            bar: (files > 1 && !run.quiet && io::stderr().is_terminal()).then(|| bar(files)),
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

    pub fn skipped(&self, job: &FileJob, skip: Skip) {
        let mut record = Record { status: Status::Skipped, ..Record::new(&job.input.path) };
        let line = |reason| format!("{}: skipped: {reason}", shown(&job.input.path));
        let note = |reason| self.above_bar(|| terminal::say(line(reason)));
        match skip {
            Skip::OutputExists => record.output = Some(json_name(&job.output)),
            Skip::IsOutput { is_replaced: true } => {
                self.warn(&line("it is this run's output for another input, and is replaced"));
            }
            Skip::Yields => self.warn(&line("its output would be that of a file in another format")),
            _ if self.quiet => {}
            Skip::IsOutput { .. } => note("it is this run's output for another input"),
            Skip::Repeated => note("it was named before"),
        }
        self.checker.inspect(|checker| checker.note_skipped(&job.input.path));
        self.publish(&record, false, Exit::Done);
    }

    pub fn finished(&self, report: FileReport, result: Result<Status>) {
        // After Ctrl-C writes fail on purpose, and that is not the file's fault.
        drop(interrupt::hold_off());
        let FileReport { job, mut record, own_warnings, check_lines, written } = report;
        let about_file = |message: &str| format!("{}: {}", shown(&job.input.path), escaped(message));
        record.output = written.then(|| json_name(&job.output));
        let is_new = |warning: &&String| lock(&self.warned).insert(warning.to_string());
        for warning in own_warnings.iter().chain(record.warnings.iter().filter(is_new)) {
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
                self.checker.inspect(|checker| checker.note_error(&job.input.path, message));
                (Status::Error, if said_at_the_end { Exit::GpuFailed } else { Exit::of(&error) })
            }
        };
        if let Some(message) = record.error.as_ref().filter(|_| !said_at_the_end) {
            self.above_bar(|| terminal::error(about_file(message)));
        }
        self.publish(&record, written, exit);
    }

    /// Removes the bar, and gives up the counts.
    pub fn end(&self) -> RunTally {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
        std::mem::take(&mut lock(&self.tally))
    }

    fn publish(&self, record: &Record, written: bool, mut exit: Exit) {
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
        self.bar.iter().for_each(|bar| bar.inc(1));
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
