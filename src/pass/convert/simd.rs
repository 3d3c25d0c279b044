use super::{Convert, origin};
use crate::backend::cpu::{CpuJob, dispatch};
use crate::error::Result;
use crate::memory;

pub(super) fn run(convert: &Convert, job: &CpuJob, output: &mut [u8]) -> Result<()> {
    let (from, to) = (job.frame.input.layout, job.frame.output.layout);
    job.in_bands(32, output, &|rows, band| {
        let mut read: Vec<f32> = memory::zeroed(from.row_len())?;
        let mut spread = memory::zeroed(if to.channels > from.channels { to.row_len() } else { 0 })?;
        for (y, row) in rows.zip(band.chunks_mut(to.row_bytes())) {
            job.read(0, y, &mut read);
            dispatch!(job.level, {
                for level in &mut read {
                    *level = convert.rescale(&from, &to, *level);
                }
            });
            if spread.is_empty() {
                job.store(&read, row);
                continue;
            }
            for channel in 0..to.channels {
                let origin = origin(&from, &to, channel);
                for (pixel, source) in spread.chunks_exact_mut(to.channels).zip(read.chunks_exact(from.channels)) {
                    pixel[channel] = origin.map_or(to.maxval.into(), |origin| source[origin]);
                }
            }
            job.store(&spread, row);
        }
        Ok(())
    })
}
