//! The literals and matches of a deflate block.

use super::WINDOW;
use super::code::{Codes, DISTANCES, LENGTHS};
use super::input::{Bits, low_bits};
use super::repeat::{COPY, repeat};
use super::shortcuts::{AHEAD, LazyShortcuts};
use crate::backend::cpu::Simd;
use crate::format::png::deflate::END_OF_BLOCK;

/// The room that [`read`] needs past its `end`.
pub(super) const SLACK: usize = AHEAD + COPY;

/// Adds to `output` after `written`, until that reaches `end` or the input runs low.
/// Returns whether the block ended first.
#[inline(always)]
pub(super) fn read<S: Simd>(
    simd: S,
    codes: &Codes,
    shortcuts: &mut LazyShortcuts,
    mut bits: Bits,
    output: &mut [u8],
    written: &mut usize,
    end: usize,
) -> Result<bool, &'static str> {
    const BAD_CODE: &str = "a bad code";
    loop {
        // Shortcuts do not check distances, so they wait until none can be too far.
        if *written >= WINDOW {
            *written = shortcuts.of(codes).follow(simd, &mut bits, &mut output[..end + AHEAD - 1], *written);
        }
        if *written >= end || *bits.position / 8 >= bits.limit {
            return Ok(false);
        }
        let word = bits.peek();
        let (symbol, code_bits) = codes.literals_and_lengths.decode(word).ok_or(BAD_CODE)?;
        *bits.position += code_bits;
        if symbol < END_OF_BLOCK {
            output[*written] = symbol as u8;
            *written += 1;
        } else if symbol == END_OF_BLOCK {
            return Ok(true);
        } else {
            let (len, distance, match_bits) = read_match(codes, symbol, word >> code_bits).ok_or(BAD_CODE)?;
            *bits.position += match_bits;
            repeat(&mut output[written.checked_sub(distance).ok_or("a match before its start")?..], distance, len);
            *written += len;
        }
    }
}

/// The length and distance of a match, and how many of the `bits` after its first `symbol` they take.
#[inline(always)]
fn read_match(codes: &Codes, symbol: usize, bits: u64) -> Option<(usize, usize, usize)> {
    let &(least, len_bits) = LENGTHS.get(symbol - END_OF_BLOCK - 1)?;
    let len = usize::from(least) + low_bits(bits, len_bits.into());
    let (symbol, code_bits) = codes.distances.decode(bits >> len_bits)?;
    let (&(least, extra), used) = (DISTANCES.get(symbol)?, usize::from(len_bits) + code_bits);
    Some((len, usize::from(least) + low_bits(bits >> used, extra.into()), used + usize::from(extra)))
}
