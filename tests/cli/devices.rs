//! Choosing a device, and running the checks.

use crate::common::{Run, Scratch};
use crate::fill;
use texresample::{Device, Error};

#[test]
fn the_flag_overrides_the_environment() {
    let scratch = Scratch::new();
    let run = |variable: &str, flag: &str| {
        Run::of(scratch.command(&format!("sobel camera.pgm --json {flag}")).env("TEXRESAMPLE_DEVICE", variable))
    };
    let device = |variable, flag| run(variable, flag).exits(0).records()[0]["device"].clone();
    assert_eq!(device("reference", ""), Device::reference().name());
    assert_eq!(device("reference", "--device cpu"), Device::cpu().name());
    assert_eq!(device("", ""), Device::cpu().name(), "a small job never starts the GPU");
    run("tpu", "").exits(2).says("TEXRESAMPLE_DEVICE");
}

#[test]
fn a_missing_gpu_exits_3_with_one_message_and_no_file() {
    let scratch = Scratch::empty();
    fill(&scratch, "in", 4);
    for flags in ["", "--verify", "--json", "gone.pgm"] {
        let run = scratch.run(&format!("sobel in -o out --device gpu:999 {flags}")).exits(3).says("GPU");
        assert!(run.stderr.lines().count() <= 1 + usize::from(flags == "gone.pgm"), "{}", run.stderr);
        assert_eq!(
            run.records().iter().filter(|record| record["status"] == "error").count(),
            4 * usize::from(flags == "--json")
        );
        assert!(!scratch.path("out").exists());
    }
}

#[test]
fn verify_says_whether_a_gpu_was_checked() {
    let scratch = Scratch::new();
    let run = scratch.run("rotate coffee.png --verify --json --quiet");
    match Device::gpu(0) {
        Ok(_) => assert_eq!(run.exits(0).records()[0]["verify"]["gpu_checked"], true),
        Err(Error::NoDriver) => {
            assert_eq!(run.exits(0).says("GPU NOT CHECKED").records()[0]["verify"]["gpu_checked"], false);
        }
        Err(_) => _ = run.exits(3),
    }
    let run = scratch.ok("rotate coffee.png --verify --device cpu").says("RMS 0, 0.00% mismatched");
    assert!(!run.stderr.contains("GPU NOT CHECKED"));
}

#[test]
fn a_failed_verify_writes_no_output() {
    let scratch = Scratch::new();
    let run = scratch.run("rotate camera.pgm --verify=exact --device cpu --json --quiet").exits(1).says("FAILED");
    let record = &run.records()[0];
    assert!(
        record["status"] == "mismatch" && record["output"].is_null() && record["verify"]["rms"].as_f64() > Some(0.0)
    );
    assert!(!scratch.path("camera_rotate.pgm").exists());
    scratch.ok("rotate camera.pgm --verify=exact --device cpu --tolerance 2");
    assert!(scratch.path("camera_rotate.pgm").exists());
}

#[test]
fn a_failed_against_still_writes_and_the_highest_code_wins() {
    let scratch = Scratch::empty();
    let names = fill(&scratch, "in/sub", 3);
    scratch.ok("rotate -r in -o stored");
    scratch.ok("rotate -r in -o same --against stored");
    scratch.run("rotate --angle 9 -r in -o other --against stored").exits(1).says("3 checks failed");
    assert_eq!(scratch.files("other/sub"), names);
    scratch.run("rotate --angle 9 -r in gone.pgm -o other --against stored").exits(2);
    scratch.ok("rotate -r in --in-place --against stored");
}
