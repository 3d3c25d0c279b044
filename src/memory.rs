//! Large allocations: fallible, zeroed by the system, and on huge pages where it has them.

use crate::error::{Error, Result};
use bytemuck::Zeroable;

/// `len` zeros. Fresh pages are not touched, so the threads that fill them share the page faults.
pub(crate) fn zeroed<T: Zeroable>(len: usize) -> Result<Vec<T>> {
    let mut buffer = bytemuck::allocation::try_zeroed_vec(len)
        .map_err(|()| Error::OutOfMemory((len as u64).saturating_mul(size_of::<T>() as u64)))?;
    prefer_huge_pages(&mut buffer);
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

/// Faulting in 4 KiB pages costs more than most passes do.
#[cfg(target_os = "linux")]
fn prefer_huge_pages<T>(buffer: &mut [T]) {
    const HUGE_PAGE: usize = 2 << 20;
    let start = buffer.as_mut_ptr().cast::<u8>();
    let skip = start.align_offset(HUGE_PAGE);
    let length = size_of_val(buffer).saturating_sub(skip) / HUGE_PAGE * HUGE_PAGE;
    if length > 0 {
        // SAFETY: the range lies inside `buffer`, and this advice never changes its contents.
        unsafe { libc::madvise(start.add(skip).cast(), length, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
fn prefer_huge_pages<T>(_: &mut [T]) {}
