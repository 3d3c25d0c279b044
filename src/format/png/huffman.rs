//! Deflate for photographs: a Huffman code made for the data, and no matches but runs of zeros.
//!
//! Filtered photographs are noise, in which a search for matches takes most of zlib's time and gains nothing.
//! `kernels/png_code*` write the same bytes.

#[cfg(target_arch = "x86_64")]
mod avx512;
mod pairs;

use super::deflate::{CanonicalCode, END_OF_BLOCK};
use crate::backend::cpu::{Level, dispatch};
use crate::format::code_lengths::code_lengths;
use pairs::Pairs;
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

/// The room that [`compress`] needs for `len` bytes, with some for what it writes ahead.
pub(super) fn bound(len: usize) -> usize {
    2 * len + 512
}

/// Data with its runs found and its code made.
struct HuffmanPlan<'a> {
    data: &'a [u8],
    runs: Vec<Range<usize>>,
    lengths: [u8; SYMBOLS],
}

impl<'a> HuffmanPlan<'a> {
    #[inline(always)]
    fn of(data: &'a [u8]) -> Self {
        let runs = zero_runs(data);
        Self { data, lengths: code_lengths(&count_symbols(data, &runs), MAX_CODE_BITS), runs }
    }
}

/// Writes a block that is not the last and ends on a whole byte. Returns its size.
pub(super) fn compress(level: Level, data: &[u8], out: &mut [u8]) -> usize {
    let (plan, mut codes) = (dispatch!(level, HuffmanPlan::of(data)), [0; SYMBOLS]);
    CanonicalCode::new(&plan.lengths).assign(&plan.lengths, |symbol, _, code| codes[symbol] = code);
    let code = |symbol: usize| (u64::from(codes[symbol]), u32::from(plan.lengths[symbol]));
    #[cfg(target_arch = "x86_64")]
    if let Some(proof) = level.avx512() {
        return proof.run(
            #[inline(always)]
            |proof| write_block(&plan, code, Some(&avx512::VectorCode::new(proof, code)), out),
        );
    }
    dispatch!(level, write_block(&plan, code, (data.len() >= MIN_PAIRED).then(|| Pairs::new(code)).as_ref(), out))
}

/// A way to code many literals at once.
trait LiteralCoder {
    /// Puts as many of the first `literals` in `data` as it can, and returns the others.
    fn put_most(&self, bits: &mut BitWriter, data: &[u8], literals: Range<usize>) -> Range<usize>;
}

#[inline(always)]
fn write_block(
    HuffmanPlan { data, runs, lengths }: &HuffmanPlan,
    code: impl Fn(usize) -> BitString,
    coder: Option<&impl LiteralCoder>,
    out: &mut [u8],
) -> usize {
    let mut bits = BitWriter { out, len: 0, pending: 0, pending_bits: 0 };
    write_header(&mut bits, lengths);
    let mut position = 0;
    for run in runs {
        let mut literals = position..run.start;
        loop {
            if let Some(coder) = coder {
                literals = coder.put_most(&mut bits, data, literals);
            }
            let Some(four) = data[literals.clone()].first_chunk::<4>() else { break };
            let pair = |index: usize| join(code(four[index].into()), code(four[index + 1].into()));
            bits.put(join(pair(0), pair(2)));
            literals.start += 4;
        }
        for &literal in &data[literals] {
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

/// The zeros that repeat the byte before them, and last an empty run at the end of the data.
#[inline(always)]
fn zero_runs(data: &[u8]) -> Vec<Range<usize>> {
    let groups = data.as_chunks::<RUN_GROUP>().0;
    // Where blank groups start and end, in turn. Masks spare a wrong guess at each.
    let (mut edges, mut last) = (Vec::new(), 0);
    for (index, some) in groups.chunks(64).enumerate() {
        let mut blank = 0;
        for (place, group) in some.iter().enumerate() {
            blank |= u64::from(*group == [0; RUN_GROUP]) << place;
        }
        let mut changes = blank ^ (blank << 1 | last);
        last = blank >> 63;
        while changes != 0 {
            edges.push(64 * index + changes.trailing_zeros() as usize);
            changes &= changes - 1;
        }
    }
    // It ends a run that is still open, and else is left over.
    edges.push(groups.len());
    let widen = |&[first, next]: &[usize; 2]| {
        let before = first.checked_sub(1).map_or(0, |index| u128::from_le_bytes(groups[index]).leading_zeros() / 8);
        let after = groups.get(next).map_or(0, |&group| u128::from_le_bytes(group).trailing_zeros() / 8);
        first * RUN_GROUP - before as usize + 1..next * RUN_GROUP + after as usize
    };
    let mut runs = Vec::with_capacity(edges.len() / 2 + 1);
    runs.extend(edges.as_chunks().0.iter().map(widen));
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
    let step = if is_sampled { STEP } else { 1 };
    let mut counts = [u64::from(is_sampled); SYMBOLS];
    counts[END_OF_BLOCK] = 1;
    // Several tables, since increments of one counter wait for each other.
    let mut tables = [[0_u64; 256]; 4];
    let (samples, rest) = data.as_chunks::<SAMPLE>();
    let mut count =
        |bytes: &[u8]| bytes.iter().enumerate().for_each(|(index, &byte)| tables[index % 4][usize::from(byte)] += 1);
    for sample in samples.iter().step_by(step) {
        count(sample);
    }
    count(if samples.len().is_multiple_of(step) { rest } else { &[] });
    // Counting whole samples and then taking off the runs' zeros spares a wrong guess at each run.
    let counted_before =
        |end: usize| if is_sampled { end / (SAMPLE * STEP) * SAMPLE + SAMPLE.min(end % (SAMPLE * STEP)) } else { end };
    let mut in_runs = 0;
    for run in runs {
        in_runs += counted_before(run.end) - counted_before(run.start);
        matches(run.len()).for_each(|(symbol, _)| counts[symbol] += 1);
    }
    (0..256)
        .for_each(|literal| counts[literal] += step as u64 * tables.iter().map(|table| table[literal]).sum::<u64>());
    counts[0] -= (step * in_runs) as u64;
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::image::random::Random;

    /// Literals of up to `bits` bits, in stretches of any length up to 200, between runs of zeros.
    fn literals_and_runs(len: usize, bits: u32) -> Vec<u8> {
        let (mut random, mut data) = (Random(len as u64), Vec::new());
        while data.len() < len {
            data.extend((0..random.below(200)).map(|_| (random.next() as i8 >> (8 - bits)) as u8));
            data.resize(data.len() + (random.below(600) >> random.below(8)), 0);
        }
        data.truncate(len);
        data
    }

    fn cases() -> impl Iterator<Item = Vec<u8>> {
        let lens = (1..200).chain([1024, 2048, 9000, MAX_FULLY_COUNTED + 1, 272 * 300 + 5, 200_000]);
        lens.flat_map(|len| [1, 4, 7, 8].map(|bits| literals_and_runs(len, bits))).chain([vec![0; 2048], vec![0; 2063]])
    }

    #[test]
    fn every_level_writes_the_same_bytes_and_they_inflate() {
        for data in cases() {
            let by_level = Vec::from_iter(Level::available().into_iter().map(|level| {
                let mut out = vec![0xa5; bound(data.len())];
                let len = compress(level, &data, &mut out);
                out[..len].to_vec()
            }));
            assert!(by_level.iter().all(|coded| *coded == by_level[0]), "{}", data.len());
            let (mut zlib, mut inflated) = (zlib_rs::Inflate::new(false, 15), vec![1; data.len() + 1]);
            zlib.decompress(&by_level[0], &mut inflated, zlib_rs::InflateFlush::NoFlush).unwrap();
            assert!(inflated[..zlib.total_out() as usize] == data, "{}", data.len());
        }
    }

    #[test]
    fn the_sampled_bytes_outside_runs_are_counted() {
        for data in cases() {
            let (runs, is_sampled) = (zero_runs(&data), data.len() > MAX_FULLY_COUNTED);
            let mut literals = Vec::from_iter(data.iter().map(Some));
            runs.iter().for_each(|run| literals[run.clone()].fill(None));
            let (mut expected, step) = ([u64::from(is_sampled); 256], if is_sampled { 17 } else { 1 });
            for &&literal in literals.chunks(16).step_by(step).flatten().flatten() {
                expected[usize::from(literal)] += step as u64;
            }
            assert_eq!(count_symbols(&data, &runs)[..256], expected, "{}", data.len());
        }
    }
}
