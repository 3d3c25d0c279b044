//! JPEG's kernels.

use crate::*;
use texresample::internal::format::EncodeOptions;
use texresample::internal::format::jpeg::{decode_on, encode_on};
use texresample::internal::{ImageCase, Level};
use texresample::{Depth, Layout, Raster, Samples};

fn check_files_of_libjpeg_turbo(count: usize) {
    let scratch = files_by("make_jpegs.py", count);
    let (mut files, mut images) = (Vec::new(), Vec::new());
    for name in scratch.files("").into_iter().filter(|name| name.ends_with(".jpg")) {
        let (file, reduction) = (scratch.read(&name), name.split('.').nth(1).unwrap().parse().unwrap());
        let raster = decode_on(None, file.clone(), reduction).unwrap().image.pixels().unwrap().into_owned();
        assert!(raster.bytes() == scratch.read(name.replace(".jpg", ".raw")), "{name}");
        images.push(ImageCase::new(raster, Format::Jpeg, encoding! { quality: 100 - (files.len() * 3 % 100) as u8 }));
        files.push(FileCase { name, file, reduction, is_for_gpu: true });
    }
    assert_eq!(files.len(), count);
    passed(check_codecs_on(&gpu(), &files, &images));
}

fn check_mutations(rounds: u64) {
    let (gpu, mut files, mut samples) = (gpu(), 0, 0);
    for round in fuzzing_rounds(rounds) {
        let (sound, count) = match round % 16 {
            15 => (FileCase { is_for_gpu: false, ..FileCase::large_jpeg(round / 16) }, 6),
            _ => (FileCase::small_jpeg(1000 + round), 22),
        };
        let mut cases: Vec<_> = (0..count).map(|index| sound.mutated_jpeg(round << 8 | index)).collect();
        cases.insert(cases.len() - 1, sound);
        let (damaged, mixed) = cases.split_at(cases.len() / 2);
        samples += passed(check_codecs_on(&gpu, damaged, &[]));
        passed(check_codecs_on(&gpu, mixed, &[]));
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
    let noisy = FileCase { name: "noise".into(), file, reduction: 1, is_for_gpu: false };
    passed(check_codecs_on(
        &gpu(),
        &[FileCase::small_jpeg(1), noisy, FileCase::small_jpeg(2)],
        &[ImageCase::new(raster, Format::Jpeg, options)],
    ));
}

#[test]
fn every_simd_level_passes_the_selftest() {
    assert!(passed(check_codec(Format::Jpeg, &Level::available(), &[], 1)) > 0);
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
            |file: &[u8]| [FileCase { name: "zeros".into(), file: file.into(), reduction: 1, is_for_gpu: false }];
        assert_eq!(passed(check_codecs_on(&gpu(), &case(&file), &[])), 64);
        // Sixteen ones between the DC difference and the end of the block.
        file.splice(file.len() - 3..file.len() - 2, [0x3f, 0xff, 0, 0xeb]);
        assert_eq!(passed(check_codecs_on(&gpu(), &case(&file), &[])), 0);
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
    let error = check_codecs_on(&gpu, &[], &[ImageCase::new(noise(400), Format::Jpeg, options)]).unwrap_err();
    assert!(error.to_string().contains("no room to encode noise"), "{error}");
    let flat = Raster::new(noise(400).layout(), Samples::U8(vec![9; 3 * 400 * 400])).unwrap();
    passed(check_codecs_on(&gpu, &[], &[ImageCase::new(flat, Format::Jpeg, options)]));
}

#[test]
#[ignore = "needs a GPU"]
fn real_gpu_copes_with_noise_and_mutations() {
    check_noise();
    check_mutations(400);
}

#[test]
#[ignore = "needs a GPU, and python3 with numpy and pillow"]
fn real_gpu_gives_the_pixels_of_libjpeg_turbo() {
    check_files_of_libjpeg_turbo(2400);
}
