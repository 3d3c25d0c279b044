//! Whole sums down the columns. Each row of them has one more pixel, right of the image, for the background.

use crate::backend::cpu::{Aligned, CpuJob, dispatch};
use crate::error::Result;
use crate::image::{Depth, with_constant};
use crate::memory;
use crate::pass::window::Reach;
use crate::pass::window::shares::Shares;
use bytemuck::cast_slice;
use std::ops::Range;

/// So many working values, which are below 2^16, fit a sum in 31 bits.
const MAX_PIECE_ROWS: usize = 1 << 15;

/// The rows of the extended source, as stored.
pub(super) struct SourceRows<'a> {
    pub job: &'a CpuJob<'a>,
    /// A row of zeros, and one of the background.
    plain_rows: [Vec<u16>; 2],
}

impl<'a> SourceRows<'a> {
    pub fn new(job: &'a CpuJob) -> Result<Self> {
        let (layout, background) = (job.frame.input.layout, job.background_bytes());
        let mut plain_rows = [memory::zeroed(layout.row_len())?, memory::zeroed(layout.row_len())?];
        if job.frame.edge.fold(-1, 1).is_none() {
            let pixels = bytemuck::cast_slice_mut::<u16, u8>(&mut plain_rows[1]).chunks_exact_mut(layout.pixel_bytes());
            pixels.for_each(|pixel| pixel.copy_from_slice(&background[..layout.pixel_bytes()]));
        }
        Ok(Self { job, plain_rows })
    }

    fn row(&self, y: Option<i64>) -> &[u8] {
        let layout = self.job.frame.input.layout;
        match y.map(|y| self.job.frame.edge.fold(y, layout.height.into())) {
            Some(Some(y)) => self.job.row(y),
            shown => &cast_slice(&self.plain_rows[usize::from(shown.is_some())])[..layout.row_bytes()],
        }
    }

    /// The bytes of row `y` if it is held, or else none.
    pub fn held(&self, y: i64) -> &[u8] {
        let (job, layout) = (self.job, self.job.frame.input.layout);
        let rest = job.frame.edge.fold(y, layout.height.into()).and_then(|y| job.source.bytes.get(job.row_start(y)..));
        rest.and_then(|rest| rest.get(..layout.row_bytes())).unwrap_or_default()
    }

    /// Adds the working values of one row to `columns`, less those of any that is `leaving`.
    pub fn add_change(&self, entering: i64, leaving: Option<i64>, columns: &mut [i32]) {
        self.change::<true>([self.row(Some(entering)), self.row(leaving)], columns);
    }

    /// Replaces `columns` by the working values of one row less those of another.
    pub fn put_change(&self, entering: i64, leaving: i64, columns: &mut [i32]) {
        self.change::<false>([self.row(Some(entering)), self.row(Some(leaving))], columns);
        columns[self.job.frame.input.layout.row_len()..].fill(0);
    }

    fn change<const ADDS: bool>(&self, rows: [&[u8]; 2], columns: &mut [i32]) {
        let input = self.job.frame.input;
        dispatch!(
            self.job.level,
            match (input.layout.depth, input.coding.weighted) {
                (Depth::U8, false) => change_plain::<u8, ADDS>(rows, columns),
                (_, false) => change_plain::<u16, ADDS>(rows.map(cast_slice), columns),
                _ => with_constant!(input.layout.channels, C in [2, 4] => change_weighted::<C, ADDS>(rows, columns)),
            }
        );
    }
}

#[inline(always)]
fn change_plain<T: Copy + Into<i32>, const ADDS: bool>([entering, leaving]: [&[T]; 2], columns: &mut [i32]) {
    for ((sum, &entering), &leaving) in columns.iter_mut().zip(entering).zip(leaving) {
        *sum = if ADDS { *sum } else { 0 } + entering.into() - leaving.into();
    }
}

#[inline(always)]
fn change_weighted<const C: usize, const ADDS: bool>(rows: [&[u8]; 2], columns: &mut [i32]) {
    let [entering, leaving] = rows.map(|row| row.as_chunks::<C>().0);
    for ((sums, entering), leaving) in columns.as_chunks_mut::<C>().0.iter_mut().zip(entering).zip(leaving) {
        for channel in 0..C {
            let working =
                |pixel: &[u8; C]| i32::from(pixel[channel]) * if channel < C - 1 { pixel[C - 1].into() } else { 1 };
            sums[channel] = if ADDS { sums[channel] } else { 0 } + working(entering) - working(leaving);
        }
    }
}

/// What the windows round each band's first row are made of. However they overlap, each source row is read once.
pub(super) struct FirstWindows<'a> {
    job: &'a CpuJob<'a>,
    reach: &'a Reach,
    bands: Vec<Shares>,
    /// A row of each piece, and the piece's sums.
    pieces: Vec<(i64, Aligned<i32>)>,
}

impl<'a> FirstWindows<'a> {
    /// For bands of `height` rows.
    pub fn new(source: &SourceRows<'a>, reach: &'a Reach, height: usize) -> Result<Self> {
        let (job, layout, radius) = (source.job, source.job.frame.input.layout, i64::from(reach.radius));
        let shares =
            |top: i64| Shares::new(reach, job.frame.edge, layout.height.into(), top - radius..top + radius + 1);
        let bands = Vec::from_iter(job.rows.clone().step_by(height).map(shares));
        let longest = (layout.height as usize).div_ceil(job.threads()).min(MAX_PIECE_ROWS);
        let pieces = job.on_threads(Shares::pieces(&bands, longest), |rows: Range<i64>| {
            let mut sums = Aligned::zeroed(layout.row_len())?;
            rows.clone().for_each(|y| source.add_change(y, None, &mut sums));
            Ok((rows.start, sums))
        })?;
        Ok(Self { job, reach, bands, pieces })
    }

    pub fn column_sums(&self, band: usize) -> Result<Vec<i64>> {
        let (frame, layout) = (self.job.frame, self.job.frame.input.layout);
        let mut columns: Vec<i64> = memory::zeroed(layout.row_len() + layout.channels)?;
        for (row, sums) in &self.pieces {
            let times = self.bands[band].times(*row);
            if times > 0 {
                columns.iter_mut().zip(&sums[..]).for_each(|(column, &sum)| *column += times * i64::from(sum));
            }
        }
        let outside = columns[layout.row_len()..].iter_mut().zip(frame.input.decode(frame.background));
        outside.for_each(|(column, value)| *column = value as i64 * self.reach.whole_len());
        Ok(columns)
    }
}
