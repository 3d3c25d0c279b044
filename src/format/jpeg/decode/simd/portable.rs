//! The transforms and colour conversions as plain loops, which the compiler vectorises as the target allows.

use super::{PairedBlock, RANKS};
use crate::format::jpeg::basis::ODD_WEIGHTS;
use crate::format::jpeg::frame::JpegColour;
use std::array::from_fn;
use std::num::Wrapping;

/// The weights of frequencies 1, 3, 5 and 7 in the first half of the samples. The second half mirrors them, negated.
pub(super) const fn odd_weights(side: usize) -> &'static [[i16; 4]] {
    match side {
        8 => &ODD_WEIGHTS,
        4 => &[[20995, 7373, -4926, -4176], [8697, -17799, 11893, -1730]],
        _ => &[[29692, -10426, 6967, -5906]],
    }
}

/// The bits that the first and the second pass drop.
pub(super) const fn shifts(side: usize) -> [i32; 2] {
    let extra = 3 - side.ilog2() as i32;
    [11 + extra, 18 + extra]
}

/// Turns a line of blocks into `side` rows of `samples`.
#[inline(always)]
pub(super) fn inverse(side: usize, blocks: &[PairedBlock], steps: &PairedBlock, samples: &mut [u8]) {
    match side {
        8 => inverse_line::<8>(blocks, steps, samples),
        4 => inverse_line::<4>(blocks, steps, samples),
        2 => inverse_line::<2>(blocks, steps, samples),
        _ => samples.iter_mut().zip(blocks).for_each(|(sample, block)| *sample = flat_level(block, steps)),
    }
}

/// What every transform gives for a block that has only its DC.
#[inline(always)]
pub(super) fn flat_level(block: &PairedBlock, steps: &PairedBlock) -> u8 {
    (((i32::from(block[0].wrapping_mul(steps[0])) + 4) >> 3) + 128).clamp(0, 255) as u8
}

#[inline(always)]
fn inverse_line<const SIDE: usize>(blocks: &[PairedBlock], steps: &PairedBlock, samples: &mut [u8]) {
    let (stride, [first_shift, second_shift]) = (samples.len() / SIDE, shifts(SIDE));
    for (index, block) in blocks.iter().enumerate() {
        if block[1..].iter().fold(0, |any, coefficient| any | coefficient) == 0 {
            let level = flat_level(block, steps);
            (0..SIDE).for_each(|y| samples[y * stride + index * SIDE..][..SIDE].fill(level));
            continue;
        }
        let products: PairedBlock = from_fn(|slot| block[slot].wrapping_mul(steps[slot]));
        let mut between = [[0; 8]; SIDE];
        for column in 0..8 {
            let sums = butterfly::<SIDE>(from_fn(|rank| products[rank / 2 * 16 + column * 2 + rank % 2]), first_shift);
            for (row, sum) in between.iter_mut().zip(sums) {
                row[column] = sum.clamp(i16::MIN.into(), i16::MAX.into()) as i16;
            }
        }
        for (y, row) in between.into_iter().enumerate() {
            let levels = butterfly::<SIDE>(row, second_shift).map(|sum| (sum + 128).clamp(0, 255) as u8);
            samples[y * stride + index * SIDE..][..SIDE].copy_from_slice(&levels);
        }
    }
}

#[inline(always)]
fn butterfly<const SIDE: usize>(ranked: [i16; 8], shift: i32) -> [i32; SIDE] {
    let term = |frequency: usize, weight: i32| Wrapping(i32::from(ranked[RANKS[frequency]]) * weight);
    let mean = term(0, 65536 / SIDE as i32) + Wrapping(1 << (shift - 1));
    let even = match SIDE {
        8 => {
            let (outer, inner) = (mean + term(4, 8192), mean - term(4, 8192));
            let (wide, narrow) = (term(2, 10703) + term(6, 4433), term(2, 4433) - term(6, 10704));
            [outer + wide, inner + narrow, inner - narrow, outer - wide]
        }
        4 => {
            let swing = term(2, 15137) - term(6, 6270);
            [mean + swing, mean - swing, mean, mean]
        }
        _ => [mean; 4],
    };
    let mut sums = [0; SIDE];
    for (x, weights) in odd_weights(SIDE).iter().enumerate() {
        let odd: Wrapping<i32> = (0..4).map(|index| term(2 * index + 1, weights[index].into())).sum();
        (sums[x], sums[SIDE - 1 - x]) = ((even[x] + odd).0 >> shift, (even[x] - odd).0 >> shift);
    }
    sums
}

/// Makes a row of pixels from a row of each component.
#[inline(always)]
pub(super) fn convert(colour: JpegColour, rows: &[&[u8]], out: &mut [u8]) {
    match (colour, rows) {
        (JpegColour::YCbCr, &[a, b, c]) => combine([a, b, c], out, rgb),
        (JpegColour::Cmyk, &[a, b, c, d]) => combine([a, b, c, d], out, |[c, m, y, k]| darkened([c, m, y], k)),
        (JpegColour::Ycck, &[a, b, c, d]) => {
            combine([a, b, c, d], out, |[y, cb, cr, k]| darkened(rgb([y, cb, cr]).map(|level| !level), k));
        }
        (JpegColour::InksOfCmyk, &[a, b, c, d]) => combine([a, b, c, d], out, |stored| stored.map(|level| !level)),
        (JpegColour::InksOfYcck, &[a, b, c, d]) => combine([a, b, c, d], out, |[y, cb, cr, k]| {
            let [cyan, magenta, yellow] = rgb([y, cb, cr]);
            [cyan, magenta, yellow, !k]
        }),
        (_, &[a, b]) => combine([a, b], out, |stored| stored),
        (_, &[a, b, c]) => combine([a, b, c], out, |stored| stored),
        (_, &[a, b, c, d]) => combine([a, b, c, d], out, |stored| stored),
        _ => out.copy_from_slice(&rows[0][..out.len()]),
    }
}

#[inline(always)]
fn combine<const IN: usize, const OUT: usize>(
    rows: [&[u8]; IN],
    out: &mut [u8],
    pixel: impl Fn([u8; IN]) -> [u8; OUT],
) {
    let out = out.as_chunks_mut().0;
    let rows = rows.map(|row| &row[..out.len()]);
    for (x, out) in out.iter_mut().enumerate() {
        *out = pixel(rows.map(|row| row[x]));
    }
}

/// Of Cr in red and Cb in blue, what exceeds one, in 15 bits. They round as the 16-bit constants do, for every level.
pub(super) const RED_EXCESS: i16 = 13173;
pub(super) const BLUE_EXCESS: i16 = 25297;
/// Of Cb and Cr in green, in 16 bits, once Cr is taken away whole.
pub(super) const GREEN_WEIGHTS: [i16; 2] = [-22554, 18734];

#[inline(always)]
fn rgb([luma, blue, red]: [u8; 3]) -> [u8; 3] {
    let (luma, blue, red) = (i32::from(luma), i32::from(blue) - 128, i32::from(red) - 128);
    let green = blue * i32::from(GREEN_WEIGHTS[0]) + red * i32::from(GREEN_WEIGHTS[1]);
    let scaled = |level: i32, excess: i16| level + ((level * i32::from(excess) + (1 << 14)) >> 15);
    let offsets = [scaled(red, RED_EXCESS), ((green + (1 << 15)) >> 16) - red, scaled(blue, BLUE_EXCESS)];
    offsets.map(|offset| (luma + offset).clamp(0, 255) as u8)
}

#[inline(always)]
fn darkened(levels: [u8; 3], black: u8) -> [u8; 3] {
    levels.map(|level| u16::from(level) * u16::from(black) + 128).map(|product| ((product + (product >> 8)) >> 8) as u8)
}
