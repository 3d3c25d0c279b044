//! What zlib's matches may gain over the Huffman coder, by a rule that `kernels/png_code_plan.cu` follows too.

use super::huffman::HuffmanPlan;

/// With fewer, the Huffman coder's long header is much of its output.
const FEW_LITERALS: u64 = 2048;

/// Repeats are looked for in so many stretches, each with so many overlapping words of eight bytes.
const STRETCHES: usize = 24;
const STRETCH: usize = 512;
/// Every word is remembered, but only one in so many is looked up.
const PROBE_STEP: usize = 4;
const HASH_BITS: u32 = 13;

/// What a match is taken to cost. Smooth photographs repeat only words that cost less.
const MATCH_BITS: u32 = 25;

/// Matches must save more than one bit in so many.
const OPEN_ONE_IN: u32 = 500;
const RICH_ONE_IN: u32 = 25;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum MatchProspect {
    /// The GPU encodes only such strips.
    Poor,
    /// It takes a trial to tell.
    Open,
    Rich,
}

impl MatchProspect {
    pub fn of(plan: &HuffmanPlan) -> Self {
        let literals: u64 = plan.counts[..256].iter().sum();
        // No code is shorter than a bit, which is too much for zeros as common as these.
        if literals < FEW_LITERALS || 4 * plan.counts[0] > 3 * literals {
            return Self::Open;
        }
        match weigh_repeats(plan) {
            (spent, saved) if saved * RICH_ONE_IN > spent => Self::Rich,
            (spent, saved) if saved * OPEN_ONE_IN > spent => Self::Open,
            _ => Self::Poor,
        }
    }
}

/// The bits that the code spends on some words that are not blank, and those that matches would save.
///
/// A slot keeps its first word, which the GPU's threads can find in any order.
fn weigh_repeats(HuffmanPlan { data, lengths, .. }: &HuffmanPlan) -> (u32, u32) {
    let words = data.len() - 7;
    let spacing = (words / STRETCHES).max(STRETCH);
    // Even steps could all land in one column.
    let starts = (0..STRETCHES).map(|index| index * spacing + index * 40503 % 65536 * (spacing - STRETCH) / 65536);
    let stretches =
        starts.filter(|&start| start < words).map(|start| (start, &data[start..words.min(start + STRETCH) + 7]));
    let slot =
        |word: [u8; 8]| (u64::from_le_bytes(word).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - HASH_BITS)) as usize;
    let mut firsts = [0_u32; 1 << HASH_BITS];
    for (start, stretch) in stretches.clone().rev() {
        stretch.array_windows().enumerate().rev().for_each(|(at, &word)| firsts[slot(word)] = (start + at) as u32);
    }
    let (mut spent, mut saved) = (0, 0);
    for (start, stretch) in stretches {
        for (at, &word) in stretch.array_windows().enumerate().step_by(PROBE_STEP).filter(|(_, word)| **word != [0; 8])
        {
            let bits: u32 = word.iter().map(|&byte| u32::from(lengths[usize::from(byte)])).sum();
            let first = firsts[slot(word)] as usize;
            let is_repeat = (first < start + at) & (data[first..first + 8] == word);
            (spent, saved) = (spent + bits, saved + u32::from(is_repeat) * bits.saturating_sub(MATCH_BITS));
        }
    }
    (spent, saved)
}
