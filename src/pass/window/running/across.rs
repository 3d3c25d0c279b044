//! Slides a window along a row of column sums.

use crate::backend::cpu::{CpuJob, Simd, dispatch};
use crate::error::Result;
use crate::image::with_channels;
use crate::memory;
use crate::pass::window::Reach;
use crate::pass::window::shares::Shares;
use std::ops::Range;

/// Samples that go through the horizontal steps together, staying in the first-level cache. Whole pixels.
const STRIP: usize = 1536;
/// Whole pixels of any channel count, in whole vectors.
const LANES: usize = 24;
/// RGB slides across as four lanes, which pass the last pixel's end.
const SPARE: usize = 1;

/// Some pixels in one strip, for which the columns that leave the window are one run, and so are those that enter.
struct Leg {
    samples: Range<usize>,
    /// The first pixel of each run, and the step to the next.
    runs: [(usize, i64); 2],
}

pub(super) struct RowSlider<'a> {
    job: &'a CpuJob<'a>,
    /// With one more pixel, for the background.
    pub columns: Vec<i32>,
    /// The first window but for its last pixel: samples, and how often they count.
    start: Vec<(Range<usize>, i64)>,
    legs: Vec<Leg>,
    /// Runs that do not go forward, written out.
    unfolded: [[i32; STRIP + SPARE]; 2],
    sums: [i32; STRIP + SPARE],
}

impl<'a> RowSlider<'a> {
    pub fn new(job: &'a CpuJob, reach: &Reach) -> Result<Self> {
        let (layout, edge, radius) = (job.frame.input.layout, job.frame.edge, i64::from(reach.radius));
        let (width, strip) = (i64::from(layout.width), (STRIP / layout.channels) as i64);
        let samples =
            |pixels: Range<i64>| pixels.start as usize * layout.channels..pixels.end as usize * layout.channels;
        let shares = [Shares::new(reach, edge, width, -radius..radius)];
        let pieces = Shares::pieces(&shares, layout.width as usize).into_iter();
        let start = pieces.map(|piece| (samples(piece.clone()), shares[0].times(piece.start))).collect();
        let (mut legs, mut x) = (Vec::new(), 0);
        while x < width {
            let runs = [x - radius, x + radius].map(|index| edge.run(index, width));
            let end = (x + runs[0].2.min(runs[1].2)).min((x / strip + 1) * strip).min(width);
            let runs = runs.map(|(first, step, _)| (first.unwrap_or(width) as usize, step));
            legs.push(Leg { samples: samples(x..end), runs });
            x = end;
        }
        let columns = memory::zeroed(layout.row_len() + layout.channels)?;
        Ok(Self { job, columns, start, legs, unfolded: [[0; STRIP + SPARE]; 2], sums: [0; STRIP + SPARE] })
    }

    /// The sums of the first window but for its last pixel.
    pub fn start(&self) -> [i64; 4] {
        let mut totals = [0; 4];
        with_channels!(self.job.frame.input.layout.channels, C => dispatch!(self.job.level, {
            for (samples, times) in &self.start {
                let (groups, rest) = self.columns[samples.clone()].as_chunks::<LANES>();
                let mut lanes = [0; LANES];
                for group in groups {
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
        let (job, layout, carried) = (self.job, self.job.frame.input.layout, &mut start);
        for Leg { samples, runs } in &self.legs {
            let [for_leaving, for_entering] = &mut self.unfolded;
            let leaving = unfold(job, &self.columns, runs[0], &mut for_leaving[..samples.len() + SPARE]);
            let entering = unfold(job, &self.columns, runs[1], &mut for_entering[..samples.len() + SPARE]);
            let (left, len) = (samples.start / STRIP * STRIP, samples.len());
            let sums = &mut self.sums[samples.start - left..];
            match layout.channels {
                1 => slide_across_grey(job, leaving, entering, carried, &mut sums[..len]),
                2 => slide_across::<2, 2>(leaving, entering, carried, &mut sums[..len]),
                3 => slide_across::<3, 4>(leaving, entering, carried, &mut sums[..len + SPARE]),
                _ => slide_across::<4, 4>(leaving, entering, carried, &mut sums[..len]),
            }
            if samples.end == layout.row_len().min(left + STRIP) {
                take(left..samples.end, &self.sums[..samples.end - left]);
            }
        }
    }
}

/// The samples of a run of `columns`: in place, or else in `room`.
#[allow(clippy::modulo_one, reason = "one channel is a case among four")]
fn unfold<'a>(job: &CpuJob, columns: &'a [i32], (first, step): (usize, i64), room: &'a mut [i32]) -> &'a [i32] {
    let (channels, len) = (job.frame.input.layout.channels, room.len() - SPARE);
    if step == 1 {
        return &columns[first * channels..];
    }
    with_channels!(channels, C => dispatch!(job.level, {
        let pixels = &columns.as_chunks::<C>().0[..=first];
        if step == 0 {
            let pattern: [i32; LANES] = std::array::from_fn(|lane| pixels[first][lane % C]);
            let (groups, rest) = room.as_chunks_mut();
            groups.fill(pattern);
            rest.copy_from_slice(&pattern[..rest.len()]);
        } else {
            // Whole groups, which the compiler turns into a few shuffles.
            let (groups, rest) = room[..len].as_chunks_mut::<LANES>();
            for (group, from) in groups.iter_mut().zip(pixels.as_flattened().as_rchunks::<LANES>().1.iter().rev()) {
                let from = *from;
                for lane in 0..LANES {
                    group[lane] = from[LANES - C - lane / C * C + lane % C];
                }
            }
            let left = pixels.iter().rev().skip(groups.len() * LANES / C);
            rest.as_chunks_mut().0.iter_mut().zip(left).for_each(|(copy, pixel)| *copy = *pixel);
        }
    }));
    room
}

/// Running sums over pixels of `C` channels, in vectors of `WIDE`. A spare lane's sums are overwritten.
#[inline(never)]
fn slide_across<const C: usize, const WIDE: usize>(
    leaving: &[i32],
    entering: &[i32],
    carried: &mut [i32; 4],
    sums: &mut [i32],
) {
    let mut running: [i32; WIDE] = std::array::from_fn(|lane| carried[lane]);
    let (leaving, entering) = (&leaving[..sums.len()], &entering[..sums.len()]);
    let mut start = 0;
    while start + WIDE <= sums.len() {
        let lanes = |values: &[i32]| -> [i32; WIDE] { std::array::from_fn(|lane| values[start..start + WIDE][lane]) };
        let (leaving, entering) = (lanes(leaving), lanes(entering));
        let window: [i32; WIDE] = std::array::from_fn(|lane| running[lane].wrapping_add(entering[lane]));
        sums[start..start + WIDE].copy_from_slice(&window);
        running = std::array::from_fn(|lane| running[lane].wrapping_add(entering[lane].wrapping_sub(leaving[lane])));
        start += C;
    }
    carried[..WIDE].copy_from_slice(&running);
}

/// [`slide_across`] for one channel, whose sums would each wait for the last.
fn slide_across_grey(job: &CpuJob, leaving: &[i32], entering: &[i32], carried: &mut [i32; 4], sums: &mut [i32]) {
    let (groups, rest) = sums.as_chunks_mut::<8>();
    dispatch!(job.level, simd => {
        let mut running = [carried[0]; 8];
        let columns = leaving.as_chunks::<8>().0.iter().zip(entering.as_chunks::<8>().0);
        for (sums, (&leaving, &entering)) in groups.iter_mut().zip(columns) {
            let before = simd.sums_before(std::array::from_fn(|lane| entering[lane].wrapping_sub(leaving[lane])), &mut running);
            *sums = std::array::from_fn(|lane| before[lane].wrapping_add(entering[lane]));
        }
        carried[0] = running[0];
    });
    slide_across::<1, 1>(&leaving[8 * groups.len()..], &entering[8 * groups.len()..], carried, rest);
}
