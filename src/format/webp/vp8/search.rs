//! Choosing each macroblock's modes and levels, for the least error at a given price of a bit.

use super::coder::BIT;
use super::modes::{LARGE_MODES, MEAN, ModeCode, SMALL_MODES, predict_large, predict_small};
use super::planes::YuvPlane;
use super::tables::{AC_STEPS, DC_STEPS};
use super::tokens::{BlockKind, TokenStore};
use super::transform::{
    BlockLevels, BlockQuantiser, Pels, cosine_transform, reconstruct, squared_error, walsh_transform,
};
use std::array::from_fn;

/// Of a small block's modes, this many that predict it best are coded to see what they cost.
const TRIED_MODES: usize = 3;

/// The squared error that a bit is worth, for each squared step of the quantiser.
const BIT_WORTH: f32 = 0.025;

/// The modes of a frame must fit 512 KiB, with its header and the rounding of their costs. At the largest size this
/// still leaves each macroblock room to name the mean.
const MODE_BUDGET: u64 = (460 << 13) * BIT as u64;

/// What a macroblock shows its neighbour along one side. That decides the neighbour's odds.
#[derive(Clone, Copy, Default)]
struct Seam {
    modes: [u8; 4],
    /// 1 for each block that is not empty.
    luma: [u8; 4],
    chroma: [[u8; 2]; 2],
    means: u8,
}

/// Above, and left.
type Seams = [Seam; 2];

/// One way to code a macroblock's luma.
#[derive(Default)]
struct LumaTrial {
    modes: [u8; 16],
    /// Present if all blocks have one mode.
    means: Option<BlockLevels>,
    levels: [BlockLevels; 16],
    price: f32,
}

pub struct ModeSearch {
    planes: [YuvPlane; 3],
    luma: BlockQuantiser,
    means: BlockQuantiser,
    chroma: BlockQuantiser,
    /// The squared error that one unit of cost is worth.
    worth: f32,
    /// Of each small mode, by the modes above it and left of it.
    small_costs: [[[u32; SMALL_MODES]; SMALL_MODES]; SMALL_MODES],
    /// How much of the budget the macroblocks so far have left.
    mode_room: u64,
    /// Each with its odds.
    pub mode_bits: Vec<(u8, bool)>,
    pub tokens: TokenStore,
}

/// Where a small block lies, given the corner of its square and the blocks across that.
fn place_of([x, y]: [usize; 2], block: usize, across: usize) -> [usize; 2] {
    [x + block % across * 4, y + block / across * 4]
}

fn total_error(blocks: &[Pels], others: &[Pels]) -> u32 {
    blocks.iter().zip(others).map(|(block, other)| squared_error(block, other)).sum()
}

/// Gives a block's context, and leaves the block's own state in its place.
fn pass_on(above: &mut u8, left: &mut u8, levels: &BlockLevels) -> u8 {
    let context = *above + *left;
    [*above, *left] = [u8::from(!levels.is_empty()); 2];
    context
}

impl ModeSearch {
    /// `index` is the quantiser's.
    pub fn run(planes: [YuvPlane; 3], [across, down]: [usize; 2], index: usize) -> Self {
        let (dc_step, ac_step) = (DC_STEPS[index], AC_STEPS[index]);
        let mut search = Self {
            planes,
            luma: BlockQuantiser::new(dc_step, ac_step),
            means: BlockQuantiser::new(2 * dc_step, (ac_step * 155 / 100).max(8)),
            chroma: BlockQuantiser::new(dc_step.min(132), ac_step),
            worth: BIT_WORTH * f32::from(ac_step) * f32::from(ac_step) / BIT as f32,
            small_costs: from_fn(|above| {
                from_fn(|left| from_fn(|mode| ModeCode::small(mode as u8, above as u8, left as u8).cost()))
            }),
            mode_room: 0,
            mode_bits: Vec::new(),
            tokens: TokenStore::new(),
        };
        let mut above = vec![Seam::default(); across];
        for row in 0..down {
            search.planes[0].extend_above(16 * row);
            let mut left = Seam::default();
            for (column, above) in above.iter_mut().enumerate() {
                let mut seams = [*above, left];
                search.mode_room += MODE_BUDGET / (across * down) as u64;
                search.code_luma([16 * column, 16 * row], &mut seams);
                search.code_chroma([8 * column, 8 * row], &mut seams);
                [*above, left] = seams;
            }
            search.tokens.adapt();
        }
        search
    }

    fn put_mode(&mut self, code: ModeCode) {
        self.mode_room = self.mode_room.saturating_sub(code.cost().into());
        self.mode_bits.extend(code.bits());
    }

    /// Whether there is room for modes of this cost, and then for that of the colour.
    fn affords(&self, cost: u32) -> bool {
        u64::from(cost + BIT) <= self.mode_room
    }

    /// The mode whose prediction has the least `error`, with its name counted.
    fn best_large_mode(&self, code: fn(u8) -> ModeCode, error: impl Fn(usize) -> u32) -> u8 {
        let modes = (0..LARGE_MODES as u8).filter(|&mode| self.affords(code(mode).cost()));
        modes.min_by_key(|&mode| error(mode.into()) + (self.worth * code(mode).cost() as f32) as u32).unwrap_or(MEAN)
    }

    /// The levels of a block, or none if they are not worth their bits; and the price of that.
    fn priced_levels(
        &self,
        quantiser: &BlockQuantiser,
        kind: BlockKind,
        context: u8,
        coefficients: &[f32; 16],
    ) -> (BlockLevels, f32) {
        let priced = |levels| {
            (
                levels,
                quantiser.error(coefficients, &levels) + self.worth * self.tokens.cost(kind, context, &levels) as f32,
            )
        };
        let coded = priced(quantiser.quantise(coefficients));
        if coded.0.is_empty() {
            return coded;
        }
        let empty = priced(BlockLevels::default());
        if empty.1 < coded.1 { empty } else { coded }
    }

    fn code_luma(&mut self, corner: [usize; 2], seams: &mut Seams) {
        let source = from_fn(|block| self.planes[0].block(place_of(corner, block, 4)));
        let (whole, seen) = self.try_whole(corner, &source, *seams);
        let trial = self.try_split(corner, &source, *seams, whole.price).unwrap_or_else(|| {
            (0..16).for_each(|block| self.planes[0].set_block(place_of(corner, block, 4), &seen[block]));
            whole
        });

        let [above, left] = seams;
        self.put_mode(if trial.means.is_some() { ModeCode::luma(trial.modes[0]) } else { ModeCode::SPLIT });
        if let Some(means) = &trial.means {
            self.tokens.push(BlockKind::Means, pass_on(&mut above.means, &mut left.means, means), means);
        }
        let kind = if trial.means.is_some() { BlockKind::Detail } else { BlockKind::Luma };
        for (block, (&mode, levels)) in trial.modes.iter().zip(&trial.levels).enumerate() {
            let (x, y) = (block % 4, block / 4);
            if kind == BlockKind::Luma {
                self.put_mode(ModeCode::small(mode, above.modes[x], left.modes[y]));
            }
            (above.modes[x], left.modes[y]) = (mode, mode);
            self.tokens.push(kind, pass_on(&mut above.luma[x], &mut left.luma[y], levels), levels);
        }
    }

    /// One mode for all blocks, and what a decoder would then see.
    fn try_whole(
        &self,
        corner: [usize; 2],
        source: &[Pels; 16],
        [mut above, mut left]: Seams,
    ) -> (LumaTrial, [Pels; 16]) {
        let predictions = predict_large::<16, 16>(&self.planes[0], corner);
        let mode = self.best_large_mode(ModeCode::luma, |mode| total_error(source, &predictions[mode]));
        let prediction = &predictions[usize::from(mode)];
        let mut coefficients: [_; 16] = from_fn(|block| cosine_transform(&source[block], &prediction[block]));
        let means = walsh_transform(from_fn(|block| std::mem::take(&mut coefficients[block][0]) * 0.5));
        let means = self.means.quantise(&means);
        let seen_means = walsh_transform(self.means.restore(&means));

        let mut cost =
            ModeCode::luma(mode).cost() + self.tokens.cost(BlockKind::Means, above.means + left.means, &means);
        let mut trial = LumaTrial { modes: [mode; 16], means: Some(means), ..LumaTrial::default() };
        let seen = from_fn(|block| {
            let (above, left) = (&mut above.luma[block % 4], &mut left.luma[block / 4]);
            let (levels, _) = self.priced_levels(&self.luma, BlockKind::Detail, *above + *left, &coefficients[block]);
            cost += self.tokens.cost(BlockKind::Detail, pass_on(above, left, &levels), &levels);
            trial.levels[block] = levels;
            let mut restored = self.luma.restore(&levels);
            restored[0] = (seen_means[block] + 3) >> 3;
            reconstruct(restored, &prediction[block])
        });
        trial.price = total_error(source, &seen) as f32 + self.worth * cost as f32;
        (trial, seen)
    }

    /// A mode for each block, unless that comes to more than the price `to_beat`. It draws in the plane as it goes.
    fn try_split(
        &mut self,
        corner: [usize; 2],
        source: &[Pels; 16],
        [mut above, mut left]: Seams,
        to_beat: f32,
    ) -> Option<LumaTrial> {
        let (mut trial, mut mode_cost) = (LumaTrial::default(), ModeCode::SPLIT.cost());
        for (block, source) in source.iter().enumerate() {
            let (x, y, place) = (block % 4, block / 4, place_of(corner, block, 4));
            // The macroblock to the right is not yet coded, so the last column looks at the row above them both.
            let beyond = self.planes[0].above([place[0] + 4, if x == 3 { corner[1] } else { place[1] }]);
            let predictions = predict_small(&self.planes[0], place, beyond);
            let costs = &self.small_costs[usize::from(above.modes[x])][usize::from(left.modes[y])];
            let mut ranks: [u32; SMALL_MODES] = from_fn(|mode| {
                (squared_error(source, &predictions[mode]) + (self.worth * costs[mode] as f32) as u32) << 4
                    | mode as u32
            });
            let (mut best, context) = ((0, BlockLevels::default(), f32::INFINITY), above.luma[x] + left.luma[y]);
            for _ in 0..TRIED_MODES {
                let mode = (ranks.into_iter().fold(u32::MAX, u32::min) & 15) as usize;
                ranks[mode] = u32::MAX;
                let coefficients = cosine_transform(source, &predictions[mode]);
                let (levels, price) = self.priced_levels(&self.luma, BlockKind::Luma, context, &coefficients);
                let price = price + self.worth * costs[mode] as f32;
                if price < best.2 {
                    best = (mode, levels, price);
                }
                // The later modes predict worse, and cannot make up for it with fewer levels.
                if levels.is_empty() {
                    break;
                }
            }
            let (mode, levels, price) = best;
            (trial.price, mode_cost) = (trial.price + price, mode_cost + costs[mode]);
            if trial.price >= to_beat || !self.affords(mode_cost) {
                return None;
            }
            self.planes[0].set_block(place, &reconstruct(self.luma.restore(&levels), &predictions[mode]));
            pass_on(&mut above.luma[x], &mut left.luma[y], &levels);
            [trial.modes[block], above.modes[x], left.modes[y]] = [mode as u8; 3];
            trial.levels[block] = levels;
        }
        Some(trial)
    }

    fn code_chroma(&mut self, corner: [usize; 2], [above, left]: &mut Seams) {
        let sources =
            [1, 2].map(|plane| from_fn::<_, 4, _>(|block| self.planes[plane].block(place_of(corner, block, 2))));
        let predictions = [1, 2].map(|plane| predict_large::<8, 4>(&self.planes[plane], corner));
        let error = |mode: usize| (0..2).map(|plane| total_error(&sources[plane], &predictions[plane][mode])).sum();
        let mode = self.best_large_mode(ModeCode::chroma, error);
        self.put_mode(ModeCode::chroma(mode));
        for (plane, block) in (0..8).map(|index| (index / 4, index % 4)) {
            let (above, left) = (&mut above.chroma[plane][block % 2], &mut left.chroma[plane][block / 2]);
            let prediction = &predictions[plane][usize::from(mode)][block];
            let levels = self.chroma.quantise(&cosine_transform(&sources[plane][block], prediction));
            self.tokens.push(BlockKind::Chroma, pass_on(above, left, &levels), &levels);
            self.planes[plane + 1]
                .set_block(place_of(corner, block, 2), &reconstruct(self.chroma.restore(&levels), prediction));
        }
    }
}
