use super::{Blocks, Grid};
use crate::backend::cpu::CpuJob;
use crate::error::Result;
use crate::image::{Depth, Raster, with_channels, with_constant};
use crate::memory;
use crate::pass::len;
use crate::pass::tone::ToneCurve;
use std::ops::{Add, Range};

pub(super) fn run(blocks: &Blocks, job: &CpuJob, output: &mut [u8]) -> Result<()> {
    let Some(shape) = &blocks.shape else {
        return find_means(blocks, job, output);
    };
    let (layout, [across, down]) = (job.frame.output.layout, &blocks.grids);
    let mut of_means = job.clone();
    of_means.rows = down.blocks(&job.rows);
    of_means.frame.output.layout =
        layout.resized(across.blocks(&across.covered).end as u32, len(&of_means.rows).max(1) as u32);
    let mut means = Raster::zeroed(of_means.frame.output.layout)?;
    if !of_means.rows.is_empty() {
        find_means(blocks, &of_means, means.bytes_mut())?;
    }

    let background = job.background_bytes();
    let (row_bytes, means_bytes) = (layout.row_bytes(), means.layout().row_bytes());
    let covered =
        across.covered.start as usize * layout.pixel_bytes()..across.covered.end as usize * layout.pixel_bytes();
    job.in_bands(64, output, &|rows, band| {
        let mut previous = None;
        for (index, y) in rows.enumerate() {
            let (above, below) = band.split_at_mut(index * row_bytes);
            let (row, source) = (&mut below[..row_bytes], job.row::<u8>(y));
            if !down.covered.contains(&y) {
                row.copy_from_slice(source);
                continue;
            }
            row[..covered.start].copy_from_slice(&source[..covered.start]);
            row[covered.end..].copy_from_slice(&source[covered.end..]);
            let (block_row, places) = (down.block_of(y), &shape[(y - down.covered.start) as usize]);
            if previous.replace((block_row, places)) == Some((block_row, places)) {
                row[covered.clone()].copy_from_slice(&above[above.len() - row_bytes..][covered.clone()]);
                continue;
            }
            let colors = &means.bytes()[(block_row - of_means.rows.start) as usize * means_bytes..][..means_bytes];
            with_constant!(layout.pixel_bytes(), N in [1, 2, 3, 4, 6, 8, 12, 16] => {
                paint::<N>(across, places, colors.as_chunks().0, background.as_chunks().0[0], row.as_chunks_mut().0);
            });
        }
        Ok(())
    })
}

fn paint<const N: usize>(
    grid: &Grid,
    places: &Range<i64>,
    colors: &[[u8; N]],
    background: [u8; N],
    row: &mut [[u8; N]],
) {
    let clip = |x: i64| x.clamp(grid.covered.start, grid.covered.end) as usize;
    if len(places) < grid.size as usize {
        row[clip(i64::MIN)..clip(i64::MAX)].fill(background);
    }
    for (block, &color) in (0..).zip(colors) {
        let start = grid.origin + block * grid.size;
        row[clip(start + places.start)..clip(start + places.end)].fill(color);
    }
}

/// Computes the rows of blocks that `job` names, one pixel for each block.
fn find_means(blocks: &Blocks, job: &CpuJob, output: &mut [u8]) -> Result<()> {
    let (input, layout, [across, down]) = (job.frame.input, job.frame.output.layout, &blocks.grids);
    let samples = len(&across.covered) * layout.channels;
    let first_sample = across.covered.start as usize * layout.channels;
    let in_integers = input.is_plain_integer() && blocks.sums_fit(input.layout.maxval.into());
    job.in_bands((64 / down.size as usize).max(1), output, &|rows, band| {
        let mut whole_columns: Vec<i32> = memory::zeroed(if in_integers { samples } else { 0 })?;
        let mut columns: Vec<f64> = memory::zeroed(if in_integers { 0 } else { samples })?;
        let mut working: Vec<f32> = memory::zeroed(columns.len())?;
        let mut sums: Vec<f64> = memory::zeroed(layout.row_len())?;
        for (block_row, row) in rows.zip(band.chunks_exact_mut(layout.row_bytes())) {
            let ys = down.pixels(block_row..block_row + 1);
            whole_columns.fill(0);
            columns.fill(0.0);
            for y in ys.clone() {
                match (in_integers, layout.depth) {
                    (true, Depth::U8) => job.add_to(&mut whole_columns, &job.row::<u8>(y)[first_sample..]),
                    (true, _) => job.add_to(&mut whole_columns, &job.row::<u16>(y)[first_sample..]),
                    (false, _) => {
                        job.read(across.covered.start, y, &mut working);
                        job.add_to(&mut columns, &working);
                    }
                }
            }
            with_channels!(layout.channels, C => if in_integers {
                add_across::<i32, C>(across, &whole_columns, &mut sums);
            } else {
                add_across::<f64, C>(across, &columns, &mut sums);
            });
            store_row(job, across, len(&ys), &sums, row);
        }
        Ok(())
    })
}

fn add_across<S: Copy + Default + Into<f64> + Add<Output = S>, const C: usize>(
    grid: &Grid,
    columns: &[S],
    sums: &mut [f64],
) {
    let mut columns = columns.as_chunks::<C>().0;
    let mut width = len(&grid.pixels(0..1));
    for sums in sums.as_chunks_mut::<C>().0 {
        let (block, rest) = columns.split_at(width.min(columns.len()));
        let mut total = [S::default(); C];
        for column in block {
            total = std::array::from_fn(|channel| total[channel] + column[channel]);
        }
        *sums = total.map(S::into);
        (columns, width) = (rest, grid.size as usize);
    }
}

/// Only the first and the last block of a row can be partial.
fn store_row(job: &CpuJob, grid: &Grid, height: usize, sums: &[f64], row: &mut [u8]) {
    let layout = job.frame.output.layout;
    let count = layout.width as usize;
    for run in [0..1, 1..count - 1, count - 1..count].into_iter().filter(|run| !run.is_empty()) {
        let pixels = height * len(&grid.pixels(run.start as i64..run.start as i64 + 1));
        let sums = &sums[run.start * layout.channels..run.end * layout.channels];
        ToneCurve::NEUTRAL.store_means(
            job,
            sums,
            pixels as f64,
            &mut row[run.start * layout.pixel_bytes()..run.end * layout.pixel_bytes()],
        );
    }
}
