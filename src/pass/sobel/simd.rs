use super::{Gradients, Measure, encode};
use crate::backend::cpu::{CpuJob, ThreeRows, dispatch};
use crate::error::Result;
use crate::image::with_constant;
use crate::memory;
use crate::sampling::Side;
use crate::sampling::transfer::BLOCK;

pub(super) fn run(sobel: &Gradients, job: &CpuJob, output: &mut [u8]) -> Result<()> {
    let layout = job.frame.output.layout;
    job.in_bands(64, output, &|rows, band| {
        if sobel.fits_16_bits(&job.frame) {
            job.slide_over_bytes(rows.clone(), band, |rows, row| in_integers(sobel, job, rows, row))?;
        } else {
            let (mut measures, mut levels) = (memory::zeroed(layout.row_len())?, memory::zeroed(layout.row_len())?);
            job.slide_over_floats(rows.clone(), band, |rows, row| {
                in_floats(sobel, job, rows, &mut measures, &mut levels);
                job.store(&levels, row);
            })?;
        }
        if job.frame.output.has_alpha() {
            let source = &job.source.bytes[job.row_start(rows.start)..];
            with_constant!(layout.depth.bytes(), N in [1, 2, 4] => {
                let samples = band.as_chunks_mut::<N>().0.iter_mut().zip(source.as_chunks::<N>().0);
                samples.skip(layout.channels - 1).step_by(layout.channels).for_each(|(alpha, stored)| *alpha = *stored);
            });
        }
        Ok(())
    })
}

/// Binds neighbours by row and column, cut to `$len` so that a loop over them needs no bounds checks.
macro_rules! neighbours {
    ($rows:ident, $len:expr => $($name:ident $row:literal $column:literal),*) => {
        let channels = ($rows[0].len() - $len) / 2;
        $(let $name = &$rows[$row][$column * channels..][..$len];)*
    };
}

fn in_integers(sobel: &Gradients, job: &CpuJob, rows: ThreeRows<u8>, output: &mut [u8]) {
    let maxval = job.frame.output.layout.maxval as i16;
    let keep_x = if sobel.measure == Measure::Y { 0 } else { -1 };
    let keep_y = if sobel.measure == Measure::X { 0 } else { -1 };
    dispatch!(job.level, {
        let (maxval, keep_x, keep_y) = (maxval, keep_x, keep_y);
        neighbours!(rows, output.len() => nw 0 0, n 0 1, ne 0 2, w 1 0, e 1 2, sw 2 0, s 2 1, se 2 2);
        for (i, level) in output.iter_mut().enumerate() {
            let (falling, rising) = (i16::from(se[i]) - i16::from(nw[i]), i16::from(ne[i]) - i16::from(sw[i]));
            let gx = falling + rising + 2 * (i16::from(e[i]) - i16::from(w[i]));
            let gy = falling - rising + 2 * (i16::from(s[i]) - i16::from(n[i]));
            *level = ((gx.abs() & keep_x) + (gy.abs() & keep_y)).min(maxval) as u8;
        }
        if let Some(threshold) = sobel.tone.threshold {
            let threshold = threshold.floor() as i16;
            for level in output {
                *level = if i16::from(*level) > threshold { maxval as u8 } else { 0 };
            }
        }
    });
}

fn in_floats(sobel: &Gradients, job: &CpuJob, rows: ThreeRows<f32>, measures: &mut [f32], levels: &mut [f32]) {
    dispatch!(job.level, {
        // Each case gets a loop of its own, with no branch to keep it from vectorising.
        match sobel.measure {
            Measure::L1 => measure_row(Measure::L1, rows, measures),
            Measure::L2 => measure_row(Measure::L2, rows, measures),
            Measure::X => measure_row(Measure::X, rows, measures),
            Measure::Y => measure_row(Measure::Y, rows, measures),
        }
        let format = job.frame.output;
        if format.coding.linear {
            for (measures, magnitudes) in measures.chunks_mut(BLOCK).zip(levels.chunks_mut(BLOCK)) {
                magnitudes.iter_mut().zip(&*measures).for_each(|(magnitude, measure)| *magnitude = measure.abs());
                format.delinearize_all(magnitudes);
                measures.iter_mut().zip(magnitudes).for_each(|(measure, level)| *measure = level.copysign(*measure));
            }
        }
        for measure in measures.iter_mut() {
            *measure = encode(&Side::plain(format.layout), *measure);
        }
        sobel.tone.apply_to_all(&format, measures, levels);
    });
}

#[inline(always)]
fn measure_row(measure: Measure, rows: ThreeRows<f32>, measures: &mut [f32]) {
    neighbours!(rows, measures.len() => nw 0 0, n 0 1, ne 0 2, w 1 0, e 1 2, sw 2 0, s 2 1, se 2 2);
    for (i, value) in measures.iter_mut().enumerate() {
        let gx = (e[i] - w[i]).mul_add(2.0, (ne[i] - nw[i]) + (se[i] - sw[i]));
        let gy = s[i].mul_add(2.0, sw[i] + se[i]) - n[i].mul_add(2.0, nw[i] + ne[i]);
        *value = measure.of(gx, gy);
    }
}
