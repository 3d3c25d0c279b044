//! The GPU's codecs against the reference: on the mock driver, which runs the kernels' source, and on a real GPU.
#![cfg(target_os = "linux")]

#[macro_use]
#[path = "../common/encoding.rs"]
mod encoding_macro;

#[path = "../common/mod.rs"]
mod common;
#[path = "../common/mock.rs"]
mod mock;

mod files;
mod jpeg;
mod png;

use common::{Run, Scratch, testdata};
use mock::{LIBRARY_FOLDER, in_a_process_with_the_mock};
use std::process::Command;
use std::time::{Duration, Instant};
use texresample::Device;
use texresample::engine::Format;
use texresample::internal::{CheckOutcome, FileCase, check_codec, check_codecs_on};

fn gpu() -> Device {
    Device::gpu(0).unwrap()
}

/// Gives the samples that the first check compared.
fn passed(outcomes: texresample::Result<Vec<CheckOutcome>>) -> u64 {
    let outcomes = outcomes.unwrap();
    for CheckOutcome { name, failures, .. } in &outcomes {
        assert!(failures.is_empty(), "{name}: {} failures: {:#?}", failures.len(), &failures[..failures.len().min(8)]);
    }
    outcomes[0].samples
}

/// The numbers up to `rounds`, and then more for `TEXRESAMPLE_FUZZ_SECONDS`.
fn fuzzing_rounds(rounds: u64) -> impl Iterator<Item = u64> {
    let seconds = std::env::var("TEXRESAMPLE_FUZZ_SECONDS").map_or(0, |text| text.parse().unwrap());
    let deadline = Instant::now() + Duration::from_secs(seconds);
    (0..).take_while(move |&round| round < rounds || Instant::now() < deadline)
}

/// Runs a script of this folder that writes `count` files into the folder `in`.
fn files_by(script: &str, count: usize) -> Scratch {
    let (scratch, mut python) = (Scratch::empty(), Command::new("python3"));
    std::fs::create_dir(scratch.path("in")).unwrap();
    python.arg(format!("{}/tests/gpu_codecs/{script}", env!("CARGO_MANIFEST_DIR")));
    Run::of(python.args([testdata("coffee.png"), scratch.path("in")]).arg(count.to_string())).exits(0);
    scratch
}

#[test]
#[ignore = "needs make and a C++ compiler"]
fn the_kernels_pass_the_selftest() {
    in_a_process_with_the_mock("the_kernels_pass", check_every_codec);
}

#[test]
#[ignore = "needs a GPU"]
fn real_gpu_passes_the_selftest() {
    check_every_codec();
}

fn check_every_codec() {
    for format in [Format::Jpeg, Format::Png, Format::Pam] {
        assert!(passed(check_codec(format, &[], &[gpu()], 1)) > 0);
    }
}
