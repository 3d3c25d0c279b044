//! Matches of any length and distance.

/// The most that is copied at a time.
pub(super) const COPY: usize = 32;

/// Repeats the first `period` bytes for `len` more, and may write up to [`COPY`] past those.
#[inline(always)]
pub(super) fn repeat(bytes: &mut [u8], period: usize, len: usize) {
    /// For each short period: the factor that repeats it across a word, and how much of that is whole periods.
    const REPEATERS: [(u64, usize); 9] = {
        let (mut repeaters, mut period) = ([(0, 0); 9], 1);
        while period < 9 {
            let mut start = 0;
            while start < 8 {
                repeaters[period].0 |= 1 << (8 * start);
                start += period;
            }
            repeaters[period].1 = 8 / period * period;
            period += 1;
        }
        repeaters
    };
    let mut done = 0;
    if let Some(&(factor, step)) = REPEATERS.get(period) {
        let first = u64::from_le_bytes(bytes[..8].try_into().unwrap_or_default());
        let pattern = (first & (u64::MAX >> (64 - 8 * period))).wrapping_mul(factor).to_le_bytes();
        while done < len {
            for _ in 0..4 {
                bytes[period + done..][..8].copy_from_slice(&pattern);
                done += step;
            }
        }
    } else {
        while done < len {
            bytes.copy_within(done..done + COPY, period + done);
            done += period.min(COPY);
        }
    }
}
