use super::Patch;
use crate::backend::cpu::{CpuJob, Rows};
use crate::error::Result;
use crate::image::Raster;
use crate::pass::len;
use std::ops::Range;

pub(super) fn run(patch: &Patch, job: &CpuJob, output: &mut [u8]) -> Result<()> {
    let ([columns, _], row_bytes) = (job.frame.whole_output(), job.frame.output.layout.row_bytes());
    // Neighbouring bands both cut out the rows between them, so they are much taller than a window.
    let window = len(&patch.slab.source_rows(patch.region[1].start..patch.region[1].start + 1));
    job.in_bands((8 * window).max(256), output, &|rows, band| {
        band.copy_from_slice(&job.source.bytes[job.row_start(rows.start)..][..band.len()]);
        let Some([_, changed]) = patch.computed(&[columns.clone(), rows.clone()]) else { return Ok(()) };
        let above = (changed.start - rows.start) as usize;
        change_rows(patch, job, changed, &mut band[above * row_bytes..])
    })
}

/// Overwrites the region's part of `rows`, with which `output` starts.
fn change_rows(patch: &Patch, job: &CpuJob, rows: Range<i64>, output: &mut [u8]) -> Result<()> {
    let (slab, layout, read) = (&patch.slab, patch.slab.frame.input.layout, patch.slab.source_rows(rows.clone()));
    let slab_of = |rows: &Range<i64>| Raster::zeroed(layout.resized(layout.width, len(rows) as u32));
    let (mut source, mut changed) = (slab_of(&read)?, slab_of(&rows)?);
    let bytes = |pixels: i64| pixels as usize * layout.pixel_bytes();
    for (y, row) in read.clone().zip(source.bytes_mut().chunks_exact_mut(layout.row_bytes())) {
        row.copy_from_slice(&job.source.bytes[job.row_start(y) + bytes(patch.slab_left)..][..row.len()]);
    }
    let source = Rows { top: read.start as u32, bytes: source.bytes() };
    slab.run_rows(job.level, source, rows, job.parallel, changed.bytes_mut())?;

    let Range { start: left, end: right } = patch.region[0];
    let output_rows = output.chunks_exact_mut(job.frame.output.layout.row_bytes());
    for (row, changed) in output_rows.zip(changed.bytes().chunks_exact(layout.row_bytes())) {
        row[bytes(left)..bytes(right)]
            .copy_from_slice(&changed[bytes(left - patch.slab_left)..][..bytes(right - left)]);
    }
    Ok(())
}
