//! One linear fetch of plain bytes for each pixel, straight from the source.

use super::simd::points_of_run;
use super::{Extent, Points, Remap};
use crate::backend::cpu::{CpuJob, dispatch, prefetch_all};
use crate::image::with_channels;
use crate::pass::warp::bytes::ByteSource;
use crate::pass::warp::gather::RUN;
use crate::pass::warp::{Interpolation, SUBTEXEL_SHIFT};
use crate::pass::{Rect, len};

/// How many rows ahead the map and the output are asked for.
const LEAD: i64 = 4;

/// The offsets and the fractions that [`ByteSource::fetch`] takes.
pub(super) type RunTexels = [[u32; RUN]; 2];

/// Computes `tile` into its `rows`, if they are whole runs that read only the `footprint`, well inside the source.
pub(super) fn try_tile(remap: &Remap, job: &CpuJob, tile: &Rect, footprint: &Rect, rows: &mut [u8]) -> bool {
    let layout = job.frame.output.layout;
    if !matches!(remap.interpolation, Interpolation::TextureLinear) || remap.samples != [1; 2] || len(&tile[0]) != RUN {
        return false;
    }
    let next_columns =
        tile[0].end.min(i64::from(layout.width) - 1)..(tile[0].end + RUN as i64).min(layout.width.into());
    let next = match remap.extent(&[next_columns, tile[1].clone()]) {
        Extent::Within { pixels, .. } => pixels,
        _ => footprint.clone(),
    };
    let Some(source) = ByteSource::new(job, footprint, &next) else { return false };
    let anchors = [0, 1].map(|axis| remap.anchor() - footprint[axis].start as f64);
    let mut texels = [[0; RUN]; 2];
    with_channels!(layout.channels, C => dispatch!(job.level, {
        for y in tile[1].clone() {
            let start_of = |[x, y]: [i64; 2]| (y - tile[1].start) as usize * layout.row_bytes() + x as usize * C;
            let ahead = run_ahead(tile, y + LEAD);
            // The next tile's run comes from memory now, and a run in this one into the nearer caches.
            for start in [[tile[0].end, y], ahead].map(start_of) {
                prefetch_all(&rows[start..rows.len().min(start + RUN * C)]);
            }
            if let Points::Map(map) = &remap.points {
                let points = &map.row(ahead[1])[ahead[0] as usize..];
                prefetch_all(bytemuck::cast_slice(&points[..points.len().min(RUN)]));
            }
            let run = &mut rows[start_of([tile[0].start, y])..][..RUN * C];
            texels_of_run::<C>(job, &remap.points, [tile[0].start, y], anchors, source.stride, &mut texels);
            let rim = y == tile[1].start || y == tile[1].end - 1;
            source.fetch::<C>(&texels[0], &texels[1], rim, run);
        }
    }));
    true
}

/// Of the run from `first`.
#[inline(always)]
fn texels_of_run<const C: usize>(
    job: &CpuJob,
    points: &Points,
    first: [i64; 2],
    anchors: [f64; 2],
    stride: u32,
    texels: &mut RunTexels,
) {
    #[cfg(target_arch = "x86_64")]
    if let Some(proof) = job.level.avx2() {
        use super::avx2::{by_map, by_matrix};
        let steps = [C as u32, stride];
        return match points {
            Points::Matrix(matrix) if matrix.is_affine() => {
                by_matrix::<true>(proof, matrix, first, anchors, steps, texels)
            }
            Points::Matrix(matrix) => by_matrix::<false>(proof, matrix, first, anchors, steps, texels),
            Points::Map(map) => by_map(proof, &map.row(first[1])[first[0] as usize..], anchors, steps, texels),
        };
    }
    let [xs, ys] = points_of_run(job, points, first, anchors);
    for index in 0..RUN {
        let (x, y) = ((xs[index] >> SUBTEXEL_SHIFT) as u32, (ys[index] >> SUBTEXEL_SHIFT) as u32);
        texels[0][index] = (y >> 8) * stride + (x >> 8) * C as u32;
        texels[1][index] = (x & 0xff) | (y & 0xff) << 8;
    }
}

/// Where the run in row `y` starts. Rows below the tile stand for the first ones of the tile on its right.
#[inline(always)]
fn run_ahead([columns, rows]: &Rect, y: i64) -> [i64; 2] {
    if y < rows.end { [columns.start, y] } else { [columns.end, (y - len(rows) as i64).min(rows.end - 1)] }
}
