//! The self-test's cases, on every device there is.

use crate::common::{Scratch, testdata};
use std::collections::BTreeMap;
use texresample::internal::{CheckOutcome, Level, check_fetches, check_passes, noise};
use texresample::ops::{Alpha, Gaussian, MovingAverage, Rotate, Scale, Size, Sobel, Step};
use texresample::{Depth, Device, Filter, Layout};

#[track_caller]
pub fn assert_passed(outcomes: &[CheckOutcome]) {
    assert!(!outcomes.is_empty());
    for CheckOutcome { name, cases, failures, .. } in outcomes {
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

/// The self-test's images are mostly too small for whole tiles, long windows and several blocks in a row.
pub fn assert_large_images_match_the_reference(devices: &[Device]) {
    let check = |size: (u32, u32), channels, depth, operation: Step, alpha| {
        let image = noise(Layout::new(size.0, size.1, channels, depth)).unwrap().into();
        let mut steps = [operation];
        steps[0].alpha = Some(alpha);
        let expected = Device::reference().apply(&image, &steps).unwrap();
        for device in devices {
            assert!(
                device.apply(&image, &steps).unwrap() == expected,
                "{device:?}, {channels} of {depth:?}, {steps:?}"
            );
        }
    };
    let mean = |radius| {
        let mut mean = MovingAverage::default();
        mean.radius = radius;
        Step::from(mean)
    };
    for (channels, degrees) in
        (1..=4).flat_map(|channels| [0.01, 28.6, -45.0, 91.0, 180.2].map(|degrees| (channels, degrees)))
    {
        check((449, 321), channels, Depth::U8, Rotate::new(degrees).into(), Alpha::Independent);
    }
    check((449, 321), 4, Depth::U8, Rotate::new(45.0).into(), Alpha::Weighted);
    for (channels, sigma) in [(1, 1.0), (2, 8.0), (3, 3.0), (4, 5.0)] {
        let mut gaussian = Gaussian::default();
        gaussian.sigma = [sigma; 2];
        check((3300 / channels as u32, 90), channels, Depth::U8, gaussian.into(), Alpha::Independent);
    }
    for (channels, depth, sigma) in
        [(1, Depth::U8, [17.0, 9.0]), (2, Depth::U16, [1.0, 17.0]), (4, Depth::F32, [9.0, 2.0])]
    {
        let (mut gaussian, mut rotate) = (Gaussian::default(), Rotate::new(28.6));
        (gaussian.sigma, rotate.filter) = (sigma, Filter::Spline);
        check((1100 / channels as u32, 170), channels, depth, gaussian.into(), Alpha::Weighted);
        check((1100 / channels as u32, 90), channels, depth, rotate.into(), Alpha::Weighted);
    }
    for channels in [1, 3] {
        let means = [[1, 1], [15, 2], [102, 30]].map(mean);
        for mut step in means.into_iter().chain([Rotate::new(28.6).into(), Sobel::default().into()]) {
            step.linear_light = Some(true);
            check((1100, 70), channels, Depth::U8, step, Alpha::Weighted);
        }
    }
    for (channels, depth) in [(1, Depth::U8), (4, Depth::U8), (2, Depth::U16), (1, Depth::F32), (3, Depth::F32)] {
        for radius in [3, 102, 191, 401, 800] {
            check((3300, 5), channels, depth, mean([radius, 1]), Alpha::Independent);
        }
        check((20, 1500), channels, depth, mean([1, 150]), Alpha::Independent);
        check((1100, 70), channels, depth, Sobel::default().into(), Alpha::Independent);
        for factor in [0.3, 2.0] {
            check((1100, 70), channels, depth, Scale::new(Size::Factor(factor, factor)).into(), Alpha::Independent);
        }
    }
}

#[test]
fn every_simd_level_gives_the_bytes_of_the_reference_for_large_images() {
    assert_large_images_match_the_reference(&Level::available().into_iter().map(Device::cpu_at).collect::<Vec<_>>());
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
    let gpus = [Device::gpu(0).unwrap()];
    assert_passed(&check_passes(&[], &gpus, 1).unwrap());
    assert_large_images_match_the_reference(&gpus);
}
