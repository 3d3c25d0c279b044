//! The CPU's interpolating warps. Each tile's source is staged as working values, so the inner loops
//! know neither edges nor sample types.

use super::gather::{self, RUN, Run, Staged};
use super::{FRACTION_BITS, Interpolation, Positions, Warp, grey, nearest};
use crate::device::cpu::{Job, dispatch, prefetch};
use crate::error::Result;
use crate::pass::{Kernel, Rect, len};
use crate::raster::{Depth, with_channels, with_constant};
use crate::sampling::Edge;

const TILE_HEIGHT: usize = 64;

pub(super) fn run(warp: &Warp, job: &Job, output: &mut [u8]) -> Result<()> {
    if matches!(warp.interpolation, Interpolation::Nearest) {
        return nearest::run(warp, job, output);
    }
    let (input, layout) = (job.frame.input, job.frame.output.layout);
    // The bound on the width keeps offsets within a tile's footprint inside 32 bits.
    let is_grey_bytes = input.is_plain_bytes() && layout.channels == 1 && input.layout.width < 1 << 24;
    let is_grey_fetch = is_grey_bytes && matches!(warp.interpolation, Interpolation::TextureLinear);
    job.in_bands(TILE_HEIGHT, output, &|rows, band| {
        let mut staged = Staged::default();
        let mut working = vec![0.0; RUN * 4 + gather::OVERRUN];
        let width = i64::from(layout.width);
        let tile_at = |left: i64| [left.min(width - 1)..(left + RUN as i64).min(width), rows.clone()];
        for left in (0..width).step_by(RUN) {
            let tile = tile_at(left);
            let bytes = left as usize * layout.pixel_bytes()..tile[0].end as usize * layout.pixel_bytes();
            let footprint = warp.footprint(&job.frame, &tile);
            if shows_only_background(job, &footprint) {
                for (pixel, _) in working.chunks_exact_mut(layout.channels).zip(tile[0].clone()) {
                    pixel.copy_from_slice(&job.frame.background[..layout.channels]);
                }
                for row in band.chunks_exact_mut(layout.row_bytes()) {
                    job.store(&working[..len(&tile[0]) * layout.channels], &mut row[bytes.clone()]);
                }
                continue;
            }
            let direct = (is_grey_fetch && len(&tile[0]) == RUN && job.holds(&footprint)).then(|| {
                &job.source[(footprint[1].start * i64::from(input.layout.width) + footprint[0].start) as usize..]
            });
            if direct.is_none() {
                staged.load(job, &footprint);
            }
            let mut places = Places::new(warp, &tile, &footprint);
            let [next_columns, mut next_rows] = warp.footprint(&job.frame, &tile_at(left + RUN as i64));
            let share = len(&next_rows).div_ceil(len(&rows)) as i64;
            for (y, row) in rows.clone().zip(band.chunks_exact_mut(layout.row_bytes())) {
                // Tiles touch too many short rows for the processor to foresee. Each row asks for a share of the next tile.
                job.prefetch(&[next_columns.clone(), next_rows.start..next_rows.end.min(next_rows.start + share)]);
                next_rows.start += share;
                prefetch(&row[bytes.end..row.len().min(bytes.end + bytes.len())]);
                let (places, run) = (places.of_row(job, y), &mut row[bytes.clone()]);
                if let (Some(source), Some(run)) = (direct, run.first_chunk_mut()) {
                    dispatch!(job.level, grey::linear(source, input.layout.width, places, run));
                } else {
                    interpolate(warp, job, &staged, places, &mut working);
                    job.write(&mut working[..len(&tile[0]) * layout.channels], run);
                }
            }
        }
        Ok(())
    })
}

/// Plain integers keep a constant exactly, so far from the image there is nothing to work out.
fn shows_only_background(job: &Job, footprint: &Rect) -> bool {
    let size = job.frame.input.layout.size();
    let outside = footprint.iter().zip(size).any(|(range, len)| range.end <= 0 || range.start >= len);
    outside && job.frame.edge == Edge::Border && job.frame.input.is_plain_integer()
}

/// A tile's positions relative to its staged source. They fit 32 bits, so only those are added.
struct Places<'a> {
    warp: &'a Warp,
    columns: std::ops::Range<i64>,
    origin: [i64; 2],
    /// Each column's position less the first column's. Columns past the tile repeat the first.
    steps: Run,
    current: Run,
}

impl<'a> Places<'a> {
    fn new(warp: &'a Warp, tile: &Rect, footprint: &Rect) -> Self {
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
    }

    fn of_row(&mut self, job: &Job, y: i64) -> &Run {
        if matches!(self.warp.positions, Positions::Normalized { .. }) {
            self.measure_steps(y);
        }
        let first = self.warp.position(self.columns.start, y);
        dispatch!(job.level, {
            for axis in [0, 1] {
                let start = (first[axis] - self.origin[axis]) as u32;
                for (place, step) in self.current[axis].iter_mut().zip(&self.steps[axis]) {
                    *place = start.wrapping_add(*step);
                }
            }
        });
        &self.current
    }
}

fn interpolate(warp: &Warp, job: &Job, staged: &Staged, places: &Run, working: &mut [f32]) {
    let layout = job.frame.input.layout;
    match &warp.interpolation {
        Interpolation::Exact { taps, polynomials } => with_constant!(*taps, TAPS in [2, 4, 6] => {
            with_channels!(layout.channels, C => dispatch!(job.level, V => {
                gather::exact::<V, TAPS, C>(staged, polynomials, places, working);
            }));
        }),
        Interpolation::TextureLinear if layout.depth != Depth::F32 => {
            with_channels!(layout.channels, C => dispatch!(job.level, V => gather::linear::<V, C>(staged, places, working)));
        }
        Interpolation::TextureCubic(pairs) => gather::fetch_cubic(job, staged, pairs, places, working),
        _ => gather::fetch(job, staged, places, working),
    }
}
