//! Huffman tables that give a code's length, its run of zeros and its value in one look-up.

use crate::format::jpeg::tables::{HuffmanSpec, HuffmanWord};
use std::sync::Arc;

/// A code and the value's bits after it. From the lowest byte: their length, the advance, and two bytes of offset.
///
/// The offset turns those bits, read as one number, into the value. It depends on the code and the value's first bit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct CodeEntry(pub u32);

impl CodeEntry {
    /// Stands for a code that needs [`CodeLookup::search`].
    pub const RARE: Self = Self(0);
    /// The longest that is not rare. Three of them and a look-up fit one load of bits.
    const MAX_COMMON_LEN: u32 = 15;
    /// The advance of an end of block, plus the bits of its count of blocks.
    pub const END: usize = 64;
    /// The advance of bits that are no code.
    pub const UNKNOWN: usize = 128;

    fn new(HuffmanWord { symbol, code, len }: HuffmanWord, is_ac: bool, is_positive: bool) -> Self {
        let (zeros, size) = (u32::from(symbol >> 4), u32::from(symbol & 15));
        let advance = if is_ac && size == 0 && zeros < 15 { Self::END as u32 + zeros } else { zeros + 1 };
        let excess = (code << size) + if is_positive { 0 } else { (1 << size) - 1 };
        Self(excess.wrapping_neg() << 16 | advance << 8 | (len + size))
    }

    #[inline(always)]
    pub fn len(self) -> u32 {
        self.0 & 0xff
    }

    /// The places in the block from the last coefficient to this one.
    #[inline(always)]
    pub fn advance(self) -> usize {
        usize::from((self.0 >> 8) as u8)
    }

    /// `bits` start with this code.
    #[inline(always)]
    pub fn value(self, bits: u64) -> i16 {
        (bits.wrapping_shr(self.0.wrapping_neg()) as u32).wrapping_add(self.0 >> 16) as i16
    }
}

/// `LEN` is a power of two, 2048 at most.
pub(super) struct CodeLookup<const LEN: usize> {
    common: [CodeEntry; LEN],
    /// For each length, the first 16 bits that start a longer code.
    limits: [u32; 16],
    /// For each length, a code's place among the symbols, less the code.
    starts: [u32; 16],
    symbols: [u8; 256],
    is_ac: bool,
}

pub(super) type DcLookup = CodeLookup<256>;
pub(super) type AcLookup = CodeLookup<AC_LEN>;
const AC_LEN: usize = 2048;

impl<const LEN: usize> CodeLookup<LEN> {
    const BITS: u32 = LEN.ilog2();

    pub fn new(spec: &HuffmanSpec, is_ac: bool) -> Self {
        let common = [CodeEntry::RARE; LEN];
        let mut lookup = Self { common, limits: [0; 16], starts: [0; 16], symbols: spec.symbols, is_ac };
        let (mut code, mut shorter) = (0_u32, 0_u32);
        for (index, count) in spec.counts.map(u32::from).into_iter().enumerate() {
            lookup.starts[index] = shorter.wrapping_sub(code);
            lookup.limits[index] = (code + count) << (15 - index);
            (code, shorter) = (2 * (code + count), shorter + count);
        }
        for word in spec.words().take_while(|word| word.len <= Self::BITS) {
            let (size, spare_bits) = (u32::from(word.symbol & 15), Self::BITS - word.len);
            if word.len + size <= CodeEntry::MAX_COMMON_LEN && (size == 0 || spare_bits > 0) {
                let entries = &mut lookup.common[(word.code << spare_bits) as usize..][..1 << spare_bits];
                let (negative, positive) = entries.split_at_mut(entries.len() / 2);
                negative.fill(CodeEntry::new(word, is_ac, false));
                positive.fill(CodeEntry::new(word, is_ac, true));
            }
        }
        lookup
    }

    #[inline(always)]
    pub fn common(&self, bits: u64) -> CodeEntry {
        self.common[(bits >> (64 - Self::BITS)) as usize]
    }

    /// Needs 17 bits.
    #[inline(always)]
    pub fn search(&self, bits: u64) -> CodeEntry {
        let index: u32 = self.limits.iter().map(|&limit| u32::from(limit <= (bits >> 48) as u32)).sum();
        let Some(start) = self.starts.get(index as usize) else {
            return CodeEntry((CodeEntry::UNKNOWN as u32) << 8 | 16);
        };
        let (code, len) = ((bits >> (63 - index)) as u32, index + 1);
        let symbol = self.symbols[usize::from(start.wrapping_add(code) as u8)];
        CodeEntry::new(HuffmanWord { symbol, code, len }, self.is_ac, (bits << len) >> 63 == 1)
    }
}

/// Two codes, where the first with its value and the start of the second fit a look-up. Else one.
#[derive(Clone, Copy)]
#[repr(align(8))]
pub(super) struct CodePair {
    /// The length and advance of both, and the value of the last.
    pub whole: CodeEntry,
    pub first_value: i16,
    pub first_advance: u8,
    pub first_len: u8,
}

impl CodePair {
    /// With a first of no bits, which puts a zero in the next place.
    #[inline(always)]
    pub fn single(whole: CodeEntry) -> Self {
        Self { whole, first_value: 0, first_advance: 1, first_len: 0 }
    }
}

/// For the AC codes of a sequential scan, whose speed is set by the wait for each look-up.
#[derive(Clone)]
pub(super) struct PairLookup {
    pairs: Arc<[CodePair; AC_LEN]>,
    pub singles: Arc<AcLookup>,
}

impl PairLookup {
    pub fn new(spec: &HuffmanSpec) -> Self {
        let singles = Arc::new(AcLookup::new(spec, true));
        let mut shared: Arc<[CodePair]> = singles.common.iter().map(|&entry| CodePair::single(entry)).collect();
        let (pairs, mut start) = (Arc::get_mut(&mut shared).expect("it is new"), 0);
        while let Some(&first) = singles.common.get(start) {
            let first_len = first.len();
            let count = (AC_LEN >> first_len).max(1);
            if first == CodeEntry::RARE || first.advance() >= CodeEntry::END || count == 1 {
                start += 1;
                continue;
            }
            let first_value = first.value((start as u64) << (64 - AcLookup::BITS));
            let (first_bits, first_advance) = ((start / count) as u32, first.advance() as u8);
            for (pair, seconds) in pairs[start..].iter_mut().zip(singles.common.chunks_exact(1 << first_len)) {
                let second = seconds[0];
                let is_known = second != CodeEntry::RARE && second == seconds[seconds.len() - 1];
                if is_known && first_len + second.len() <= CodeEntry::MAX_COMMON_LEN {
                    let whole =
                        CodeEntry((second.0 + (first.0 & 0xffff)).wrapping_sub(first_bits << second.len() << 16));
                    *pair = CodePair { whole, first_value, first_advance, first_len: first_len as u8 };
                }
            }
            start += count;
        }
        Self { pairs: shared.try_into().ok().expect("there is one for each"), singles }
    }

    #[inline(always)]
    pub fn common(&self, bits: u64) -> &CodePair {
        &self.pairs[(bits >> (64 - AcLookup::BITS)) as usize]
    }
}
