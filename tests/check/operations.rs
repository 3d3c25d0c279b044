//! `--verify` and `--against` on the operations.

use crate::common::{Scratch, outside_data, pgm};
use serde_json::json;

#[test]
fn verify_names_both_devices_and_its_figures() {
    let scratch = Scratch::new();
    let run = scratch.ok("rotate camera.pgm --verify --device cpu --json");
    let run = run.says("RMS 0, 0.00% mismatched (0 of 262144 samples), largest error 0");
    assert!(!run.stderr.contains("GPU NOT CHECKED"));
    let verify = &run.records()[0]["verify"];
    assert_eq!((&verify["passed"], &verify["gpu_checked"]), (&json!(true), &json!(false)));
    let [left, right] = ["left", "right"].map(|side| verify[side].as_str().unwrap());
    assert!(left != right && right.contains("reference") && run.stderr.contains(&format!("{left} vs {right}")));
}

#[test]
fn verify_says_whether_it_checked_a_gpu() {
    let run = Scratch::new().ok("sobel coffee.png --verify --json");
    assert_eq!(run.records()[0]["verify"]["gpu_checked"], !run.stderr.contains("GPU NOT CHECKED"));
}

#[test]
fn a_failed_verify_writes_its_diff_but_no_output() {
    let scratch = Scratch::new();
    let run = scratch.run("rotate camera.pgm --verify=exact --device cpu --json --diff d.png").exits(1);
    let record = &run.says("likely cause: rounding").records()[0];
    assert_eq!((&record["status"], &record["verify"]["max_error"]), (&json!("mismatch"), &json!(1.0)));
    assert_eq!(scratch.files(""), ["camera.pgm", "coffee.png", "d.png"]);
    scratch.ok("rotate camera.pgm --verify=exact --device cpu --tolerance 1");
    assert!(scratch.path("camera_rotate.pgm").exists());
}

#[test]
fn every_operation_checks_against_a_stored_result() {
    let scratch = Scratch::new();
    for operation in ["rotate", "scale --factor 0.3", "pixelize", "sobel", "blur", "chain --step sobel --step blur"] {
        scratch.ok(&format!("{operation} camera.pgm -o stored.png"));
        scratch.ok(&format!("{operation} camera.pgm -o same.pgm --against stored.png")).says("PASSED");
        scratch.write("other.pgm", "");
        scratch.run(&format!("{operation} camera.pgm -o other.pgm --against coffee.png")).exits(1).says("FAILED");
        assert_eq!(scratch.read("other.pgm"), scratch.read("same.pgm"));
    }
}

#[test]
fn a_failed_check_in_place_keeps_the_original() {
    let scratch = Scratch::new();
    let original = scratch.read("camera.pgm");
    assert_ne!(scratch.run("sobel camera.pgm --in-place --against coffee.png").code, Some(0));
    assert_eq!(scratch.read("camera.pgm"), original);
}

#[test]
fn a_batch_checks_against_a_tree_and_reports_every_file() {
    let scratch = Scratch::empty();
    for name in ["in/a.pgm", "in/sub/a.pgm", "in/sub/b.pgm"] {
        scratch.write(name, pgm(20, 10, |x, y| (x * y + name.len()) as u8));
    }
    scratch.ok("blur -r in -o golden");
    scratch.ok("blur -r in -o out --verify --device cpu --against golden");
    scratch.ok("blur in/a.pgm --against golden");
    std::fs::rename(scratch.path("in/a_moving-average.pgm"), scratch.path("in/new.pgm")).unwrap();
    scratch.write("golden/sub/b.pgm", pgm(20, 10, |_, _| 0));
    scratch.write("in/broken.pgm", "P5");
    scratch.run("blur -r in -o out --against golden --diff diffs --junit r.xml").exits(2).says("new.pgm is missing");
    assert_eq!(scratch.files("diffs"), ["a.pgm", "sub/a.pgm", "sub/b.pgm"]);
    assert!(String::from_utf8(scratch.read("r.xml")).unwrap().contains(r#"tests="5" failures="2" errors="1""#));
}

#[test]
fn a_result_is_compared_as_its_format_will_hold_it() {
    let scratch = Scratch::new();
    for extension in ["jpg", "pgm"] {
        scratch.ok(&format!("blur coffee.png -o stored.{extension}"));
        scratch.ok(&format!("blur coffee.png -o out.{extension} --against stored.{extension}"));
        scratch.run(&format!("blur --radius 2 coffee.png -o out.{extension} --against stored.{extension}")).exits(1);
    }
}

#[test]
fn flags_that_would_lose_a_file_or_check_nothing_are_refused() {
    let scratch = Scratch::new();
    scratch.copy("camera.pgm", "stored.pgm");
    for (flags, message) in [
        ("--verify --diff camera.pgm", "would replace"),
        ("--verify -o out.png --diff out.png", "would replace"),
        ("--against stored.pgm -o stored.pgm", "would replace"),
        ("--against stored.pgm --junit stored.pgm", "would replace"),
        ("coffee.png --against stored.pgm", "need a folder"),
        ("--tolerance 1", "add --verify or --against"),
    ] {
        scratch.run(&format!("sobel camera.pgm {flags}")).exits(2).says(message);
    }
    assert_eq!(scratch.files(""), ["camera.pgm", "coffee.png", "stored.pgm"]);
    assert_eq!(scratch.read("stored.pgm"), scratch.read("camera.pgm"));
}

#[test]
fn one_wrong_option_is_named_by_its_effect() {
    let scratch = Scratch::new();
    for photo in ["camera.pgm", "coffee.png"] {
        for (operation, option, cause) in [
            ("scale --factor 0.5", "--linear-light", Some("gamma")),
            ("scale --factor 2", "--linear-light", Some("gamma")),
            ("rotate", "--linear-light", Some("gamma")),
            ("rotate", "--edge mirror", Some("edges")),
            ("rotate --expand", "--background white", Some("edges")),
            ("blur --radius 13", "--edge mirror101", Some("edges")),
            ("blur", "--like cuda-samples", Some("rounding")),
            ("rotate --edge wrap", "--like cuda-samples", Some("shift")),
            ("rotate --background transparent", "--alpha independent", Some("alpha")),
            ("rotate", "--filter cubic", None),
            ("rotate", "--filter nearest", Some("filter")),
            ("scale --factor 0.3", "--no-antialias", Some("filter")),
            ("blur", "--radius 2", None),
        ] {
            scratch.ok(&format!("{operation} {photo} -o stored.pam"));
            let run = scratch.run(&format!("{operation} {option} {photo} -o out.pam --against stored.pam --json"));
            assert_eq!(
                run.exits(1).records()[0]["verify"]["likely_cause"],
                json!(cause),
                "{operation} {option} {photo}"
            );
        }
    }
}

#[test]
#[ignore = "needs TEXRESAMPLE_TEST_DATA"]
fn nvidias_rotation_is_found_to_be_half_a_pixel_off() {
    let scratch = Scratch::empty();
    for name in ["teapot512.pgm", "ref_rotated.pgm"] {
        scratch.copy(outside_data(&format!("cuda-samples/{name}")), name);
    }
    scratch.ok("rotate --angle 0.5rad --edge wrap teapot512.pgm -o ours.pgm");
    let run = scratch.run("compare ours.pgm ref_rotated.pgm --json").exits(1).says("likely cause: shift");
    assert_eq!(run.records()[0]["verify"]["shift"], json!({ "x": 0.5, "y": 0.5 }));
}
