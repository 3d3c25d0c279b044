//! Results that others published.

use crate::common::{Scratch, outside_data};
use texresample::{Depth, Image, Layout, Raster, Samples};

fn pixels(scratch: &Scratch, name: &str) -> Raster {
    Image::open(scratch.path(name)).unwrap().pixels().unwrap().into_owned()
}

fn reproduces_nvidia(arguments: &str, reference: &str) {
    let scratch = Scratch::empty();
    scratch.copy(outside_data("cuda-samples/teapot512.pgm"), "teapot.pgm");
    scratch.copy(outside_data(reference), "expected.pgm");
    for device in ["cpu", "reference"] {
        scratch.ok(&format!("{arguments} --device {device} teapot.pgm -o result.pgm"));
        assert!(pixels(&scratch, "result.pgm") == pixels(&scratch, "expected.pgm"), "on {device}");
    }
}

#[test]
#[ignore = "needs TEXRESAMPLE_TEST_DATA"]
fn nvidias_rotated_teapot_exactly() {
    reproduces_nvidia("rotate --like cuda-samples --angle 0.5rad", "cuda-samples/ref_rotated.pgm");
}

#[test]
#[ignore = "needs TEXRESAMPLE_TEST_DATA"]
fn nvidias_sobel_teapot_exactly() {
    reproduces_nvidia("sobel --like cuda-samples", "cuda-samples/ref_sobel.pgm");
}

#[test]
#[ignore = "needs TEXRESAMPLE_TEST_DATA"]
fn gegls_pixelize_within_one_level() {
    let scratch = Scratch::empty();
    scratch.copy(outside_data("gegl/parliament_0.png"), "source.png");
    scratch.copy(outside_data("gegl/pixelize.png"), "expected.png");
    let expected = pixels(&scratch, "expected.png");
    assert_eq!(expected.layout(), Layout::new(144, 220, 4, Depth::U16));
    for device in ["cpu", "reference"] {
        scratch.ok(&format!("pixelize --like gegl --block 9x11 --device {device} source.png -o result.png"));
        let result = pixels(&scratch, "result.png");
        for (x, y, channel) in (0..144 * 220 * 3).map(|index| (index / 3 % 144, index / 3 / 144, index as usize % 3)) {
            assert!(
                (result.get(x, y, channel) - expected.get(x, y, channel) / 257.0).abs() <= 1.0,
                "{x},{y} on {device}"
            );
        }
    }
}

/// Samples the row 2, 4, ... 1024 at x = 0.5, 0.75, ... 9.5, as in CUDA.jl's pull request 460.
fn reproduces_table(flags: &str, table: &str) {
    let scratch = Scratch::empty();
    let row = Samples::F32((1..=10).map(|power| (1 << power) as f32).collect());
    Image::from(Raster::new(Layout::new(10, 1, 1, Depth::F32), row).unwrap()).save(scratch.path("row.pfm")).unwrap();
    scratch
        .write("points", (2..=38).map(|quarters| format!("{} 0.5\n", f64::from(quarters) / 4.0)).collect::<String>());
    let numbers = |text: &str| text.split_whitespace().map(|word| word.parse().unwrap()).collect::<Vec<f64>>();
    let (found, expected) =
        (numbers(scratch.ok(&format!("sample row.pfm --points points {flags}")).text()), numbers(table));
    assert_eq!((found.len(), expected.len()), (37, 37));
    for (found, expected) in found.into_iter().zip(expected) {
        assert!((found / expected - 1.0).abs() <= 1e-6, "{found} is not {expected}");
    }
}

#[test]
fn the_natural_spline_of_interpolations_jl() {
    reproduces_table(
        "--filter spline --edge extrapolate",
        "2.0 2.4186783 2.8698852 3.3861496 3.9999998 4.7426863 5.6403437 6.717829 7.9999995 9.516826 11.318738
         13.461281 16.0 19.002508 22.584702 26.874544 31.999998 38.098137 45.342453 53.91554 64.0 75.85494 90.045494
         107.2133 128.00002 152.98212 182.4756 216.73128 255.99998 301.21658 356.0521 424.86154 511.99997 620.1514
         745.3159 881.82245 1023.99994",
    );
}

#[test]
fn the_b_spline_that_a_gpu_gave_cuda_jl() {
    reproduces_table(
        "--filter bspline --edge clamp --precision texture",
        "2.3333335 2.6453452 3.0859375 3.6417644 4.3346357 5.1520996 6.1289062 7.2785645 8.669271 10.304199 12.2578125
         14.557129 17.338543 20.608398 24.515625 29.114258 34.677086 41.216797 49.03125 58.228516 69.35417 82.43359
         98.0625 116.45703 138.70834 164.86719 196.125 232.91406 277.4167 329.73438 392.25 465.82812 554.8334 656.9271
         762.5 860.69794 939.00006",
    );
}
