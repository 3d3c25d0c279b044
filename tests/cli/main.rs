//! The binary, as its users call it.

#[path = "../common/mod.rs"]
mod common;

mod advice;
mod batches;
mod cases;
mod devices;
mod documents;
mod files;
mod framing;
#[cfg(unix)]
mod interruption;
mod manifests;
mod outputs;
mod pages;
mod pipes;
mod published;
mod sample;
mod storage;
mod usage;

use common::{Scratch, pgm};

/// A small image that differs with `seed`.
fn tile(seed: usize) -> Vec<u8> {
    pgm(9, 7, |x, y| (seed * 31 + x * 17 + y * y * 5) as u8)
}

/// Writes `count` tiles into `folder`, and returns their sorted names.
fn fill(scratch: &Scratch, folder: &str, count: usize) -> Vec<String> {
    let write = |seed| {
        let name = format!("{seed:04}.pgm");
        scratch.write(format!("{folder}/{name}"), tile(seed));
        name
    };
    (0..count).map(write).collect()
}

#[track_caller]
fn assert_same_files(scratch: &Scratch, left: &str, right: &str) {
    let names = scratch.files(left);
    assert!(!names.is_empty());
    assert_eq!(names, scratch.files(right));
    for name in names {
        assert!(scratch.read(format!("{left}/{name}")) == scratch.read(format!("{right}/{name}")), "{name} differs");
    }
}
