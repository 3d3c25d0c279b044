//! The jobs of one request after another: from a list that is settled, or from a pipe as its lines arrive.

use super::args::FileArgs;
use super::checks::Checks;
use super::claims::Claims;
use super::jobs::{BadEntry, FileJob, KnownNames};
use super::manifest::Manifest;
use super::progress::Progress;
use crate::cli::images;
use crate::cli::terminal::shown;
use anyhow::{Context, Result};
use std::collections::{BTreeSet, VecDeque};
use std::iter::Peekable;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, Sender, SyncSender};

/// How many lines are read ahead of the workers. Those that are ready can share a launch on the GPU.
pub const LINES_AHEAD: usize = 256;

/// Gives the jobs of each request, none of them skipped. Its `size_hint` says how many it can give without waiting.
pub type Feed<'a> = Box<dyn Iterator<Item = Vec<FileJob>> + Send + 'a>;

/// Reports the skipped jobs as their turn comes.
pub struct ListFeed<'a> {
    jobs: Peekable<std::vec::IntoIter<FileJob>>,
    requests_left: usize,
    progress: &'a Progress<'a>,
}

impl<'a> ListFeed<'a> {
    pub fn new(jobs: Vec<FileJob>, progress: &'a Progress<'a>) -> Self {
        let requests = jobs.chunk_by(|_, next| !next.starts_request());
        let requests_left = requests.filter(|jobs| jobs.iter().any(|job| job.skip.is_none())).count();
        Self { jobs: jobs.into_iter().peekable(), requests_left, progress }
    }
}

impl Iterator for ListFeed<'_> {
    type Item = Vec<FileJob>;

    fn next(&mut self) -> Option<Vec<FileJob>> {
        loop {
            let mut jobs = vec![self.jobs.next()?];
            jobs.extend(std::iter::from_fn(|| self.jobs.next_if(|next| !next.starts_request())));
            self.progress.pass_over(&mut jobs);
            if !jobs.is_empty() {
                self.requests_left -= 1;
                return Some(jobs);
            }
        }
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.requests_left, Some(self.requests_left))
    }
}

/// What a [`PipeReader`] sends.
pub enum PipeItem {
    Line(Vec<FileJob>),
    /// The reader waits until this is dropped: once all earlier lines have started, and a worker wants another.
    Turn {
        _waiter: Sender<()>,
    },
}

pub struct PipeFeed {
    pub items: Receiver<PipeItem>,
    pub ready: VecDeque<PipeItem>,
}

impl Iterator for PipeFeed {
    type Item = Vec<FileJob>;

    fn next(&mut self) -> Option<Vec<FileJob>> {
        loop {
            if let PipeItem::Line(jobs) = self.ready.pop_front().or_else(|| self.items.recv().ok())? {
                self.ready.extend(self.items.try_iter().take(LINES_AHEAD - self.ready.len()));
                return Some(jobs);
            }
        }
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.ready.len() - usize::from(matches!(self.ready.back(), Some(PipeItem::Turn { .. }))), None)
    }
}

/// Does for each line from a pipe what is done for a whole list before a run.
pub struct PipeReader<'a> {
    pub files: &'a FileArgs,
    pub claims: &'a Claims,
    pub checks: Option<&'a Checks>,
    pub progress: &'a Progress<'a>,
}

impl PipeReader<'_> {
    /// Answers bad and skipped lines at once, and sends on the others.
    pub fn read(&self, manifest: Manifest, feed: SyncSender<PipeItem>) {
        for line in manifest {
            let maps = images::take_maps();
            let mut jobs = match line.and_then(|jobs| self.admit(jobs, &maps, &feed)) {
                Ok(jobs) => jobs,
                Err(entry) => {
                    self.progress.refused(entry);
                    Vec::new()
                }
            };
            self.progress.pass_over(&mut jobs);
            if self.progress.stdout_failed() || !jobs.is_empty() && feed.send(PipeItem::Line(jobs)).is_err() {
                return;
            }
        }
    }

    /// Gives no jobs for another shard's line.
    fn admit(
        &self,
        mut jobs: Vec<FileJob>,
        maps: &BTreeSet<PathBuf>,
        feed: &SyncSender<PipeItem>,
    ) -> Result<Vec<FileJob>, BadEntry> {
        let input = jobs[0].input.clone();
        if !input.is_in(self.files) {
            return Ok(Vec::new());
        }
        // The maps have been read, so it is too late to wait for a line that writes one.
        let claimed = self.claim_maps(maps, input.line).and_then(|()| {
            // A line that was only read ahead may have ended by the time that this one could start.
            self.claim(&mut jobs).or_else(|_| {
                self.claims.release(input.line);
                let (_waiter, turn) = mpsc::channel();
                let _ = feed.send(PipeItem::Turn { _waiter }).map(|()| turn.recv());
                self.claim_maps(maps, input.line)?;
                self.claim(&mut jobs)
            })
        });
        if claimed.is_err() || jobs.iter().all(|job| job.skip.is_some()) {
            self.claims.release(input.line);
        }
        claimed.map(|()| jobs).map_err(|error| BadEntry { input, error })
    }

    fn claim_maps(&self, maps: &BTreeSet<PathBuf>, line: Option<u64>) -> Result<()> {
        maps.iter().try_for_each(|map| {
            self.checks.iter().try_for_each(|checks| checks.checker.spare(map))?;
            self.claims.read(map, line).with_context(|| format!("--map {}", shown(map)))
        })
    }

    fn claim(&self, jobs: &mut [FileJob]) -> Result<()> {
        if !self.files.in_place {
            self.claims.read(&jobs[0].input.path, jobs[0].input.line)?;
        }
        for job in jobs.iter_mut().filter(|job| job.known == KnownNames::All) {
            self.claims.write(&job.input, &job.output, None)?;
            self.checks.iter().try_for_each(|checks| checks.admit(job, &job.output, self.claims))?;
            job.resume(self.files);
        }
        Ok(())
    }
}
