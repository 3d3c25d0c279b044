//! TIFF: every way to store pixels, damage, what else a file holds, and what travels with the picture.

#[path = "../common/mod.rs"]
mod common;

mod builder;
mod colors;
mod contents;
mod damage;
mod notes;
mod outside;
mod pages;
mod recipe;
mod storage;

use builder::{Field, Tiff};
use common::Scratch;
use recipe::{Cut, Recipe};
use texresample::internal::format::{DecodeOptions, Decoded, Decoder, Findings};
use texresample::{Image, Result, Samples};

fn open(file: &[u8]) -> Result<Decoder> {
    Decoder::from_bytes(file.to_vec(), &DecodeOptions::default())
}

fn decode(file: &[u8]) -> Result<Decoded> {
    open(file)?.decode()
}

/// All samples, in the image's levels.
fn levels(image: &Image) -> Vec<f32> {
    match image.pixels().unwrap().into_owned().into_samples() {
        Samples::U8(values) => values.into_iter().map(f32::from).collect(),
        Samples::U16(values) => values.into_iter().map(f32::from).collect(),
        Samples::F32(values) => values,
        _ => unreachable!(),
    }
}

impl Tiff {
    #[track_caller]
    fn levels(&self) -> Vec<f32> {
        levels(&decode(&self.bytes()).unwrap().image)
    }

    #[track_caller]
    fn findings(&self) -> Findings {
        decode(&self.bytes()).unwrap().findings
    }

    #[track_caller]
    fn assert_refused(&self, cause: &str) {
        let error = decode(&self.bytes()).expect_err(cause).to_string();
        assert!(error.contains(cause), "{error}");
    }
}

/// A seeded stream of random numbers.
fn random(mut state: u64) -> impl FnMut() -> u64 {
    move || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state ^ state >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(32)
    }
}

fn noise(len: usize) -> Vec<u8> {
    std::iter::repeat_with(random(3)).take(len).map(|number| number as u8).collect()
}

fn holds(bytes: &[u8], part: &[u8]) -> bool {
    bytes.windows(part.len()).any(|window| window == part)
}
