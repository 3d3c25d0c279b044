//! One linear fetch of plain bytes for each pixel, straight from the source.

use super::simd::for_each_point;
use super::{Extent, Points, Remap};
use crate::backend::cpu::{CpuJob, dispatch, prefetch_all};
use crate::image::with_channels;
use crate::pass::warp::bytes::ByteSource;
use crate::pass::warp::gather::RUN;
use crate::pass::warp::{Interpolation, SUBTEXEL_SHIFT};
use crate::pass::{Rect, len};

/// How many rows ahead a map is asked for.
const MAP_LEAD: i64 = 4;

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
    with_channels!(layout.channels, C => dispatch!(job.level, {
        for (y, row) in tile[1].clone().zip(rows.chunks_exact_mut(layout.row_bytes())) {
            let (run, rest) = row[tile[0].start as usize * C..].split_at_mut(RUN * C);
            prefetch_all(&rest[..rest.len().min(RUN * C)]);
            prefetch_map(remap, tile, y + MAP_LEAD);
            let mut subtexels = [[0; RUN]; 2];
            for_each_point::<false>(&remap.points, tile[0].start, y, anchors, #[inline(always)] |index, [x, y]| {
                (subtexels[0][index], subtexels[1][index]) = ((x >> SUBTEXEL_SHIFT) as u32, (y >> SUBTEXEL_SHIFT) as u32);
            });
            let (mut offsets, mut fractions) = ([0; RUN], [0; RUN]);
            for index in 0..RUN {
                let (x, y) = (subtexels[0][index], subtexels[1][index]);
                offsets[index] = (y >> 8).wrapping_mul(source.stride).wrapping_add((x >> 8) * C as u32);
                fractions[index] = (x & 0xff) | (y & 0xff) << 8;
            }
            source.fetch::<C>(&offsets, fractions, y == tile[1].start || y == tile[1].end - 1, run);
        }
    }));
    true
}

/// Rows below the tile stand for the first ones of the tile on its right.
#[inline(always)]
fn prefetch_map(remap: &Remap, [columns, rows]: &Rect, y: i64) {
    if let Points::Map(map) = &remap.points {
        let (x, y) =
            if y < rows.end { (columns.start, y) } else { (columns.end, (y - len(rows) as i64).min(rows.end - 1)) };
        let points = &map.row(y)[x as usize..];
        prefetch_all(bytemuck::cast_slice(&points[..points.len().min(RUN)]));
    }
}
