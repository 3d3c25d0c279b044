//! The CPU device: bands of rows on rayon's threads, with inner loops compiled for each SIMD level.

mod aligned;
#[cfg(target_arch = "x86_64")]
pub(crate) mod avx;
#[cfg(target_arch = "x86_64")]
mod lines;
mod prefetch;
mod read;
pub(crate) mod simd;
mod three_rows;
mod write;

pub(crate) use aligned::{Aligned, LINE};
#[cfg(target_arch = "x86_64")]
pub(crate) use lines::Lines;
pub(crate) use prefetch::{prefetch, prefetch_all, prefetch_at};
pub use simd::Level;
pub(crate) use simd::{KEEP_ORDER, Simd, Vector, Wide, dispatch};
pub(crate) use three_rows::ThreeRows;

use crate::error::Result;
use crate::image::Raster;
use crate::sampling::{Frame, len};
use rayon::prelude::*;
use std::ops::{AddAssign, Range};

/// Computes some rows of the output into their bytes.
type BandWork<'a> = &'a (dyn Fn(Range<i64>, &mut [u8]) -> Result<()> + Sync);

/// Some rows of a raster, from `top` on.
#[derive(Clone, Copy)]
pub(crate) struct Rows<'a> {
    pub top: u32,
    pub bytes: &'a [u8],
}

impl<'a> From<&'a Raster> for Rows<'a> {
    fn from(raster: &'a Raster) -> Self {
        Self { top: 0, bytes: raster.bytes() }
    }
}

/// Some rows of one pass.
#[derive(Clone)]
pub(crate) struct CpuJob<'a> {
    pub frame: Frame,
    pub level: Level,
    /// At least the rows that the job reads.
    pub source: Rows<'a>,
    pub rows: Range<i64>,
    /// Whether its bands go to all threads.
    pub parallel: bool,
}

impl CpuJob<'_> {
    pub fn threads(&self) -> usize {
        if self.parallel { rayon::current_num_threads() } else { 1 }
    }

    /// The height that [`Self::in_bands`] gives bands of at most `height`.
    pub fn band_height(&self, height: usize) -> usize {
        height.min(len(&self.rows).div_ceil(self.threads())).max(1)
    }

    /// What `work` makes of each of `items`, on the job's threads.
    pub fn on_threads<I: Send, T: Send>(&self, items: Vec<I>, work: impl Fn(I) -> Result<T> + Sync) -> Result<Vec<T>> {
        if self.threads() > 1 {
            items.into_par_iter().map(&work).collect()
        } else {
            items.into_iter().map(work).collect()
        }
    }

    /// Adds each of `values` to its sum.
    pub fn add_to<T: Copy, S: From<T> + AddAssign>(&self, sums: &mut [S], values: &[T]) {
        dispatch!(self.level, {
            for (sum, &value) in sums.iter_mut().zip(values) {
                *sum += S::from(value);
            }
        });
    }

    /// Splits the job's rows into bands of at most `height`, and computes them on all threads.
    pub fn in_bands(&self, height: usize, output: &mut [u8], band: BandWork) -> Result<()> {
        let (height, row_bytes) = (self.band_height(height), self.frame.output.layout.row_bytes());
        let compute = |(index, bytes): (usize, &mut [u8])| {
            let first = self.rows.start + (index * height) as i64;
            band(first..first + (bytes.len() / row_bytes) as i64, bytes)
        };
        if self.threads() > 1 {
            output.par_chunks_mut(height * row_bytes).enumerate().try_for_each(compute)
        } else {
            output.chunks_mut(height * row_bytes).enumerate().try_for_each(compute)
        }
    }
}
