//! The CPU's nearest warp: whole pixels copied as bytes.

use super::{FRACTION_BITS, GridWarp, Positions};
use crate::backend::cpu::CpuJob;
use crate::error::Result;
use crate::image::with_constant;
use crate::pass::Kernel;
use std::ops::Range;

/// Squares of this side keep a turned source's rows in the cache.
const TILE: usize = 64;

pub(super) fn run(warp: &GridWarp, job: &CpuJob, output: &mut [u8]) -> Result<()> {
    let layout = job.frame.input.layout;
    let background = job.background_bytes();
    job.in_bands(TILE, output, &|rows, band| {
        with_constant!(layout.pixel_bytes(), N in [1, 2, 3, 4, 6, 8, 12, 16] => {
            copy_band::<N>(warp, job, background.as_chunks().0[0], rows, band.as_chunks_mut().0);
        });
        Ok(())
    })
}

fn copy_band<const N: usize>(
    warp: &GridWarp,
    job: &CpuJob,
    background: [u8; N],
    rows: Range<i64>,
    band: &mut [[u8; N]],
) {
    let (source, edge) = (job.source.bytes.as_chunks::<N>().0, job.frame.edge);
    let [source_width, source_height] = job.frame.input.layout.size();
    let source_pixel = |x: i64, y: i64| source[((y - i64::from(job.source.top)) * source_width + x) as usize];
    let width = job.frame.output.layout.width as usize;
    for left in (0..width).step_by(TILE) {
        let right = (left + TILE).min(width);
        let inside = job.holds(&warp.footprint(&job.frame, &[left as i64..right as i64, rows.clone()]));
        for (y, row) in rows.clone().zip(band.chunks_exact_mut(width)) {
            if let (true, Positions::Tables { columns, rows }) = (inside, &warp.positions) {
                let start = rows[y as usize].map(|fixed| fixed + warp.interpolation.bias());
                for (pixel, column) in row[left..right].iter_mut().zip(&columns[left..]) {
                    let (x, y) = ((start[0] + column[0]) >> FRACTION_BITS, (start[1] + column[1]) >> FRACTION_BITS);
                    *pixel = source_pixel(x, y);
                }
                continue;
            }
            for (x, pixel) in (left as i64..).zip(&mut row[left..right]) {
                let [x, y] = warp.position(x, y);
                *pixel =
                    match (edge.fold(x >> FRACTION_BITS, source_width), edge.fold(y >> FRACTION_BITS, source_height)) {
                        (Some(x), Some(y)) => source_pixel(x, y),
                        _ => background,
                    };
            }
        }
    }
}
