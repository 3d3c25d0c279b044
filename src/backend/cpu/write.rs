//! Writes runs of the output from levels or working values.

use super::read::{map_colors, map_colors_with_alpha};
use super::{CpuJob, Simd, dispatch};
use crate::image::{Depth, Sample};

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
                        |levels| format.delinearize_all(levels),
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
}

#[inline(always)]
fn round<T: Sample>(levels: &[f32], maxval: f32, output: &mut [T]) {
    for (sample, &level) in output.iter_mut().zip(levels) {
        *sample = T::round(level, maxval);
    }
}
