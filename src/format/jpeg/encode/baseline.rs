//! Blocks in the standard Huffman codes.

use super::QuantisedBlock;
use super::bits::{BitBurst, ScanBits, value_bits};
use crate::backend::cpu::{Level, dispatch};
use crate::format::jpeg::frame::JpegFrame;
use crate::format::jpeg::tables::{HuffmanSpec, ZIGZAG};
use std::sync::LazyLock;

const END_OF_BLOCK: usize = 0x00;
const SIXTEEN_ZEROS: usize = 0xf0;

/// Entries hold bits above their count, which takes this many. A symbol's leaves room for its value, so the two add up.
pub(super) const COUNT_BITS: u32 = 5;

/// By a value's low 12 bits.
static VALUES: [u16; 4096] = {
    let (mut entries, mut value) = ([0; 4096], -2047);
    while value < 2048 {
        let (bits, size) = value_bits(value);
        entries[value as usize % 4096] = (bits << COUNT_BITS | size) as u16;
        value += 1;
    }
    entries
};

type SymbolEntries = [u32; 256];

/// For luma and chroma, DC and AC.
pub(super) type SymbolTables = [[SymbolEntries; 2]; 2];

static SYMBOLS: LazyLock<SymbolTables> = LazyLock::new(|| {
    let entries = |spec: HuffmanSpec| {
        let mut entries = [0; 256];
        for word in spec.words() {
            entries[usize::from(word.symbol)] = word.code << (word.symbol & 15) << COUNT_BITS | word.len;
        }
        entries
    };
    [0, 1].map(|slot| [HuffmanSpec::STANDARD_DC[slot], HuffmanSpec::STANDARD_AC[slot]].map(entries))
});

pub(super) struct BaselineCoder {
    level: Level,
    /// Of each block in an MCU.
    components: Vec<usize>,
}

impl BaselineCoder {
    pub fn new(level: Level, frame: &JpegFrame) -> Self {
        Self { level, components: frame.mcu_blocks().map(|(component, _)| component).collect() }
    }

    pub fn mcu_len(&self) -> usize {
        self.components.len()
    }

    /// Takes whole MCUs.
    pub fn code(&self, blocks: &[QuantisedBlock], last_dc: &mut [i16; 3], bits: &mut ScanBits) {
        let symbols = &*SYMBOLS;
        let blocks = blocks.iter().zip(self.components.iter().cycle()).map(|(block, &component)| {
            let dc = block.coefficients[0];
            (block, dc - std::mem::replace(&mut last_dc[component], dc), component > 0)
        });
        #[cfg(target_arch = "x86_64")]
        if let Some(proof) = self.level.avx512() {
            return super::baseline_avx512::code(proof, blocks, symbols, bits);
        }
        dispatch!(self.level, {
            for (block, dc_difference, is_chroma) in blocks {
                bits.burst(
                    #[inline(always)]
                    |burst| code_block(block, dc_difference, &symbols[usize::from(is_chroma)], burst),
                );
            }
        });
    }
}

#[inline(always)]
fn code_block(block: &QuantisedBlock, dc_difference: i16, [dc, ac]: &[SymbolEntries; 2], burst: &mut BitBurst) {
    let mut put = |entry: u32| burst.put((entry >> COUNT_BITS).into(), entry % (1 << COUNT_BITS));
    let with_value = |symbols: &SymbolEntries, zeros: usize, value: i16| {
        let value = VALUES[value as usize % 4096];
        symbols[(16 * zeros + usize::from(value % 16)) % 256] + u32::from(value)
    };
    put(with_value(dc, 0, dc_difference));
    let (mut left, mut next) = (block.nonzero, 1);
    while left != 0 {
        let index = left.trailing_zeros() as usize;
        let mut zeros = index - next;
        while zeros >= 16 {
            std::hint::cold_path();
            put(ac[SIXTEEN_ZEROS]);
            zeros -= 16;
        }
        put(with_value(ac, zeros, block.coefficients[usize::from(ZIGZAG[index]) % 64]));
        (left, next) = (left & (left - 1), index + 1);
    }
    put(if next < 64 { ac[END_OF_BLOCK] } else { 0 });
}
