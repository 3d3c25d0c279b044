//! The binary against independent implementations. The checks themselves are the Python modules beside this file.

use std::path::Path;
use std::process::Command;

fn run_python(tests: &str) {
    let output = Command::new("python3")
        .args(["-B", "-m", "unittest", tests])
        .current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/oracles"))
        .env("TEXRESAMPLE", env!("CARGO_BIN_EXE_texresample"))
        .output()
        .expect("python3 is not on PATH");
    let report = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && !report.contains("Ran 0 tests"), "{report}");
}

#[test]
#[ignore = "needs python3 with scipy, pillow, opencv-python-headless and tifffile"]
fn results_agree_with_scipy_pillow_and_opencv() {
    run_python("test_peers");
}

#[test]
#[ignore = "needs python3 with scipy, pillow, opencv-python-headless and tifffile"]
fn gaussians_and_regions_agree_with_scipy() {
    run_python("test_gaussian");
}

#[test]
#[ignore = "needs python3 with numpy and tifffile"]
fn results_follow_the_formulas_in_f64() {
    run_python("test_formulas");
}

#[test]
#[ignore = "needs python3 with tifffile, and the pillow and opencv-python-headless of .ci/requirements.txt"]
fn likes_give_the_pixels_of_pillow_torchvision_and_opencv() {
    run_python("test_likes");
}

#[test]
#[ignore = "needs python3 with pillow and tifffile, and the profiles of libgs-common and icc-profiles-free"]
fn profiles_convert_as_in_little_cms() {
    run_python("test_profiles");
}

#[test]
#[ignore = "needs python3 with scipy, pillow, opencv-python-headless and tifffile"]
fn warps_agree_with_scipy_and_arrays_with_numpy() {
    run_python("test_warp");
}
