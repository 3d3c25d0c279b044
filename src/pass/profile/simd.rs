use super::{ToSrgb, stored_level};
use crate::backend::cpu::{CpuJob, dispatch};
use crate::error::Result;
use crate::sampling::Pixel;

/// The pixels that go through each stage together.
const RUN: usize = 256;

pub(super) fn run(profile: &ToSrgb, job: &CpuJob, output: &mut [u8]) -> Result<()> {
    let (from, to) = (job.frame.input.layout, job.frame.output.layout);
    job.in_bands(32, output, &|rows, band| {
        let (mut read, mut levels, mut colors) = ([0.0; 4 * RUN], [0.0; 4 * RUN], [[0.0; 4]; RUN]);
        for (y, row) in rows.zip(band.chunks_mut(to.row_bytes())) {
            for (x, part) in (0..).step_by(RUN).zip(row.chunks_mut(RUN * to.pixel_bytes())) {
                let count = part.len() / to.pixel_bytes();
                let (read, levels) = (&mut read[..count * from.channels], &mut levels[..count * to.channels]);
                job.read(x, y, read);
                dispatch!(job.level, convert(profile, job, read, &mut colors[..count], levels));
                job.store(levels, part);
            }
        }
        Ok(())
    })
}

#[inline(always)]
fn convert(profile: &ToSrgb, job: &CpuJob, read: &[f32], colors: &mut [Pixel], levels: &mut [f32]) {
    let (from, to) = (job.frame.input.layout, job.frame.output.layout);
    let maxval = f32::from(from.maxval);
    for (color, pixel) in colors.iter_mut().zip(read.chunks_exact(from.channels)) {
        *color = std::array::from_fn(|channel| if channel < profile.colors { pixel[channel] } else { 0.0 });
    }
    for level in colors.as_flattened_mut() {
        *level /= maxval;
    }
    for stage in &profile.stages {
        stage.apply(&profile.values, colors);
    }
    for linear in colors.as_flattened_mut() {
        *linear = stored_level(*linear, maxval);
    }
    for channel in 0..to.channels {
        let is_color = channel < profile.output_colors();
        let (made, step) = if is_color { (colors.as_flattened(), 4) } else { (read, from.channels) };
        for (pixel, made) in levels.chunks_exact_mut(to.channels).zip(made.chunks_exact(step)) {
            pixel[channel] = made[channel];
        }
    }
}
