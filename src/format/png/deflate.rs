//! What writing and reading deflate share (RFC 1951).

/// Symbols below this are literals, and those above it are the lengths of matches.
pub(crate) const END_OF_BLOCK: usize = 256;
pub(crate) const LONGEST_CODE: usize = 15;

/// The Huffman code that deflate derives from its symbols' lengths. Codes of one length count up with their symbols.
#[derive(Default)]
pub(crate) struct CanonicalCode {
    /// How many symbols have each length.
    pub counts: [u16; LONGEST_CODE + 1],
    /// The first code of each length, first bit highest.
    pub first_codes: [u16; LONGEST_CODE + 1],
    /// Whether each string of bits starts with exactly one code.
    pub is_complete: bool,
}

impl CanonicalCode {
    pub fn new(lengths: &[u8]) -> Self {
        let (mut code, mut next) = (Self::default(), 0_u32);
        lengths.iter().for_each(|&length| code.counts[usize::from(length)] += 1);
        for length in 1..=LONGEST_CODE {
            code.first_codes[length] = next as u16;
            next = 2 * (next + u32::from(code.counts[length]));
        }
        Self { is_complete: next == 2 << LONGEST_CODE, ..code }
    }

    /// Calls `assign` for each symbol that has a length, with that length and its code, first bit lowest.
    #[inline]
    pub fn assign(&self, lengths: &[u8], mut assign: impl FnMut(usize, usize, u16)) {
        let mut next = self.first_codes;
        for (symbol, length) in lengths.iter().map(|&length| usize::from(length)).enumerate().filter(|pair| pair.1 > 0)
        {
            assign(symbol, length, next[length].reverse_bits() >> (16 - length));
            next[length] += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn codes_count_up_by_length_and_then_by_symbol() {
        let (lengths, mut codes) = ([3, 0, 1, 3, 2], Vec::new());
        let code = CanonicalCode::new(&lengths);
        code.assign(&lengths, |symbol, length, bits| codes.push((symbol, length, bits)));
        assert_eq!(codes, [(0, 3, 0b011), (2, 1, 0b0), (3, 3, 0b111), (4, 2, 0b01)]);
        assert!(
            code.is_complete && !CanonicalCode::new(&[1, 2]).is_complete && !CanonicalCode::new(&[1; 3]).is_complete
        );
    }
}
