//! libjpeg-turbo's integer transforms as matrices: a row for each sample, a column for each frequency.
//!
//! Its butterflies round nothing within a pass, so these products equal them. The tuned code has the butterflies.

/// Scaled by 2^13. The forward transform is its transpose.
#[rustfmt::skip]
pub(super) const FULL: [[i32; 8]; 8] = [
    [8192,  11363,  10703,   9633,  8192,   6437,   4433,   2260],
    [8192,   9633,   4433,  -2259, -8192, -11362, -10704,  -6436],
    [8192,   6437,  -4433, -11362, -8192,   2261,  10704,   9633],
    [8192,   2260, -10703,  -6436,  8192,   9633,  -4433, -11363],
    [8192,  -2260, -10703,   6436,  8192,  -9633,  -4433,  11363],
    [8192,  -6437,  -4433,  11362, -8192,  -2261,  10704,  -9633],
    [8192,  -9633,   4433,   2259, -8192,  11362, -10704,   6436],
    [8192, -11363,  10703,  -9633,  8192,  -6437,   4433,  -2260],
];

/// Scaled by 2^14.
#[rustfmt::skip]
pub(super) const HALF: [[i32; 8]; 4] = [
    [16384,  20995,  15137,   7373, 0,  -4926, -6270, -4176],
    [16384,   8697, -15137, -17799, 0,  11893,  6270, -1730],
    [16384,  -8697, -15137,  17799, 0, -11893,  6270,  1730],
    [16384, -20995,  15137,  -7373, 0,   4926, -6270,  4176],
];

/// Scaled by 2^15.
#[rustfmt::skip]
pub(super) const QUARTER: [[i32; 8]; 2] = [
    [32768,  29692, 0, -10426, 0,  6967, 0, -5906],
    [32768, -29692, 0,  10426, 0, -6967, 0,  5906],
];

/// The odd frequencies in the first four rows of [`FULL`], as the butterflies take them. It is its own transpose.
pub(super) const ODD_WEIGHTS: [[i16; 4]; 4] =
    [[11363, 9633, 6437, 2260], [9633, -2259, -11362, -6436], [6437, -11362, 2261, 9633], [2260, -6436, 9633, -11363]];
