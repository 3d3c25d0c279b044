//! The `--memory` bound on images in flight.
//!
//! A job learns its size in stages (the file, the header, the plan), so its share grows as it goes. Only
//! the batch's own workers wait here, never a thread that could have stolen another job's work.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

pub struct Budget {
    limit: u64,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    used: u64,
    /// Jobs that hold a share and are not waiting for more.
    running: usize,
    /// Jobs that hold a share and wait for more. They go before new jobs.
    growing: usize,
}

/// One job's part of the budget, given back on drop.
pub struct Share<'a> {
    budget: &'a Budget,
    bytes: u64,
}

impl Budget {
    pub fn new(limit: u64) -> Self {
        Self { limit, state: Mutex::default(), changed: Condvar::new() }
    }

    /// An empty share, once no job that has started is waiting.
    pub fn admit(&self) -> Share<'_> {
        self.wait(self.lock(), |state| state.growing == 0).running += 1;
        Share { budget: self, bytes: 0 }
    }

    pub fn limit(&self) -> u64 {
        self.limit
    }

    /// How many jobs are at work.
    pub fn running(&self) -> usize {
        self.lock().running
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn wait<'a>(&self, state: MutexGuard<'a, State>, until: impl Fn(&State) -> bool) -> MutexGuard<'a, State> {
        self.changed.wait_while(state, |state| !until(state)).unwrap_or_else(PoisonError::into_inner)
    }
}

impl Share<'_> {
    /// Waits until the share can be `bytes`. When all others wait too it goes ahead, so a job larger than
    /// the budget runs alone.
    pub fn grow_to(&mut self, bytes: u64) {
        // A header may promise anything; the sum of all shares must still fit.
        let extra = bytes.min(1 << 50).saturating_sub(self.bytes);
        if extra == 0 {
            return;
        }
        let budget = self.budget;
        let mut state = budget.lock();
        state.running -= 1;
        state.growing += 1;
        state = budget.wait(state, |state| state.used + extra <= budget.limit || state.running == 0);
        state.growing -= 1;
        state.running += 1;
        state.used += extra;
        self.bytes += extra;
        budget.changed.notify_all();
    }
}

impl Drop for Share<'_> {
    fn drop(&mut self) {
        let mut state = self.budget.lock();
        state.used -= self.bytes;
        state.running -= 1;
        self.budget.changed.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    /// The most jobs that were at work together, when each grows through `stages`.
    fn most_at_once(limit: u64, stages: &[u64]) -> usize {
        let (budget, working, most) = (Budget::new(limit), AtomicUsize::new(0), AtomicUsize::new(0));
        let job = || {
            let mut share = budget.admit();
            for &bytes in stages {
                share.grow_to(bytes);
                std::thread::yield_now();
            }
            most.fetch_max(working.fetch_add(1, SeqCst) + 1, SeqCst);
            std::thread::sleep(std::time::Duration::from_micros(200));
            working.fetch_sub(1, SeqCst);
        };
        std::thread::scope(|scope| (0..8).for_each(|_| _ = scope.spawn(|| (0..20).for_each(|_| job()))));
        assert_eq!(budget.lock().used, 0);
        most.into_inner()
    }

    #[test]
    fn jobs_stay_within_the_limit() {
        assert!(most_at_once(100, &[30]) <= 3);
        assert!(most_at_once(100, &[10, 20, 50]) <= 2);
    }

    #[test]
    fn a_job_over_the_limit_runs_alone() {
        assert_eq!(most_at_once(100, &[1, 60, u64::MAX]), 1);
    }
}
