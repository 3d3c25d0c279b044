//! VP8's arithmetic coder, and what it spends on a bit.

use std::sync::LazyLock;

/// Costs count in these parts of a bit.
pub const BIT: u32 = 256;

/// `odds` is the probability of a 0, in 256ths.
pub fn bit_cost(odds: u8, bit: bool) -> u32 {
    static COSTS: LazyLock<[u32; 257]> = LazyLock::new(|| {
        std::array::from_fn(|share| (libm::log2(256.0 / share.max(1) as f64) * f64::from(BIT)) as u32)
    });
    COSTS[if bit { 256 - usize::from(odds) } else { odds.into() }]
}

pub struct BoolCoder {
    bytes: Vec<u8>,
    /// The bottom of the interval: its lowest `8 + pending` bits, and above them any carry into `bytes`.
    low: u32,
    pending: u32,
    /// From 128 to 255.
    range: u32,
}

impl BoolCoder {
    pub fn new() -> Self {
        Self { bytes: Vec::new(), low: 0, pending: 0, range: 255 }
    }

    #[inline]
    pub fn put(&mut self, odds: u8, bit: bool) {
        let split = 1 + (((self.range - 1) * u32::from(odds)) >> 8);
        let (low, range) = if bit { (self.low + split, self.range - split) } else { (self.low, split) };
        let shift = range.leading_zeros() - 24;
        (self.low, self.range, self.pending) = (low << shift, range << shift, self.pending + shift);
        if self.pending >= 8 {
            self.settle_byte();
        }
    }

    fn settle_byte(&mut self) {
        let top = self.low >> self.pending;
        if top > 0xff {
            for byte in self.bytes.iter_mut().rev() {
                *byte = byte.wrapping_add(1);
                if *byte != 0 {
                    break;
                }
            }
        }
        self.bytes.push(top as u8);
        (self.low, self.pending) = (self.low - (top << self.pending), self.pending - 8);
    }

    /// A number of so many `bits`, highest first, at even odds.
    pub fn put_number(&mut self, number: u8, bits: u32) {
        (0..bits).rev().for_each(|bit| self.put(128, number >> bit & 1 == 1));
    }

    pub fn finish(mut self) -> Vec<u8> {
        // Decoders read ahead.
        (0..4).for_each(|_| self.put_number(0, 8));
        self.bytes
    }
}
