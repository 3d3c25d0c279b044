//! Passes on the CPU's SIMD levels, and the last step that several of them share.

use super::Pass;
use super::tone::{self, ToneCurve};
use crate::backend::cpu::{CpuJob, Level, Rows, dispatch};
use crate::error::Result;
use crate::image::{Raster, with_constant};
use crate::sampling::len;
use crate::sampling::transfer::BLOCK;
use std::ops::Range;

/// Work that takes one core less than this many nanoseconds is not worth waking threads for.
const SERIAL_BELOW: f64 = 150_000.0;

impl Pass {
    /// The whole output, on all cores.
    pub fn run_on_cpu(&self, level: Level, source: &Raster) -> Result<Raster> {
        let layout = self.frame.output.layout;
        let mut output = Raster::unfilled(layout)?;
        self.run_rows(level, source.into(), 0..layout.height.into(), true, output.bytes_mut())?;
        Ok(output)
    }

    /// Computes `rows` into `output`: on all cores, or on this thread alone.
    pub fn run_rows(
        &self,
        level: Level,
        source: Rows,
        rows: Range<i64>,
        on_all_cores: bool,
        output: &mut [u8],
    ) -> Result<()> {
        let samples = len(&rows) * self.frame.output.layout.row_len();
        let parallel = on_all_cores && self.kernel.cost(&self.frame) * samples as f64 >= SERIAL_BELOW;
        self.kernel.simd(&CpuJob { frame: self.frame, level, source, rows, parallel }, output)
    }
}

impl ToneCurve {
    /// Stores [`Self::mean`] of pixels whose `sums` each cover `count` source pixels.
    pub fn store_means(&self, job: &CpuJob, sums: &[f64], count: f64, output: &mut [u8]) {
        let (mut means, mut levels, mut alphas) = ([0.0; BLOCK], [0.0; BLOCK], [0.0; BLOCK]);
        for (sums, output) in sums.chunks(BLOCK).zip(output.chunks_mut(BLOCK * job.frame.output.layout.depth.bytes())) {
            let (means, levels) = (&mut means[..sums.len()], &mut levels[..sums.len()]);
            dispatch!(job.level, {
                let format = job.frame.output;
                means.fill(count);
                if format.coding.weighted {
                    with_constant!(format.layout.channels, C in [2, 4] => {
                        for (weights, sums) in means.as_chunks_mut::<C>().0.iter_mut().zip(sums.as_chunks::<C>().0) {
                            // Whole pixels, or the compiler scatters them.
                            *weights = std::array::from_fn(|channel| if channel < C - 1 { sums[C - 1] } else { count });
                        }
                    });
                }
                for (mean, &sum) in means.iter_mut().zip(sums) {
                    *mean = tone::divide(sum, *mean);
                }
                let alpha_differs = format.has_alpha() && (format.coding.linear || *self != Self::NEUTRAL);
                if alpha_differs {
                    Self::NEUTRAL.apply_to_all(&format, means, &mut alphas);
                }
                if format.coding.linear {
                    levels.iter_mut().zip(&*means).for_each(|(level, &mean)| *level = mean as f32);
                    format.delinearize_all(levels);
                    means.iter_mut().zip(&*levels).for_each(|(mean, &level)| *mean = level.into());
                }
                self.apply_to_all(&format, means, levels);
                if alpha_differs {
                    let samples = levels.iter_mut().zip(&alphas).skip(format.layout.channels - 1);
                    samples.step_by(format.layout.channels).for_each(|(level, &alpha)| *level = alpha);
                }
            });
            job.store(levels, output);
        }
    }
}
