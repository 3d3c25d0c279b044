//! The fax codings (ITU-T T.4 and T.6). The `fax` crate has their codes, but decodes only some of the kinds.

use super::chunk::{ChunkBytes, ChunkStream};
use crate::error::Result;
use fax::BitReader;
use fax::maps::{Mode, black, mode, white};
use std::convert::Infallible;
use std::io::{self, BufRead};

/// A line ends with at least this many zeros, and a one. No other code has as many.
const END_OF_LINE_ZEROS: u8 = 11;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum FaxKind {
    /// Run lengths alone, with each row padded to a multiple of so many bits.
    Runs { aligned_to: u64 },
    /// Each row follows an end of line. If `two_dimensional`, a bit then says whether it is coded on its own.
    Group3 { two_dimensional: bool },
    /// Each row is coded against the one above.
    Group4,
}

/// The bits of a chunk, followed by zeros.
struct FaxBits {
    input: ChunkBytes,
    /// The next bits, from the highest.
    word: u64,
    /// How many of them are the chunk's. It is negative once more were taken than there are.
    valid: i64,
    taken: u64,
    failure: Option<io::Error>,
}

impl FaxBits {
    fn refill(&mut self) {
        while self.valid <= 32 && self.failure.is_none() {
            match self.input.fill_buf() {
                Ok([]) => return,
                Ok(bytes) => {
                    let bytes = &bytes[..bytes.len().min(4)];
                    for &byte in bytes {
                        self.word |= u64::from(byte) << (56 - self.valid);
                        self.valid += 8;
                    }
                    let len = bytes.len();
                    self.input.consume(len);
                }
                Err(error) => self.failure = Some(error),
            }
        }
    }

    fn skip(&mut self, bits: u8) {
        self.word <<= bits;
        self.valid -= i64::from(bits);
        self.taken += u64::from(bits);
        if self.valid < 16 {
            self.refill();
        }
    }

    fn is_at_end_of_line(&self) -> bool {
        self.word.leading_zeros() >= END_OF_LINE_ZEROS.into()
    }

    fn skip_past_end_of_line(&mut self) {
        while !self.is_at_end_of_line() {
            self.skip(1);
        }
        while self.valid > 0 && self.word >> 63 == 0 {
            self.skip(1);
        }
        self.skip(1);
    }

    /// The length of a run: any number of codes for multiples of 64, and one for the rest.
    fn run(&mut self, is_black: bool) -> Option<u32> {
        let mut run = 0_u32;
        loop {
            let part = if is_black { black::decode(self) } else { white::decode(self) }?;
            run = run.checked_add(part.into())?;
            if part < 64 {
                return Some(run);
            }
        }
    }
}

impl BitReader for FaxBits {
    type Error = Infallible;

    fn peek(&self, bits: u8) -> Option<u16> {
        Some(((self.word >> 48) >> (16 - bits)) as u16)
    }

    fn consume(&mut self, bits: u8) -> Result<(), Infallible> {
        self.skip(bits);
        Ok(())
    }

    fn bits_to_byte_boundary(&self) -> u8 {
        (self.taken.wrapping_neg() % 8) as u8
    }
}

pub(super) struct FaxStream {
    bits: FaxBits,
    kind: FaxKind,
    width: u32,
    /// Where the colour changes, in this row and the one above. A row starts white.
    changes: Vec<u32>,
    above: Vec<u32>,
    has_ends_of_line: bool,
    /// Whether a fault has left no way to find the next row.
    is_lost: bool,
    has_good_rows: bool,
}

impl FaxStream {
    pub fn new(input: ChunkBytes, kind: FaxKind, width: u32) -> Self {
        let mut bits = FaxBits { input, word: 0, valid: 0, taken: 0, failure: None };
        bits.refill();
        let (changes, above) = Default::default();
        Self { bits, kind, width, changes, above, has_ends_of_line: false, is_lost: false, has_good_rows: false }
    }

    fn decode_row(&mut self) -> Option<()> {
        match self.kind {
            FaxKind::Runs { aligned_to } => {
                self.bits.skip((self.bits.taken.wrapping_neg() % aligned_to) as u8);
                self.decode_runs()
            }
            FaxKind::Group3 { two_dimensional } => {
                // Some writers leave out the ends of lines altogether.
                let is_marked = self.bits.is_at_end_of_line();
                let follows_junk = self.has_ends_of_line && !is_marked;
                self.has_ends_of_line |= is_marked;
                if self.has_ends_of_line {
                    self.bits.skip_past_end_of_line();
                }
                let stands_alone = !two_dimensional || self.bits.peek(1) == Some(1);
                self.bits.skip(two_dimensional.into());
                if stands_alone { self.decode_runs() } else { self.decode_differences() }.filter(|()| !follows_junk)
            }
            FaxKind::Group4 => self.decode_differences(),
        }
    }

    fn is_black(&self) -> bool {
        self.changes.len() % 2 == 1
    }

    /// Two changes in one place are none, which keeps the list no longer than the row.
    fn change_at(&mut self, x: u32) -> Option<u32> {
        if self.changes.pop_if(|last| *last == x).is_none() {
            self.changes.push(x.min(self.width));
        }
        (x <= self.width).then_some(x)
    }

    fn run_from(&mut self, x: u32) -> Option<u32> {
        // A failed code would eat the zeros by which the next row is found.
        let run = if self.bits.is_at_end_of_line() { None } else { self.bits.run(self.is_black()) }?;
        self.change_at(x.saturating_add(run))
    }

    fn decode_runs(&mut self) -> Option<()> {
        let mut x = 0;
        while x < self.width {
            x = self.run_from(x)?;
        }
        Some(())
    }

    fn decode_differences(&mut self) -> Option<()> {
        // T.4's a0, and the first place where b1 may lie: only a row's first change may lie at a0 itself.
        let (mut x, mut from) = (0, 0);
        let mut index = 0;
        while x < self.width {
            while index > 0 && self.above[index - 1] >= from {
                index -= 1;
            }
            while self.above.get(index).is_some_and(|&change| change < from) {
                index += 1;
            }
            let opposite = index + (index + self.changes.len()) % 2;
            let [b1, b2] = [opposite, opposite + 1].map(|at| self.above.get(at).copied().unwrap_or(self.width));
            x = match if self.bits.is_at_end_of_line() { Mode::EOF } else { mode::decode(&mut self.bits)? } {
                Mode::Pass => b2,
                Mode::Vertical(shift) => self.change_at(b1.checked_add_signed(shift.into()).filter(|&to| to >= x)?)?,
                Mode::Horizontal => self.run_from(x).and_then(|x| self.run_from(x))?,
                Mode::Extension | Mode::EOF => return None,
            };
            from = x + 1;
        }
        Some(())
    }
}

impl ChunkStream for FaxStream {
    fn fill(&mut self, rows: &mut [u8]) -> Result<()> {
        rows.fill(0);
        for row in rows.chunks_mut(self.width.div_ceil(8) as usize) {
            if self.is_lost {
                break;
            }
            std::mem::swap(&mut self.changes, &mut self.above);
            self.changes.clear();
            let is_good = self.decode_row().is_some() && self.bits.valid >= 0;
            self.has_good_rows |= is_good;
            if !is_good {
                self.is_lost = !self.has_ends_of_line || self.bits.valid <= 0;
                let input = &self.bits.input;
                if self.bits.failure.is_some() || self.is_lost && (input.is_cut || !self.has_good_rows) {
                    let failure = self.bits.failure.take();
                    return Err(input.error(failure.unwrap_or_else(|| io::Error::other("its fax data is not valid"))));
                }
                input.damaged("some rows of its fax data are faulty or missing");
            }
            for run in self.changes.chunks(2) {
                blacken(
                    row,
                    run[0] as usize,
                    run.get(1).copied().unwrap_or(if is_good { self.width } else { 0 }) as usize,
                );
            }
        }
        Ok(())
    }
}

/// Sets the bits from `start` up to `end`.
fn blacken(row: &mut [u8], start: usize, end: usize) {
    if start >= end {
        return;
    }
    let (head, tail) = (0xff >> (start % 8), 0xff << (7 - (end - 1) % 8));
    match &mut row[start / 8..=(end - 1) / 8] {
        [first, middle @ .., last] => {
            *first |= head;
            middle.fill(0xff);
            *last |= tail;
        }
        only => only[0] |= head & tail,
    }
}
