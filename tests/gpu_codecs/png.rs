//! PNG's kernels.

use crate::*;

fn check_files_of_other_encoders(count: usize) {
    let scratch = files_by("make_pngs.py", count);
    let case = |name: String| FileCase { file: scratch.read(&name), name, reduction: 1, is_for_gpu: true };
    let files = Vec::from_iter(scratch.files("").into_iter().map(case));
    assert_eq!(files.len(), count);
    passed(check_codecs_on(&gpu(), &files, &[]));
}

fn check_odd_streams(rounds: u64) {
    let (gpu, mut verdicts) = (gpu(), [0; 2]);
    for round in fuzzing_rounds(rounds) {
        let cases =
            Vec::from_iter((0..48).map(|index| FileCase::odd_png(1000 + 48 * round + index, index as usize % 4)));
        cases.iter().for_each(|case| verdicts[usize::from(case.is_for_gpu)] += 1);
        passed(check_codecs_on(&gpu, &cases, &[]));
    }
    println!("{} damaged and {} sound files", verdicts[0], verdicts[1]);
    assert!(verdicts.iter().all(|&count| count > 12 * rounds), "some mutations leave a stream sound");
}

#[test]
#[ignore = "needs make, a C++ compiler, and python3 with numpy, pillow, opencv and pypng"]
fn files_of_other_encoders_are_all_decoded() {
    in_a_process_with_the_mock("files_of_other_encoders_are_all", || check_files_of_other_encoders(90));
}

#[test]
#[ignore = "needs make and a C++ compiler"]
fn a_stream_is_decoded_if_zlib_finds_it_sound_and_else_doubted() {
    in_a_process_with_the_mock("a_stream_is_decoded", || check_odd_streams(8));
}

#[test]
#[ignore = "needs make and a C++ compiler"]
fn a_stream_of_empty_blocks_exhausts_the_gpus_patience() {
    in_a_process_with_the_mock("a_stream_of_empty_blocks", || {
        let decoded = |empty_blocks| {
            let (mut file, empty) = (Vec::new(), [0, 0, 0, 255, 255].repeat(empty_blocks));
            let mut writer = ::png::Encoder::new(&mut file, 1, 1).write_header().unwrap();
            let stream = [&[0x78, 1], &empty[..], &[1, 2, 0, 0xfd, 0xff, 0, 7, 0, 9, 0, 8]].concat();
            writer.write_chunk(::png::chunk::IDAT, &stream).unwrap();
            drop(writer);
            passed(check_codecs_on(
                &gpu(),
                &[FileCase { name: "empty".into(), file, reduction: 1, is_for_gpu: false }],
                &[],
            ))
        };
        assert_eq!([decoded(100), decoded(5000)], [1, 0]);
    });
}

#[test]
#[ignore = "needs a GPU"]
fn real_gpu_judges_streams_as_zlib_does() {
    check_odd_streams(200);
}

#[test]
#[ignore = "needs a GPU, and python3 with numpy, pillow, opencv and pypng"]
fn real_gpu_decodes_the_files_of_other_encoders() {
    check_files_of_other_encoders(1500);
}
