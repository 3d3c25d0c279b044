//! Writes runs of the output from levels, working values or sums of them.

use super::read::{map_colors, map_colors_with_alpha};
use super::{Job, Vector, dispatch};
use crate::pass::tone::Tone;
use crate::raster::{Depth, Sample, with_constant};

impl Job<'_> {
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
            Depth::U8 => dispatch!(self.level, V => {
                let ((groups, rest), (packed, packed_rest)) = (levels.as_chunks(), output.as_chunks_mut());
                for (bytes, group) in packed.iter_mut().zip(groups) {
                    *bytes = V::round_to_bytes(group, maxval);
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
        let (format, tone) = (self.frame.output, *tone);
        let (mut alphas, mut levels) = ([0.0; BLOCK], [0.0; BLOCK]);
        for (sums, output) in sums.chunks(BLOCK).zip(output.chunks_mut(BLOCK * format.layout.depth.bytes())) {
            let (alphas, levels) = (&mut alphas[..sums.len()], &mut levels[..sums.len()]);
            dispatch!(self.level, {
                if format.coding.weighted {
                    with_constant!(format.layout.channels, C in [2, 4] => {
                        for (alphas, sums) in alphas.as_chunks_mut::<C>().0.iter_mut().zip(sums.as_chunks::<C>().0) {
                            *alphas = [sums[C - 1]; C];
                        }
                    });
                }
                for ((level, &sum), &alpha) in levels.iter_mut().zip(sums).zip(&*alphas) {
                    *level = tone.mean_color(&format, sum, alpha, count);
                }
                if format.layout.has_alpha() {
                    with_constant!(format.layout.channels, C in [2, 4] => {
                        for (levels, sums) in levels.as_chunks_mut::<C>().0.iter_mut().zip(sums.as_chunks::<C>().0) {
                            levels[C - 1] = Tone::NEUTRAL.apply(&format, sums[C - 1] / count);
                        }
                    });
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
