//! Colour conversion, the transform and quantisation in AVX2 and AVX-512.

use super::Reciprocals;
use crate::backend::cpu::Level;
use crate::format::jpeg::basis::ODD_WEIGHTS;
use crate::format::jpeg::encode::QuantisedBlock;
use crate::format::jpeg::lanes::{Lanes, load, table, with_lanes};
use crate::format::jpeg::tables::ZIGZAG;
use bytemuck::{cast, cast_slice};
use std::arch::x86_64::__m128i;

/// From RGB to Y, Cb and Cr, less 128. Returns how many pixels it has done: all, unless they do not fill a vector.
pub(super) fn convert(level: Level, pixels: &[u8], rows: &mut [&mut [i16]; 3]) -> usize {
    with_lanes!(level, lanes => convert_row(lanes, pixels, rows)).unwrap_or(0)
}

#[inline(always)]
fn convert_row<L: Lanes>(lanes: L, pixels: &[u8], rows: &mut [&mut [i16]; 3]) -> usize {
    let (width, step) = (pixels.len() / 3, 8 * L::LANES);
    let Some(last) = width.checked_sub(step) else { return 0 };
    let [luma, blue, red] = rows.each_mut().map(|row| &mut row[..width]);
    for x in (0..width).step_by(step) {
        let x = x.min(last);
        let [left, right] = lanes.spread_rgb(&pixels[3 * x..][..3 * step]);
        let green = lanes.shift16(lanes.pack32(lanes.shift32(left, 16), lanes.shift32(right, 16)), 8);
        // Pairs of red and blue, less green.
        let less_green = lanes.fill16(cast([1_i8, -1]));
        let pairs = [lanes.dot8(left, less_green), lanes.dot8(right, less_green)];
        // With the weights negated, since 32768 fits 16 bits only so.
        let level = lanes.add16(mixed(lanes, pairs, [-19595, -7471], 32768 - (128 << 16)), green);
        luma[x..][..step].copy_from_slice(cast_slice(&[level]));
        blue[x..][..step].copy_from_slice(cast_slice(&[mixed(lanes, pairs, [11059, i16::MIN], 32767)]));
        red[x..][..step].copy_from_slice(cast_slice(&[mixed(lanes, pairs, [i16::MIN, 5329], 32767)]));
    }
    width
}

#[inline(always)]
fn mixed<L: Lanes>(lanes: L, mut pairs: [L::V; 2], [red, blue]: [i16; 2], bias: i32) -> L::V {
    for half in &mut pairs {
        *half = lanes.shift32(lanes.sub32(lanes.fill32(bias), lanes.weigh(*half, red, blue)), 16);
    }
    lanes.pack32(pairs[0], pairs[1])
}

/// As [`super::BlockMaker::forward`], if the level has the instructions.
pub(super) fn try_forward(
    level: Level,
    samples: &[i16],
    by: &Reciprocals,
    blocks: &mut [QuantisedBlock],
    steps: [usize; 2],
) -> bool {
    with_lanes!(level, lanes => forward_line(lanes, samples, by, blocks, steps)).is_some()
}

/// Takes a block in each lane.
#[inline(always)]
fn forward_line<L: Lanes>(
    lanes: L,
    samples: &[i16],
    by: &Reciprocals,
    blocks: &mut [QuantisedBlock],
    [to_second, to_next]: [usize; 2],
) {
    let stride = samples.len() / 8;
    let lines: [&[i16]; 8] = std::array::from_fn(|y| &samples[y * stride..][..stride]);
    for first in (0..stride / 8 / L::LANES).map(|vector| vector * L::LANES) {
        let mut rows = [lanes.fill32(0); 8];
        for (row, line) in rows.iter_mut().zip(lines) {
            *row = load(&line[8 * first..][..8 * L::LANES]);
        }
        rows = butterfly(lanes, transposed(lanes, butterfly(lanes, transposed(lanes, rows), 11)), 15);
        for (y, row) in rows.iter_mut().enumerate() {
            let rounded = lanes.add16(lanes.abs16(*row), lanes.in_each_lane(load(&by.halves[8 * y..])));
            let product = lanes.high_half(rounded, lanes.in_each_lane(load(&by.factors[8 * y..])));
            *row = lanes.with_sign16(lanes.high_half(product, lanes.in_each_lane(load(&by.scales[8 * y..]))), *row);
        }
        let nonzero = nonzero(lanes, rows);
        for lane in 0..L::LANES {
            let block = &mut blocks[(first / 2 + lane / 2) * to_next + lane % 2 * to_second];
            for (stored, row) in block.coefficients.as_chunks_mut().0.iter_mut().zip(rows) {
                *stored = cast_slice::<_, [i16; 8]>(&[row])[lane];
            }
            block.nonzero = nonzero[lane];
        }
    }
}

#[inline(always)]
fn transposed<L: Lanes>(lanes: L, [a, b, c, d, e, f, g, h]: [L::V; 8]) -> [L::V; 8] {
    let (ab, cd, ef, gh) = (lanes.zip16(a, b), lanes.zip16(c, d), lanes.zip16(e, f), lanes.zip16(g, h));
    let top = [lanes.zip32(ab[0], cd[0]), lanes.zip32(ab[1], cd[1])];
    let bottom = [lanes.zip32(ef[0], gh[0]), lanes.zip32(ef[1], gh[1])];
    let ([a, b], [c, d]) = (lanes.zip64(top[0][0], bottom[0][0]), lanes.zip64(top[0][1], bottom[0][1]));
    let ([e, f], [g, h]) = (lanes.zip64(top[1][0], bottom[1][0]), lanes.zip64(top[1][1], bottom[1][1]));
    [a, b, c, d, e, f, g, h]
}

#[inline(always)]
fn butterfly<L: Lanes>(lanes: L, [a, b, c, d, e, f, g, h]: [L::V; 8], shift: i32) -> [L::V; 8] {
    let sums = [lanes.add16(a, h), lanes.add16(b, g), lanes.add16(c, f), lanes.add16(d, e)];
    let (outer, inner) = (lanes.add16(sums[0], sums[3]), lanes.add16(sums[1], sums[2]));
    let swings = lanes.zip16(lanes.sub16(sums[0], sums[3]), lanes.sub16(sums[1], sums[2]));
    let far = lanes.zip16(lanes.sub16(a, h), lanes.sub16(b, g));
    let near = lanes.zip16(lanes.sub16(c, f), lanes.sub16(d, e));
    let mut frequencies = [a; 8];
    for (frequency, sum) in [(0, lanes.add16(outer, inner)), (4, lanes.sub16(outer, inner))] {
        // Times 2^13 and descaled. The second pass's sums lie from -2^15 to 2^15 - 256.
        frequencies[frequency] =
            if shift == 11 { lanes.mul16(sum, lanes.fill16(4)) } else { lanes.scale16(sum, lanes.fill16(8192)) };
    }
    frequencies[2] = descaled(lanes, [(swings, [10703, 4433])], shift);
    frequencies[6] = descaled(lanes, [(swings, [4433, -10704])], shift);
    for (index, [a, b, c, d]) in ODD_WEIGHTS.into_iter().enumerate() {
        frequencies[2 * index + 1] = descaled(lanes, [(far, [a, b]), (near, [c, d])], shift);
    }
    frequencies
}

/// The sum of some zipped pairs, each with its weights, rounded to `shift` bits fewer.
#[inline(always)]
fn descaled<L: Lanes, const N: usize>(lanes: L, terms: [([L::V; 2], [i16; 2]); N], shift: i32) -> L::V {
    let mut sums = [lanes.fill32(1 << (shift - 1)); 2];
    for (pairs, [first, second]) in terms {
        for half in 0..2 {
            sums[half] = lanes.add_weighed(sums[half], pairs[half], first, second);
        }
    }
    lanes.pack32(lanes.shift32(sums[0], shift), lanes.shift32(sums[1], shift))
}

/// [`QuantisedBlock::nonzero`] for the block in each lane.
#[inline(always)]
fn nonzero<L: Lanes>(lanes: L, rows: [L::V; 8]) -> [u64; 4] {
    // For each pair of rows, where in it each coefficient lies, in zigzag order.
    let orders: [u8; 256] =
        table!(256, |at| if ZIGZAG[at % 64] as usize / 16 == at / 64 { ZIGZAG[at % 64] % 16 } else { 0x80 });
    let mut quarters = [lanes.fill32(0); 4];
    for (pair, orders) in cast::<_, [[__m128i; 4]; 4]>(orders).into_iter().enumerate() {
        let bytes = lanes.pack16(rows[2 * pair], rows[2 * pair + 1]);
        for (quarter, order) in quarters.iter_mut().zip(orders) {
            *quarter = lanes.or(*quarter, lanes.shuffle8(bytes, lanes.in_each_lane(order)));
        }
    }
    let mut nonzero = [!1; 4];
    for (index, quarter) in quarters.into_iter().enumerate() {
        let zeros = lanes.zero_bytes(quarter);
        for (lane, nonzero) in nonzero.iter_mut().enumerate() {
            *nonzero &= !((zeros >> (16 * lane) & 0xffff) << (16 * index));
        }
    }
    nonzero
}
