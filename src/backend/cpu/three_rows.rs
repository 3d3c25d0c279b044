//! Slides a 3x3 neighbourhood down a band.

use super::{CpuJob, dispatch};
use crate::error::Result;
use crate::memory;
use bytemuck::Zeroable;
use std::ops::Range;

/// The source rows above, at and below an output row, each a pixel wider at both ends.
pub(crate) type ThreeRows<'a, T> = [&'a [T]; 3];

impl CpuJob<'_> {
    /// Calls `compute` for each output row, with the stored bytes round it.
    pub fn slide_over_bytes(
        &self,
        rows: Range<i64>,
        band: &mut [u8],
        compute: impl FnMut(ThreeRows<u8>, &mut [u8]),
    ) -> Result<()> {
        self.slide(rows, band, |y, row| dispatch!(self.level, self.copy_row::<u8, u8>(-1, y, row)), compute)
    }

    /// Calls `compute` for each output row, with the working values round it.
    pub fn slide_over_floats(
        &self,
        rows: Range<i64>,
        band: &mut [u8],
        compute: impl FnMut(ThreeRows<f32>, &mut [u8]),
    ) -> Result<()> {
        self.slide(rows, band, |y, row| self.read(-1, y, row), compute)
    }

    /// Reads each source row once.
    fn slide<T: Zeroable>(
        &self,
        rows: Range<i64>,
        band: &mut [u8],
        read: impl Fn(i64, &mut [T]),
        mut compute: impl FnMut(ThreeRows<T>, &mut [u8]),
    ) -> Result<()> {
        let layout = self.frame.output.layout;
        let extended = layout.row_len() + 2 * layout.channels;
        let mut held: [Vec<T>; 3] = [memory::zeroed(extended)?, memory::zeroed(extended)?, memory::zeroed(extended)?];
        read(rows.start - 1, &mut held[1]);
        read(rows.start, &mut held[2]);
        for (y, row) in rows.zip(band.chunks_exact_mut(layout.row_bytes())) {
            held.rotate_left(1);
            read(y + 1, &mut held[2]);
            compute(held.each_ref().map(Vec::as_slice), row);
        }
        Ok(())
    }
}
