//! Spreads a batch over the cores.
//!
//! Each worker takes one file through all its stages, so decoding, device work and encoding overlap across
//! files. Workers are plain threads: one that waits for memory or the GPU holds up no other file, as a
//! thread of the shared pool could. A small job stays on its worker's core; a wide one uses the shared pool.

use super::file::{Batch, Loaded};
use super::jobs::Job;
use anyhow::{Context, Result};
use rayon::ThreadPoolBuilder;
use std::sync::atomic::{AtomicUsize, Ordering};

/// The jobs that no worker has taken yet.
struct Queue<'a> {
    batch: &'a Batch<'a>,
    jobs: &'a [Job],
    next: AtomicUsize,
}

/// Sizes the shared pool, and returns its size.
pub fn start_pool(threads: Option<u16>) -> Result<usize> {
    let pool = ThreadPoolBuilder::new().num_threads(threads.map_or(0, usize::from));
    let pool = if threads == Some(1) { pool.use_current_thread() } else { pool };
    pool.build_global().context("could not start threads; lower --jobs")?;
    Ok(rayon::current_num_threads())
}

pub fn run(batch: &Batch, jobs: &[Job]) {
    let queue = Queue { batch, jobs, next: AtomicUsize::new(0) };
    std::thread::scope(|scope| {
        for _ in 1..batch.threads.min(jobs.len()) {
            // If the system has no more threads, fewer workers do the same work.
            let _ = std::thread::Builder::new().spawn_scoped(scope, || queue.work());
        }
        queue.work();
    });
}

impl<'a> Queue<'a> {
    fn work(&self) {
        // Inside a pool of one thread, the library's parallel loops run in place.
        let own_core = std::cell::LazyCell::new(|| ThreadPoolBuilder::new().num_threads(1).build());
        let mut next = self.load_next();
        while let Some(file) = next {
            next = match file.is_narrow().then(|| own_core.as_ref()) {
                Some(Ok(pool)) => pool.install(|| self.work_while_narrow(file)),
                _ => self.finish_and_load_next(file),
            };
        }
    }

    /// Returns the first wide file.
    fn work_while_narrow(&self, mut file: Loaded<'a>) -> Option<Loaded<'a>> {
        while file.is_narrow() {
            file = self.finish_and_load_next(file)?;
        }
        Some(file)
    }

    fn finish_and_load_next(&self, file: Loaded<'a>) -> Option<Loaded<'a>> {
        self.batch.finish(file);
        self.load_next()
    }

    fn load_next(&self) -> Option<Loaded<'a>> {
        while !self.batch.progress.stdout_failed() {
            let index = self.next.fetch_add(1, Ordering::Relaxed);
            let job = self.jobs.get(index)?;
            if let Some(file) = self.batch.load(job, self.jobs.len() - index - 1) {
                return Some(file);
            }
        }
        None
    }
}
