//! From a 4x4 block to its levels, and back. Only the way back is fixed to the bit.

use std::array::from_fn;
use std::ops::{Add, Sub};

/// By rows.
pub type Pels = [u8; 16];

/// The order in which coefficients are coded.
const ZIGZAG: [usize; 16] = [0, 1, 4, 8, 5, 2, 3, 6, 9, 12, 13, 10, 7, 11, 14, 15];

/// A coefficient is rounded up only from this fraction on, since small levels are cheaper.
const ROUNDS_UP_FROM: [f32; 2] = [0.55, 0.62];

const MAX_LEVEL: f32 = 2047.0;

/// Applies `line` down each column, and then along each row.
#[inline(always)]
fn both_ways<T: Copy>(block: [T; 16], line: impl Fn([T; 4]) -> [T; 4]) -> [T; 16] {
    let turn = |block: [T; 16]| {
        let lines: [[T; 4]; 4] = from_fn(|x| line(from_fn(|y| block[4 * y + x])));
        from_fn(|at| lines[at / 4][at % 4])
    };
    turn(turn(block))
}

/// Of what the `prediction` misses. Coefficients are twice those of an orthonormal transform.
pub fn cosine_transform(pels: &Pels, prediction: &Pels) -> [f32; 16] {
    const COS: f32 = 1.306_563;
    const SIN: f32 = 0.541_196;
    let halved = from_fn(|at| f32::from(i16::from(pels[at]) - i16::from(prediction[at])) * 0.5);
    both_ways(halved, |[a, b, c, d]| {
        let (outer, inner) = (a - d, b - c);
        [(a + d) + (b + c), COS * outer + SIN * inner, (a + d) - (b + c), SIN * outer - COS * inner]
    })
}

pub fn reconstruct(coefficients: [i32; 16], prediction: &Pels) -> Pels {
    if coefficients == [0; 16] {
        return *prediction;
    }
    let (cos, sin) = (|value: i32| value + ((value * 20091) >> 16), |value: i32| (value * 35468) >> 16);
    let eighths = both_ways(coefficients, |[a, b, c, d]| {
        let (outer, inner) = (cos(b) + sin(d), sin(b) - cos(d));
        [a + c + outer, a - c + inner, a - c - inner, a + c - outer]
    });
    from_fn(|at| (i32::from(prediction[at]) + ((eighths[at] + 4) >> 3)).clamp(0, 255) as u8)
}

/// The transform of a macroblock's 16 means. Done twice, it multiplies by 16.
pub fn walsh_transform<T: Copy + Add<Output = T> + Sub<Output = T>>(block: [T; 16]) -> [T; 16] {
    both_ways(block, |[a, b, c, d]| [(a + d) + (b + c), (a - d) + (b - c), (a + d) - (b + c), (a - d) - (b - c)])
}

pub fn squared_error(pels: &Pels, other: &Pels) -> u32 {
    let square = |(&a, &b): (&u8, &u8)| (i32::from(a) - i32::from(b)).pow(2) as u32;
    pels.iter().zip(other).map(square).sum()
}

/// A block's quantised coefficients, by rows.
#[derive(Clone, Copy, Default)]
pub struct BlockLevels([i16; 16]);

impl BlockLevels {
    /// In the order of coding, and how many of them reach the last that is not 0.
    pub fn scanned(&self) -> ([i16; 16], usize) {
        let scanned = ZIGZAG.map(|at| self.0[at]);
        let used = (0..16).fold(0_u32, |mask, at| mask | u32::from(scanned[at] != 0) << at);
        (scanned, (u32::BITS - used.leading_zeros()) as usize)
    }

    pub fn is_empty(&self) -> bool {
        self.0 == [0; 16]
    }
}

pub struct BlockQuantiser {
    steps: [i16; 16],
    inverses: [f32; 16],
}

impl BlockQuantiser {
    pub fn new(dc_step: u16, ac_step: u16) -> Self {
        let steps = from_fn(|at| if at == 0 { dc_step } else { ac_step } as i16);
        Self { steps, inverses: steps.map(|step| 1.0 / f32::from(step)) }
    }

    pub fn quantise(&self, coefficients: &[f32; 16]) -> BlockLevels {
        // Adding this leaves the nearest integer in the low bits. Unlike `as`, it vectorises.
        const SHIFT: f32 = 12_582_912.0;
        BlockLevels(from_fn(|at| {
            let size = coefficients[at].abs() * self.inverses[at] + (0.5 - ROUNDS_UP_FROM[at.min(1)]);
            let size = if size < MAX_LEVEL { size } else { MAX_LEVEL };
            (size.copysign(coefficients[at]) + SHIFT).to_bits() as i16
        }))
    }

    pub fn restore(&self, levels: &BlockLevels) -> [i32; 16] {
        from_fn(|at| i32::from(levels.0[at]) * i32::from(self.steps[at]))
    }

    /// The squared error in the pixels that `levels` leave.
    pub fn error(&self, coefficients: &[f32; 16], levels: &BlockLevels) -> f32 {
        let restored = self.restore(levels);
        let squares: [f32; 16] = from_fn(|at| coefficients[at] - restored[at] as f32).map(|error| error * error);
        let columns: [f32; 4] = from_fn(|x| (squares[x] + squares[x + 4]) + (squares[x + 8] + squares[x + 12]));
        columns.iter().sum::<f32>() / 4.0
    }
}
