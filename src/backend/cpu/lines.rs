//! Prefetching an area a little at a time, between other work.

use super::aligned::LINE;
use super::{CpuJob, prefetch};
use crate::sampling::Rect;

/// The cache lines of an area of the source, row after row.
pub(crate) struct Lines<'a> {
    /// From the current row's first line to the last row's last.
    bytes: &'a [u8],
    offset: usize,
    width: usize,
    stride: usize,
}

impl Lines<'_> {
    pub fn count(&self) -> usize {
        self.bytes.len().div_ceil(self.stride) * self.width.div_ceil(LINE)
    }

    /// Asks for the next few. A processor keeps only a dozen or two in flight, and more at once would stall it.
    #[inline(always)]
    pub fn prefetch(&mut self, count: usize) {
        for _ in 0..count {
            self.bytes.get(self.offset).into_iter().for_each(prefetch);
            self.offset += LINE;
            if self.offset >= self.width {
                (self.bytes, self.offset) = (self.bytes.get(self.stride..).unwrap_or_default(), 0);
            }
        }
    }
}

impl CpuJob<'_> {
    /// Of the part of `area` that is held.
    pub fn lines_of(&self, area: &Rect) -> Lines<'_> {
        let (bytes, width) = self.held(area);
        // A row may start late in its first line, and so reach into one more.
        Lines { bytes, offset: 0, width: width + LINE - 1, stride: self.frame.input.layout.row_bytes() }
    }
}
