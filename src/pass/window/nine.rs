//! The CPU's 3x3 mean of plain bytes.

use crate::backend::cpu::{CpuJob, ThreeRows, dispatch};
use crate::error::Result;

/// Samples whose column sums stay in the first-level cache.
const STRIP: usize = 1536;

pub(super) fn run(job: &CpuJob, output: &mut [u8]) -> Result<()> {
    job.in_bands(64, output, &|rows, band| job.slide_over_bytes(rows, band, |rows, row| mean_of_nine(job, rows, row)))
}

fn mean_of_nine(job: &CpuJob, rows: ThreeRows<u8>, output: &mut [u8]) {
    let channels = job.frame.output.layout.channels;
    let mut columns = [0u16; STRIP + 8];
    for (start, output) in (0..).step_by(STRIP).zip(output.chunks_mut(STRIP)) {
        let [above, level, below] = rows.map(|row| &row[start..]);
        dispatch!(job.level, {
            for (((column, &above), &level), &below) in columns.iter_mut().zip(above).zip(level).zip(below) {
                *column = u16::from(above) + u16::from(level) + u16::from(below);
            }
            let sides = columns.iter().zip(&columns[channels..]).zip(&columns[2 * channels..]);
            for (mean, ((left, middle), right)) in output.iter_mut().zip(sides) {
                *mean = ((left + middle + right + 4) / 9) as u8;
            }
        });
    }
}
