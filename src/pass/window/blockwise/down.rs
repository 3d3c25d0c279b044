//! Block sums down the columns, strip after strip, for a few rows at a time.
//!
//! A block's sums run from its ends. Where blocks are tall, one walk first notes them at every group of rows, so that
//! no thread holds a whole block or walks it again.

use crate::backend::cpu::{CpuJob, dispatch};
use crate::error::Result;
use crate::image::Depth;
use crate::memory;
use crate::pass::len;
use crate::pass::window::Reach;
use crate::sampling::Edge;
use std::ops::Range;

/// Samples whose sums stay in the first-level cache. Whole pixels.
const STRIP: usize = 1536;
/// The most rows of sums that a thread holds.
const GROUP: usize = 32;
/// Rows that a long walk adds in one sweep, so that it waits for their memory together.
const AT_ONCE: usize = 8;

pub(super) struct ColumnSums<'a> {
    job: &'a CpuJob<'a>,
    reach: &'a Reach,
    stride: usize,
    strips: Vec<StripStarts>,
}

/// Where a strip's sums start from.
struct StripStarts {
    samples: Range<usize>,
    /// The sum of the rows that repeat, with which each forward sum starts.
    repeated: Vec<f64>,
    /// For each group of rows: the backward sum below it, and the forward sum above it. Empty for short blocks.
    notes: [Vec<f64>; 2],
}

impl<'a> ColumnSums<'a> {
    /// For rows of `stride` samples.
    pub fn new(job: &'a CpuJob, reach: &'a Reach, stride: usize) -> Result<Self> {
        let columns = Self { job, reach, stride, strips: Vec::new() };
        let row_len = job.frame.input.layout.row_len();
        let inside = (0..row_len).step_by(STRIP).map(|start| start..row_len.min(start + STRIP));
        // The background's pixel goes apart, so that the others may be read where they lie.
        let strips = inside.chain((job.frame.edge == Edge::Border).then_some(row_len..stride)).collect();
        Ok(Self { strips: job.on_threads(strips, |samples| columns.starts(samples))?, ..columns })
    }

    fn takes_notes(&self) -> bool {
        self.reach.len() > GROUP as i64
    }

    /// Whole blocks, if they are short.
    pub fn group_height(&self) -> usize {
        if self.takes_notes() { GROUP } else { (GROUP / 2).next_multiple_of(self.reach.len() as usize) }
    }

    pub fn band_height(&self) -> usize {
        len(&self.job.rows).div_ceil(4 * self.job.threads()).next_multiple_of(self.group_height())
    }

    /// The groups that `rows` touch, each cut to the job.
    fn groups(&self, rows: &Range<i64>) -> impl DoubleEndedIterator<Item = Range<i64>> + use<> {
        let (height, all) = (self.group_height() as i64, self.job.rows.clone());
        (rows.start / height..(rows.end - 1) / height + 1)
            .map(move |group| all.start.max(group * height)..all.end.min((group + 1) * height))
    }

    /// The first centre of the block that holds `centre`.
    fn block_of(&self, centre: i64) -> i64 {
        centre - centre % self.reach.len()
    }

    fn starts(&self, samples: Range<usize>) -> Result<StripStarts> {
        let (mut walk, width, block) = (StripWalk::new(self), samples.len(), self.reach.len());
        walk.start(&samples, None);
        self.reach.repeating().for_each(|y| walk.add_row(y));
        let repeated = Vec::from_iter(walk.sums().iter().map(|sum| sum * self.reach.repeats));
        let count = if self.takes_notes() { self.groups(&self.job.rows).count() } else { 0 };
        let mut notes: [Vec<f64>; 2] = [memory::zeroed(count * width)?, memory::zeroed(count * width)?];
        let mut reached = i64::MAX;
        for (group, note) in self.groups(&self.job.rows).rev().zip(notes[0].rchunks_exact_mut(width)) {
            let from = reached.min(self.block_of(group.end - 1) + block);
            (group.end..from).rev().for_each(|centre| walk.step_back(centre));
            note.copy_from_slice(walk.sums());
            reached = group.end;
        }
        reached = 0;
        for (group, note) in self.groups(&self.job.rows).zip(notes[1].chunks_exact_mut(width)) {
            let from = reached.max(self.block_of(group.start));
            (from..group.start).for_each(|centre| walk.step_forward(centre, &repeated));
            note.copy_from_slice(walk.sums());
            reached = group.start;
        }
        Ok(StripStarts { samples, repeated, notes })
    }

    /// Gives `take` the sums round `rows`, some at a time, in `room`.
    pub fn sum_band(&self, rows: Range<i64>, room: &mut [f64], take: &mut dyn FnMut(&[f64])) {
        let (mut walk, height) = (StripWalk::new(self), self.group_height() as i64);
        for group in self.groups(&rows) {
            let wanted = group.start.max(rows.start)..group.end.min(rows.end);
            let index = (group.start / height - self.job.rows.start / height) as usize;
            let blocks = self.block_of(wanted.start)..self.block_of(wanted.end - 1) + self.reach.len();
            let walked = if self.takes_notes() { group } else { blocks };
            for StripStarts { samples, repeated, notes } in &self.strips {
                let note = |which: usize| notes[which].chunks_exact(samples.len()).nth(index);
                let start_of = |centre: i64| (centre - wanted.start) as usize * self.stride + samples.start;
                walk.start(samples, note(0));
                for centre in (wanted.start..walked.end).rev() {
                    walk.step_back(centre);
                    if centre < wanted.end {
                        room[start_of(centre)..][..samples.len()].copy_from_slice(walk.sums());
                    }
                }
                walk.start(samples, note(1));
                for centre in walked.start..wanted.end {
                    walk.step_forward(centre, repeated);
                    if centre >= wanted.start {
                        self.job.add_to(&mut room[start_of(centre)..][..samples.len()], walk.sums());
                    }
                }
            }
            take(&room[..len(&wanted) * self.stride]);
        }
    }
}

/// A sum on its way up or down one strip.
#[repr(C, align(64))]
struct StripWalk<'a> {
    partial: [f64; STRIP],
    working: [f32; STRIP],
    job: &'a CpuJob<'a>,
    reach: &'a Reach,
    samples: Range<usize>,
    /// The row that `working` holds, as [`Edge::fold`] gives it.
    held: Option<Option<i64>>,
    /// Rows of stored floats that are yet to be added to `partial`.
    waiting: Vec<&'a [f32]>,
}

impl<'a> StripWalk<'a> {
    fn new(&ColumnSums { job, reach, .. }: &ColumnSums<'a>) -> Self {
        let (partial, working) = ([0.0; STRIP], [0.0; STRIP]);
        Self { partial, working, job, reach, samples: 0..0, held: None, waiting: Vec::new() }
    }

    fn start(&mut self, samples: &Range<usize>, note: Option<&[f64]>) {
        (self.samples, self.held) = (samples.clone(), None);
        self.restart(note);
    }

    fn restart(&mut self, sums: Option<&[f64]>) {
        self.waiting.clear();
        match sums {
            Some(sums) => self.partial[..sums.len()].copy_from_slice(sums),
            None => self.partial[..self.samples.len()].fill(0.0),
        }
    }

    fn step_back(&mut self, centre: i64) {
        if (centre + 1) % self.reach.len() == 0 {
            self.restart(None);
        }
        self.add_row(centre - i64::from(self.reach.radius));
    }

    fn step_forward(&mut self, centre: i64, repeated: &[f64]) {
        if centre % self.reach.len() == 0 {
            self.restart(Some(repeated));
        } else {
            self.add_row(centre + i64::from(self.reach.radius));
        }
    }

    fn add_row(&mut self, y: i64) {
        let (job, input) = (self.job, self.job.frame.input);
        let shown = job.frame.edge.fold(y, input.layout.height.into());
        let is_stored = input.layout.depth == Depth::F32 && input.coding.is_plain();
        if let Some(row) = shown.filter(|_| is_stored).and_then(|y| job.row(y).get(self.samples.clone())) {
            self.waiting.push(row);
            if self.waiting.len() == AT_ONCE {
                self.catch_up();
            }
            return;
        }
        self.catch_up();
        let working = &mut self.working[..self.samples.len()];
        if self.held.replace(shown) != Some(shown) {
            job.read((self.samples.start / input.layout.channels) as i64, y, working);
        }
        job.add_to(&mut self.partial, working);
    }

    fn catch_up(&mut self) {
        let partial = &mut self.partial[..self.samples.len()];
        match <[_; AT_ONCE]>::try_from(&self.waiting[..]) {
            Ok(rows) => dispatch!(self.job.level, add_rows(partial, rows)),
            Err(_) => self.waiting.iter().for_each(|row| self.job.add_to(partial, row)),
        }
        self.waiting.clear();
    }

    fn sums(&mut self) -> &[f64] {
        self.catch_up();
        &self.partial[..self.samples.len()]
    }
}

#[inline(always)]
fn add_rows(sums: &mut [f64], rows: [&[f32]; AT_ONCE]) {
    let rows = rows.map(|row| &row[..sums.len()]);
    for (index, sum) in sums.iter_mut().enumerate() {
        *sum = rows.iter().fold(*sum, |sum, row| sum + f64::from(row[index]));
    }
}
