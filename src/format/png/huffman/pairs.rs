//! Coding small literals two at a time.

use super::{BitString, BitWriter, LiteralCoder, MAX_CODE_BITS, join};
use std::ops::Range;

/// The codes of two small residuals, from -32 to 31, by the low six bits of each.
pub(super) struct Pairs {
    codes: [[u32; 64]; 64],
    lengths: [[u8; 64]; 64],
}

impl Pairs {
    #[inline(always)]
    pub fn new(code: impl Fn(usize) -> BitString) -> Self {
        let small: [BitString; 64] =
            std::array::from_fn(|low_bits| code(if low_bits < 32 { low_bits } else { low_bits + 192 }));
        let (firsts, first_lengths) = (small.map(|code| code.0 as u32), small.map(|code| code.1));
        let mut pairs = Self { codes: [[0; 64]; 64], lengths: [[0; 64]; 64] };
        for ((codes, lengths), second) in pairs.codes.iter_mut().zip(&mut pairs.lengths).zip(small) {
            for first in 0..64 {
                codes[first] = firsts[first] | (second.0 as u32) << first_lengths[first];
                lengths[first] = (first_lengths[first] + second.1) as u8;
            }
        }
        pairs
    }

    /// The code of eight literals, if all are small and it fits one write.
    #[inline(always)]
    fn code(&self, literals: &[u8; 8]) -> Option<BitString> {
        let word = u64::from_le_bytes(*literals);
        let indices = word & 0x003f_003f_003f_003f | word >> 2 & 0x0fc0_0fc0_0fc0_0fc0;
        let pair = |place: u32| -> BitString {
            let index = usize::from((indices >> (16 * place)) as u16);
            (self.codes.as_flattened()[index].into(), self.lengths.as_flattened()[index].into())
        };
        let code = join(join(pair(0), pair(1)), join(pair(2), pair(3)));
        let are_small = (word ^ word << 1) & 0xc0c0_c0c0_c0c0_c0c0 == 0;
        (are_small && code.1 <= 4 * MAX_CODE_BITS).then_some(code)
    }
}

impl LiteralCoder for Pairs {
    #[inline(always)]
    fn put_most(&self, bits: &mut BitWriter, data: &[u8], literals: Range<usize>) -> Range<usize> {
        let mut left = &data[literals.clone()];
        while let Some(eight) = left.first_chunk().and_then(|eight| self.code(eight)) {
            bits.put(eight);
            left = &left[8..];
        }
        literals.end - left.len()..literals.end
    }
}
