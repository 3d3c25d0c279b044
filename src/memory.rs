//! Large allocations: fallible, zeroed by the system, and on huge pages where it has them.

use crate::error::{Error, Result};
use bytemuck::Zeroable;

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

/// A task for an idle core: to take the page faults for the thread that fills `buffer`. It starts at the far end, so
/// that the two do not clear the same pages.
pub(crate) fn faulting_in(buffer: &[u8]) -> impl FnOnce() + Send + use<> {
    let (address, len) = (buffer.as_ptr().addr(), buffer.len());
    let pages = (address.next_multiple_of(HUGE_PAGE)..(address + len).saturating_sub(HUGE_PAGE)).step_by(HUGE_PAGE);
    move || pages.rev().for_each(|page| advise(Advice::FaultIn, page, HUGE_PAGE))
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
