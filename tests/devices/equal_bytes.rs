//! The self-test's cases, on every device there is.

use crate::common::{Scratch, testdata};
use std::collections::BTreeMap;
use texresample::internal::{Level, Outcome, check_fetches, check_passes, noise};
use texresample::ops::{Alpha, Rotate, Step};
use texresample::{Depth, Device, Layout};

#[track_caller]
pub fn assert_passed(outcomes: &[Outcome]) {
    assert!(!outcomes.is_empty());
    for Outcome { name, cases, failures, .. } in outcomes {
        assert!(
            *cases > 100 && failures.is_empty(),
            "{name}: {} failed, such as {:#?}",
            failures.len(),
            &failures[..failures.len().min(6)]
        );
    }
}

/// What a real GPU gave, for the groups of fetches or else of passes.
fn recorded(fetches: bool) -> BTreeMap<String, u32> {
    let text = std::fs::read_to_string(testdata("gpu-hashes.tsv")).unwrap();
    let rows = text
        .lines()
        .filter_map(|line| line.split_once('\t'))
        .filter(|(_, group)| group.starts_with("fetch") == fetches);
    rows.map(|(hash, group)| (group.into(), u32::from_str_radix(hash, 16).unwrap())).collect()
}

#[test]
fn every_simd_level_gives_the_bytes_of_the_reference_and_of_a_recorded_gpu() {
    let outcomes = check_passes(&Level::available(), &[], 1).unwrap();
    assert_passed(&outcomes);
    assert_eq!(outcomes[0].hashes, recorded(false));
}

#[test]
fn the_texture_model_gives_the_fetches_of_a_recorded_gpu() {
    assert_eq!(check_fetches(None).unwrap().hashes, recorded(true));
}

/// The self-test's images are mostly too small to have whole tiles inside them.
#[test]
fn the_linear_rotation_of_large_byte_images_matches_the_reference() {
    for (channels, degrees) in
        (1..=4).flat_map(|channels| [0.01, 28.6, -45.0, 91.0, 180.2].map(|degrees| (channels, degrees)))
    {
        let image = noise(Layout::new(449, 321, channels, Depth::U8)).unwrap().into();
        let mut step = Step::from(Rotate::new(degrees));
        step.alpha = Some(Alpha::Independent);
        let steps = [step];
        let expected = Device::reference().apply(&image, &steps).unwrap();
        for level in Level::available() {
            assert!(
                Device::cpu_at(level).apply(&image, &steps).unwrap() == expected,
                "{level:?}, {channels} channels, {degrees}"
            );
        }
    }
}

#[test]
fn the_number_of_threads_changes_no_byte() {
    let scratch = Scratch::new();
    for step in [
        "rotate --filter spline",
        "scale --factor 0.7",
        "pixelize --offset 3,5",
        "sobel",
        "blur --radius 9 --depth f32",
    ] {
        let [one, many] = [1, 7]
            .map(|jobs| scratch.ok(&format!("{step} coffee.png --device cpu --jobs {jobs} --format pfm -o -")).stdout);
        assert!(one == many && one.len() > 100_000, "{step}");
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn real_gpu_fetches_what_the_model_says() {
    assert_passed(&[check_fetches(Some(&Device::gpu(0).unwrap())).unwrap()]);
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn real_gpu_gives_the_bytes_of_the_reference() {
    assert_passed(&check_passes(&[], &[Device::gpu(0).unwrap()], 1).unwrap());
}
