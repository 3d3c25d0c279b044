//! A block's levels as bits, and the odds that suit a picture's.

use super::coder::{BIT, BoolCoder, bit_cost};
use super::tables::{LEVEL_ODDS, UNCHANGED_ODDS};
use super::transform::BlockLevels;

const NODES: usize = 11;
const CONTEXTS: usize = 3;
const BANDS: usize = 8;

/// The odds that a header may set. A slot past them stands for fixed odds.
const ADAPTIVE: usize = 4 * BANDS * CONTEXTS * NODES;
const SLOTS: usize = ADAPTIVE + 256;

/// By a level's place in its block.
const BAND_OF: [usize; 17] = [0, 1, 2, 3, 6, 4, 5, 6, 6, 6, 6, 6, 6, 6, 6, 7, 7];

/// Sizes from 5 up: where each range starts, and the odds of the bits that give the rest.
const RANGES: [(u16, &[u8]); 6] = [
    (5, &[159]),
    (7, &[165, 145]),
    (11, &[173, 148, 140]),
    (19, &[176, 155, 140, 135]),
    (35, &[180, 157, 141, 134, 130]),
    (67, &[254, 254, 243, 230, 196, 177, 153, 140, 133, 130, 129]),
];

#[derive(Clone, Copy, PartialEq)]
pub enum BlockKind {
    /// Luma whose mean is coded among the `Means`.
    Detail,
    Means,
    Chroma,
    Luma,
}

/// Gives each bit of a block, with the slot of its odds. `levels` end at the last that is not 0, and `context` counts
/// the blocks above it and left of it that are not empty.
#[inline(always)]
fn spell(kind: BlockKind, context: u8, levels: &[i16], mut put: impl FnMut(usize, bool)) {
    let tree_at =
        |place: usize, context: usize| ((kind as usize * BANDS + BAND_OF[place]) * CONTEXTS + context) * NODES;
    let first = usize::from(kind == BlockKind::Detail);
    let (mut tree, mut may_end) = (tree_at(first, context.into()), true);
    for (place, &level) in levels.iter().enumerate().skip(first) {
        let size = level.unsigned_abs();
        let mut branch = |node: usize, bit: bool| {
            put(tree + node, bit);
            bit
        };
        if may_end {
            branch(0, true);
        }
        if branch(1, size > 0) && branch(2, size > 1) {
            if !branch(3, size > 4) {
                _ = branch(4, size > 2) && branch(5, size > 3);
            } else {
                let range = RANGES.partition_point(|(start, _)| *start <= size) - 1;
                let last_node = if branch(6, range > 1) { 9 + usize::from(branch(8, range > 3)) } else { 7 };
                branch(last_node, range % 2 == 1);
                let (start, odds) = RANGES[range];
                for (bit, &odds) in odds.iter().rev().enumerate().rev() {
                    put(ADAPTIVE + usize::from(odds), (size - start) >> bit & 1 == 1);
                }
            }
        }
        if size > 0 {
            put(ADAPTIVE + 128, level < 0);
        }
        (tree, may_end) = (tree_at(place + 1, usize::from(size).min(2)), size > 0);
    }
    if levels.len() < 16 {
        put(tree, false);
    }
}

/// The blocks of a picture so far. They are written last, with the odds that they turned out to have.
pub struct TokenStore {
    /// For each block: its kind, its context, and how many `levels` it has.
    blocks: Vec<(BlockKind, u8, u8)>,
    levels: Vec<i16>,
    /// By slot, and then by bit.
    counts: Vec<[u64; 2]>,
    costs: Vec<[u32; 2]>,
    odds: Vec<u8>,
}

impl TokenStore {
    pub fn new() -> Self {
        let odds = LEVEL_ODDS.into_iter().chain(0..=255).collect();
        let mut store =
            Self { blocks: Vec::new(), levels: Vec::new(), counts: vec![[0; 2]; SLOTS], costs: Vec::new(), odds };
        store.adapt();
        store
    }

    pub fn cost(&self, kind: BlockKind, context: u8, levels: &BlockLevels) -> u32 {
        let ((scanned, len), mut cost) = (levels.scanned(), 0);
        spell(kind, context, &scanned[..len], |slot, bit| cost += self.costs[slot][usize::from(bit)]);
        cost
    }

    pub fn push(&mut self, kind: BlockKind, context: u8, levels: &BlockLevels) {
        let (scanned, len) = levels.scanned();
        spell(kind, context, &scanned[..len], |slot, bit| self.counts[slot][usize::from(bit)] += 1);
        self.blocks.push((kind, context, len as u8));
        self.levels.extend(&scanned[..len]);
    }

    /// Takes the odds of the blocks so far, wherever that saves more than saying so costs.
    pub fn adapt(&mut self) {
        for (slot, &[zeros, ones]) in self.counts[..ADAPTIVE].iter().enumerate() {
            let seen = (256 * zeros).checked_div(zeros + ones).unwrap_or(0).clamp(1, 255) as u8;
            let cost = |odds, is_new: bool| {
                let saying = bit_cost(UNCHANGED_ODDS[slot], is_new) + u32::from(is_new) * 8 * BIT;
                zeros * u64::from(bit_cost(odds, false)) + ones * u64::from(bit_cost(odds, true)) + u64::from(saying)
            };
            self.odds[slot] = if cost(seen, true) < cost(LEVEL_ODDS[slot], false) { seen } else { LEVEL_ODDS[slot] };
        }
        self.costs = self.odds.iter().map(|&odds| [false, true].map(|bit| bit_cost(odds, bit))).collect();
    }

    pub fn write_odds(&self, header: &mut BoolCoder) {
        for (slot, &odds) in self.odds[..ADAPTIVE].iter().enumerate() {
            let is_new = odds != LEVEL_ODDS[slot];
            header.put(UNCHANGED_ODDS[slot], is_new);
            header.put_number(odds, if is_new { 8 } else { 0 });
        }
    }

    pub fn into_partition(self) -> Vec<u8> {
        let (mut coder, mut rest) = (BoolCoder::new(), &self.levels[..]);
        for (kind, context, len) in self.blocks {
            let levels;
            (levels, rest) = rest.split_at(len.into());
            spell(kind, context, levels, |slot, bit| coder.put(self.odds[slot], bit));
        }
        coder.finish()
    }
}
