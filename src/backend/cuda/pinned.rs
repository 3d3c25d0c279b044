//! Page-locked host memory for large copies. Pinning takes about a millisecond a megabyte, so buffers are used again.

use super::call::driver;
use super::driver::{Context, Event, Pinned, Stream};
use crate::error::Result;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

/// Pinned memory that knows when its copies are done.
pub(super) struct Pages {
    context: Arc<Context>,
    memory: Pinned,
    len: usize,
    /// Recorded after each copy.
    idle: Event,
    /// The stream whose copies may still use the memory.
    busy_on: Option<u64>,
}

impl Pages {
    pub fn new(context: &Arc<Context>, len: usize, idle: Event) -> Result<Self> {
        Ok(Self { context: context.clone(), memory: Pinned::new(context, len)?, len, idle, busy_on: None })
    }

    pub fn when_idle(&mut self) -> Result<&mut [u8]> {
        if self.busy_on.is_some() {
            self.context.bind().and_then(|()| self.idle.wait())?;
            self.busy_on = None;
        }
        // SAFETY: no copy uses the memory until `self` is borrowed again.
        Ok(unsafe { self.part(0..self.len) })
    }

    /// No copy that is still queued may use `range`.
    pub unsafe fn part(&mut self, range: Range<usize>) -> &mut [u8] {
        assert!(range.start <= range.end && range.end <= self.len);
        // SAFETY: the range lies in the memory, which is initialised.
        unsafe { std::slice::from_raw_parts_mut((self.memory.raw as *mut u8).add(range.start), range.len()) }
    }

    /// Queues a copy of `range` to the device's address `to`.
    pub fn send(&mut self, stream: &Stream, range: Range<usize>, to: u64) -> Result<()> {
        // SAFETY: as `copy` says.
        self.copy(stream, range, |from, len| unsafe {
            driver!(cuMemcpyHtoDAsync_v2(to, from as _, len, stream.raw as _))
        })
    }

    /// Queues a copy from the device's address `from` to `range`.
    pub fn receive(&mut self, stream: &Stream, from: u64, range: Range<usize>) -> Result<()> {
        // SAFETY: as `copy` says.
        self.copy(stream, range, |to, len| unsafe {
            driver!(cuMemcpyDtoHAsync_v2(to as _, from, len, stream.raw as _))
        })
    }

    /// Gives `queue` the address and length of `range`, which is pinned and is not lent again before the copy is done.
    fn copy(
        &mut self,
        stream: &Stream,
        range: Range<usize>,
        queue: impl FnOnce(u64, usize) -> Result<()>,
    ) -> Result<()> {
        assert!(range.end <= self.len, "the range lies in the buffer");
        if range.is_empty() {
            return Ok(());
        }
        // The event follows only one stream.
        if self.busy_on.is_some_and(|other| other != stream.raw) {
            self.when_idle()?;
        }
        self.context.bind()?;
        self.busy_on = Some(stream.raw);
        queue(self.memory.raw + range.start as u64, range.len())?;
        self.idle.record(stream)
    }
}

/// The buffers that nobody holds.
#[derive(Default)]
pub(super) struct PinnedPool(Mutex<Vec<Pages>>);

impl PinnedPool {
    /// The smallest idle buffer that has `len` bytes. Else a new one replaces the largest.
    pub fn take(self: &Arc<Self>, context: &Arc<Context>, len: usize) -> Result<PinnedBuffer> {
        let nearest = {
            let mut idle = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            let index = (0..idle.len()).min_by_key(|&index| (idle[index].len < len, idle[index].len.abs_diff(len)));
            index.map(|index| idle.swap_remove(index))
        };
        let pages = match nearest {
            Some(pages) if pages.len >= len => pages,
            // Some to spare, so that sizes which creep upward do not each pin.
            _ => context
                .bind()
                .and_then(|()| Pages::new(context, (len + len / 4).max(1 << 16), Event::sleeping(context)?))?,
        };
        Ok(PinnedBuffer { pages: Some(pages), len, pool: self.clone() })
    }
}

/// Host memory that copies use while the host goes on. Any thread may hold it, and it outlives any lane.
pub(crate) struct PinnedBuffer {
    /// `None` only while it is dropped.
    pages: Option<Pages>,
    len: usize,
    pool: Arc<PinnedPool>,
}

impl PinnedBuffer {
    /// Sleeps until the copies that use the buffer are done.
    pub fn bytes(&mut self) -> Result<&mut [u8]> {
        let len = self.len;
        Ok(&mut self.pages().when_idle()?[..len])
    }

    pub(super) fn pages(&mut self) -> &mut Pages {
        self.pages.as_mut().expect("a buffer has its pages")
    }
}

impl Drop for PinnedBuffer {
    fn drop(&mut self) {
        self.pool.0.lock().unwrap_or_else(PoisonError::into_inner).extend(self.pages.take());
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        let _ = self.when_idle();
    }
}
