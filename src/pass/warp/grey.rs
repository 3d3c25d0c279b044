//! The commonest warp of all: one linear fetch of grey bytes, straight from the source in 16-bit lanes.

use super::gather::{RUN, Run};
use super::{FRACTION_BITS, SUBTEXEL_SHIFT};
use crate::device::cpu::prefetch;

/// A tile of whole runs whose texels all lie in the source.
pub(super) struct Tile<'a> {
    pub whole: &'a [u8],
    /// Where in `whole` the positions count from.
    pub origin: usize,
    pub stride: u32,
    /// Each column's position less the first column's.
    pub steps: &'a Run,
    pub next_origin: usize,
}

impl Tile<'_> {
    /// The run whose first position is `start`. The top and bottom ones are the tile's `rim`.
    #[inline(always)]
    pub fn run(&self, start: [u32; 2], rim: bool, output: &mut [u8; RUN]) {
        let (source, stride) = (&self.whole[self.origin..], self.stride);
        let (upper, lower) = (&source[..source.len() - stride as usize], &source[stride as usize..]);
        let last = u32::try_from(lower.len() - 2).unwrap_or(u32::MAX);
        let (mut offsets, mut fractions) = ([0; RUN], [0; RUN]);
        for index in 0..RUN {
            let (x, y) = (start[0].wrapping_add(self.steps[0][index]), start[1].wrapping_add(self.steps[1][index]));
            offsets[index] = (y >> FRACTION_BITS).wrapping_mul(stride).wrapping_add(x >> FRACTION_BITS).min(last);
            fractions[index] = ((x >> SUBTEXEL_SHIFT & 0xff) | (y >> (SUBTEXEL_SHIFT - 8) & 0xff00)) as u16;
        }
        // The next tile's outline touches every cache line that it adds.
        for &offset in offsets.iter().rev().step_by(if rim { 1 } else { RUN / 2 }) {
            self.whole.get(self.next_origin.wrapping_add(offset as usize)).into_iter().for_each(prefetch);
        }
        let (mut tops, mut bottoms) = ([0; RUN], [0; RUN]);
        for (index, offset) in offsets.into_iter().enumerate() {
            // SAFETY: `offset <= last`, and both slices have two bytes from there.
            let pair =
                |row: &[u8]| u16::from_le(unsafe { row.as_ptr().add(offset as usize).cast::<u16>().read_unaligned() });
            (tops[index], bottoms[index]) = (pair(upper), pair(lower));
        }
        for (index, level) in output.iter_mut().enumerate() {
            let (across, down) = (fractions[index] & 255, fractions[index] >> 8);
            let both = (across * down + 128) >> 8;
            let (a, b, c, d) = (tops[index] & 255, tops[index] >> 8, bottoms[index] & 255, bottoms[index] >> 8);
            // The weights of `texture::weights`. They sum to 256, so nothing overflows.
            let sum = (256 + both - across - down) * a + (across - both) * b + (down - both) * c + both * d;
            *level = ((sum + 128) >> 8) as u8;
        }
    }
}
