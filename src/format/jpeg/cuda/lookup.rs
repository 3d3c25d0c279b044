//! Huffman tables in the form that `kernels/jpeg_file.cuh` decodes by.
//!
//! The first ten bits find an entry: `coefficients covered << 9 | bits of the value << 5 | bits in all`. Where codes
//! are longer, it has 0 bits in all, and is half the offset of a second level that the next six bits index.

use crate::format::jpeg::tables::{HuffmanSpec, HuffmanWord};
use std::collections::HashMap;

const QUICK_BITS: u32 = 10;
const SECOND_BITS: u32 = 16 - QUICK_BITS;
/// For bits that are no code, or a symbol that 8-bit samples never need.
const BAD: u16 = entry(1, 15, 16);

/// The most that a table takes: 256 long codes fill half as many second levels.
pub(super) const MAX_TABLE_BYTES: usize = 2 * ((1 << QUICK_BITS) + (128 << SECOND_BITS));

const fn entry(advance: u16, size: u16, length: u16) -> u16 {
    advance << 9 | size << 5 | length
}

fn entry_for(word: HuffmanWord, is_ac: bool) -> u16 {
    let (zeros, size, len) = (u16::from(word.symbol >> 4), u16::from(word.symbol & 15), word.len as u16);
    match (is_ac, zeros, size) {
        (true, 0, 0) => entry(64, 0, len),
        (false, 0, 0..=11) | (true, 15, 0) | (true, _, 1..=10) => entry(zeros + 1, size, len + size),
        _ => BAD,
    }
}

/// The distinct tables of a group, end to end.
#[derive(Default)]
pub(super) struct LookupTables<'a> {
    pub entries: Vec<u16>,
    starts: HashMap<(&'a HuffmanSpec, bool), usize>,
}

impl<'a> LookupTables<'a> {
    /// Where the table for `spec` starts among the entries.
    pub fn start_of(&mut self, spec: &'a HuffmanSpec, is_ac: bool) -> usize {
        *self.starts.entry((spec, is_ac)).or_insert_with(|| append(&mut self.entries, spec, is_ac))
    }
}

fn append(entries: &mut Vec<u16>, spec: &HuffmanSpec, is_ac: bool) -> usize {
    let start = entries.len();
    entries.resize(start + (1 << QUICK_BITS), BAD);
    for word in spec.words() {
        let bits = (word.code as usize) << (16 - word.len);
        let quick = start + (bits >> SECOND_BITS);
        let (first, count) = if word.len <= QUICK_BITS {
            (quick, 1 << (QUICK_BITS - word.len))
        } else {
            if entries[quick] == BAD {
                entries[quick] = ((entries.len() - start) / 2) as u16;
                entries.resize(entries.len() + (1 << SECOND_BITS), BAD);
            }
            (start + 2 * usize::from(entries[quick]) + bits % (1 << SECOND_BITS), 1 << (16 - word.len))
        };
        entries[first..first + count].fill(entry_for(word, is_ac));
    }
    start
}
