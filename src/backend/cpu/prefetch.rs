//! Asking for memory before it is needed.

use super::CpuJob;
use super::aligned::LINE;
use crate::sampling::Rect;

/// Asks for the cache line of `byte`, for access patterns that the processor does not foresee.
#[inline(always)]
pub(crate) fn prefetch(byte: &u8) {
    prefetch_at(byte);
}

/// [`prefetch`] for an address that need not be valid.
#[inline(always)]
pub(crate) fn prefetch_at(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch changes nothing, and every x86-64 processor has it.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

#[inline(always)]
pub(crate) fn prefetch_all(bytes: &[u8]) {
    let mut offset = 0;
    while let Some(byte) = bytes.get(offset) {
        prefetch(byte);
        offset += LINE;
    }
    bytes.last().into_iter().for_each(prefetch);
}

impl CpuJob<'_> {
    /// The part of `area` that is held, from its first byte to its last row's end, and its width in bytes.
    pub(super) fn held(&self, [columns, rows]: &Rect) -> (&[u8], usize) {
        let layout = self.frame.input.layout;
        let [left, right] =
            [columns.start, columns.end].map(|x| x.clamp(0, layout.width.into()) as usize * layout.pixel_bytes());
        let [start, end] =
            [rows.start, rows.end].map(|y| self.row_start(y.clamp(self.source.top.into(), layout.height.into())));
        let bytes = self.source.bytes.get(start + left..end.min(self.source.bytes.len())).filter(|_| left < right);
        (bytes.unwrap_or_default(), right - left)
    }

    /// Prefetches the part of `area` that is held.
    pub fn prefetch(&self, area: &Rect) {
        let (bytes, width) = self.held(area);
        bytes.chunks(self.frame.input.layout.row_bytes()).for_each(|row| prefetch_all(&row[..row.len().min(width)]));
    }
}
