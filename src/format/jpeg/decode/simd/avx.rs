//! The transforms and the conversion from YCbCr in AVX2 and AVX-512.

use super::PairedBlock;
use super::portable::{BLUE_EXCESS, GREEN_WEIGHTS, RED_EXCESS, flat_level, odd_weights, shifts};
use crate::backend::cpu::Level;
use crate::format::jpeg::lanes::{Lanes, load, table, with_lanes};
use bytemuck::{cast, cast_slice};

/// Turns a line of blocks into `side` rows of `samples`, if the level has the instructions. `side` is 8, 4 or 2.
pub(super) fn try_inverse(
    level: Level,
    side: usize,
    blocks: &[PairedBlock],
    steps: &PairedBlock,
    samples: &mut [u8],
) -> bool {
    let done = match side {
        8 => with_lanes!(level, lanes => inverse_line::<_, 8>(lanes, blocks, steps, samples)),
        4 => with_lanes!(level, lanes => inverse_line::<_, 4>(lanes, blocks, steps, samples)),
        _ => with_lanes!(level, lanes => inverse_line::<_, 2>(lanes, blocks, steps, samples)),
    };
    done.is_some()
}

/// Each pair of lanes takes as many blocks as give eight rows between the passes, and so eight samples across.
#[inline(always)]
fn inverse_line<L: Lanes, const SIDE: usize>(lanes: L, blocks: &[PairedBlock], steps: &PairedBlock, out: &mut [u8]) {
    let (lane_pairs, at_once, [first_shift, second_shift]) = (L::LANES / 2, 8 / SIDE, shifts(SIDE));
    let (samples, factors) = (out.as_chunks_mut::<8>().0, row_pairs(lanes, [steps; 2]));
    let stride = samples.len() / SIDE;
    assert!(blocks.len() / at_once <= stride);
    for (index, group) in blocks.chunks_exact(lane_pairs * at_once).enumerate() {
        let mut levels = [[[0; 8]; 8]; 2];
        let in_lanes = |block: usize| [&group[block], &group[(lane_pairs - 1) * at_once + block]];
        if SIDE == 8 && are_flat(lanes, row_pairs(lanes, in_lanes(0))) {
            for (levels, block) in levels.iter_mut().zip(group) {
                *levels = [[flat_level(block, steps); 8]; 8];
            }
        } else {
            let mut rows = [lanes.fill32(0); 8];
            for block in 0..at_once {
                let mut pairs = row_pairs(lanes, in_lanes(block));
                for (pair, factors) in pairs.iter_mut().zip(factors) {
                    *pair = lanes.mul16(*pair, factors);
                }
                for (y, row) in butterfly::<_, SIDE>(lanes, pairs, first_shift).into_iter().enumerate() {
                    rows[y * at_once + block] = row;
                }
            }
            levels = to_levels(lanes, butterfly::<_, SIDE>(lanes, transposed(lanes, rows), second_shift));
        }
        for y in 0..SIDE {
            for (x, levels) in levels[..lane_pairs].iter().enumerate() {
                // SAFETY: the assertion keeps the column below `stride`.
                *unsafe { samples.get_unchecked_mut(y * stride + index * lane_pairs + x) } = levels[y];
            }
        }
    }
}

/// Of the block for each pair of lanes.
#[inline(always)]
fn row_pairs<L: Lanes>(lanes: L, [first, second]: [&PairedBlock; 2]) -> [L::V; 4] {
    let mut pairs = [lanes.fill32(0); 4];
    for (index, pair) in pairs.iter_mut().enumerate() {
        *pair = lanes.join([load(&first[16 * index..]), load(&second[16 * index..])]);
    }
    pairs
}

#[inline(always)]
fn are_flat<L: Lanes>(lanes: L, [with_dc, b, c, d]: [L::V; 4]) -> bool {
    let a = lanes.and(with_dc, lanes.join([table!(16, |slot| if slot == 0 { 0 } else { -1 }); 2]));
    lanes.is_zero(lanes.or(lanes.or(a, b), lanes.or(c, d)))
}

/// One pass over all 32-bit elements, whose frequencies come in the pairs (0, 4), (2, 6), (1, 3) and (5, 7).
#[inline(always)]
fn butterfly<L: Lanes, const SIDE: usize>(lanes: L, pairs: [L::V; 4], shift: i32) -> [L::V; SIDE] {
    let half = lanes.fill32(1 << (shift - 1));
    let even = match SIDE {
        8 => {
            let outer = lanes.add_weighed(half, pairs[0], 8192, 8192);
            let inner = lanes.add_weighed(half, pairs[0], 8192, -8192);
            let (wide, narrow) = (lanes.weigh(pairs[1], 10703, 4433), lanes.weigh(pairs[1], 4433, -10704));
            [lanes.add32(outer, wide), lanes.add32(inner, narrow), lanes.sub32(inner, narrow), lanes.sub32(outer, wide)]
        }
        4 => {
            let (mean, swing) = (lanes.add_weighed(half, pairs[0], 16384, 0), lanes.weigh(pairs[1], 15137, -6270));
            [lanes.add32(mean, swing), lanes.sub32(mean, swing), mean, mean]
        }
        _ => [lanes.sub32(half, lanes.weigh(pairs[0], i16::MIN, 0)); 4],
    };
    let mut sums = [half; SIDE];
    for (x, &[one, three, five, seven]) in odd_weights(SIDE).iter().enumerate() {
        let odd = lanes.add_weighed(lanes.weigh(pairs[2], one, three), pairs[3], five, seven);
        sums[x] = lanes.shift32(lanes.add32(even[x], odd), shift);
        sums[SIDE - 1 - x] = lanes.shift32(lanes.sub32(even[x], odd), shift);
    }
    sums
}

/// From a vector for each row to one for each pair of columns, saturated to 16 bits.
#[inline(always)]
fn transposed<L: Lanes>(lanes: L, [a, b, c, d, e, f, g, h]: [L::V; 8]) -> [L::V; 4] {
    let top = lanes.unzip32(lanes.pack32(a, b), lanes.pack32(c, d));
    let bottom = lanes.unzip32(lanes.pack32(e, f), lanes.pack32(g, h));
    let ([first, third], [second, fourth]) = (lanes.zip_lanes(top[0], bottom[0]), lanes.zip_lanes(top[1], bottom[1]));
    [first, second, third, fourth]
}

/// From a vector for each column to rows of bytes, for each pair of lanes. The first `SIDE` rows count.
#[inline(always)]
fn to_levels<L: Lanes, const SIDE: usize>(lanes: L, columns: [L::V; SIDE]) -> [[[u8; 8]; 8]; 2] {
    let order = lanes.in_each_lane(cast(match SIDE {
        2 => [0_u8, 4, 1, 5, 2, 6, 3, 7, 0, 4, 1, 5, 2, 6, 3, 7],
        _ => [0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15],
    }));
    let mut fours = [order; 2];
    for (x, four) in [0, 4].into_iter().zip(&mut fours) {
        let [a, b, c, d] = [x, x + 1, x + 2, x + 3].map(|x| columns[x % SIDE]);
        let signed = lanes.pack16(lanes.pack32(a, b), lanes.pack32(c, d));
        *four = lanes.shuffle8(lanes.xor(signed, lanes.fill16(cast([i8::MIN; 2]))), order);
    }
    let halves = if SIDE == 8 { lanes.zip32(fours[0], fours[1]) } else { [fours[0]; 2] };
    let (mut levels, (low, high)) = ([[[0; 8]; 8]; 2], cast_slice::<_, [[u8; 8]; 4]>(&halves).split_at(L::LANES / 2));
    for (levels, (&[a, b, e, f], &[c, d, g, h])) in levels.iter_mut().zip(low.iter().zip(high)) {
        *levels = match SIDE {
            8 => [a, b, c, d, e, f, g, h],
            4 => [a, b, e, f, a, b, e, f],
            _ => [a, e, a, e, a, e, a, e],
        };
    }
    levels
}

/// Padded rows of Cb and Cr.
#[derive(Clone, Copy)]
pub(super) enum ChromaRows<'a> {
    Full([&'a [u8]; 2]),
    /// Sums at half the width, which are upsampled on the way, with the biases of even and odd pixels.
    Halved([&'a [u16]; 2], [u16; 2]),
}

/// From a padded row of Y, for a level that has AVX2.
pub(super) fn rgb(level: Level, luma: &[u8], chroma: ChromaRows, out: &mut [u8]) {
    with_lanes!(level, lanes => convert(lanes, luma, chroma, out)).expect("the level has AVX2");
}

impl ChromaRows<'_> {
    /// A component for the even and the odd ones of the pixels from `x`.
    #[inline(always)]
    fn at<L: Lanes>(self, lanes: L, component: usize, x: usize) -> [L::V; 2] {
        match self {
            Self::Full(rows) => even_and_odd(lanes, load(&rows[component][x..])),
            Self::Halved(sums, [even, odd]) => {
                let sums = &sums[component][x / 2..][..8 * L::LANES + 2];
                let own = lanes.mul16(load(&sums[1..]), lanes.fill16(3));
                let left = lanes.add16(lanes.add16(own, load(sums)), lanes.fill16(even as i16));
                let right = lanes.add16(lanes.add16(own, load(&sums[2..])), lanes.fill16(odd as i16));
                [lanes.shift16(left, 4), lanes.shift16(right, 4)]
            }
        }
    }
}

#[inline(always)]
fn even_and_odd<L: Lanes>(lanes: L, bytes: L::V) -> [L::V; 2] {
    [lanes.and(bytes, lanes.fill16(0xff)), lanes.shift16(bytes, 8)]
}

#[inline(always)]
fn convert<L: Lanes>(lanes: L, luma: &[u8], chroma: ChromaRows, out: &mut [u8]) {
    let step = 16 * L::LANES;
    for (index, out) in out.chunks_mut(3 * step).enumerate() {
        let x = index * step;
        let (luma, blue, red) = (even_and_odd(lanes, load(&luma[x..])), chroma.at(lanes, 0, x), chroma.at(lanes, 1, x));
        let (mut packed, odd) = (channels(lanes, luma[0], blue[0], red[0]), channels(lanes, luma[1], blue[1], red[1]));
        for (even, odd) in packed.iter_mut().zip(odd) {
            *even = lanes.pack16_unsigned(*even, odd);
        }
        let pixels = lanes.interleave_rgb(packed);
        if out.len() == 3 * step {
            out.copy_from_slice(cast_slice(&pixels));
        } else {
            copy_tail(pixels, out);
        }
    }
}

/// Apart, so that whole vectors are stored from their registers.
#[cold]
#[inline(never)]
fn copy_tail(pixels: impl bytemuck::Pod, out: &mut [u8]) {
    out.copy_from_slice(&bytemuck::bytes_of(&pixels)[..out.len()]);
}

#[inline(always)]
fn channels<L: Lanes>(lanes: L, luma: L::V, blue: L::V, red: L::V) -> [L::V; 3] {
    let (blue, red) = (lanes.sub16(blue, lanes.fill16(128)), lanes.sub16(red, lanes.fill16(128)));
    let mut green = lanes.zip16(blue, red);
    for half in &mut green {
        *half = lanes.shift32(lanes.add_weighed(lanes.fill32(1 << 15), *half, GREEN_WEIGHTS[0], GREEN_WEIGHTS[1]), 16);
    }
    [
        lanes.add16(lanes.add16(luma, red), lanes.scale16(red, lanes.fill16(RED_EXCESS))),
        lanes.add16(lanes.sub16(luma, red), lanes.pack32(green[0], green[1])),
        lanes.add16(lanes.add16(luma, blue), lanes.scale16(blue, lanes.fill16(BLUE_EXCESS))),
    ]
}
