//! Pillow's filter, band by band. The plain loops serve other processors, and bands too small for vectors.

#[cfg(target_arch = "x86_64")]
use super::pillow_avx::SplitWeights;
use crate::backend::cpu::{CpuJob, Level, dispatch};
use crate::error::Result;
use crate::image::{with_channels, with_constant};
use crate::memory;
use crate::pass::len;
use crate::pass::replica::{PillowAxis, over_alpha, pillow_level, times_alpha};
use crate::sampling::weights::Weights;
use std::ops::Range;

/// As many as a vector has bytes.
pub(super) const BAND_ROWS: usize = 32;

/// Some rows of the output, and the source rows that they read.
pub(super) struct FilteredBand<'a> {
    pub weights: &'a Weights,
    pub rows: Range<usize>,
    pub output_len: usize,
    pub channels: usize,
    /// From row `top` on. When filtering down, from the first column that is kept.
    pub source: &'a [u8],
    pub source_len: usize,
    pub top: i64,
}

pub(super) fn run(filter: &PillowAxis, job: &CpuJob, output: &mut [u8]) -> Result<()> {
    let PillowAxis { axis, ref weights, offset, multiplies, divides } = *filter;
    let (input, output_len) = (job.frame.input.layout, job.frame.output.layout.row_len());
    let (channels, source_len) = (input.channels, input.row_len());
    #[cfg(target_arch = "x86_64")]
    let split = match job.level.avx2() {
        Some(avx2) => {
            let outputs = if axis == 0 { 0..weights.taps.len() as i64 } else { job.rows.clone() };
            Some(SplitWeights::new(avx2, weights, outputs)?)
        }
        None => None,
    };
    job.in_bands(BAND_ROWS, output, &|rows, output| {
        let read = if axis == 0 { rows.start + offset..rows.end + offset } else { weights.footprint(rows.clone()) };
        let mut source = &job.source.bytes[job.row_start(read.start)..][..len(&read) * source_len];
        let mut multiplied: Vec<u8>;
        if multiplies {
            multiplied = memory::zeroed(source.len())?;
            multiplied.copy_from_slice(source);
            apply_alpha(job.level, channels, &mut multiplied, times_alpha);
            source = &multiplied;
        }
        let source = &source[axis * offset as usize * channels..];
        let rows = rows.start as usize..rows.end as usize;
        let band = FilteredBand { weights, rows, output_len, channels, source, source_len, top: read.start };
        #[cfg(target_arch = "x86_64")]
        let is_done = split.as_ref().map_or(Ok(false), |split| split.filter(axis, &band, output))?;
        #[cfg(not(target_arch = "x86_64"))]
        let is_done = false;
        match axis {
            _ if is_done => {}
            0 => with_channels!(band.channels, C => across::<C>(&band, output)),
            _ => down(&band, output),
        }
        if divides {
            apply_alpha(job.level, channels, output, over_alpha);
        }
        Ok(())
    })
}

fn apply_alpha(level: Level, channels: usize, pixels: &mut [u8], apply: impl Fn(u8, u8) -> u8) {
    with_constant!(channels, C in [2, 4] => dispatch!(level, {
        for pixel in pixels.as_chunks_mut::<C>().0 {
            for channel in 0..C - 1 {
                pixel[channel] = apply(pixel[channel], pixel[C - 1]);
            }
        }
    }));
}

fn across<const C: usize>(band: &FilteredBand, output: &mut [u8]) {
    for (source, output) in band.source.chunks(band.source_len).zip(output.chunks_mut(band.output_len)) {
        for (x, pixel) in output.as_chunks_mut::<C>().0.iter_mut().enumerate() {
            let ((first, weights), mut sums) = (band.weights.of(x), [0i32; C]);
            for (tap, &weight) in source.as_chunks::<C>().0[first as usize..].iter().zip(weights) {
                sums = std::array::from_fn(|lane| sums[lane].wrapping_add(weight as i32 * i32::from(tap[lane])));
            }
            *pixel = sums.map(pillow_level);
        }
    }
}

fn down(band: &FilteredBand, output: &mut [u8]) {
    const RUN: usize = 512;
    for (y, output) in band.rows.clone().zip(output.chunks_mut(band.output_len)) {
        let (first, weights) = band.weights.of(y);
        for (left, output) in (0..).step_by(RUN).zip(output.chunks_mut(RUN)) {
            let sums = &mut [0i32; RUN][..output.len()];
            for (row, &weight) in ((first - band.top) as usize..).zip(weights) {
                for (sum, &level) in sums.iter_mut().zip(&band.source[row * band.source_len + left..]) {
                    *sum = sum.wrapping_add(weight as i32 * i32::from(level));
                }
            }
            output.iter_mut().zip(sums).for_each(|(level, sum)| *level = pillow_level(*sum));
        }
    }
}
