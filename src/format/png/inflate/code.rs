//! A deflate block's two Huffman codes, and what their symbols stand for (RFC 1951).

use super::broken;
use super::input::Bits;
use crate::error::Result;
use crate::format::png::deflate::{CanonicalCode, LONGEST_CODE};

const SYMBOLS: usize = 288;

/// The least value of a symbol, and how many bits follow it to add to that.
pub(super) type SymbolRange = (u16, u8);

/// From symbol 257 on.
pub(super) const LENGTHS: [SymbolRange; 29] = {
    let mut spans = spans(3, 4);
    spans[28] = (258, 0);
    spans
};
pub(super) const DISTANCES: [SymbolRange; 30] = spans(1, 2);

/// After two groups without extra bits, each group of symbols has one more.
const fn spans<const N: usize>(mut least: u16, group: usize) -> [SymbolRange; N] {
    let (mut spans, mut symbol) = ([(0, 0); N], 0);
    while symbol < N {
        let extra = (symbol / group).saturating_sub(1) as u8;
        spans[symbol] = (least, extra);
        (least, symbol) = (least + (1 << extra), symbol + 1);
    }
    spans
}

/// A symbol and its code, first bit lowest.
#[derive(Clone, Copy, Default)]
pub(super) struct Word {
    pub symbol: u16,
    pub code: u16,
}

/// Codes of up to log2(`TABLE`) bits are looked up; longer ones are searched for.
pub(super) struct DecodingTable<const TABLE: usize> {
    /// 16 times the symbol plus its length, or 0.
    table: [u16; TABLE],
    /// By length, then by symbol.
    words: [Word; SYMBOLS],
    /// For each length: where its words start, and the first of their codes, first bit highest.
    starts: [u16; LONGEST_CODE + 2],
    first_codes: [u16; LONGEST_CODE + 1],
}

impl<const TABLE: usize> Default for DecodingTable<TABLE> {
    fn default() -> Self {
        let words = [Word::default(); SYMBOLS];
        Self { table: [0; TABLE], words, starts: [0; LONGEST_CODE + 2], first_codes: [0; LONGEST_CODE + 1] }
    }
}

impl<const TABLE: usize> DecodingTable<TABLE> {
    const TABLE_BITS: usize = TABLE.ilog2() as usize;

    fn set(&mut self, lengths: &[u8]) -> Result<()> {
        let canonical = CanonicalCode::new(lengths);
        for length in 1..=LONGEST_CODE {
            self.starts[length + 1] = self.starts[length] + canonical.counts[length];
        }
        // Only a code of one word, or none, may leave bits unused.
        let used = self.starts[LONGEST_CODE + 1];
        if !canonical.is_complete && (used > 1 || used != canonical.counts[1]) {
            return Err(broken("a bad Huffman code"));
        }
        self.first_codes = canonical.first_codes;
        let mut places = self.starts;
        canonical.assign(lengths, |symbol, length, code| {
            self.words[usize::from(places[length])] = Word { symbol: symbol as u16, code };
            places[length] += 1;
        });
        // Doubling the table repeats the shorter codes for each value of the new bit.
        self.table[0] = 0;
        for length in 1..=Self::TABLE_BITS {
            self.table.copy_within(..1 << (length - 1), 1 << (length - 1));
            for word in &self.words[self.starts[length].into()..self.starts[length + 1].into()] {
                self.table[usize::from(word.code)] = 16 * word.symbol + length as u16;
            }
        }
        Ok(())
    }

    pub fn words_of(&self, length: usize) -> &[Word] {
        &self.words[self.starts[length].into()..self.starts[length + 1].into()]
    }

    /// The symbol that `bits` start with, and its length.
    #[inline(always)]
    pub fn decode(&self, bits: u64) -> Option<(usize, usize)> {
        match self.table[bits as usize % TABLE] {
            0 => self.search((bits as u16).reverse_bits()),
            entry => Some((usize::from(entry / 16), usize::from(entry % 16))),
        }
    }

    fn search(&self, highest_first: u16) -> Option<(usize, usize)> {
        (Self::TABLE_BITS + 1..=LONGEST_CODE).find_map(|length| {
            let place = (highest_first >> (16 - length)).wrapping_sub(self.first_codes[length]);
            Some((self.words_of(length).get(usize::from(place))?.symbol.into(), length))
        })
    }
}

#[derive(Default)]
pub(super) struct Codes {
    pub literals_and_lengths: DecodingTable<1024>,
    pub distances: DecodingTable<256>,
    pub are_fixed: bool,
}

impl Codes {
    pub fn set_fixed(&mut self) -> Result<()> {
        self.are_fixed = true;
        self.literals_and_lengths.set(&[&[8; 144][..], &[9; 112], &[7; 24], &[8; 8]].concat())?;
        self.distances.set(&[5; 32])
    }

    /// Reads the header of a dynamic block.
    pub fn read(&mut self, bits: &mut Bits) -> Result<()> {
        const ORDER: [usize; 19] = [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15];
        let bad_header = || broken("a bad block header");
        self.are_fixed = false;
        let (literals, distances, spelled) = (bits.take(5) + 257, bits.take(5) + 1, bits.take(4) + 4);
        if literals > 257 + LENGTHS.len() || distances > DISTANCES.len() {
            return Err(bad_header());
        }
        let (mut spelling_lengths, mut spelling) = ([0; ORDER.len()], DecodingTable::<128>::default());
        ORDER[..spelled].iter().for_each(|&symbol| spelling_lengths[symbol] = bits.take(3) as u8);
        spelling.set(&spelling_lengths)?;

        let (lengths, mut filled) = (&mut [0; SYMBOLS + 32][..literals + distances], 0);
        while filled < lengths.len() {
            let (symbol, length) = spelling.decode(bits.peek()).ok_or_else(bad_header)?;
            *bits.position += length;
            let (value, repeats) = match symbol {
                16 => (*lengths[..filled].last().ok_or_else(bad_header)?, 3 + bits.take(2)),
                17 => (0, 3 + bits.take(3)),
                18 => (0, 11 + bits.take(7)),
                _ => {
                    (lengths[filled], filled) = (symbol as u8, filled + 1);
                    continue;
                }
            };
            lengths.get_mut(filled..filled + repeats).ok_or_else(bad_header)?.fill(value);
            filled += repeats;
        }
        self.literals_and_lengths.set(&lengths[..literals])?;
        self.distances.set(&lengths[literals..])
    }
}
