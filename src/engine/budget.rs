//! The bound on what requests in flight hold.
//!
//! Only the engine's own workers wait here, never a thread that could have stolen another request's work.

use super::lock;
use std::sync::{Condvar, Mutex, PoisonError};

pub(super) struct Budget {
    pub limit: u64,
    ledger: Mutex<Ledger>,
    changed: Condvar,
}

#[derive(Default)]
struct Ledger {
    used: u64,
    /// Waiters are served in turn, so that small requests cannot starve a large one.
    arrived: u64,
    served: u64,
}

/// One request's part of the budget, given back on drop.
pub(super) struct Share<'a> {
    budget: &'a Budget,
    bytes: u64,
}

impl Budget {
    pub fn new(limit: u64) -> Self {
        Self { limit, ledger: Mutex::default(), changed: Condvar::new() }
    }

    /// Waits for `bytes`, which a thread that holds another share must not do. More than the limit runs alone.
    pub fn reserve(&self, bytes: u64) -> Share<'_> {
        let (mut ledger, bytes) = (lock(&self.ledger), bytes.min(self.limit));
        let turn = ledger.arrived;
        ledger.arrived += 1;
        let must_wait = |ledger: &mut Ledger| ledger.served < turn || bytes > self.limit - ledger.used;
        let mut ledger = self.changed.wait_while(ledger, must_wait).unwrap_or_else(PoisonError::into_inner);
        ledger.served += 1;
        ledger.used += bytes;
        self.wake(&ledger);
        Share { budget: self, bytes }
    }

    pub fn try_reserve(&self, bytes: u64) -> Option<Share<'_>> {
        let mut ledger = lock(&self.ledger);
        (ledger.served == ledger.arrived && bytes <= self.limit - ledger.used).then(|| {
            ledger.used += bytes;
            Share { budget: self, bytes }
        })
    }

    /// Waking costs a system call, even with nobody to wake.
    fn wake(&self, ledger: &Ledger) {
        if ledger.served < ledger.arrived {
            self.changed.notify_all();
        }
    }
}

impl Drop for Share<'_> {
    fn drop(&mut self) {
        let mut ledger = lock(&self.budget.ledger);
        ledger.used -= self.bytes;
        self.budget.wake(&ledger);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    /// The most jobs of `bytes` each that were at work together.
    fn most_at_once(limit: u64, bytes: u64) -> usize {
        let (budget, working, most) = (Budget::new(limit), AtomicUsize::new(0), AtomicUsize::new(0));
        let job = || {
            let _share = budget.try_reserve(bytes).unwrap_or_else(|| budget.reserve(bytes));
            most.fetch_max(working.fetch_add(1, SeqCst) + 1, SeqCst);
            std::thread::sleep(std::time::Duration::from_micros(200));
            working.fetch_sub(1, SeqCst);
        };
        std::thread::scope(|scope| (0..8).for_each(|_| _ = scope.spawn(|| (0..20).for_each(|_| job()))));
        assert_eq!(lock(&budget.ledger).used, 0);
        most.into_inner()
    }

    #[test]
    fn jobs_stay_within_the_limit() {
        assert!(most_at_once(100, 30) <= 3);
        assert!(most_at_once(100, 50) <= 2);
    }

    #[test]
    fn a_job_over_the_limit_runs_alone() {
        assert_eq!(most_at_once(100, u64::MAX), 1);
    }
}
