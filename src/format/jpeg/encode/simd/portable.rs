//! Colour conversion and the transform as plain loops, which the compiler vectorises as the target allows.

use super::Reciprocals;
use crate::format::jpeg::basis::ODD_WEIGHTS;
use crate::format::jpeg::encode::QuantisedBlock;
use crate::format::jpeg::tables::ZIGZAG;
use std::array::from_fn;

/// From RGB to Y, Cb and Cr, less 128.
#[inline(always)]
pub(super) fn convert(pixels: &[u8], [luma, blue, red]: [&mut [i16]; 3]) {
    for (((pixel, luma), blue), red) in pixels.as_chunks::<3>().0.iter().zip(luma).zip(blue).zip(red) {
        // Each component's weights add up to one or to nothing, so green drops out.
        let [r, g, b] = pixel.map(i32::from);
        let (r, b) = (r - g, b - g);
        *luma = (g - 128 + ((19595 * r + 7471 * b + 32768) >> 16)) as i16;
        *blue = ((32768 * b - 11059 * r + 32767) >> 16) as i16;
        *red = ((32768 * r - 5329 * b + 32767) >> 16) as i16;
    }
}

/// The block at the start of `samples`.
pub(super) fn forward(samples: &[i16], stride: usize, reciprocals: &Reciprocals) -> QuantisedBlock {
    let between = butterfly(from_fn(|x| from_fn(|y| samples[y * stride + x])), 11);
    let eightfold = butterfly(from_fn(|y| from_fn(|x| between[x][y])), 15);
    let high = |a: u16, b: u16| ((u32::from(a) * u32::from(b)) >> 16) as u16;
    let coefficients: [i16; 64] = from_fn(|place| {
        let value = eightfold[place / 8][place % 8];
        let rounded = value.unsigned_abs() + reciprocals.halves[place];
        let magnitude = high(high(rounded, reciprocals.factors[place]), reciprocals.scales[place]) as i16;
        if value < 0 { -magnitude } else { magnitude }
    });
    let nonzero = ZIGZAG.iter().rfold(0, |bits, &place| bits << 1 | u64::from(coefficients[usize::from(place)] != 0));
    QuantisedBlock { coefficients, nonzero: nonzero & !1 }
}

/// One pass over eight lanes.
#[inline(always)]
fn butterfly(values: [[i16; 8]; 8], shift: u32) -> [[i16; 8]; 8] {
    let mut out = [[0; 8]; 8];
    for lane in 0..8 {
        let sums: [i32; 4] = from_fn(|index| (values[index][lane] + values[7 - index][lane]).into());
        let differences: [i32; 4] = from_fn(|index| (values[index][lane] - values[7 - index][lane]).into());
        let (outer, inner, wide, narrow) = (sums[0] + sums[3], sums[1] + sums[2], sums[0] - sums[3], sums[1] - sums[2]);
        let even = [
            8192 * (outer + inner),
            10703 * wide + 4433 * narrow,
            8192 * (outer - inner),
            4433 * wide - 10704 * narrow,
        ];
        for (index, weights) in ODD_WEIGHTS.iter().enumerate() {
            let odd: i32 = weights.iter().zip(differences).map(|(&weight, value)| i32::from(weight) * value).sum();
            out[2 * index][lane] = ((even[index] + (1 << (shift - 1))) >> shift) as i16;
            out[2 * index + 1][lane] = ((odd + (1 << (shift - 1))) >> shift) as i16;
        }
    }
    out
}
