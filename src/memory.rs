//! Large allocations: fallible, zeroed by the system, and on huge pages where it has them.

use crate::error::{Error, Result};
use bytemuck::Zeroable;
use std::marker::PhantomData;

const HUGE_PAGE: usize = 2 << 20;

/// `len` zeros. Fresh pages are not touched, so the threads that fill them share the page faults.
pub(crate) fn zeroed<T: Zeroable>(len: usize) -> Result<Vec<T>> {
    let buffer: Vec<T> = bytemuck::allocation::try_zeroed_vec(len)
        .map_err(|()| Error::OutOfMemory((len as u64).saturating_mul(size_of::<T>() as u64)))?;
    advise(Advice::HugePages, buffer.as_ptr().addr(), size_of_val(&buffer[..]));
    Ok(buffer)
}

/// Refuses a plan's table of absurd size before any of it is allocated.
pub(crate) fn check_table(bytes: u64) -> Result<()> {
    const LIMIT_MIB: u64 = 192;
    if bytes > LIMIT_MIB << 20 {
        let needed = bytes.div_ceil(1 << 20);
        return Err(Error::Limit(format!(
            "this size needs a table of {needed} MiB, over the limit of {LIMIT_MIB} MiB"
        )));
    }
    Ok(())
}

/// A buffer whose start other threads read while its end is being filled.
pub(crate) struct Growing<'a> {
    whole: *mut [u8],
    filled: usize,
    borrow: PhantomData<&'a mut [u8]>,
}

// SAFETY: it stands for a `&mut [u8]`.
unsafe impl Send for Growing<'_> {}

impl<'a> Growing<'a> {
    pub fn new(whole: &'a mut [u8]) -> Self {
        Self { whole, filled: 0, borrow: PhantomData }
    }

    /// Lets `fill` write the bytes up to `len` that are not yet filled, and returns all up to there.
    pub fn grow_to(&mut self, len: usize, fill: impl FnOnce(&mut [u8]) -> Result<()>) -> Result<&'a [u8]> {
        assert!(self.filled <= len && len <= self.whole.len());
        let (start, old_len) = (self.whole.cast::<u8>(), std::mem::replace(&mut self.filled, len));
        // SAFETY: both slices lie in `whole`. Earlier calls gave out only bytes before `old_len`, and later ones write
        // only from `len` on.
        unsafe {
            fill(std::slice::from_raw_parts_mut(start.add(old_len), len - old_len))?;
            Ok(std::slice::from_raw_parts(start, len))
        }
    }

    /// A task for an idle core: to take the page faults for the thread that fills the buffer. It starts at the
    /// far end, so that the two do not clear the same pages.
    pub fn faulting_in(&self) -> impl FnOnce() + Send + use<'a> {
        let (address, len) = (self.whole.addr(), self.whole.len());
        let pages = (address.next_multiple_of(HUGE_PAGE)..(address + len).saturating_sub(HUGE_PAGE)).step_by(HUGE_PAGE);
        move || pages.rev().for_each(|page| advise(Advice::FaultIn, page, HUGE_PAGE))
    }
}

enum Advice {
    /// Faulting in 4 KiB pages costs more than most passes do.
    HugePages,
    FaultIn,
}

/// For the whole huge pages in a range. It is only advice: a system that does not know it loses nothing but time.
fn advise(advice: Advice, address: usize, len: usize) {
    let start = address.next_multiple_of(HUGE_PAGE);
    let len = (address + len).saturating_sub(start) / HUGE_PAGE * HUGE_PAGE;
    #[cfg(target_os = "linux")]
    if len > 0 {
        let advice = match advice {
            Advice::HugePages => libc::MADV_HUGEPAGE,
            Advice::FaultIn => libc::MADV_POPULATE_WRITE,
        };
        // SAFETY: neither advice changes what the memory holds.
        unsafe { libc::madvise(std::ptr::without_provenance_mut(start), len, advice) };
    }
    #[cfg(not(target_os = "linux"))]
    let _ = (advice, len);
}
