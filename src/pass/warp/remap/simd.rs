//! The CPU's remap, in tiles of one run of samples across. Where a tile's source is small it is staged whole;
//! else each sample's own square of taps is. The inner loops are those of the grid warps either way.

use super::points::position;
use super::{Extent, PointMap, Points, Remap, direct};
use crate::backend::cpu::{CpuJob, dispatch};
use crate::error::Result;
use crate::image::{Depth, with_channels, with_constant};
use crate::pass::warp::gather::{MAX_STAGED_SIDE, OVERRUN, RUN, RunPlaces, Staged};
use crate::pass::warp::simd::{TILE_HEIGHT, interpolate, keeps_background, shows_only_background};
use crate::pass::warp::{FRACTION_BITS, Interpolation};
use crate::pass::{Rect, len};

pub(super) fn run(remap: &Remap, job: &CpuJob, output: &mut [u8]) -> Result<()> {
    let layout = job.frame.output.layout;
    let (width, tile_width) = (i64::from(layout.width), RUN / remap.samples[0] as usize);
    let background = job.background_bytes()[..layout.pixel_bytes()].repeat(RUN);
    job.in_bands(TILE_HEIGHT / remap.samples[1] as usize, output, &|rows, band| {
        let mut staged = Staged::default();
        for left in (0..width).step_by(tile_width) {
            let tile = [left..width.min(left + tile_width as i64), rows.clone()];
            let extent = remap.extent(&tile);
            let is_empty = match &extent {
                Extent::Within { pixels, has_gaps: false } if direct::try_tile(remap, job, &tile, pixels, band) => {
                    continue;
                }
                Extent::Within { pixels, .. } => shows_only_background(job, pixels),
                Extent::Nowhere => keeps_background(&job.frame),
                Extent::Anywhere => false,
            };
            let bytes = left as usize * layout.pixel_bytes()..tile[0].end as usize * layout.pixel_bytes();
            let runs = rows.clone().zip(band.chunks_exact_mut(layout.row_bytes()).map(|row| &mut row[bytes.clone()]));
            if is_empty {
                runs.for_each(|(_, run)| run.copy_from_slice(&background[..bytes.len()]));
            } else if matches!(remap.interpolation, Interpolation::Nearest) {
                runs.for_each(|(y, run)| {
                    copy_run(job, &points_of_run(job, &remap.points, [left, y], [remap.anchor(); 2]), &background, run)
                });
            } else {
                let mut sampler = TileSampler::new(remap, job, &tile, extent, &mut staged);
                runs.for_each(|(y, run)| sampler.write_row(y, run));
            }
        }
        Ok(())
    })
}

/// The bits of the anchored points of a run of samples, or of as many as a map has.
pub(super) fn points_of_run(job: &CpuJob, points: &Points, [left, y]: [i64; 2], anchors: [f64; 2]) -> [[u64; RUN]; 2] {
    let (mut xs, mut ys) = ([0; RUN], [0; RUN]);
    dispatch!(
        job.level,
        match points {
            Points::Matrix(matrix) => {
                for index in 0..RUN {
                    [xs[index], ys[index]] = matrix.at(left as f64 + f64::from(index as i32), y as f64, anchors);
                }
            }
            Points::Map(map) => {
                for (&point, (x, y)) in map.row(y)[left as usize..].iter().zip(xs.iter_mut().zip(&mut ys)) {
                    [*x, *y] = PointMap::anchored(point, anchors);
                }
            }
        }
    );
    [xs, ys]
}

fn copy_run(job: &CpuJob, [xs, ys]: &[[u64; RUN]; 2], background: &[u8], run: &mut [u8]) {
    let (layout, edge) = (job.frame.input.layout, job.frame.edge);
    let [width, height] = layout.size();
    let start_of = |[x, y]: [i64; 2]| {
        let (x, y) = (edge.fold(x >> FRACTION_BITS, width)?, edge.fold(y >> FRACTION_BITS, height)?);
        Some(job.row_start(y) + x as usize * layout.pixel_bytes())
    };
    with_constant!(layout.pixel_bytes(), N in [1, 2, 3, 4, 6, 8, 12, 16] => {
        for (pixel, (&x, &y)) in run.as_chunks_mut::<N>().0.iter_mut().zip(xs.iter().zip(ys)) {
            let from = position([x, y]).and_then(start_of).map_or(background, |start| &job.source.bytes[start..]);
            pixel.copy_from_slice(&from[..N]);
        }
    });
}

struct TileSampler<'a> {
    remap: &'a Remap,
    job: &'a CpuJob<'a>,
    /// The tile's columns of samples.
    columns: std::ops::Range<i64>,
    staged: &'a mut Staged,
    /// The position of the staged source's corner, if it is staged whole.
    origin: Option<[u32; 2]>,
    has_gaps: bool,
    working: [f32; 4 * RUN + OVERRUN],
}

impl<'a> TileSampler<'a> {
    fn new(remap: &'a Remap, job: &'a CpuJob, tile: &Rect, extent: Extent, staged: &'a mut Staged) -> Self {
        let (origin, has_gaps) = match extent {
            Extent::Within { pixels, has_gaps } if pixels.iter().all(|range| len(range) <= MAX_STAGED_SIDE) => {
                staged.load(job, &pixels);
                (Some(pixels.map(|range| (range.start << FRACTION_BITS) as u32)), has_gaps)
            }
            _ => (None, true),
        };
        let columns = tile[0].start * remap.samples[0]..tile[0].end * remap.samples[0];
        Self { remap, job, columns, staged, origin, has_gaps, working: [0.0; _] }
    }

    fn write_row(&mut self, y: i64, output: &mut [u8]) {
        let (job, [across, down]) = (self.job, self.remap.samples);
        let channels = job.frame.input.layout.channels;
        let values = len(&self.columns) / across as usize * channels;
        if [across, down] == [1; 2] {
            self.sample_run(y);
            return job.write(&mut self.working[..values], output);
        }
        let mut totals = [-0.0; 4 * RUN];
        for row in y * down..(y + 1) * down {
            self.sample_run(row);
            self.round_as_the_unit_does();
            with_channels!(channels, C => add_rows::<C>(&self.working, across as usize, &mut totals[..values]));
        }
        let count = self.remap.count();
        totals[..values].iter_mut().for_each(|total| *total /= count);
        job.write(&mut totals[..values], output);
    }

    /// Fills `working` with a row of samples.
    fn sample_run(&mut self, y: i64) {
        let (job, count) = (self.job, len(&self.columns));
        let bits = points_of_run(job, &self.remap.points, [self.columns.start, y], [self.remap.anchor(); 2]);
        let position_at = |index: usize| position([bits[0][index], bits[1][index]]);
        let mut places: RunPlaces = [[0; RUN]; 2];
        if let Some(origin) = self.origin {
            for axis in 0..2 {
                for index in 0..RUN {
                    places[axis][index] = (bits[axis][index] as u32).wrapping_sub(origin[axis]);
                }
            }
        } else {
            self.staged.scatter(job, self.remap.interpolation.taps(), &mut (0..count).map(position_at), &mut places);
        }
        interpolate(&self.remap.interpolation, job, self.staged, &places, &mut self.working);
        if self.has_gaps {
            let (channels, background) =
                (job.frame.input.layout.channels, job.frame.input.decode(job.frame.background));
            for index in (0..count).filter(|&index| position_at(index).is_none()) {
                self.working[index * channels..][..channels].copy_from_slice(&background[..channels]);
            }
        }
    }

    /// A lone fetch of integers may skip this rounding, but a mean shows it.
    fn round_as_the_unit_does(&mut self) {
        let layout = self.job.frame.input.layout;
        if matches!(self.remap.interpolation, Interpolation::TextureLinear) && layout.depth != Depth::F32 {
            let full_scale = f32::from(layout.depth.full_scale());
            dispatch!(self.job.level, {
                for level in &mut self.working[..RUN * layout.channels] {
                    *level = (*level * (65535.0 / full_scale) + 0.5).floor() / 65535.0 * full_scale;
                }
            });
        }
    }
}

/// Adds the sum of each pixel's `across` samples to its total.
fn add_rows<const C: usize>(samples: &[f32], across: usize, totals: &mut [f32]) {
    for (total, samples) in totals.as_chunks_mut::<C>().0.iter_mut().zip(samples.as_chunks::<C>().0.chunks(across)) {
        let mut row = samples[0];
        for sample in &samples[1..] {
            (0..C).for_each(|channel| row[channel] += sample[channel]);
        }
        (0..C).for_each(|channel| total[channel] += row[channel]);
    }
}
