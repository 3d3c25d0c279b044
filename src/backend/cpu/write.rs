//! Writes runs of the output from levels, working values or sums of them.

use super::read::{map_colors, map_colors_with_alpha};
use super::{CpuJob, Simd, dispatch};
use crate::image::{Depth, Sample, with_constant};
use crate::pass::tone::{self, Tone};

impl CpuJob<'_> {
    /// Encodes `working`, in place, and stores it.
    pub fn write(&self, working: &mut [f32], output: &mut [u8]) {
        let format = self.frame.output;
        if !format.coding.is_plain() {
            dispatch!(self.level, {
                if format.coding.weighted {
                    map_colors_with_alpha(
                        &format,
                        working,
                        #[inline(always)]
                        |color, alpha| if alpha <= 0.0 { 0.0 } else { color / alpha },
                    );
                }
                if format.coding.linear {
                    map_colors(
                        &format,
                        working,
                        #[inline(always)]
                        |level| format.delinearize(level),
                    );
                }
            });
        }
        self.store(working, output);
    }

    /// Stores `levels`, rounded half up and saturated if the output holds integers.
    pub fn store(&self, levels: &[f32], output: &mut [u8]) {
        let maxval = self.frame.output.maxval();
        match self.frame.output.layout.depth {
            Depth::U8 => dispatch!(self.level, simd => {
                let ((groups, rest), (packed, packed_rest)) = (levels.as_chunks(), output.as_chunks_mut());
                for (bytes, group) in packed.iter_mut().zip(groups) {
                    *bytes = simd.round_to_bytes(group, maxval);
                }
                round::<u8>(rest, maxval, packed_rest);
            }),
            Depth::U16 => dispatch!(self.level, round::<u16>(levels, maxval, bytemuck::cast_slice_mut(output))),
            Depth::F32 => output.copy_from_slice(bytemuck::cast_slice(levels)),
        }
    }

    /// Stores [`Tone::mean`] of pixels whose `sums` each cover `count` source pixels.
    pub fn store_means(&self, tone: &Tone, sums: &[f64], count: f64, output: &mut [u8]) {
        // Whole pixels of any channel count.
        const BLOCK: usize = 384;
        let (mut means, mut levels, mut alphas) = ([0.0; BLOCK], [0.0; BLOCK], [0.0; BLOCK]);
        for (sums, output) in sums.chunks(BLOCK).zip(output.chunks_mut(BLOCK * self.frame.output.layout.depth.bytes()))
        {
            let (means, levels) = (&mut means[..sums.len()], &mut levels[..sums.len()]);
            dispatch!(self.level, {
                let format = self.frame.output;
                means.fill(count);
                if format.coding.weighted {
                    with_constant!(format.layout.channels, C in [2, 4] => {
                        for (weights, sums) in means.as_chunks_mut::<C>().0.iter_mut().zip(sums.as_chunks::<C>().0) {
                            weights[..C - 1].fill(sums[C - 1]);
                        }
                    });
                }
                for (mean, &sum) in means.iter_mut().zip(sums) {
                    *mean = tone::divide(sum, *mean);
                }
                let alpha_differs = format.layout.has_alpha() && (format.coding.linear || *tone != Tone::NEUTRAL);
                if alpha_differs {
                    Tone::NEUTRAL.apply_to_all(&format, means, &mut alphas);
                }
                if format.coding.linear {
                    for mean in means.iter_mut() {
                        *mean = format.delinearize(*mean as f32).into();
                    }
                }
                tone.apply_to_all(&format, means, levels);
                if alpha_differs {
                    let samples = levels.iter_mut().zip(&alphas).skip(format.layout.channels - 1);
                    samples.step_by(format.layout.channels).for_each(|(level, &alpha)| *level = alpha);
                }
            });
            self.store(levels, output);
        }
    }
}

#[inline(always)]
fn round<T: Sample>(levels: &[f32], maxval: f32, output: &mut [T]) {
    for (sample, &level) in output.iter_mut().zip(levels) {
        *sample = T::round(level, maxval);
    }
}
