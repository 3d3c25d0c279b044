//! Deflate for photographs: a Huffman code made for the data, and no matches but runs of zeros.
//!
//! Filtered photographs are noise, in which a search for matches takes most of zlib's time and gains nothing.
//! `kernels/png_code*` write the same bytes.

use super::deflate::{CanonicalCode, END_OF_BLOCK};
use crate::format::code_lengths::code_lengths;
use std::ops::Range;

/// Four codes and a pending byte fit in 64 bits.
const MAX_CODE_BITS: u32 = 14;
pub(super) const SYMBOLS: usize = 286;
const LONGEST_MATCH: usize = 258;

/// Zeros are looked for in aligned groups of this many.
const RUN_GROUP: usize = 16;

/// In longer data, only a sample of the literals is counted.
const MAX_FULLY_COUNTED: usize = 64 << 10;

/// About how many more bytes [`write_header`] takes than zlib, which spells lengths in a code of their own.
pub(super) const HEADER_EXCESS: usize = 120;

/// Shorter data does not repay making [`Pairs`].
const MIN_PAIRED: usize = 8 << 10;

/// The room that [`compress`] needs for `len` bytes.
pub(super) fn bound(len: usize) -> usize {
    2 * len + 512
}

/// Data with its runs found and its code made.
pub(super) struct HuffmanPlan<'a> {
    pub data: &'a [u8],
    runs: Vec<Range<usize>>,
    pub counts: [u64; SYMBOLS],
    pub lengths: [u8; SYMBOLS],
}

impl<'a> HuffmanPlan<'a> {
    #[inline(always)]
    pub fn of(data: &'a [u8]) -> Self {
        let runs = zero_runs(data);
        let counts = count_symbols(data, &runs);
        Self { data, runs, counts, lengths: code_lengths(&counts, MAX_CODE_BITS) }
    }
}

/// Writes a block that is not the last and ends on a whole byte. Returns its size.
#[inline(always)]
pub(super) fn compress(HuffmanPlan { data, runs, lengths, .. }: HuffmanPlan, out: &mut [u8]) -> usize {
    let mut codes = [0; SYMBOLS];
    CanonicalCode::new(&lengths).assign(&lengths, |symbol, _, code| codes[symbol] = code);
    let mut bits = BitWriter { out, len: 0, pending: 0, pending_bits: 0 };
    write_header(&mut bits, &lengths);
    let code = |symbol: usize| (u64::from(codes[symbol]), u32::from(lengths[symbol]));
    let pairs = (data.len() >= MIN_PAIRED).then(|| Pairs::new(code));
    let mut position = 0;
    for run in runs {
        let mut literals = &data[position..run.start];
        while let Some(four) = literals.first_chunk::<4>() {
            literals = &literals[4..];
            let pair = |index: usize| join(code(four[index].into()), code(four[index + 1].into()));
            bits.put(join(pair(0), pair(2)));
            if let Some(pairs) = &pairs {
                while let Some(eight) = literals.first_chunk().and_then(|eight| pairs.code(eight)) {
                    bits.put(eight);
                    literals = &literals[8..];
                }
            }
        }
        for &literal in literals {
            bits.put(code(literal.into()));
        }
        for (symbol, extra) in matches(run.len()) {
            // One more zero bit says that the distance is 1.
            bits.put(join(code(symbol), (extra.0, extra.1 + 1)));
        }
        position = run.end;
    }
    bits.put(code(END_OF_BLOCK));
    // An empty stored block pads to a whole byte.
    bits.put((0, 3));
    bits.put((0, bits.pending_bits.wrapping_neg() % 8));
    bits.put((0xffff_0000, 32));
    bits.len
}

/// Some bits, the first lowest, and their number.
type BitString = (u64, u32);

#[inline(always)]
fn join(low: BitString, high: BitString) -> BitString {
    (low.0 | high.0.wrapping_shl(low.1), low.1 + high.1)
}

/// The codes of two small residuals, from -32 to 31, by the low six bits of each.
struct Pairs {
    codes: [[u32; 64]; 64],
    lengths: [[u8; 64]; 64],
}

impl Pairs {
    #[inline(always)]
    fn new(code: impl Fn(usize) -> BitString) -> Self {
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

/// The zeros that repeat the byte before them, and last an empty run at the end of the data.
#[inline(always)]
fn zero_runs(data: &[u8]) -> Vec<Range<usize>> {
    let groups = data.as_chunks::<RUN_GROUP>().0;
    let (mut runs, mut next) = (Vec::new(), 0);
    while let Some(skipped) = groups[next..].iter().position(|group| *group == [0; RUN_GROUP]) {
        let first = next + skipped;
        next = first + groups[first..].iter().take_while(|group| **group == [0; RUN_GROUP]).count();
        let before = first.checked_sub(1).map_or(0, |index| u128::from_le_bytes(groups[index]).leading_zeros() / 8);
        let after = groups.get(next).map_or(0, |&group| u128::from_le_bytes(group).trailing_zeros() / 8);
        runs.push(first * RUN_GROUP - before as usize + 1..next * RUN_GROUP + after as usize);
    }
    runs.push(data.len()..data.len());
    runs
}

/// The length symbols that cover a run, each with its extra bits and their number.
#[inline(always)]
fn matches(mut len: usize) -> impl Iterator<Item = (usize, BitString)> {
    std::iter::from_fn(move || {
        // No match is shorter than 3, so none may leave less.
        let taken = if len > LONGEST_MATCH { LONGEST_MATCH.min(len - 3) } else { len };
        len -= taken;
        let excess = taken.checked_sub(3)?;
        let extra_bits = (excess | 4).ilog2() - 2;
        let symbol = 257 + 4 * extra_bits as usize + (excess >> extra_bits);
        let extra = (excess as u64 & ((1 << extra_bits) - 1), extra_bits);
        Some(if taken == LONGEST_MATCH { (SYMBOLS - 1, (0, 0)) } else { (symbol, extra) })
    })
}

#[inline(always)]
fn count_symbols(data: &[u8], runs: &[Range<usize>]) -> [u64; SYMBOLS] {
    const SAMPLE: usize = 16;
    const STEP: usize = 17;
    let is_sampled = data.len() > MAX_FULLY_COUNTED;
    let mut counts = [u64::from(is_sampled); SYMBOLS];
    counts[END_OF_BLOCK] = 1;
    // Several tables, since increments of one counter wait for each other.
    let mut tables = [[0_u64; 256]; 4];
    let mut count = |literals: &[u8], weight: u64| {
        literals.iter().enumerate().for_each(|(index, &literal)| tables[index % 4][usize::from(literal)] += weight);
    };
    let (mut position, mut next_sample) = (0, 0);
    for run in runs {
        if !is_sampled {
            count(&data[position..run.start], 1);
        }
        while is_sampled && next_sample < run.start {
            let sample = next_sample.max(position)..run.start.min(next_sample + SAMPLE);
            count(data.get(sample).unwrap_or_default(), STEP as u64);
            next_sample += SAMPLE * STEP;
        }
        matches(run.len()).for_each(|(symbol, _)| counts[symbol] += 1);
        position = run.end;
    }
    (0..256).for_each(|literal| counts[literal] += tables.iter().map(|table| table[literal]).sum::<u64>());
    counts
}

#[inline(always)]
fn write_header(bits: &mut BitWriter, lengths: &[u8; SYMBOLS]) {
    // A dynamic block with all literal and length codes, 2 distance codes and all 19 codes for lengths.
    for field in [(0b100, 3), (SYMBOLS as u64 - 257, 5), (1, 5), (15, 4)] {
        bits.put(field);
    }
    // Lengths are spelled in four bits each, without the three repeat codes that lead the list.
    for index in 0..19 {
        bits.put((if index < 3 { 0 } else { 4 }, 3));
    }
    for length in lengths.iter().chain(&[1, 1]) {
        bits.put(((length.reverse_bits() >> 4).into(), 4));
    }
}

struct BitWriter<'a> {
    out: &'a mut [u8],
    len: usize,
    pending: u64,
    pending_bits: u32,
}

impl BitWriter<'_> {
    /// Takes up to 56 bits. Storing eight bytes every time spares a branch.
    #[inline(always)]
    fn put(&mut self, (value, count): BitString) {
        self.pending |= value << self.pending_bits;
        self.pending_bits += count;
        self.out[self.len..self.len + 8].copy_from_slice(&self.pending.to_le_bytes());
        self.len += self.pending_bits as usize / 8;
        self.pending >>= self.pending_bits & 56;
        self.pending_bits %= 8;
    }
}
