//! The ways to predict a block from the pixels above it and left of it, and how each is named in the file.

use super::coder::bit_cost;
use super::planes::YuvPlane;
use super::tables::SMALL_MODE_ODDS;
use super::transform::Pels;
use std::array::from_fn;

/// Modes are numbered: the mean, the gradient, from above, from the left, and for small blocks six slants.
pub const MEAN: u8 = 0;
pub const LARGE_MODES: usize = 4;
pub const SMALL_MODES: usize = 10;

/// The way through a tree: for each node passed, twice its number plus the bit.
type TreePath = &'static [u8];

/// A mode as the file has it.
#[derive(Clone, Copy)]
pub struct ModeCode {
    path: TreePath,
    odds: &'static [u8],
}

impl ModeCode {
    const LUMA_ODDS: &[u8] = &[145, 156, 163, 128];

    /// Says that a macroblock's luma has a mode for each small block.
    pub const SPLIT: Self = Self { path: &[0], odds: Self::LUMA_ODDS };

    pub fn luma(mode: u8) -> Self {
        const PATHS: [TreePath; LARGE_MODES] = [&[1, 2, 4], &[1, 3, 7], &[1, 2, 5], &[1, 3, 6]];
        Self { path: PATHS[usize::from(mode)], odds: Self::LUMA_ODDS }
    }

    pub fn chroma(mode: u8) -> Self {
        const PATHS: [TreePath; LARGE_MODES] = [&[0], &[1, 3, 5], &[1, 2], &[1, 3, 4]];
        Self { path: PATHS[usize::from(mode)], odds: &[142, 114, 183] }
    }

    pub fn small(mode: u8, above: u8, left: u8) -> Self {
        const PATHS: [TreePath; SMALL_MODES] = [
            &[0],
            &[1, 2],
            &[1, 3, 4],
            &[1, 3, 5, 6, 8],
            &[1, 3, 5, 7, 12],
            &[1, 3, 5, 6, 9, 10],
            &[1, 3, 5, 6, 9, 11],
            &[1, 3, 5, 7, 13, 14],
            &[1, 3, 5, 7, 13, 15, 16],
            &[1, 3, 5, 7, 13, 15, 17],
        ];
        let context = usize::from(above) * SMALL_MODES + usize::from(left);
        Self { path: PATHS[usize::from(mode)], odds: &SMALL_MODE_ODDS[context * (SMALL_MODES - 1)..] }
    }

    /// Each with its odds.
    pub fn bits(self) -> impl Iterator<Item = (u8, bool)> {
        self.path.iter().map(move |step| (self.odds[usize::from(step / 2)], step % 2 == 1))
    }

    pub fn cost(self) -> u32 {
        self.bits().map(|(odds, bit)| bit_cost(odds, bit)).sum()
    }
}

fn gradient(corner: u8, above: &[u8], left: &[u8]) -> Pels {
    from_fn(|at| (i16::from(above[at % 4]) + i16::from(left[at / 4]) - i16::from(corner)).clamp(0, 255) as u8)
}

fn sum(pixels: &[u8]) -> u32 {
    pixels.iter().map(|&pixel| u32::from(pixel)).sum()
}

/// Each mode's prediction of the square of `SIDE` pixels at `place`, as its `BLOCKS` small blocks.
pub fn predict_large<const SIDE: usize, const BLOCKS: usize>(
    plane: &YuvPlane,
    place: [usize; 2],
) -> [[Pels; BLOCKS]; LARGE_MODES] {
    let (above, (corner, left)) = (&plane.above(place)[..SIDE], plane.left::<SIDE>(place));
    // The border has no part in the mean.
    let [has_left, has_above] = place.map(|start| u32::from(start > 0));
    let count = (has_left + has_above) * SIDE as u32;
    let mean = (has_left * sum(&left) + has_above * sum(above) + count / 2).checked_div(count).unwrap_or(128);
    let edges = |block: usize| (&above[block % (SIDE / 4) * 4..][..4], &left[block / (SIDE / 4) * 4..][..4]);
    [
        [[mean as u8; 16]; BLOCKS],
        from_fn(|block| gradient(corner, edges(block).0, edges(block).1)),
        from_fn(|block| from_fn(|at| edges(block).0[at % 4])),
        from_fn(|block| from_fn(|at| edges(block).1[at / 4])),
    ]
}

/// Each mode's prediction of the small block at `place`. `beyond` continues the row above it.
pub fn predict_small(plane: &YuvPlane, place: [usize; 2], beyond: &[u8]) -> [Pels; SMALL_MODES] {
    // For each pixel of the modes that follow the gradient: which of the `smoothed` values it takes.
    const TAPS: [[usize; 16]; SMALL_MODES - 2] = [
        [6, 7, 8, 9, 6, 7, 8, 9, 6, 7, 8, 9, 6, 7, 8, 9],
        [4, 4, 4, 4, 3, 3, 3, 3, 2, 2, 2, 2, 1, 1, 1, 1],
        [7, 8, 9, 10, 8, 9, 10, 11, 9, 10, 11, 12, 10, 11, 12, 13],
        [5, 6, 7, 8, 4, 5, 6, 7, 3, 4, 5, 6, 2, 3, 4, 5],
        [21, 22, 23, 24, 5, 6, 7, 8, 4, 21, 22, 23, 3, 5, 6, 7],
        [22, 23, 24, 25, 7, 8, 9, 10, 23, 24, 25, 11, 8, 9, 10, 12],
        [20, 5, 6, 7, 19, 4, 20, 5, 18, 3, 19, 4, 17, 2, 18, 3],
        [19, 3, 18, 2, 18, 2, 17, 1, 17, 1, 16, 16, 16, 16, 16, 16],
    ];
    let (above, (corner, left)) = (&plane.above(place)[..4], plane.left::<4>(place));
    // Up the left side and along the top, with both ends repeated.
    let mut edge = [u16::from(beyond[3]); 18];
    let around = [left[3], left[3], left[3], left[2], left[1], left[0], corner];
    edge.iter_mut().zip(around.iter().chain(above).chain(&beyond[..4])).for_each(|(to, &from)| *to = from.into());
    let of_three: [u8; 16] = from_fn(|at| ((edge[at] + 2 * edge[at + 1] + edge[at + 2] + 2) >> 2) as u8);
    let of_two: [u8; 16] = from_fn(|at| ((edge[at + 1] + edge[at + 2] + 1) >> 1) as u8);
    let smoothed: [u8; 32] = bytemuck::cast([of_three, of_two]);
    let mut modes = [[((sum(above) + sum(&left) + 4) >> 3) as u8; 16]; SMALL_MODES];
    modes[1] = gradient(corner, above, &left);
    modes[2..].iter_mut().zip(&TAPS).for_each(|(pels, taps)| *pels = from_fn(|at| smoothed[taps[at] % 32]));
    modes
}
