//! libjpeg-turbo's estimates for the low frequencies that a progressive file's scans have left unfinished.
//!
//! Such files are rare, so this has no tuned twin.

use super::ScanInput;
use crate::error::Result;
use crate::format::jpeg::tables::ZIGZAG;
use crate::memory;

/// Weights, in 256ths, for the DCs of the 5 by 5 blocks about a block.
type DcWeights = [[i16; 5]; 5];

const NONE: [i16; 5] = [0; 5];

/// For the first ten coefficients in zigzag order, where scans have given nothing of them but the DC.
const FROM_DC_ALONE: [DcWeights; 10] = {
    let slope = [[-1, -1, 0, 1, 1], [-3, 13, 0, -13, 3], [-3, 38, 0, -38, 3], [-3, 13, 0, -13, 3], [-1, -1, 0, 1, 1]];
    let curve = [NONE, [0, 2, -5, 2, 0], [1, 7, -14, 7, 1], [0, 2, -5, 2, 0], NONE];
    let twist = [[-1, 0, 0, 0, 1], [0, 9, 0, -9, 0], NONE, [0, -9, 0, 9, 0], [1, 0, 0, 0, -1]];
    let wave = [NONE, [0, 1, 0, -1, 0], [0, 2, 0, -2, 0], [0, 1, 0, -1, 0], NONE];
    let mixed = [NONE, [0, 1, -3, 1, 0], NONE, [0, -1, 3, -1, 0], NONE];
    let (far, near) = ([-2, -6, -8, -6, -2], [-6, 6, 42, 6, -6]);
    let mean = [far, near, [-8, 42, 152, 42, -8], near, far];
    [mean, slope, upright(slope), upright(curve), twist, curve, wave, mixed, upright(mixed), upright(wave)]
};

/// For the five after the DC, where they have given more.
const WITH_SOME_AC: [DcWeights; 5] = {
    let slope = [NONE, NONE, [-7, 50, 0, -50, 7], NONE, NONE];
    let curve = [NONE, NONE, [-1, 13, -24, 13, -1], NONE, NONE];
    let twist = [[0, -1, 0, 1, 0], [-1, 10, 0, -10, 1], NONE, [1, -10, 0, 10, -1], [0, 1, 0, -1, 0]];
    [slope, upright(slope), upright(curve), twist, curve]
};

const fn upright(weights: DcWeights) -> DcWeights {
    let (mut transposed, mut index) = (weights, 0);
    while index < 25 {
        transposed[index / 5][index % 5] = weights[index % 5][index / 5];
        index += 1;
    }
    transposed
}

/// After the last scan. `block_at` finds a component's block by its column and row, and `slot` a coefficient in it.
pub(super) fn estimate_missing(
    input: &ScanInput,
    component: usize,
    blocks: &mut [[i16; 64]],
    block_at: impl Fn(usize, usize) -> usize,
    slot: fn(usize) -> usize,
) -> Result<()> {
    let (frame, low_bits) = (&input.header.frame, &input.scans.low_bits[component]);
    let quantisers = &input.scans.quantisers[..frame.components.len()];
    let lacks_a_step = quantisers.iter().any(|steps| ZIGZAG[..10].iter().any(|&place| steps[usize::from(place)] == 0));
    if lacks_a_step || low_bits[1..6] == [Some(0); 5] {
        return Ok(());
    }
    let (first, kernels) = if low_bits[1..10] == [None; 9] { (0, &FROM_DC_ALONE[..]) } else { (1, &WITH_SOME_AC[..]) };
    let ([across, down], steps) = (frame.blocks(component), &quantisers[component]);
    let (tall, mcus_down) = (frame.components[component].sampling[1], frame.mcus()[1]);
    let mut dcs: Vec<i16> = memory::zeroed(across * tall * mcus_down)?;
    dcs.iter_mut().enumerate().for_each(|(index, dc)| *dc = blocks[block_at(index % across, index / across)][0]);

    for y in 0..down {
        // libjpeg-turbo finds the edges as if every row of MCUs had as many lines as this one.
        let lines = tall.min(down - y / tall * tall);
        let above = y / tall * lines + y % tall;
        let (top, bottom) = (y - above.min(2), y + (lines * mcus_down - 1 - above).min(2));
        for x in 0..across {
            let dc = |column: usize, row: usize| {
                dcs[(y + row).saturating_sub(2).clamp(top, bottom) * across
                    + (x + column).saturating_sub(2).min(across - 1)]
            };
            let around: [i64; 25] = std::array::from_fn(|index| dc(index % 5, index / 5).into());
            for (index, weights) in (first..).zip(kernels) {
                let place = usize::from(ZIGZAG[index]);
                let coefficient = &mut blocks[block_at(x, y)][slot(place)];
                if index > 0 && *coefficient != 0 {
                    continue;
                }
                let sum: i64 =
                    weights.as_flattened().iter().zip(around).map(|(&weight, dc)| i64::from(weight) * dc).sum();
                let step = 256 * i64::from(steps[place]);
                // It must not contradict the bits that scans have given.
                let largest = low_bits[index].filter(|_| index > 0).map_or(i64::MAX, |low_bit| (1 << low_bit) - 1);
                *coefficient = (sum.signum() * largest.min((sum.abs() * i64::from(steps[0]) + step / 2) / step)) as i16;
            }
        }
    }
    Ok(())
}
