//! Block sums down the columns, strip after strip, for a few rows at a time.
//!
//! A block's sums run from its ends. Where blocks are tall, one walk first notes them at every group of rows, so that
//! no thread holds a whole block or walks it again.

use crate::backend::cpu::CpuJob;
use crate::error::Result;
use crate::memory;
use crate::pass::len;
use crate::pass::window::Reach;
use std::ops::Range;

/// Samples whose sums stay in the first-level cache. Whole pixels.
const STRIP: usize = 1536;
/// The most rows of sums that a thread holds.
const GROUP: usize = 32;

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
        let strips = (0..stride).step_by(STRIP).map(|start| start..stride.min(start + STRIP)).collect();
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
        let repeated = Vec::from_iter(walk.partial[..width].iter().map(|sum| sum * self.reach.repeats));
        let count = if self.takes_notes() { self.groups(&self.job.rows).count() } else { 0 };
        let mut notes: [Vec<f64>; 2] = [memory::zeroed(count * width)?, memory::zeroed(count * width)?];
        let mut reached = i64::MAX;
        for (group, note) in self.groups(&self.job.rows).rev().zip(notes[0].rchunks_exact_mut(width)) {
            let from = reached.min(self.block_of(group.end - 1) + block);
            (group.end..from).rev().for_each(|centre| walk.step_back(centre));
            note.copy_from_slice(&walk.partial[..width]);
            reached = group.end;
        }
        reached = 0;
        for (group, note) in self.groups(&self.job.rows).zip(notes[1].chunks_exact_mut(width)) {
            let from = reached.max(self.block_of(group.start));
            (from..group.start).for_each(|centre| walk.step_forward(centre, &repeated));
            note.copy_from_slice(&walk.partial[..width]);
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
                        room[start_of(centre)..][..samples.len()].copy_from_slice(&walk.partial[..samples.len()]);
                    }
                }
                walk.start(samples, note(1));
                for centre in walked.start..wanted.end {
                    walk.step_forward(centre, repeated);
                    if centre >= wanted.start {
                        self.job.add_to(&mut room[start_of(centre)..][..samples.len()], &walk.partial);
                    }
                }
            }
            take(&room[..len(&wanted) * self.stride]);
        }
    }
}

/// A sum on its way up or down one strip.
struct StripWalk<'a> {
    job: &'a CpuJob<'a>,
    reach: &'a Reach,
    samples: Range<usize>,
    /// The row that `working` holds, as [`crate::sampling::Edge::fold`] gives it.
    held: Option<Option<i64>>,
    working: [f32; STRIP],
    partial: [f64; STRIP],
}

impl<'a> StripWalk<'a> {
    fn new(&ColumnSums { job, reach, .. }: &ColumnSums<'a>) -> Self {
        Self { job, reach, samples: 0..0, held: None, working: [0.0; STRIP], partial: [0.0; STRIP] }
    }

    fn start(&mut self, samples: &Range<usize>, note: Option<&[f64]>) {
        (self.samples, self.held) = (samples.clone(), None);
        match note {
            Some(sums) => self.partial[..sums.len()].copy_from_slice(sums),
            None => self.partial[..samples.len()].fill(0.0),
        }
    }

    fn step_back(&mut self, centre: i64) {
        if (centre + 1) % self.reach.len() == 0 {
            self.partial[..self.samples.len()].fill(0.0);
        }
        self.add_row(centre - i64::from(self.reach.radius));
    }

    fn step_forward(&mut self, centre: i64, repeated: &[f64]) {
        if centre % self.reach.len() == 0 {
            self.partial[..repeated.len()].copy_from_slice(repeated);
        } else {
            self.add_row(centre + i64::from(self.reach.radius));
        }
    }

    fn add_row(&mut self, y: i64) {
        let (job, layout) = (self.job, self.job.frame.input.layout);
        let (working, shown) = (&mut self.working[..self.samples.len()], job.frame.edge.fold(y, layout.height.into()));
        if self.held.replace(shown) != Some(shown) {
            job.read((self.samples.start / layout.channels) as i64, y, working);
        }
        job.add_to(&mut self.partial, working);
    }
}
