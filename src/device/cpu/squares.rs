//! Slides a 3x3 neighbourhood down a band.

use super::{Job, dispatch};
use crate::error::Result;
use crate::memory;
use bytemuck::Zeroable;
use std::ops::Range;

/// For the rows above, at and below an output row: its left, middle and right neighbours.
pub(crate) type Square<'a, T> = [[&'a [T]; 3]; 3];

/// Binds neighbours by row and column, cut to `$len` so that a loop over them needs no bounds checks.
macro_rules! neighbours {
    ($square:ident, $len:expr => $($name:ident $row:literal $column:literal),*) => {
        $(let $name = &$square[$row][$column][..$len];)*
    };
}
pub(crate) use neighbours;

impl Job<'_> {
    /// Calls `compute` for each output row, with the stored bytes round it.
    pub fn slide_over_bytes(
        &self,
        rows: Range<i64>,
        band: &mut [u8],
        compute: impl FnMut(Square<u8>, &mut [u8]),
    ) -> Result<()> {
        self.slide(rows, band, |y, row| dispatch!(self.level, self.copy_row::<u8, u8>(-1, y, row)), compute)
    }

    /// Calls `compute` for each output row, with the working values round it.
    pub fn slide_over_floats(
        &self,
        rows: Range<i64>,
        band: &mut [u8],
        compute: impl FnMut(Square<f32>, &mut [u8]),
    ) -> Result<()> {
        self.slide(rows, band, |y, row| self.read(-1, y, row), compute)
    }

    /// Reads each source row once, a pixel wider at both ends.
    fn slide<T: Zeroable>(
        &self,
        rows: Range<i64>,
        band: &mut [u8],
        read: impl Fn(i64, &mut [T]),
        mut compute: impl FnMut(Square<T>, &mut [u8]),
    ) -> Result<()> {
        let layout = self.frame.output.layout;
        let extended = layout.row_len() + 2 * layout.channels;
        let mut held: [Vec<T>; 3] = [memory::zeroed(extended)?, memory::zeroed(extended)?, memory::zeroed(extended)?];
        read(rows.start - 1, &mut held[1]);
        read(rows.start, &mut held[2]);
        for (y, row) in rows.zip(band.chunks_exact_mut(layout.row_bytes())) {
            held.rotate_left(1);
            read(y + 1, &mut held[2]);
            compute(
                held.each_ref().map(|held| [0, 1, 2].map(|x| &held[x * layout.channels..][..layout.row_len()])),
                row,
            );
        }
        Ok(())
    }
}
