//! Spreads a stream of requests over the cores.
//!
//! Each worker takes a request through all its stages, or gathers a group of them for the GPU, so the stages overlap
//! across workers. A worker is a pool of one thread: the parallel loops below it run in place, and while it waits for
//! memory or the GPU it holds up no other file. Only a wide request uses the shared pool.

use super::devices::Load;
use super::group::{GpuTraffic, Group};
use super::on_cpu::CpuRoute;
use super::open::Workload;
use super::queue::{Queue, Requests};
use super::task::Task;
use super::{Engine, Observer};
use crate::error::{Error, Result};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

/// A larger request is spread over all cores, so that it cannot be left running alone on one. In bands it may be this
/// large for each round of requests still to come.
const WIDE_BYTES: u64 = 32 << 20;

/// A longer job on the CPU would keep its worker away after the GPU had room again.
const MAX_SPILLED_SECONDS: f64 = 0.1;

/// Bands of one image take no more than this, however many cores would like one.
const BAND_ROOM: u64 = 144 << 20;

/// What all workers of one run share.
pub(super) struct Run<'a> {
    pub engine: &'a Engine,
    pub observer: &'a dyn Observer,
    pub threads: usize,
    /// How many wide requests are in work.
    wide: AtomicUsize,
    pub traffic: GpuTraffic,
}

pub(super) fn run(engine: &Engine, requests: Requests, observer: &dyn Observer) {
    let threads = rayon::current_num_threads();
    let workers = requests.size_hint().1.map_or(threads, |most| most.min(threads));
    let (run, queue) =
        (Run { engine, observer, threads, wide: 0.into(), traffic: GpuTraffic::default() }, Queue::new(requests));
    if workers <= 1 {
        return run.work(&queue, false);
    }
    // If the system has no more threads, fewer workers do the same work.
    let work = || match rayon::ThreadPoolBuilder::new().num_threads(1).build() {
        Ok(own_core) => own_core.install(|| run.work(&queue, true)),
        Err(_) => run.work(&queue, false),
    };
    thread::scope(|scope| {
        for _ in 1..workers {
            let _ = thread::Builder::new().spawn_scoped(scope, work);
        }
        work();
    });
}

impl Run<'_> {
    fn work(&self, queue: &Queue, is_confined: bool) {
        let mut group = Group::default();
        loop {
            while let Some(task) = group.returned.pop() {
                self.place(task, &mut group, is_confined);
            }
            let take = || if group.is_empty() { queue.take() } else { queue.take_ready() };
            match self.observer.wants_more().then(take).flatten() {
                Some(ticket) => match self.open(ticket) {
                    Workload::Tasks(tasks) => {
                        tasks.into_iter().for_each(|task| self.place(task, &mut group, is_confined))
                    }
                    Workload::Book(book) => {
                        self.run_group(&mut group);
                        if book.errand.requests_left < self.threads {
                            self.on_all_cores(is_confined, || self.run_book(*book));
                        } else {
                            self.run_book(*book);
                        }
                    }
                },
                None if group.is_empty() => return,
                None => self.run_group(&mut group),
            }
        }
    }

    /// Runs `task`, or adds it to `group`.
    fn place<'g>(&'g self, task: Task, group: &mut Group<'g>, is_confined: bool) {
        let (rounds_left, whole_bytes) = ((task.requests_left / self.threads) as u64, task.whole_bytes());
        let narrow = self.cpu_route(&task, (self.engine.budget.limit / self.threads as u64).min(BAND_ROOM), 1);
        let is_wide = self.threads > 1
            && (whole_bytes > WIDE_BYTES * rounds_left.min(if narrow.is_banded() { 16 } else { 1 })
                || narrow.bytes > self.engine.budget.limit / self.threads as u64);
        let route = if is_wide { self.widest_cpu_route(&task) } else { narrow };
        let cores = if is_wide { self.threads as f64 / (self.wide.load(Relaxed) + 1) as f64 } else { 1.0 };
        let load = Load { cores, threads: self.threads, requests_left: task.requests_left };

        // The GPU takes whole images, and an idle core does more than one that queues for it.
        let held_for_gpu = task.source_and_output_bytes();
        let needs_bands =
            held_for_gpu > self.engine.budget.limit.min(BAND_ROOM + BAND_ROOM / 2) && route.bytes < held_for_gpu;
        let work = task.work();
        let spills = group.is_empty() && self.traffic.is_jammed() && work.cpu_seconds < MAX_SPILLED_SECONDS;
        let on_gpu = self.engine.devices.prefers_gpu(work, load, needs_bands || spills || task.came_early);
        if is_wide {
            self.run_group(group);
        }
        let bytes = if on_gpu { task.bytes_in_group(work) } else { route.bytes };
        let share = self.engine.budget.try_reserve(bytes).unwrap_or_else(|| {
            self.run_group(group);
            self.engine.budget.reserve(bytes)
        });
        let run = || {
            if !on_gpu {
                return self.run_on_cpu(task, &route, work, load);
            }
            self.join_group(group, task, work, share);
            if is_wide {
                self.run_group(group);
            }
        };
        if is_wide { self.on_all_cores(is_confined, run) } else { run() }
    }

    fn widest_cpu_route(&self, task: &Task) -> CpuRoute {
        self.cpu_route(task, self.engine.budget.limit.min(BAND_ROOM), self.threads)
    }

    /// A thread that belongs to no pool has the shared one.
    fn on_all_cores(&self, is_confined: bool, work: impl FnOnce() + Send) {
        self.wide.fetch_add(1, Relaxed);
        let mut work = Some(work);
        if is_confined {
            thread::scope(|scope| drop(thread::Builder::new().spawn_scoped(scope, || work.take().map(|work| work()))));
        }
        work.into_iter().for_each(|work| work());
        self.wide.fetch_sub(1, Relaxed);
    }
}

/// One file must not stop a batch, even if it trips a bug.
pub(super) fn contained<T>(stage: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(stage)).unwrap_or(Err(Error::Internal))
}
