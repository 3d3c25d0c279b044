//! Undoing PNG's row filters.

#[cfg(target_arch = "x86_64")]
mod wavefront;

use super::damaged;
use super::filter::paeth;
use crate::error::Result;

/// The most rows that [`unfilter`] takes.
pub(super) const ROWS: usize = 16;

/// Whether restoring `lines` of `len` residuals takes less time than handing them to another thread.
pub(super) fn is_quick(pixel_bytes: usize, lines: &[u8], len: usize) -> bool {
    #[cfg(target_arch = "x86_64")]
    if wavefront::if_it_pays(pixel_bytes, lines, len).is_some() {
        return true;
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = pixel_bytes;
    slowness(lines, len) == 0
}

/// What the slow filters cost in turn, in rows of Average.
fn slowness(lines: &[u8], len: usize) -> usize {
    let cost = |&filter| match filter {
        3 => 1,
        4 => 2,
        _ => 0,
    };
    lines.iter().step_by(1 + len).map(cost).sum()
}

/// Restores `rows` from the row `above` them and their `lines`, each a filter and its residuals.
/// Pixels are `pixel_bytes` long, rounded up.
pub(super) fn unfilter(pixel_bytes: usize, lines: &[u8], above: &[u8], rows: &mut [u8]) -> Result<()> {
    if let Some(filter) = lines.iter().step_by(1 + above.len()).find(|&&filter| filter > 4) {
        return Err(damaged(format!("there is no row filter {filter}")));
    }
    let restore = match pixel_bytes {
        1 => restore::<1>,
        2 => restore::<2>,
        3 => restore::<3>,
        4 => restore::<4>,
        6 => restore::<6>,
        _ => restore::<8>,
    };
    restore(lines, above, rows);
    Ok(())
}

fn restore<'a, const PIXEL: usize>(lines: &[u8], mut above: &'a [u8], rows: &'a mut [u8]) {
    let len = above.len();
    #[cfg(target_arch = "x86_64")]
    if let Some(proof) = wavefront::if_it_pays(PIXEL, lines, len) {
        return wavefront::restore::<PIXEL>(proof, lines, above, rows);
    }
    for (line, row) in lines.chunks(1 + len).zip(rows.chunks_mut(len)) {
        let residuals = &line[1..];
        match line[0] {
            0 => row.copy_from_slice(residuals),
            1 => add_predictions::<PIXEL>(residuals, above, row, |left, _, _| left),
            2 => row
                .iter_mut()
                .zip(residuals.iter().zip(above))
                .for_each(|(to, (from, up))| *to = from.wrapping_add(*up)),
            3 => add_predictions::<PIXEL>(residuals, above, row, |left, up, _| left.midpoint(up)),
            _ => add_predictions::<PIXEL>(residuals, above, row, paeth),
        }
        above = row;
    }
}

#[inline(always)]
fn add_predictions<const PIXEL: usize>(
    residuals: &[u8],
    above: &[u8],
    row: &mut [u8],
    predict: impl Fn(u8, u8, u8) -> u8,
) {
    let (mut left, mut corner) = ([0; PIXEL], [0; PIXEL]);
    let inputs = residuals.as_chunks::<PIXEL>().0.iter().zip(above.as_chunks::<PIXEL>().0);
    for (pixel, (residual, up)) in row.as_chunks_mut::<PIXEL>().0.iter_mut().zip(inputs) {
        left = std::array::from_fn(|i| residual[i].wrapping_add(predict(left[i], up[i], corner[i])));
        (*pixel, corner) = (left, *up);
    }
}

#[test]
fn rows_come_out_alike_together_and_one_by_one() {
    let mut random = crate::image::random::Random(1);
    let mut noise = |len: usize| Vec::from_iter((0..len).map(|_| random.next() as u8));
    for pixel_bytes in [1, 2, 3, 4, 6, 8] {
        for (count, width) in (9..=ROWS).flat_map(|count| (128..145).map(move |width| (count, width))) {
            let len = width * pixel_bytes;
            let (above, mut lines) = (noise(len), noise(count * (1 + len)));
            // Mostly Paeth, with each other filter in each place.
            for (row, filter) in lines.iter_mut().step_by(1 + len).enumerate() {
                *filter = [0, 4, 4, 1, 4, 4, 2, 4, 4, 3, 4, 4, 4][(row + width) % 13];
            }
            let (mut together, mut in_turn) = (vec![7; count * len], above.clone());
            unfilter(pixel_bytes, &lines, &above, &mut together).unwrap();
            for (line, expected) in lines.chunks(1 + len).zip(together.chunks(len)) {
                unfilter(pixel_bytes, line, &in_turn.clone(), &mut in_turn).unwrap();
                assert!(in_turn == expected, "{count} rows of {width} pixels of {pixel_bytes}");
            }
        }
    }
}
