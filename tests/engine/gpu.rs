//! Groups and codecs on the GPU, file to file, through the mock driver.

use crate::common::{Run, Scratch};
use crate::*;

const THUMBNAIL: &str = "scale --size 24x24 --fit cover --quality 85";

fn run(scratch: &Scratch, settings: &[(&str, &str)], arguments: &str) -> Run {
    Run::of(scratch.command(arguments).env("LD_LIBRARY_PATH", &*mock::LIBRARY_FOLDER).envs(settings.iter().copied()))
}

/// A folder `in` of JPEGs of several sizes and kinds.
fn photographs(count: u32) -> Scratch {
    let (scratch, coffee) = (Scratch::empty(), photograph());
    for index in 0..count {
        let size = Size::Frame(100 + index % 5 * 13, 97 + index % 3, Fit::Stretch);
        let mut output = to_bytes(&[Scale::new(size).into()], Format::Jpeg);
        output.encoding.quality = 99 - index as u8;
        let file = engine(1 << 30).run_one(Request::new(Source::Image(coffee.clone().into()), [output])).remove(0);
        scratch.write(format!("in/{index:02}.jpg"), file.result.unwrap().into_bytes().unwrap());
    }
    scratch
}

/// Runs `job` on both devices, asserts equal files and messages, and gives the GPU's records in the files' order.
#[track_caller]
fn on_both(scratch: &Scratch, settings: &[(&str, &str)], job: &str) -> Vec<serde_json::Value> {
    let [gpu, cpu] = ["gpu", "cpu"].map(|device| {
        let _ = std::fs::remove_dir_all(scratch.path(device));
        let run = run(scratch, settings, &format!("{job} in -o {device} --device {device} --jobs 2 --json"));
        let mut records = run.records();
        records.sort_by_key(|record| record["input"].to_string());
        (run.code, records)
    });
    let said = |record: &serde_json::Value| ["status", "error", "warnings"].map(|field| record[field].clone());
    assert_eq!((gpu.0, Vec::from_iter(gpu.1.iter().map(said))), (cpu.0, Vec::from_iter(cpu.1.iter().map(said))));
    assert_eq!(scratch.files("gpu"), scratch.files("cpu"));
    for name in scratch.files("cpu") {
        assert!(scratch.read(format!("gpu/{name}")) == scratch.read(format!("cpu/{name}")), "{job}: {name}");
    }
    gpu.1
}

fn codecs(record: &serde_json::Value) -> [&str; 2] {
    ["decoded_on", "encoded_on"].map(|field| record[field].as_str().unwrap_or_default())
}

#[test]
#[ignore = "needs make and a C++ compiler"]
fn jpegs_share_launches_and_other_files_join_them() {
    let scratch = photographs(24);
    scratch.ok("rotate in/00.jpg --progressive -o in/10-progressive.jpg");
    scratch.ok("rotate in/00.jpg -o in/10-plain.png");
    let whole = scratch.read("in/05.jpg");
    scratch.write("in/10-cut.jpg", &whole[..whole.len() / 2]);
    scratch.write("in/10-gap.jpg", [&whole[..2000], &whole[2100..]].concat());
    scratch.write("in/10-video.jpg", [&whole[..], b"\0\0\0\x18ftypmp42", &[7; 40_000]].concat());

    for job in [THUMBNAIL, &format!("{THUMBNAIL} --fast-decode"), "rotate --subsampling 422"] {
        for record in on_both(&scratch, &[], job) {
            match record["input"].as_str().unwrap() {
                "in/10-progressive.jpg" => assert_eq!(codecs(&record), ["cpu", "gpu"]),
                "in/10-plain.png" => assert_eq!(codecs(&record), ["cpu", "cpu"]),
                "in/10-cut.jpg" | "in/10-gap.jpg" => {
                    assert!(record["error"].is_string() || record["warnings"].is_array())
                }
                _ => assert_eq!(codecs(&record), ["gpu", "gpu"], "{record}"),
            }
        }
    }
    assert_eq!(codecs(&on_both(&scratch, &[], "sobel --progressive")[0]), ["gpu", "cpu"]);

    let launches = |count| {
        let scratch = photographs(count);
        run(&scratch, &[("MOCK_CUDA_LOG", "log")], &format!("{THUMBNAIL} in -o out --device gpu --jobs 1")).exits(0);
        String::from_utf8(scratch.read("log")).unwrap().matches("cuLaunchKernel").count()
    };
    assert!(launches(60) < 10 * launches(1));
}

#[test]
#[ignore = "needs make and a C++ compiler"]
fn a_group_that_does_not_fit_is_split_down_to_tiles() {
    let scratch = photographs(9);
    for limit in
        [("MOCK_CUDA_MEMORY", "3000000"), ("TEXRESAMPLE_GPU_JOB_KIB", "60"), ("TEXRESAMPLE_GPU_MAX_SIDE", "120")]
    {
        assert!(on_both(&scratch, &[limit], "rotate").iter().all(|record| record["status"] == "ok"), "{limit:?}");
    }
}

#[test]
#[ignore = "needs make and a C++ compiler"]
fn verify_covers_the_codecs() {
    let scratch = photographs(1);
    let job = "rotate --angle 0 in/00.jpg --device gpu --verify --json";
    let record = &run(&scratch, &[], &format!("{job} -o out.jpg")).exits(0).records()[0];
    assert_eq!((codecs(record), &record["verify"]["passed"]), (["gpu"; 2], &true.into()));

    // With no pass between the codecs, only the decoder can be to blame for the pixels.
    let source = Image::open(scratch.path("in/00.jpg")).unwrap().layout();
    let pixel_bytes = (source.width * 4).next_multiple_of(32) * source.height;
    run(&scratch, &[("MOCK_CUDA_CORRUPT", &pixel_bytes.to_string())], &format!("{job} -o wrong.png")).exits(1);
    assert!(!scratch.path("wrong.png").exists());

    // Coded data lies between the scan's header of 14 bytes and the end marker.
    let file = scratch.read("out.jpg");
    let coded_bytes = file.len() - file.windows(2).rposition(|marker| marker == [0xff, 0xda]).unwrap() - 16;
    let spoilt = run(&scratch, &[("MOCK_CUDA_CORRUPT", &coded_bytes.to_string())], &format!("{job} -o wrong.jpg"));
    assert!(matches!(spoilt.code, Some(1 | 3)) && !scratch.path("wrong.jpg").exists(), "{}", spoilt.stderr);
}
