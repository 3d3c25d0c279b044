//! The figures of a comparison, against values worked by hand and a plain loop.

use crate::canvas::{Canvas, noise};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use texresample::difference_image;
use texresample::{Depth, Failure, Layout, Limits, Metrics, Position, Raster, Samples, compare};

fn row(maxval: u16, samples: Samples) -> Raster {
    let (width, depth) = match &samples {
        Samples::U8(values) => (values.len(), Depth::U8),
        Samples::U16(values) => (values.len(), Depth::U16),
        Samples::F32(values) => (values.len(), Depth::F32),
        _ => unreachable!(),
    };
    Raster::new(Layout { maxval, ..Layout::new(width as u32, 1, 1, depth) }, samples).unwrap()
}

fn floats(values: &[f32]) -> Raster {
    row(1, Samples::F32(values.to_vec()))
}

fn metrics(left: &Raster, right: &Raster) -> Metrics {
    compare(left, right, &Limits::default()).metrics.unwrap()
}

fn limits(tolerance: f64, max_mismatch: f64, max_rms: Option<f64>, max_error: Option<f64>) -> Limits {
    let mut limits = Limits::default();
    (limits.tolerance, limits.max_mismatch, limits.max_rms, limits.max_error) =
        (tolerance, max_mismatch, max_rms, max_error);
    limits
}

#[test]
fn each_limit_fails_only_above_its_value() {
    let (left, right) = (row(255, Samples::U8(vec![9, 9, 9, 9])), row(255, Samples::U8(vec![9, 12, 5, 9])));
    let found = metrics(&left, &right);
    assert_eq!((found.rms, found.max_error, found.mismatch_percent()), (2.5, 4.0, 50.0));
    assert!((found.psnr().unwrap() - 40.172).abs() < 1e-3);
    let failures = |limits| compare(&left, &right, &limits).failures;
    assert_eq!(failures(limits(4.0, 0.0, Some(2.5), Some(4.0))), []);
    assert_eq!(failures(limits(3.9, 0.0, None, None)), [Failure::MaxMismatch]);
    assert_eq!(failures(limits(3.0, 25.0, None, None)), []);
    assert_eq!(failures(limits(0.0, 49.9, None, None)), [Failure::MaxMismatch]);
    assert_eq!(failures(limits(300.0, 0.0, Some(2.4), Some(3.9))), [Failure::MaxRms, Failure::MaxError]);
}

#[test]
fn another_shape_fails_without_figures() {
    let image = |width, height, channels| Canvas::new(width, height, channels, |_, _, _| 0.0).raster(Depth::U8);
    for (other, failure) in [(image(3, 2, 3), Failure::Size), (image(2, 3, 4), Failure::Channels)] {
        let comparison = compare(&image(2, 3, 3), &other, &limits(255.0, 100.0, None, None));
        assert_eq!((comparison.failures, comparison.metrics), (vec![failure], None));
    }
}

#[test]
fn an_image_equals_its_widened_copies() {
    for maxval in [1, 15, 255, 1023, 65535] {
        let shares = || (0..=maxval).map(|level| f64::from(level) / f64::from(maxval));
        let image = row(maxval, Samples::U16((0..=maxval).collect()));
        let wide = row(65535, Samples::U16(shares().map(|share| (share * 65535.0).round() as u16).collect()));
        for copy in [wide, row(1, Samples::F32(shares().map(|share| share as f32).collect()))] {
            for found in [metrics(&image, &copy), metrics(&copy, &image)] {
                assert_eq!((found.max_error, found.full_scale, found.worst), (0.0, maxval.into(), None));
            }
        }
    }
}

#[test]
fn errors_across_depths_are_in_the_coarser_levels() {
    let narrow = row(255, Samples::U8(vec![10, 100]));
    assert_eq!(metrics(&narrow, &row(65535, Samples::U16(vec![12 * 257, 100 * 257]))).max_error, 2.0);
    let one_fine_level = metrics(&row(65535, Samples::U16(vec![10 * 257 + 1, 100 * 257])), &narrow);
    assert!(one_fine_level.mismatches == 1 && (one_fine_level.max_error - 1.0 / 257.0).abs() < 1e-12);
    assert_eq!(metrics(&narrow, &floats(&[10.0 / 255.0, 0.5])).max_error, 27.5);
}

#[test]
fn nans_are_one_value_and_no_limit_excuses_one_against_a_number() {
    let (nan, infinity) = (f32::NAN, f32::INFINITY);
    let same = compare(&floats(&[nan, infinity, 0.0]), &floats(&[-nan, infinity, -0.0]), &Limits::default());
    assert!(same.passed() && same.metrics.unwrap().worst.is_none());
    for (left, right) in [(nan, 0.5), (0.5, nan), (infinity, f32::MAX), (infinity, -infinity), (nan, infinity)] {
        let comparison = compare(
            &floats(&[0.0, left, 0.0, 0.0]),
            &floats(&[1.0, right, 0.0, 0.0]),
            &limits(1e300, 100.0, None, None),
        );
        assert_eq!(comparison.failures, [Failure::NotFinite]);
        let found = comparison.metrics.unwrap();
        assert_eq!((found.rms, found.max_error, found.mismatches), (0.5, f64::INFINITY, 1));
        assert_eq!(found.worst, Some(Position { x: 1, y: 0, channel: 0 }));
    }
    assert_eq!(metrics(&row(255, Samples::U8(vec![0])), &floats(&[nan])).not_finite, 1);
    assert_eq!(metrics(&floats(&[f32::MAX]), &floats(&[f32::MIN])).rms, 2.0 * f64::from(f32::MAX));
}

#[test]
fn the_largest_errors_do_not_overflow() {
    let flat = |level| Canvas::new(300, 200, 1, |_, _, _| level);
    for (depth, rms) in [(Depth::U8, 255.0), (Depth::U16, 65535.0)] {
        let found = metrics(&flat(0.0).raster(depth), &flat(255.0).raster(depth));
        assert_eq!((found.rms, found.mismatches, found.psnr()), (rms, 60_000, Some(0.0)));
    }
}

#[test]
fn the_thread_count_changes_nothing() {
    let field = |seed| Canvas::new(1100, 500, 3, |x, y, c| 100.0 * noise(seed, x, y, c).powi(9)).raster(Depth::F32);
    let (left, right) = (field(1), field(2));
    let [one, three, eight] = [1, 3, 8].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| compare(&left, &right, &Limits::default()))
    });
    assert!(one == three && one == eight);
}

#[test]
fn the_difference_is_stretched_and_hides_nothing() {
    let difference = |left, right| difference_image(&left, &right).unwrap().into_samples();
    let bytes = |values: &[u8]| row(255, Samples::U8(values.to_vec()));
    assert_eq!(difference(bytes(&[5, 5, 5, 5]), bytes(&[5, 6, 3, 9])), Samples::U8(vec![0, 64, 128, 255]));
    assert_eq!(difference(bytes(&[7, 8]), bytes(&[7, 8])), Samples::U8(vec![0, 0]));
    let (zeros, errors) = (floats(&[0.0; 5]), floats(&[0.0, 1e-9, 1.0, 4.0, f32::NAN]));
    assert_eq!(difference(zeros, errors), Samples::U16(vec![0, 1, 16384, 65535, 65535]));
    let rgba = |values: [u8; 8]| Raster::new(Layout::new(2, 1, 4, Depth::U8), Samples::U8(values.to_vec())).unwrap();
    assert_eq!(difference(rgba([0; 8]), rgba([5, 0, 0, 0, 0, 0, 0, 1])), Samples::U8(vec![255, 0, 0, 51, 51, 51]));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_figures_are_those_of_a_plain_loop(
        (width, height) in prop_oneof![(1..8i64, 1..8i64), (1..200i64, 1..90i64)],
        channels in 1..=4usize,
        depth in prop::sample::select(vec![Depth::U8, Depth::U16, Depth::F32]),
        seed in 0..1000u64,
        wrong_share in prop::sample::select(vec![0.0005, 0.1, 1.0]),
        tolerance in prop::sample::select(vec![0.0, 0.01, 2.0, 7.5]),
    ) {
        let left = Canvas::new(width, height, channels, |x, y, c| 127.0 + 127.0 * noise(seed, x, y, c));
        let error = |x, y, c| if noise(seed + 1, x, y, c).abs() < wrong_share { 20.0 * noise(seed + 2, x, y, c) } else { 0.0 };
        let (left, right) = (left.raster(depth), left.redraw(|x, y, c| left.at(x, y, c) + error(x, y, c)).raster(depth));
        let (mut squares, mut mismatches, mut max_error, mut worst) = (0.0, 0, 0.0, None);
        for (x, y) in (0..height as u32).flat_map(|y| (0..width as u32).map(move |x| (x, y))) {
            for channel in 0..channels {
                let error = (f64::from(left.get(x, y, channel)) - f64::from(right.get(x, y, channel))).abs();
                squares += error * error;
                mismatches += u64::from(error > tolerance);
                if error > max_error {
                    (max_error, worst) = (error, Some(Position { x, y, channel }));
                }
            }
        }
        let found = compare(&left, &right, &limits(tolerance, 0.0, None, None)).metrics.unwrap();
        prop_assert_eq!((found.mismatches, found.max_error, found.worst), (mismatches, max_error, worst));
        let rms = (squares / (width * height) as f64 / channels as f64).sqrt();
        prop_assert!((found.rms - rms).abs() <= 1e-12 * rms);
    }
}
