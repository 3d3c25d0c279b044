//! Takes the stuffing and the markers out of a scan, while it is copied to pinned memory.

use crate::format::jpeg::marker;

/// A scan as plain bits.
pub(super) struct Unstuffed {
    /// The bit at which each restart interval ends.
    pub interval_ends: Vec<u32>,
    /// The offset of the end marker in the coded data.
    pub marker_at: usize,
}

/// Copies the scan that `coded` starts with to `out`, which is at least as long.
///
/// Gives `None` unless it has that many `intervals`, with their markers in order, and the image ends with it.
pub(super) fn unstuff(coded: &[u8], intervals: usize, out: &mut [u8]) -> Option<Unstuffed> {
    let (mut read, mut written, mut interval_ends) = (0, 0, Vec::new());
    for found in memchr::memchr_iter(0xff, coded) {
        out[written..][..=found - read].copy_from_slice(&coded[read..=found]);
        written += found - read;
        read = found + 2;
        match *coded.get(found + 1)? {
            0 => written += 1,
            // A marker may be preceded by more of its first byte.
            0xff if *coded.get(found + 2)? != 0 => read -= 1,
            code => {
                let restart = marker::FIRST_RESTART + (interval_ends.len() % 8) as u8;
                interval_ends.push(8 * written as u32);
                if interval_ends.len() == intervals {
                    return (code == marker::END_OF_IMAGE).then_some(Unstuffed { interval_ends, marker_at: found });
                }
                if code != restart {
                    return None;
                }
            }
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stuffing_markers_and_fill_bytes_are_taken_out() {
        let (coded, mut out) = ([1, 0xff, 0, 0xff, 0, 0xff, 0xff, 0xd0, 2, 0xff, 0xd1, 3, 0xff, 0xd9, 0xff], [0; 15]);
        let found = unstuff(&coded, 3, &mut out).unwrap();
        assert_eq!(
            (&out[..5], found.interval_ends, found.marker_at),
            (&[1, 0xff, 0xff, 2, 3][..], vec![24, 32, 40], 12)
        );
    }

    #[test]
    fn anything_else_is_left_to_the_cpu() {
        let cases: [(&[u8], usize); 7] = [
            (&[1, 2], 1),
            (&[1, 0xff], 1),
            (&[1, 0xff, 0xfe], 1),
            (&[1, 0xff, 0xd9], 2),
            (&[1, 0xff, 0xff, 0, 0xff, 0xd9], 1),
            (&[1, 0xff, 0xd0, 2, 0xff, 0xd9], 1),
            (&[1, 0xff, 0xd1, 2, 0xff, 0xd9], 2),
        ];
        for (coded, intervals) in cases {
            assert!(unstuff(coded, intervals, &mut [0; 8]).is_none(), "{coded:x?}");
        }
    }
}
