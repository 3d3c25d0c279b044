//! One block's share of each kind of scan.

use super::lookup::{AcLookup, CodeEntry, CodeLookup, CodePair, DcLookup, PairLookup};
use super::window::{BitCursor, WindowBytes};
use super::{PairedBlock, slot};
use crate::format::jpeg::decode::scans::BlockFault;
use crate::format::jpeg::tables::ZIGZAG;

/// Each coefficient's slot, in the order that they are coded.
static SLOTS: [u8; 64] = {
    let (mut slots, mut index) = ([0; 64], 0);
    while index < 64 {
        slots[index] = slot(ZIGZAG[index] as usize) as u8;
        index += 1;
    }
    slots
};

#[inline(always)]
fn coefficient(block: &mut PairedBlock, index: usize) -> &mut i16 {
    &mut block[usize::from(SLOTS[index % 64]) % 64]
}

pub(super) struct BlockReader<'a> {
    pub bytes: &'a WindowBytes,
    pub cursor: &'a mut BitCursor,
}

/// A progressive scan's part of a block.
pub(super) struct BlockBand<'a> {
    pub band: [usize; 2],
    pub low_bit: u8,
    pub block: &'a mut PairedBlock,
    /// A bit for each of its coefficients, in the order that they are coded.
    pub nonzero: &'a mut u64,
    /// The blocks from this one on that have no more codes.
    pub ended_blocks: &'a mut u32,
}

impl BlockReader<'_> {
    /// Leaves 26 bits loaded.
    #[inline(always)]
    fn code<const LEN: usize>(&mut self, table: &CodeLookup<LEN>) -> Result<(usize, i16), BlockFault> {
        let mut entry = table.common(self.cursor.bits);
        self.cursor.load(self.bytes);
        if entry == CodeEntry::RARE {
            std::hint::cold_path();
            entry = table.search(self.cursor.bits);
        }
        let value = entry.value(self.cursor.bits);
        self.cursor.skip(entry.0);
        if entry.advance() == CodeEntry::UNKNOWN { Err(BlockFault::UnknownCode) } else { Ok((entry.advance(), value)) }
    }

    #[inline(always)]
    pub fn dc(&mut self, table: &DcLookup, last: &mut i16) -> Result<i16, BlockFault> {
        *last = last.wrapping_add(self.code(table)?.1);
        Ok(*last)
    }

    #[inline(always)]
    pub fn bit(&mut self) -> i16 {
        self.cursor.load(self.bytes);
        self.cursor.take(1) as i16
    }

    /// Each look-up uses the bits left from before a load, so that it does not wait for the load.
    #[inline(always)]
    pub fn sequential_ac(&mut self, table: &PairLookup, block: &mut PairedBlock) -> Result<(), BlockFault> {
        let (mut pair, mut index) = (*table.common(self.cursor.bits), 0);
        let (mut value, mut first_index);
        'block: loop {
            macro_rules! take_pair {
                () => {
                    first_index = index + usize::from(pair.first_advance);
                    (value, index) = (pair.whole.value(self.cursor.bits), index + pair.whole.advance());
                    self.cursor.skip(pair.whole.0);
                    if index >= 63 {
                        break 'block;
                    }
                    *coefficient(block, first_index) = pair.first_value;
                    *coefficient(block, index) = value;
                    pair = *table.common(self.cursor.bits);
                };
            }
            self.cursor.load(self.bytes);
            'common: {
                for _ in 0..3 {
                    if pair.whole == CodeEntry::RARE {
                        break 'common;
                    }
                    take_pair!();
                }
                continue 'block;
            }
            std::hint::cold_path();
            self.cursor.load(self.bytes);
            pair = CodePair::single(table.singles.search(self.cursor.bits));
            take_pair!();
        }
        let mut advance = pair.whole.advance();
        if first_index >= 63 && pair.first_len > 0 {
            // The first has ended the block, so the second was the next block's bits.
            self.cursor.position -= (pair.whole.len() - u32::from(pair.first_len)) as usize;
            self.cursor.load(self.bytes);
            (advance, index, value) = (pair.first_advance.into(), first_index, pair.first_value);
        } else {
            *coefficient(block, first_index) = pair.first_value;
        }
        match advance {
            CodeEntry::END..CodeEntry::UNKNOWN => {}
            CodeEntry::UNKNOWN => return Err(BlockFault::UnknownCode),
            _ if index == 63 => *coefficient(block, 63) = value,
            _ if value != 0 => return Err(BlockFault::Misplaced),
            _ => {}
        }
        Ok(())
    }

    /// The blocks, this one included, that an end of block with this advance stands for.
    #[inline(always)]
    fn ended_blocks(&mut self, advance: usize) -> u32 {
        let bits = (advance - CodeEntry::END) as u32;
        (1 << bits) + self.cursor.take(bits)
    }

    #[inline(always)]
    pub fn first_ac(&mut self, table: &AcLookup, part: BlockBand) -> Result<(), BlockFault> {
        let BlockBand { band: [first, last], low_bit, block, nonzero, ended_blocks } = part;
        let mut index = first - 1;
        if *ended_blocks > 0 {
            *ended_blocks -= 1;
            return Ok(());
        }
        while index < last {
            let (advance, value) = self.code(table)?;
            index += advance;
            if index <= last {
                *coefficient(block, index) = value << low_bit;
                *nonzero |= u64::from(value << low_bit != 0) << index;
            } else if advance >= CodeEntry::END {
                *ended_blocks = self.ended_blocks(advance) - 1;
            } else if value != 0 {
                return Err(BlockFault::Misplaced);
            }
        }
        Ok(())
    }

    #[inline(always)]
    pub fn refine_ac(&mut self, table: &AcLookup, part: BlockBand) -> Result<(), BlockFault> {
        let BlockBand { band: [first, last], low_bit, block, nonzero, ended_blocks } = part;
        let band = u64::MAX << first & u64::MAX >> (63 - last);
        // The places still ahead. Corrections come between the codes, but are gathered and applied in one loop.
        let (known, mut zeros) = (*nonzero & band, !*nonzero & band);
        let (mut uncorrected, mut corrections) = (known, 0);
        while *ended_blocks == 0 && zeros | uncorrected != 0 {
            let (advance, value) = self.code(table)?;
            if advance >= CodeEntry::END {
                *ended_blocks = self.ended_blocks(advance);
                break;
            }
            if value.abs() > 1 {
                return Err(BlockFault::Misplaced);
            }
            for _ in 1..advance {
                zeros &= zeros.wrapping_sub(1);
            }
            let before = zeros.wrapping_sub(1) & !zeros;
            self.gather((uncorrected & before).count_ones(), &mut corrections);
            if zeros != 0 {
                *coefficient(block, zeros.trailing_zeros() as usize) = value << low_bit;
                *nonzero |= u64::from(value != 0) << zeros.trailing_zeros();
            } else if value != 0 {
                return Err(BlockFault::Misplaced);
            }
            (uncorrected, zeros) = (uncorrected & !before, zeros & zeros.wrapping_sub(1));
        }
        *ended_blocks = ended_blocks.saturating_sub(1);
        self.gather(uncorrected.count_ones(), &mut corrections);
        let (mut left, mut corrections) = (known, corrections.unbounded_shl(64 - known.count_ones()));
        while corrections != 0 {
            let coefficient = coefficient(block, left.trailing_zeros() as usize);
            let step = (*coefficient >> 15 | 1) << low_bit;
            *coefficient = coefficient.wrapping_add(step & (corrections as i64 >> 63) as i16);
            (left, corrections) = (left & (left - 1), corrections << 1);
        }
        Ok(())
    }

    /// Appends up to 63 bits to `gathered`.
    #[inline(always)]
    fn gather(&mut self, mut count: u32, gathered: &mut u64) {
        while count > 32 {
            self.cursor.load(self.bytes);
            (*gathered, count) = (*gathered << 32 | u64::from(self.cursor.take(32)), count - 32);
        }
        self.cursor.load(self.bytes);
        *gathered = *gathered << count | u64::from(self.cursor.take(count));
    }
}
