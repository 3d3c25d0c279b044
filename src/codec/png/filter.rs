//! PNG's row filters, which replace each byte by its difference from a prediction.

/// Whichever of the three is nearest to `left + up - corner`, in a form without branches.
#[inline(always)]
pub(super) fn paeth(left: u8, up: u8, corner: u8) -> u8 {
    let threshold = 3 * i16::from(corner) - i16::from(up) - i16::from(left);
    let (low, high) = (left.min(up), left.max(up));
    let lower = if i16::from(high) <= threshold { low } else { corner };
    if threshold <= i16::from(low) { high } else { lower }
}
