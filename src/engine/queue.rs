//! The requests that no worker has taken yet.

use super::{Request, lock};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Mutex, TryLockError};

pub(super) type Requests<'a> = &'a mut (dyn Iterator<Item = Request> + Send);

pub(super) struct Queue<'a> {
    requests: Mutex<std::iter::Enumerate<std::iter::Fuse<Requests<'a>>>>,
    /// How many are known to be ready. While it is above 0, no thread blocks in the iterator.
    ready: AtomicUsize,
}

pub(super) struct Ticket {
    pub index: usize,
    pub request: Request,
    /// How many are known to follow.
    pub requests_left: usize,
}

impl<'a> Queue<'a> {
    pub fn new(requests: Requests<'a>) -> Self {
        Self { ready: requests.size_hint().0.into(), requests: Mutex::new(requests.fuse().enumerate()) }
    }

    /// Waits for the next request.
    pub fn take(&self) -> Option<Ticket> {
        self.next_of(&mut *lock(&self.requests))
    }

    /// The next request, unless that might mean waiting for the caller to make one.
    pub fn take_ready(&self) -> Option<Ticket> {
        while self.ready.load(SeqCst) > 0 {
            match self.requests.try_lock() {
                Ok(mut requests) if self.ready.load(SeqCst) > 0 => return self.next_of(&mut *requests),
                Err(TryLockError::WouldBlock) => std::thread::yield_now(),
                _ => break,
            }
        }
        None
    }

    fn next_of(&self, requests: &mut dyn Iterator<Item = (usize, Request)>) -> Option<Ticket> {
        let next = requests.next();
        let requests_left = if next.is_some() { requests.size_hint().0 } else { 0 };
        self.ready.store(requests_left, SeqCst);
        next.map(|(index, request)| Ticket { index, request, requests_left })
    }
}
