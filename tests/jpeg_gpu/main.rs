//! The GPU's JPEG codec against the reference: on the mock driver, which runs the kernels' source, and on a real GPU.
#![cfg(target_os = "linux")]

#[macro_use]
#[path = "../common/encoding.rs"]
mod encoding_macro;

#[path = "../common/mod.rs"]
mod common;
#[path = "../common/mock.rs"]
mod mock;

use common::{Run, Scratch, testdata};
use mock::{LIBRARY_FOLDER, in_a_process_with_the_mock};
use std::process::Command;
use std::time::{Duration, Instant};
use texresample::internal::format::EncodeOptions;
use texresample::internal::format::jpeg::{decode_on, encode_on};
use texresample::internal::{CheckOutcome, JpegCase, Level, check_jpeg, check_jpeg_on};
use texresample::{Depth, Device, Layout, Raster, Samples};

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

fn check_files_of_libjpeg_turbo(count: usize) {
    let scratch = Scratch::empty();
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/jpeg_gpu/make_files.py");
    let mut python = Command::new("python3");
    Run::of(python.arg(script).args([testdata("coffee.png"), scratch.path("")]).arg(count.to_string())).exits(0);
    let (mut files, mut images) = (Vec::new(), Vec::new());
    for name in scratch.files("").into_iter().filter(|name| name.ends_with(".jpg")) {
        let (file, reduction) = (scratch.read(&name), name.split('.').nth(1).unwrap().parse().unwrap());
        let raster = decode_on(None, file.clone(), reduction).unwrap().image.pixels().unwrap().into_owned();
        assert!(raster.bytes() == scratch.read(name.replace(".jpg", ".raw")), "{name}");
        images.push((raster, encoding! { quality: 100 - (files.len() * 3 % 100) as u8 }));
        files.push(JpegCase { name, file, reduction, is_for_gpu: true });
    }
    assert_eq!(files.len(), count);
    passed(check_jpeg_on(&gpu(), &files, &images));
}

/// Runs for `TEXRESAMPLE_FUZZ_SECONDS` if that is longer than `rounds` take.
fn check_mutations(rounds: u64) {
    let seconds = std::env::var("TEXRESAMPLE_FUZZ_SECONDS").map_or(0, |text| text.parse().unwrap());
    let (gpu, deadline) = (gpu(), Instant::now() + Duration::from_secs(seconds));
    let (mut files, mut samples) = (0, 0);
    for round in (0..).take_while(|&round| round < rounds || Instant::now() < deadline) {
        let (sound, count) = match round % 16 {
            15 => (JpegCase { is_for_gpu: false, ..JpegCase::large(round / 16) }, 6),
            _ => (JpegCase::small(1000 + round), 22),
        };
        let mut cases: Vec<_> = (0..count).map(|index| sound.mutated(round << 8 | index)).collect();
        cases.insert(cases.len() - 1, sound);
        let (damaged, mixed) = cases.split_at(cases.len() / 2);
        samples += passed(check_jpeg_on(&gpu, damaged, &[]));
        passed(check_jpeg_on(&gpu, mixed, &[]));
        files += cases.len();
    }
    println!("{files} files");
    assert!(samples > 0, "some mutations leave a file sound, and the GPU decodes those");
}

fn noise(side: u32) -> Raster {
    let mut state = 1_u32;
    let next = |_| {
        state = state.wrapping_mul(747_796_405).wrapping_add(2_891_336_453);
        (state >> 24) as u8
    };
    Raster::new(Layout::new(side, side, 3, Depth::U8), Samples::U8((0..3 * side * side).map(next).collect())).unwrap()
}

/// Noise at quality 100 fills every block to its end, which leaves decoders nothing to fall into step by.
fn check_noise() {
    let (raster, options) = (noise(400), encoding! { quality: 100 });
    let file = encode_on(None, &raster, &options).unwrap();
    assert!(file.len() > 80 * 3 * 50 * 50, "it outgrows the room that encoding starts with");
    let noisy = JpegCase { name: "noise".into(), file, reduction: 1, is_for_gpu: false };
    passed(check_jpeg_on(&gpu(), &[JpegCase::small(1), noisy, JpegCase::small(2)], &[(raster, options)]));
}

#[test]
fn every_simd_level_passes_the_selftest() {
    assert!(passed(check_jpeg(&Level::available(), &[], 1)) > 0);
}

#[test]
#[ignore = "needs make and a C++ compiler"]
fn the_kernels_pass_the_selftest() {
    in_a_process_with_the_mock("the_kernels_pass", || assert!(passed(check_jpeg(&[], &[gpu()], 1)) > 0));
}

#[test]
#[ignore = "needs make, a C++ compiler, and python3 with numpy and pillow"]
fn files_of_libjpeg_turbo_get_its_pixels() {
    in_a_process_with_the_mock("files_of_libjpeg_turbo", || check_files_of_libjpeg_turbo(120));
}

#[test]
#[ignore = "needs make and a C++ compiler"]
fn a_mutated_file_is_doubtful_or_decoded_as_on_the_cpu() {
    in_a_process_with_the_mock("a_mutated_file", || check_mutations(80));
}

#[test]
#[ignore = "needs make and a C++ compiler"]
fn a_bad_code_is_doubtful_even_where_a_step_of_zero_hides_its_value() {
    in_a_process_with_the_mock("a_bad_code", || {
        let grey = Raster::new(Layout::new(8, 8, 1, Depth::U8), Samples::U8(vec![128; 64])).unwrap();
        let mut file = encode_on(None, &grey, &EncodeOptions::default()).unwrap();
        let steps = file.windows(2).position(|pair| pair == [0xff, 0xdb]).unwrap() + 5;
        file[steps..steps + 64].fill(0);
        let case =
            |file: &[u8]| [JpegCase { name: "zeros".into(), file: file.into(), reduction: 1, is_for_gpu: false }];
        assert_eq!(passed(check_jpeg_on(&gpu(), &case(&file), &[])), 64);
        // Sixteen ones between the DC difference and the end of the block.
        file.splice(file.len() - 3..file.len() - 2, [0x3f, 0xff, 0, 0xeb]);
        assert_eq!(passed(check_jpeg_on(&gpu(), &case(&file), &[])), 0);
    });
}

#[test]
#[ignore = "needs make and a C++ compiler"]
fn noise_is_encoded_in_more_room_and_spoils_no_neighbour() {
    in_a_process_with_the_mock("noise_is_encoded", check_noise);
}

#[test]
#[ignore = "needs make and a C++ compiler"]
fn noise_is_handed_back_where_there_is_only_the_usual_room() {
    if std::env::var_os("TEXRESAMPLE_GPU_JOB_KIB").is_none() {
        let mut again = Command::new(std::env::current_exe().unwrap());
        again.args(["--ignored", "noise_is_handed_back"]).env("TEXRESAMPLE_GPU_JOB_KIB", "2500");
        return assert!(Run::of(again.env("LD_LIBRARY_PATH", &*LIBRARY_FOLDER)).exits(0).text().contains("1 passed"));
    }
    let (gpu, options) = (gpu(), encoding! { quality: 100 });
    let error = check_jpeg_on(&gpu, &[], &[(noise(400), options)]).unwrap_err();
    assert!(error.to_string().contains("no room to encode noise"), "{error}");
    let flat = Raster::new(noise(400).layout(), Samples::U8(vec![9; 3 * 400 * 400])).unwrap();
    passed(check_jpeg_on(&gpu, &[], &[(flat, options)]));
}

#[test]
#[ignore = "needs a GPU"]
fn real_gpu_passes_the_selftest_with_noise_and_mutations() {
    passed(check_jpeg(&[], &[gpu()], 1));
    check_noise();
    check_mutations(400);
}

#[test]
#[ignore = "needs a GPU, and python3 with numpy and pillow"]
fn real_gpu_gives_the_pixels_of_libjpeg_turbo() {
    check_files_of_libjpeg_turbo(2400);
}
