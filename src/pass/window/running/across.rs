//! Slides a window along a row of column sums.

use crate::backend::cpu::{Aligned, CpuJob, Simd, dispatch};
use crate::error::Result;
use crate::image::with_channels;
use crate::pass::window::Reach;
use crate::pass::window::shares::Shares;
use std::ops::Range;

/// Samples that go through the horizontal steps together, staying in the first-level cache. Whole pixels.
const STRIP: usize = 1536;
/// Whole pixels of any channel count, in whole vectors.
const LANES: usize = 48;
/// Pixels that slide together.
const STEP: usize = 8;
/// A leg's last step may pass either end of a row by fewer samples than this.
const SPARE: usize = 4 * STEP;

/// The first sample of a run of columns, and how far each pixel lies from the one before.
type ColumnRun = (usize, isize);

/// Some pixels in one strip, for which the columns that leave the window are one run, and so are those that enter.
struct Leg {
    samples: Range<usize>,
    runs: [ColumnRun; 2],
}

pub(super) struct RowSlider<'a> {
    job: &'a CpuJob<'a>,
    /// [`Self::columns`], with `SPARE` at each end.
    padded: Aligned<i32>,
    /// The window round the pixel left of the row: samples, and how often they count.
    start: Vec<(Range<usize>, i64)>,
    legs: Vec<Leg>,
    sums: Aligned<i32>,
}

impl<'a> RowSlider<'a> {
    pub fn new(job: &'a CpuJob, reach: &Reach) -> Result<Self> {
        let (layout, edge, radius) = (job.frame.input.layout, job.frame.edge, i64::from(reach.radius));
        let (width, strip) = (i64::from(layout.width), (STRIP / layout.channels) as i64);
        let samples =
            |pixels: Range<i64>| pixels.start as usize * layout.channels..pixels.end as usize * layout.channels;
        let shares = [Shares::new(reach, edge, width, -radius - 1..radius)];
        let pieces = Shares::pieces(&shares, layout.width as usize).into_iter();
        let start = pieces.map(|piece| (samples(piece.clone()), shares[0].times(piece.start))).collect();
        let (mut legs, mut x) = (Vec::new(), 0);
        while x < width {
            let runs = [x - radius - 1, x + radius].map(|index| edge.run(index, width));
            let end = (x + runs[0].2.min(runs[1].2)).min((x / strip + 1) * strip).min(width);
            let runs = runs.map(|(first, step, _)| {
                (SPARE + first.unwrap_or(width) as usize * layout.channels, step as isize * layout.channels as isize)
            });
            legs.push(Leg { samples: samples(x..end), runs });
            x = end;
        }
        let padded = Aligned::zeroed(layout.row_len() + layout.channels + 2 * SPARE)?;
        Ok(Self { job, padded, start, legs, sums: Aligned::zeroed(STRIP + SPARE)? })
    }

    /// The sums to slide over, with one more pixel for the background.
    pub fn columns(&mut self) -> &mut [i32] {
        let end = self.padded.len() - SPARE;
        &mut self.padded[SPARE..end]
    }

    /// The sums of the window round the pixel left of the row.
    pub fn start(&self) -> [i64; 4] {
        let mut totals = [0; 4];
        with_channels!(self.job.frame.input.layout.channels, C => dispatch!(self.job.level, {
            for (samples, times) in &self.start {
                let (groups, rest) = self.padded[SPARE..][samples.clone()].as_chunks::<LANES>();
                let mut lanes = [0; LANES];
                for group in groups {
                    // Or the compiler would vectorise across groups, with gathers.
                    let group = std::hint::black_box(group);
                    for lane in 0..LANES {
                        lanes[lane] += group[lane];
                    }
                }
                for pixel in lanes.as_chunks::<C>().0.iter().chain(rest.as_chunks::<C>().0) {
                    totals.iter_mut().zip(pixel).for_each(|(total, &sum)| *total += times * i64::from(sum));
                }
            }
        }));
        totals
    }

    /// Gives `take` each strip's samples and their windows' sums, with `start` in the place of [`Self::start`].
    pub fn slide(&mut self, mut start: [i32; 4], take: &mut dyn FnMut(Range<usize>, &[i32])) {
        let (job, layout) = (self.job, self.job.frame.input.layout);
        for Leg { samples, runs } in &self.legs {
            let (left, len, columns) = (samples.start / STRIP * STRIP, samples.len(), &self.padded[..]);
            let sums = &mut self.sums[samples.start - left..];
            with_channels!(layout.channels, C => {
                dispatch!(job.level, simd => match *runs {
                    // The usual case gets a loop of its own, which knows its steps.
                    [(leaving, a), (entering, b)] if [a, b] == [C as isize; 2] => {
                        let forward = [(leaving, C as isize), (entering, C as isize)];
                        slide_across::<_, C>(simd, columns, forward, start, len, sums);
                    }
                    runs => slide_across::<_, C>(simd, columns, runs, start, len, sums),
                });
                start[..C].copy_from_slice(&sums[len - C..len]);
            });
            if samples.end == layout.row_len().min(left + STRIP) {
                take(left..samples.end, &self.sums[..samples.end - left]);
            }
        }
    }
}

/// Running sums of what enters less what leaves, on top of `start`, for `len` samples or a few more.
#[inline(always)]
fn slide_across<S: Simd, const C: usize>(
    simd: S,
    columns: &[i32],
    runs: [ColumnRun; 2],
    start: [i32; 4],
    len: usize,
    sums: &mut [i32],
) {
    // RGB goes as four lanes. The spare one's sums are overwritten.
    let (steps, wide) = (len.div_ceil(STEP * C), C.next_power_of_two());
    for (first, step) in runs {
        let last = first.wrapping_add_signed(step * (steps * STEP - 1) as isize);
        assert!(first.max(last) <= columns[wide..].len());
    }
    let pixel_of = |(first, step): ColumnRun, pixel: usize, len: usize| {
        // SAFETY: the assertion covers both ends of each run, and all that is asked for lies between them.
        unsafe { std::slice::from_raw_parts(columns.as_ptr().add(first).offset(step * pixel as isize), len) }
    };
    let (mut grey, mut totals) = ([start[0]; STEP], [[0; 4], start]);
    for first in (0..steps).map(|step| step * STEP) {
        let sums = &mut sums[first * C..][..(STEP - 1) * C + wide];
        if C == 1 {
            let mut values = [[0; STEP]; 2];
            for (values, run) in values.iter_mut().zip(runs) {
                *values = match run.1 {
                    0 => [pixel_of(run, 0, 1)[0]; STEP],
                    1 => std::array::from_fn(|lane| pixel_of(run, first, STEP)[lane]),
                    _ => std::array::from_fn(|lane| pixel_of(run, first + STEP - 1, STEP)[STEP - 1 - lane]),
                };
            }
            sums.copy_from_slice(&simd.running_sums(difference(values), &mut grey));
            continue;
        }
        for pixel in 0..STEP {
            // What has left and what has entered add up apart, so that each pixel waits for one addition and not two.
            for (totals, run) in totals.iter_mut().zip(runs) {
                for (total, &column) in totals.iter_mut().zip(pixel_of(run, first + pixel, wide)) {
                    *total = total.wrapping_add(column);
                }
            }
            sums[pixel * C..][..wide].copy_from_slice(&difference(totals)[..wide]);
        }
    }
}

#[inline(always)]
fn difference<const N: usize>([leaving, entering]: [[i32; N]; 2]) -> [i32; N] {
    std::array::from_fn(|lane| entering[lane].wrapping_sub(leaving[lane]))
}
