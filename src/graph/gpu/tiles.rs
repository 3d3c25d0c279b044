//! Cuts a pass that does not fit the GPU into areas that do.

use crate::pass::{Pass, Rect, len};

/// Areas and windows start at a multiple of this many columns, so that chunks of 16 bytes line up.
const ALIGNMENT: i64 = 16;

/// The part of the source to upload for `area`.
pub(super) fn window(pass: &Pass, area: &Rect) -> Rect {
    let [columns, rows] = pass.window(area);
    let (start, width) = (columns.start / ALIGNMENT * ALIGNMENT, i64::from(pass.frame.input.layout.width));
    [if columns.end - start >= width { 0..width } else { start..columns.end }, rows]
}

pub(super) fn pixels(area: &Rect) -> usize {
    len(&area[0]) * len(&area[1])
}

fn halves(area: &Rect, axis: usize) -> Option<[Rect; 2]> {
    let range = &area[axis];
    let half = (len(range) / 2).next_multiple_of(if axis == 0 { ALIGNMENT as usize } else { 1 }) as i64;
    (half > 0 && range.start + half < range.end).then(|| {
        let (mut first, mut second) = (area.clone(), area.clone());
        (first[axis].end, second[axis].start) = (range.start + half, range.start + half);
        [first, second]
    })
}

/// The halves whose larger `cost` is least. Ties go to bands of rows, which copy faster.
fn best_halves(area: &Rect, cost: impl Fn(&Rect) -> usize) -> Option<(usize, [Rect; 2])> {
    let candidates = [1, 0].into_iter().filter_map(|axis| halves(area, axis));
    candidates.map(|halves| (cost(&halves[0]).max(cost(&halves[1])), halves)).min_by_key(|candidate| candidate.0)
}

/// Halves that need less memory, if the area can be cut.
pub(super) fn split_for_memory(pass: &Pass, area: &Rect) -> Option<[Rect; 2]> {
    best_halves(area, |half| pixels(&window(pass, half)) + pixels(half)).map(|(_, halves)| halves)
}

/// Halves that come nearer to `max_side`, if the area or its window is over it.
///
/// A window that hardly shrinks, as under a huge radius, is left whole and read without textures.
pub(super) fn split_for_textures(pass: &Pass, area: &Rect, max_side: usize) -> Option<[Rect; 2]> {
    if let Some(halves) = (0..2).filter(|&axis| len(&area[axis]) > max_side).find_map(|axis| halves(area, axis)) {
        return Some(halves);
    }
    let whole = window(pass, area);
    (0..2).filter(|&axis| len(&whole[axis]) > max_side).find_map(|axis| {
        let (side, halves) = best_halves(area, |half| len(&window(pass, half)[axis]))?;
        (side <= len(&whole[axis]) * 7 / 8).then_some(halves)
    })
}
