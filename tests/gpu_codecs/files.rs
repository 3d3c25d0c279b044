//! Groups and codecs on the GPU, file to file, through the mock driver.

use crate::common::outside_data;
use crate::*;
use texresample::Image;
use texresample::engine::{Destination, Engine, EngineOptions, Output, Request, Source};
use texresample::ops::{Fit, Scale, Size};

const THUMBNAIL: &str = "scale --size 24x24 --fit cover --quality 85";

fn run(scratch: &Scratch, settings: &[(&str, &str)], arguments: &str) -> Run {
    Run::of(scratch.command(arguments).env("LD_LIBRARY_PATH", &*mock::LIBRARY_FOLDER).envs(settings.iter().copied()))
}

/// A folder `in` of files of several sizes.
fn photographs(count: u32, extension: &str) -> Scratch {
    let scratch = Scratch::empty();
    let output = |index: u32| {
        let size = Size::Frame(100 + index % 5 * 13, 97 + index % 3, Fit::Stretch);
        let file = Destination::File(scratch.path(format!("in/{index:02}.{extension}")));
        let mut output = Output::new([Scale::new(size).into()], file);
        output.encoding.quality = 99 - index as u8;
        output
    };
    let request = Request::new(Source::File(testdata("coffee.png")), Vec::from_iter((0..count).map(output)));
    assert!(Engine::new(EngineOptions::default()).run_one(request).iter().all(|outcome| outcome.result.is_ok()));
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
    let scratch = photographs(24, "jpg");
    scratch.ok("rotate in/00.jpg --progressive -o in/10-progressive.jpg");
    scratch.ok("rotate in/00.jpg -o in/10-plain.bmp");
    let whole = scratch.read("in/05.jpg");
    scratch.write("in/10-cut.jpg", &whole[..whole.len() / 2]);
    scratch.write("in/10-gap.jpg", [&whole[..2000], &whole[2100..]].concat());
    scratch.write("in/10-video.jpg", [&whole[..], b"\0\0\0\x18ftypmp42", &[7; 40_000]].concat());

    for job in [THUMBNAIL, &format!("{THUMBNAIL} --fast-decode"), "rotate --subsampling 422"] {
        for record in on_both(&scratch, &[], job) {
            match record["input"].as_str().unwrap() {
                "in/10-progressive.jpg" => assert_eq!(codecs(&record), ["cpu", "gpu"]),
                "in/10-plain.bmp" => assert_eq!(codecs(&record), ["cpu", "cpu"]),
                "in/10-cut.jpg" | "in/10-gap.jpg" => {
                    assert!(record["error"].is_string() || record["warnings"].is_array())
                }
                _ => assert_eq!(codecs(&record), ["gpu", "gpu"], "{record}"),
            }
        }
    }
    assert_eq!(codecs(&on_both(&scratch, &[], "sobel --progressive")[0]), ["gpu", "cpu"]);

    let launches = |count| {
        let scratch = photographs(count, "jpg");
        run(&scratch, &[("MOCK_CUDA_LOG", "log")], &format!("{THUMBNAIL} in -o out --device gpu --jobs 1")).exits(0);
        String::from_utf8(scratch.read("log")).unwrap().matches("cuLaunchKernel").count()
    };
    assert!(launches(60) < 10 * launches(1));
}

#[test]
#[ignore = "needs make and a C++ compiler"]
fn a_group_that_does_not_fit_is_split_down_to_tiles() {
    let scratch = photographs(9, "jpg");
    for limit in
        [("MOCK_CUDA_MEMORY", "3000000"), ("TEXRESAMPLE_GPU_JOB_KIB", "60"), ("TEXRESAMPLE_GPU_MAX_SIDE", "120")]
    {
        assert!(on_both(&scratch, &[limit], "rotate").iter().all(|record| record["status"] == "ok"), "{limit:?}");
    }
}

#[test]
#[ignore = "needs make and a C++ compiler"]
fn verify_covers_the_codecs() {
    // What the GPU codes lies between a mark with some bytes after it, and the file's last bytes.
    for (format, mark, uncoded) in [("jpg", &[0xff, 0xda][..], 14 + 2), ("png", b"IDAT", 10 + 30), ("ppm", b"255\n", 4)]
    {
        let scratch = photographs(1, format);
        // By default, so small a PNG is the host's.
        let flags = if format == "png" { "--compression fast" } else { "" };
        let job = format!("rotate --angle 0 in/00.{format} {flags} --device gpu --verify --json");
        let record = &run(&scratch, &[], &format!("{job} -o out.{format}")).exits(0).records()[0];
        assert_eq!((codecs(record), &record["verify"]["passed"]), (["gpu"; 2], &true.into()));

        // With no pass between the codecs, only the decoder can be to blame for the pixels.
        let source = Image::open(scratch.path(format!("in/00.{format}"))).unwrap().layout();
        let pixel_bytes = (source.width * 4).next_multiple_of(32) * source.height;
        run(&scratch, &[("MOCK_CUDA_CORRUPT", &pixel_bytes.to_string())], &format!("{job} -o wrong.bmp")).exits(1);

        let file = scratch.read(format!("out.{format}"));
        let coded_bytes = file.len() - file.windows(mark.len()).position(|bytes| bytes == mark).unwrap() - uncoded;
        let spoilt =
            run(&scratch, &[("MOCK_CUDA_CORRUPT", &coded_bytes.to_string())], &format!("{job} -o wrong.{format}"));
        assert!(matches!(spoilt.code, Some(1 | 3)), "{format}: {}", spoilt.stderr);
        assert!(!scratch.files("").iter().any(|name| name.starts_with("wrong")));
    }
}

#[test]
#[ignore = "needs make and a C++ compiler"]
fn pngs_and_netpbms_share_launches_with_jpegs() {
    let scratch = photographs(12, "png");
    for (name, flags) in
        [("1.jpg", ""), ("3.pgm", "--channels grey"), ("5.ppm", "--depth 16"), ("7.pam", "--channels rgba")]
    {
        scratch.ok(&format!("rotate in/00.png {flags} -o in/0{name}"));
    }
    scratch.write("in/10-large.pgm", common::pgm(400, 400, |x, y| (x * y / 50) as u8));
    scratch.write("in/10-pages.pgm", scratch.read("in/10-large.pgm").repeat(2));
    scratch.write("in/10-over.pgm", b"P5 2 1 9 \x01\x0a");
    let mut spoilt = scratch.read("in/05.png");
    spoilt[5000] ^= 1;
    scratch.write("in/10-spoilt.png", spoilt);
    for job in ["scale --size 64x64 --fit cover --compression fast", "rotate --compression fast"] {
        for record in on_both(&scratch, &[], job) {
            match record["input"].as_str().unwrap() {
                "in/10-over.pgm" | "in/10-spoilt.png" => assert_eq!(record["status"], "error"),
                _ => assert_eq!(codecs(&record), ["gpu", "gpu"], "{record}"),
            }
        }
    }
    on_both(&scratch, &[("TEXRESAMPLE_GPU_JOB_KIB", "200")], "sobel");
}

#[test]
#[ignore = "needs make and a C++ compiler"]
fn the_host_compresses_only_the_pngs_that_zlib_may_shrink() {
    let scratch = photographs(1, "ppm");
    scratch.write("in/photograph.png", std::fs::read(testdata("coffee.png")).unwrap());
    scratch.write("in/waves.pgm", common::pgm(400, 300, |x, y| ((x % 23) * (y % 7)) as u8));
    let records = on_both(&scratch, &[], "flip --horizontal --format png");
    assert_eq!(Vec::from_iter(records.iter().map(|record| codecs(record)[1])), ["cpu", "gpu", "cpu"]);
}

#[test]
#[ignore = "needs make, a C++ compiler and TEXRESAMPLE_TEST_DATA"]
fn pngsuite_gives_the_same_files_and_messages() {
    let scratch = Scratch::empty();
    std::os::unix::fs::symlink(outside_data("pngsuite"), scratch.path("in")).unwrap();
    let records = on_both(&scratch, &[], "flip --horizontal -r");
    assert!(records.len() > 150);
    for record in records {
        let name = record["input"].as_str().unwrap();
        let [bits, interlacing] = [24, 28].map(|at| scratch.read(name)[at]);
        match name.contains("corrupt") {
            true => assert_eq!(record["status"], "error", "{name}"),
            false => assert_eq!(codecs(&record)[0] == "gpu", bits >= 8 && interlacing == 0, "{name}"),
        }
    }
}

#[test]
#[ignore = "needs make and a C++ compiler"]
fn auto_does_not_wait_for_a_kernel_that_is_being_compiled() {
    let scratch = Scratch::new();
    std::fs::create_dir(scratch.path("in")).unwrap();
    (0..400).for_each(|index| {
        std::fs::hard_link(scratch.path("coffee.png"), scratch.path(format!("in/{index}.png"))).unwrap()
    });
    let settings = [("MOCK_CUDA_STUCK", "png_tokens"), ("MOCK_CUDA_LOG", "log"), ("CUDA_CACHE_PATH", ".")];
    let records = run(&scratch, &settings, "crop --size 8x8 in -o out --jobs 1 --json").exits(0).records();
    assert!(records.len() == 400 && records.iter().all(|record| codecs(record) == ["cpu"; 2]));
    assert!(String::from_utf8(scratch.read("log")).unwrap().contains("stuck"), "the GPU was tried");
}
