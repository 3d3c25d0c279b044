//! The CPU's interpolating warps. Each tile's source is staged as working values, so the inner loops
//! know neither edges nor sample types.

use super::bytes::ByteSource;
use super::gather::{self, RUN, RunPlaces, Staged};
use super::{FRACTION_BITS, GridWarp, Interpolation, Positions, nearest};
use crate::backend::cpu::{CpuJob, dispatch, prefetch_all};
use crate::error::Result;
use crate::image::{Depth, with_channels, with_constant};
use crate::pass::{Frame, Kernel, Rect, len};
use crate::sampling::Edge;

pub(super) const TILE_HEIGHT: usize = 64;

pub(super) fn run(warp: &GridWarp, job: &CpuJob, output: &mut [u8]) -> Result<()> {
    if matches!(warp.interpolation, Interpolation::Nearest) {
        return nearest::run(warp, job, output);
    }
    let layout = job.frame.output.layout;
    let width = i64::from(layout.width);
    let is_one_fetch_of_bytes = job.frame.input.is_plain_bytes()
        && matches!((&warp.interpolation, &warp.positions), (Interpolation::TextureLinear, Positions::Tables { .. }));
    job.in_bands(TILE_HEIGHT, output, &|rows, band| {
        let (mut at_edge, mut whole_run) = (Vec::new(), [0; RUN * 4]);
        let (mut staged, mut working) = (Staged::default(), vec![0.0; RUN * 4 + gather::OVERRUN]);
        let background = job.background_bytes()[..layout.pixel_bytes()].repeat(RUN);
        let tile_at = |left: i64| [left.min(width - 1)..(left + RUN as i64).min(width), rows.clone()];
        for left in (0..width).step_by(RUN) {
            let (tile, next) = (tile_at(left), warp.footprint(&job.frame, &tile_at(left + RUN as i64)));
            let bytes = left as usize * layout.pixel_bytes()..tile[0].end as usize * layout.pixel_bytes();
            let footprint = warp.footprint(&job.frame, &tile);
            let output_rows = band.chunks_exact_mut(layout.row_bytes());
            if shows_only_background(job, &footprint) {
                output_rows.for_each(|row| row[bytes.clone()].copy_from_slice(&background[..bytes.len()]));
                continue;
            }
            // A tile touches too many short rows for the processor to foresee, so each asks for the next one's.
            let runs = rows.clone().zip(output_rows).map(|(y, row)| {
                prefetch_all(&row[bytes.end..row.len().min(bytes.end + bytes.len())]);
                (y, &mut row[bytes.clone()])
            });
            let mut places = Places::new(warp, &tile, &footprint);
            if is_one_fetch_of_bytes {
                let source = ByteSource::new(job, &footprint, &next)
                    .unwrap_or_else(|| ByteSource::copied(job, &footprint, &mut at_edge));
                #[cfg(target_arch = "x86_64")]
                if let Some(squares) = super::squares::SquareTile::new(job, &source, &footprint, &places.steps) {
                    let runs = runs.map(|(y, run)| (places.start_of_row(y), run));
                    with_channels!(layout.channels, C => squares.fill::<C>(runs, job.lines_of(&next)));
                    continue;
                }
                with_channels!(layout.channels, C => dispatch!(job.level, {
                    for (y, run) in runs {
                        let (is_whole, rim) = (run.len() == RUN * C, y == rows.start || y == rows.end - 1);
                        let whole = if is_whole { &mut *run } else { &mut whole_run[..RUN * C] };
                        source.run::<C>(places.start_of_row(y), &places.steps, rim, whole);
                        if !is_whole {
                            run.copy_from_slice(&whole_run[..run.len()]);
                        }
                    }
                }));
                continue;
            }
            staged.load(job, &footprint);
            let share = len(&next[1]).div_ceil(len(&rows)) as i64;
            for (y, run) in runs {
                let ahead = next[1].start + (y - rows.start) * share;
                job.prefetch(&[next[0].clone(), ahead..next[1].end.min(ahead + share)]);
                interpolate(&warp.interpolation, job, &staged, places.of_row(job, y), &mut working);
                job.write(&mut working[..len(&tile[0]) * layout.channels], run);
            }
        }
        Ok(())
    })
}

/// Whether filtering the background gives it back exactly: plain integers keep any constant, and all types keep zero.
pub(super) fn keeps_background(Frame { input, background, .. }: &Frame) -> bool {
    input.is_plain_integer() || background[..input.layout.channels].iter().all(|level| level.to_bits() == 0)
}

/// Whether a tile is so far from the image that there is nothing to work out.
pub(super) fn shows_only_background(job: &CpuJob, footprint: &Rect) -> bool {
    let size = job.frame.input.layout.size();
    let outside = footprint.iter().zip(size).any(|(range, len)| range.end <= 0 || range.start >= len);
    outside && job.frame.edge == Edge::Border && keeps_background(&job.frame)
}

/// A tile's positions relative to its staged source. They fit 32 bits, so only those are added.
struct Places<'a> {
    warp: &'a GridWarp,
    columns: std::ops::Range<i64>,
    origin: [i64; 2],
    /// Each column's position less the first column's. Columns past the tile repeat the last.
    steps: RunPlaces,
    current: RunPlaces,
}

impl<'a> Places<'a> {
    fn new(warp: &'a GridWarp, tile: &Rect, footprint: &Rect) -> Self {
        let origin = [footprint[0].start << FRACTION_BITS, footprint[1].start << FRACTION_BITS];
        let mut places = Self { warp, columns: tile[0].clone(), origin, steps: [[0; RUN]; 2], current: [[0; RUN]; 2] };
        places.measure_steps(tile[1].start);
        places
    }

    fn measure_steps(&mut self, y: i64) {
        let first = self.warp.position(self.columns.start, y);
        for (index, x) in self.columns.clone().enumerate() {
            let position = self.warp.position(x, y);
            self.steps[0][index] = (position[0] - first[0]) as u32;
            self.steps[1][index] = (position[1] - first[1]) as u32;
        }
        for steps in &mut self.steps {
            let (used, past) = steps.split_at_mut(len(&self.columns));
            past.fill(used[used.len() - 1]);
        }
    }

    #[inline(always)]
    fn start_of_row(&self, y: i64) -> [u32; 2] {
        let first = self.warp.position(self.columns.start, y);
        [(first[0] - self.origin[0]) as u32, (first[1] - self.origin[1]) as u32]
    }

    fn of_row(&mut self, job: &CpuJob, y: i64) -> &RunPlaces {
        if matches!(self.warp.positions, Positions::Normalized { .. }) {
            self.measure_steps(y);
        }
        let starts = self.start_of_row(y);
        dispatch!(job.level, {
            for (axis, start) in starts.into_iter().enumerate() {
                for (place, step) in self.current[axis].iter_mut().zip(&self.steps[axis]) {
                    *place = start.wrapping_add(*step);
                }
            }
        });
        &self.current
    }
}

pub(super) fn interpolate(
    interpolation: &Interpolation,
    job: &CpuJob,
    staged: &Staged,
    places: &RunPlaces,
    working: &mut [f32],
) {
    let layout = job.frame.input.layout;
    match interpolation {
        Interpolation::Exact { taps, polynomials } => with_constant!(*taps, TAPS in [2, 4, 6] => {
            with_channels!(layout.channels, C => dispatch!(job.level, simd => {
                gather::exact::<_, TAPS, C>(simd, staged, polynomials, places, working);
            }));
        }),
        Interpolation::TextureLinear if layout.depth != Depth::F32 => {
            with_channels!(layout.channels, C => dispatch!(job.level, simd => gather::linear::<_, C>(simd, staged, places, working)));
        }
        Interpolation::TextureCubic(pairs) => gather::fetch_cubic(job, staged, pairs, places, working),
        _ => gather::fetch(job, staged, places, working),
    }
}
