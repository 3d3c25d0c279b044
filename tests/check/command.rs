//! `texresample compare`, as a CI job calls it.

use crate::canvas::{Canvas, noise};
use crate::common::{Run, Scratch, pgm};
use serde_json::json;
use std::process::Command;
use texresample::Image;

#[test]
fn equal_images_pass_with_valid_json() {
    let run = Scratch::new().ok("compare camera.pgm camera.pgm --json");
    let run =
        run.says("PASSED camera.pgm vs camera.pgm: RMS 0, 0.00% mismatched (0 of 262144 samples), largest error 0\n");
    let [record] = &run.records()[..] else { panic!("one record for one pair") };
    assert_eq!((&record["status"], &record["width"]), (&json!("ok"), &json!(512)));
    let expected = json!({
        "left": "camera.pgm", "right": "camera.pgm", "gpu_checked": false, "passed": true, "rms": 0.0,
        "mismatch_percent": 0.0, "mismatches": 0, "samples": 262144, "max_error": 0.0, "worst": null, "psnr": null,
        "likely_cause": null,
    });
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(record["verify"].get(key), Some(value), "{key}");
    }
}

#[test]
fn one_level_in_one_channel_is_found_and_located() {
    let scratch = Scratch::new();
    let photo = Canvas::open(&scratch.path("coffee.png"));
    photo.redraw(|x, y, c| photo.at(x, y, c) + f64::from((x, y, c) == (411, 287, 2))).save(scratch.path("off.ppm"));
    let run = scratch.run("compare coffee.png off.ppm --json --quiet --diff d.png").exits(1);
    let run = run.says("0.00014% mismatched (1 of 720000 samples), largest error 1 at x 411, y 287, channel 2");
    let record = &run.records()[0];
    assert_eq!(record["status"], "mismatch");
    assert_eq!(record["verify"]["worst"], json!({ "x": 411, "y": 287, "channel": 2 }));

    let diff = Image::open(scratch.path("d.png")).unwrap();
    let diff = diff.pixels().unwrap();
    assert_eq!((diff.get(411, 287, 2), diff.bytes().iter().filter(|&&level| level > 0).count()), (255.0, 1));

    assert_eq!(scratch.ok("compare coffee.png off.ppm --tolerance 1 --quiet").stderr, "");
    scratch.ok("compare coffee.png off.ppm --max-mismatch 0.001%");
    scratch.run("compare coffee.png off.ppm --tolerance 1 --max-rms 0.001").exits(1).says("over --max-rms 0.001");
    scratch.run("compare coffee.png off.ppm --tolerance 1 --max-error 0.5").exits(1).says("over --max-error 0.5");
}

#[test]
fn what_cannot_be_measured_fails_with_its_reason() {
    let scratch = Scratch::new();
    scratch.write("grey.pgm", pgm(600, 400, |_, _| 0));
    for (name, value) in [("nan.pfm", f32::NAN), ("half.pfm", 0.5)] {
        scratch.write(name, [&b"Pf\n1 1\n-1\n"[..], &value.to_le_bytes()].concat());
    }
    for (files, reason) in [
        ("camera.pgm grey.pgm", "sizes differ: 512x512 and 600x400"),
        ("coffee.png grey.pgm", "channel counts differ: 3 and 1"),
        ("camera.pgm gone.pgm", "gone.pgm is missing"),
        ("nan.pfm half.pfm", "NaN or infinity"),
    ] {
        let run = scratch.run(&format!("compare {files} --max-mismatch 100 --json --report r.html --diff d.png"));
        let verify = &run.exits(1).says(reason).records()[0]["verify"];
        assert_eq!((&verify["passed"], &verify["max_error"]), (&json!(false), &json!(null)));
    }
    scratch.ok("compare nan.pfm nan.pfm");
}

#[test]
fn folders_are_paired_by_relative_path() {
    let scratch = Scratch::empty();
    let flat = |level| pgm(8, 8, move |_, _| level);
    for (name, level) in [
        ("a/same.pgm", 1),
        ("b/same.pgm", 1),
        ("a/sub/x.pgm", 1),
        ("b/sub/x.pgm", 9),
        ("a/left.pgm", 1),
        ("b/right.pgm", 1),
    ] {
        scratch.write(name, flat(level));
    }
    scratch.write("a/notes.txt", "no image");
    let statuses = |run: Run| run.records().iter().map(|record| record["status"].to_string()).collect::<String>();
    for _ in 0..2 {
        let run =
            scratch.run("compare a b --json --diff a/diffs").exits(1).says("4 files: 1 passed, 3 failed, 0 errors");
        assert_eq!(statuses(run), r#""mismatch""mismatch""ok""mismatch""#);
        assert_eq!(scratch.files("a/diffs"), ["same.pgm", "sub/x.pgm"]);
    }
    assert_eq!(scratch.read("a/diffs/sub/x.pgm"), flat(255));

    scratch.write("b/left.pgm", "P5\n8 8\n255\nshort");
    let run = scratch.run("compare a b --json --diff a/diffs").exits(2).says("left.pgm: the file is truncated");
    assert_eq!(statuses(run), r#""error""mismatch""ok""mismatch""#);
    scratch.ok("compare a/same.pgm b");
    scratch.pipe("compare - a/same.pgm", &flat(1)).exits(0);
}

#[test]
fn a_check_of_nothing_is_no_success() {
    let scratch = Scratch::new();
    scratch.write("empty/notes.txt", "");
    scratch.run("compare empty empty").exits(2).says("nothing to compare");
    scratch.run("compare gone lost").exits(2).says("neither gone nor lost exists");
    scratch.run("compare . gone").exits(1).says("2 failed");
}

#[test]
fn senseless_limits_are_refused_by_name() {
    let scratch = Scratch::new();
    for limit in ["--tolerance -1", "--tolerance nan", "--max-mismatch 101", "--max-rms inf", "--max-error x"] {
        scratch.run(&format!("compare camera.pgm camera.pgm {limit}")).exits(2).says(limit.split(' ').next().unwrap());
    }
    scratch.run("compare camera.pgm camera.pgm --diff d.xyz").exits(2).says("--diff d.xyz");
}

#[test]
fn no_report_or_diff_replaces_an_input() {
    let scratch = Scratch::new();
    for name in ["a/1.pgm", "a/2.pgm", "b/1.pgm", "b/2.pgm"] {
        scratch.copy("camera.pgm", name);
    }
    for arguments in [
        "camera.pgm a/1.pgm --diff a/1.pgm",
        "camera.pgm a/1.pgm --report new/../camera.pgm",
        "camera.pgm a/1.pgm --junit r --report ./r",
        "a b --diff b",
    ] {
        scratch.run(&format!("compare {arguments}")).exits(2).says("would replace");
    }
    for name in ["camera.pgm", "a/1.pgm", "b/2.pgm"] {
        assert_eq!(scratch.read(name), scratch.read(crate::common::testdata("camera.pgm")));
    }
}

#[test]
#[ignore = "needs ImageMagick"]
fn rms_and_psnr_agree_with_imagemagick() {
    let scratch = Scratch::new();
    for name in ["camera.pgm", "coffee.png"] {
        let photo = Canvas::open(&scratch.path(name));
        photo
            .redraw(|x, y, c| photo.at(x, y, c) + (3 + 4 * c) as f64 * noise(1, x, y, c))
            .save(scratch.path("noisy.png"));
        let theirs = |metric: &str| -> f64 {
            let mut command = Command::new("compare");
            command
                .args(["-precision", "12", "-metric", metric, name, "noisy.png", "null:"])
                .current_dir(scratch.path(""));
            // RMSE prints as "levels (share of full scale)".
            Run::of(&mut command).stderr.trim().trim_end_matches(')').rsplit('(').next().unwrap().parse().unwrap()
        };
        let ours = &scratch.run(&format!("compare {name} noisy.png --json")).exits(1).records()[0]["verify"];
        assert!((ours["rms"].as_f64().unwrap() - 255.0 * theirs("RMSE")).abs() < 1e-6, "{ours}");
        assert!((ours["psnr"].as_f64().unwrap() - theirs("PSNR")).abs() < 1e-6, "{ours}");
    }
}
