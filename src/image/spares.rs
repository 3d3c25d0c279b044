//! Each thread keeps the bytes of its last two rasters for its next file's source and output, since zeroing new ones
//! would take a twentieth of a JPEG's job.

use std::cell::RefCell;
use std::ops::RangeInclusive;

/// Smaller ones are zeroed in the cache, and larger ones would weigh on `--memory`.
const KEPT_BYTES: RangeInclusive<usize> = 64 << 10..=4 << 20;

thread_local! {
    static SPARES: RefCell<[Vec<u8>; 2]> = const { RefCell::new([const { Vec::new() }; 2]) };
}

/// A thread that is ending has none.
fn with_spares<T>(change: impl FnOnce(&mut [Vec<u8>; 2]) -> T) -> Option<T> {
    SPARES.try_with(|spares| change(&mut spares.borrow_mut())).ok()
}

pub(super) fn keep(bytes: Vec<u8>) {
    if KEPT_BYTES.contains(&bytes.capacity()) {
        with_spares(|[newer, older]| {
            let last = std::mem::replace(newer, bytes);
            if !last.is_empty() {
                *older = last;
            }
        });
    }
}

/// `len` bytes that hold anything, if a spare is about that large.
pub(super) fn take(len: u64) -> Option<Vec<u8>> {
    let fits = |spare: &&mut Vec<u8>| (len..2 * len).contains(&(spare.capacity() as u64));
    let mut bytes = with_spares(|spares| spares.iter_mut().find(fits).map(std::mem::take))??;
    bytes.resize(len as usize, 0);
    Some(bytes)
}

pub(super) fn free() {
    with_spares(std::mem::take);
}

#[test]
fn a_spare_serves_once_and_only_a_like_size() {
    for (level, len) in [(1, 100_000), (2, 300_000), (3, 100_000), (4, 100), (5, 5 << 20)] {
        keep(vec![level; len]);
    }
    assert_eq!([take(300_001), take(150_000), take(100)], [None, None, None]);
    assert_eq!([take(90_000), take(90_000)], [Some(vec![3; 90_000]), None]);
    free();
    assert_eq!(take(300_000), None);
}
