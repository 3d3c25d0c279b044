//! Several outputs, pages and a resident worker on the GPU, through the mock driver.

use crate::common::{Run, Scratch};
use crate::*;
use std::process::Command;

fn on_mock(scratch: &Scratch, arguments: &str) -> Command {
    let mut command = scratch.command(arguments);
    command.env("LD_LIBRARY_PATH", &*mock::LIBRARY_FOLDER);
    command
}

#[test]
#[ignore = "needs make and a C++ compiler"]
fn pages_and_sizes_go_through_the_gpu() {
    let scratch = Scratch::empty();
    scratch.write("in/photo.jpg", encoded(&noise(100, 97, 3, Depth::U8), Format::Jpeg));
    let page = |seed: usize| common::pgm(20 + seed % 2, 9, move |x, y| (seed * 7 + x * y) as u8);
    scratch.write("in/book.pgm", Vec::from_iter((0..30).flat_map(page)));
    for device in ["gpu", "cpu"] {
        let job = format!("scale --mips --pages all in -o '{device}/{{stem}}-{{level}}.{{ext}}' --device {device}");
        let records = Run::of(&mut on_mock(&scratch, &format!("{job} --verify --json --jobs 2"))).exits(0).records();
        assert!(records.iter().all(|record| record["device"].as_str().unwrap().starts_with(device)));
    }
    assert_eq!((scratch.files("gpu"), scratch.files("gpu").len()), (scratch.files("cpu"), 7 + 5));
    for name in scratch.files("cpu") {
        assert!(scratch.read(format!("gpu/{name}")) == scratch.read(format!("cpu/{name}")), "{name}");
    }
}

#[test]
#[ignore = "needs make and a C++ compiler"]
fn a_worker_opens_the_gpu_once() {
    let scratch = Scratch::empty();
    scratch.write("in/00.jpg", encoded(&noise(40, 30, 3, Depth::U8), Format::Jpeg));
    let line =
        |angle| format!(r#"{{"input": "in/00.jpg", "output": "{angle}.png", "steps": ["rotate --angle {angle}"]}}"#);
    let (lines, mut caller) = std::io::pipe().unwrap();
    std::io::Write::write_all(&mut caller, Vec::from_iter((1..=5).map(line)).join("\n").as_bytes()).unwrap();
    drop(caller);
    let mut worker = on_mock(&scratch, "chain --manifest - --device gpu");
    worker.env("MOCK_CUDA_LOG", "log").stdin(lines);
    let answers = Run::of(&mut worker).exits(0).records();
    assert_eq!(answers.iter().filter(|answer| answer["device"].as_str().unwrap().starts_with("gpu")).count(), 5);
    // Opening asks how much memory there is.
    assert_eq!(String::from_utf8(scratch.read("log")).unwrap().matches("cuMemGetInfo").count(), 1);
}

#[test]
#[ignore = "needs make and a C++ compiler"]
fn bench_says_that_a_step_without_passes_has_nothing_to_time() {
    let scratch = Scratch::empty();
    let mut bench = on_mock(&scratch, "bench --device gpu --size 8x8 --step 'rotate --angle 0'");
    Run::of(&mut bench).exits(2).says("no kernel to time");
}
