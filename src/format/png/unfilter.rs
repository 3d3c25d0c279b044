//! Undoing PNG's row filters.

use super::damaged;
use super::filter::paeth;
use crate::error::Result;

/// Whether undoing a filter is as quick as a copy, and so not worth another thread.
pub(super) fn is_quick(filter: u8) -> bool {
    matches!(filter, 0 | 2)
}

/// Restores `row` from its `residuals` and the row `above`. Pixels are `pixel_bytes` long, rounded up.
pub(super) fn unfilter(filter: u8, pixel_bytes: usize, residuals: &[u8], above: &[u8], row: &mut [u8]) -> Result<()> {
    match filter {
        0 => row.copy_from_slice(residuals),
        2 => row.iter_mut().zip(residuals.iter().zip(above)).for_each(|(to, (from, up))| *to = from.wrapping_add(*up)),
        1 | 3 | 4 => {
            let restore = match pixel_bytes {
                1 => restore::<1>,
                2 => restore::<2>,
                3 => restore::<3>,
                4 => restore::<4>,
                6 => restore::<6>,
                _ => restore::<8>,
            };
            restore(filter, residuals, above, row);
        }
        _ => return Err(damaged(format!("there is no row filter {filter}"))),
    }
    Ok(())
}

fn restore<const PIXEL: usize>(filter: u8, residuals: &[u8], above: &[u8], row: &mut [u8]) {
    match filter {
        1 => add_predictions::<PIXEL>(residuals, above, row, |left, _, _| left),
        3 => add_predictions::<PIXEL>(residuals, above, row, |left, up, _| left.midpoint(up)),
        _ => add_predictions::<PIXEL>(residuals, above, row, paeth),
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
