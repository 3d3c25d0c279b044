//! PNG's row filters, which replace each byte by its difference from a prediction.

/// Whichever of the three is nearest to `left + up - corner`, in a form without branches.
#[inline(always)]
pub(super) fn paeth(left: u8, up: u8, corner: u8) -> u8 {
    let threshold = 3 * i16::from(corner) - i16::from(up) - i16::from(left);
    let (low, high) = (left.min(up), left.max(up));
    let lower = if i16::from(high) <= threshold { low } else { corner };
    if threshold <= i16::from(low) { high } else { lower }
}

/// The filters that we write, by their number in the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum RowFilter {
    None = 0,
    Sub = 1,
    Up = 2,
    Paeth = 4,
}

impl RowFilter {
    #[inline(always)]
    pub fn apply(self, pixel_bytes: usize, above: &[u8], row: &[u8], residuals: &mut [u8]) {
        match self {
            Self::None => residuals.copy_from_slice(row),
            Self::Sub => subtract_predictions(pixel_bytes, above, row, residuals, |left, _, _| left),
            Self::Up => subtract_predictions(pixel_bytes, above, row, residuals, |_, up, _| up),
            Self::Paeth => subtract_predictions(pixel_bytes, above, row, residuals, paeth_in_bytes),
        }
    }
}

/// [`paeth`] without wider integers, so that a vector holds twice as many.
#[inline(always)]
fn paeth_in_bytes(left: u8, up: u8, corner: u8) -> u8 {
    let (low, high) = (left.min(up), left.max(up));
    let (below, beyond) = (corner.saturating_sub(low), high.saturating_sub(corner));
    let lower = if beyond <= below / 2 { low } else { corner };
    if below <= beyond / 2 { high } else { lower }
}

#[inline(always)]
fn subtract_predictions(
    pixel_bytes: usize,
    above: &[u8],
    row: &[u8],
    residuals: &mut [u8],
    predict: impl Fn(u8, u8, u8) -> u8,
) {
    let (first, rest) = residuals.split_at_mut(pixel_bytes);
    for (index, residual) in first.iter_mut().enumerate() {
        *residual = row[index].wrapping_sub(predict(0, above[index], 0));
    }
    let len = rest.len();
    let (values, lefts) = (&row[pixel_bytes..][..len], &row[..len]);
    let (ups, corners) = (&above[pixel_bytes..][..len], &above[..len]);
    for index in 0..len {
        rest[index] = values[index].wrapping_sub(predict(lefts[index], ups[index], corners[index]));
    }
}

#[test]
fn both_forms_of_paeth_follow_the_standard() {
    for [left, up, corner, _] in (0..1_u32 << 24).map(u32::to_le_bytes) {
        let estimate = i16::from(left) + i16::from(up) - i16::from(corner);
        let nearest = [left, up, corner].into_iter().min_by_key(|&value| estimate.abs_diff(value.into())).unwrap();
        assert_eq!([paeth(left, up, corner), paeth_in_bytes(left, up, corner)], [nearest; 2]);
    }
}
