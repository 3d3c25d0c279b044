//! The commonest warp of all: one linear fetch of grey bytes, straight from the source in 16-bit lanes.

use super::FRACTION_BITS;
use super::gather::{RUN, Run, fractions};

/// A whole run whose texels all lie in `source`, which starts at the positions' origin.
#[inline(always)]
pub(super) fn linear(source: &[u8], stride: u32, places: &Run, output: &mut [u8; RUN]) {
    let (upper, lower) = (&source[..source.len() - stride as usize], &source[stride as usize..]);
    let last = u32::try_from(lower.len() - 2).unwrap_or(u32::MAX);
    let mut starts = [0; RUN];
    for (index, start) in starts.iter_mut().enumerate() {
        let (x, y) = (places[0][index] >> FRACTION_BITS, places[1][index] >> FRACTION_BITS);
        *start = y.wrapping_mul(stride).wrapping_add(x).min(last);
    }
    let (mut tops, mut bottoms) = ([0; RUN], [0; RUN]);
    for (index, start) in starts.into_iter().enumerate() {
        // SAFETY: `start <= last`, and both slices have two bytes from there.
        let pair =
            |row: &[u8]| u16::from_le(unsafe { row.as_ptr().add(start as usize).cast::<u16>().read_unaligned() });
        (tops[index], bottoms[index]) = (pair(upper), pair(lower));
    }
    for (index, level) in output.iter_mut().enumerate() {
        let [across, down] = fractions(places, index).map(|fraction| fraction as u16);
        let both = (across * down + 128) >> 8;
        let (a, b, c, d) = (tops[index] & 255, tops[index] >> 8, bottoms[index] & 255, bottoms[index] >> 8);
        // The weights of `texture::weights`. They sum to 256, so nothing overflows.
        let sum = (256 + both - across - down) * a + (across - both) * b + (down - both) * c + both * d;
        *level = ((sum + 128) >> 8) as u8;
    }
}
