use super::{Convert, luma, over, rescale_exactly};
use crate::backend::cpu::{CpuJob, dispatch};
use crate::error::Result;
use crate::memory;

pub(super) fn run(convert: &Convert, job: &CpuJob, output: &mut [u8]) -> Result<()> {
    let (from, to) = (job.frame.input.layout, job.frame.output.layout);
    job.in_bands(32, output, &|rows, band| {
        let mut read: Vec<f32> = memory::zeroed(from.row_len())?;
        let keeps_channels = from.channels == to.channels
            && (convert.colors, convert.has_alpha) == (to.color_channels(), to.has_alpha());
        let mut levels = memory::zeroed(if keeps_channels { 0 } else { to.row_len() })?;
        let mut exact: Vec<f64> = memory::zeroed(if convert.mixes(&to) { to.row_len() } else { 0 })?;
        for (y, row) in rows.zip(band.chunks_mut(to.row_bytes())) {
            job.read(0, y, &mut read);
            if convert.mixes(&to) {
                spread(convert, job, &read, &mut exact);
                dispatch!(job.level, mix(convert, job, &read, &mut exact, &mut levels));
            } else {
                if !keeps_channels {
                    spread(convert, job, &read, &mut levels);
                }
                dispatch!(job.level, {
                    for level in if keeps_channels { &mut read } else { &mut levels } {
                        *level = convert.rescale(&from, &to, *level);
                    }
                });
            }
            job.store(if keeps_channels { &read } else { &levels }, row);
        }
        Ok(())
    })
}

/// Gives each output sample the input level that it stems from.
fn spread<T: From<f32>>(convert: &Convert, job: &CpuJob, read: &[f32], levels: &mut [T]) {
    let (from, to) = (job.frame.input.layout, job.frame.output.layout);
    for channel in 0..to.channels {
        let origin = convert.origin(&from, &to, channel);
        for (pixel, source) in levels.chunks_exact_mut(to.channels).zip(read.chunks_exact(from.channels)) {
            pixel[channel] = origin.map_or(from.maxval.into(), |origin| source[origin]).into();
        }
    }
}

#[inline(always)]
fn mix(convert: &Convert, job: &CpuJob, read: &[f32], exact: &mut [f64], levels: &mut [f32]) {
    let (from, to) = (job.frame.input.layout, job.frame.output.layout);
    let (makes_grey, flattens) = (convert.colors > to.color_channels(), convert.has_alpha && !to.has_alpha());
    for (pixel, source) in exact.chunks_exact_mut(to.channels).zip(read.chunks_exact(from.channels)) {
        if makes_grey {
            pixel[0] = luma(source[0], source[1], source[2]);
        }
        if flattens {
            let cover = f64::from(source[from.channels - 1]) / f64::from(from.maxval);
            pixel.iter_mut().zip(convert.backdrop).for_each(|(level, backdrop)| *level = over(*level, cover, backdrop));
        }
    }
    for (level, &exact) in levels.iter_mut().zip(&*exact) {
        *level = rescale_exactly(&from, &to, exact);
    }
}
