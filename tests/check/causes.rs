//! Planted faults get their name, and other differences get none.

use crate::canvas::{Canvas, noise};
use crate::common::{BINARY, Run, outside_data};
use std::process::Command;
use std::sync::LazyLock;
use texresample::{Cause, Depth, Limits, compare};

static PHOTOS: LazyLock<Vec<Canvas>> = LazyLock::new(Canvas::photographs);

fn cause_at(depth: Depth, left: &Canvas, right: &Canvas) -> Option<Cause> {
    let comparison = compare(&left.raster(depth), &right.raster(depth), &Limits::default());
    assert!(!comparison.passed(), "the fault changed nothing");
    comparison.likely_cause
}

fn cause(left: &Canvas, right: &Canvas) -> Option<Cause> {
    cause_at(Depth::U8, left, right)
}

/// Asserts the cause's name at every depth, and with either image first.
#[track_caller]
fn assert_named(name: Option<&str>, fault: &str, left: &Canvas, right: &Canvas) {
    for depth in [Depth::U8, Depth::U16, Depth::F32] {
        for found in [cause_at(depth, left, right), cause_at(depth, right, left)] {
            let size = (left.width, left.height);
            assert_eq!(found.map(|cause| cause.name()), name, "{fault} at {depth:?} in {size:?}: {found:?}");
        }
    }
}

fn shifts(photo: &Canvas) {
    for (x, y) in [(1.0, 0.0), (0.0, -1.0), (-3.0, 7.0), (20.0, 0.0), (0.5, 0.5), (-0.5, 0.0), (1.5, -0.5), (0.25, 0.0)]
    {
        let moved = photo.redraw(|i, j, c| photo.between(i as f64 - x, j as f64 - y, c));
        assert_eq!(cause(photo, &moved), Some(Cause::Shift { x, y }));
        assert_eq!(cause(&moved, photo), Some(Cause::Shift { x: -x, y: -y }));
    }
    let noisy = photo.redraw(|x, y, c| photo.at(x - 2, y, c) + 2.0 * noise(1, x, y, c));
    assert_named(Some("shift"), "a shift and noise", photo, &noisy);
}

fn flips(photo: &Canvas) {
    for (x, y) in [(true, false), (false, true), (true, true)] {
        let mirrored = |flip, index, side| if flip { side - 1 - index } else { index };
        let flipped = photo.redraw(|i, j, c| photo.at(mirrored(x, i, photo.width), mirrored(y, j, photo.height), c));
        assert_eq!(cause(photo, &flipped), Some(Cause::Flip { x, y, transposed: false }));
        assert_named(Some("flip"), "a flip", photo, &flipped);
    }
    if photo.width == photo.height {
        let transposed = photo.redraw(|x, y, c| photo.at(y, x, c));
        assert_eq!(cause(photo, &transposed), Some(Cause::Flip { x: false, y: false, transposed: true }));
    }
}

fn channel_orders(photo: &Canvas) {
    for (order, words) in [([2, 1, 0], "BGR"), ([1, 2, 0], "GBR")].into_iter().filter(|_| photo.channels == 3) {
        let found = cause(photo, &photo.redraw(|x, y, c| photo.at(x, y, order[c]))).unwrap();
        assert_eq!(found.name(), "channel-order");
        assert_eq!(found.to_string(), format!("the first image's RGB is {words} in the second"));
    }
}

fn edges(photo: &Canvas) {
    let (width, height) = (photo.width, photo.height);
    let clamped = photo.blurred(2);
    let wrapped = photo.window_mean(2, |x, y, c| photo.at(x.rem_euclid(width), y.rem_euclid(height), c));
    assert_eq!(cause(&clamped, &wrapped), Some(Cause::Edges { rim: Some(2) }));
    assert_named(Some("edges"), "wrap for clamp", &clamped, &wrapped);
    assert_eq!(cause(&clamped, &wrapped.map(f64::floor)), Some(Cause::Edges { rim: Some(2) }));

    let unwritten_column = photo.redraw(|x, y, c| if x == width - 1 { 0.0 } else { photo.at(x, y, c) });
    assert_eq!(cause(photo, &unwritten_column), Some(Cause::Edges { rim: Some(1) }));

    let rotated = |background: Option<f64>| {
        photo.redraw(|x, y, c| {
            let ((sin, cos), u, v) = (0.5f64.sin_cos(), (x - width / 2) as f64, (y - height / 2) as f64);
            let (x, y) = (u * cos - v * sin + (width / 2) as f64, u * sin + v * cos + (height / 2) as f64);
            let inside = (0.0..width as f64).contains(&x) && (0.0..height as f64).contains(&y);
            background.filter(|_| !inside).unwrap_or_else(|| photo.between(x, y, c))
        })
    };
    assert_named(Some("edges"), "border for clamp in a rotation", &rotated(None), &rotated(Some(0.0)));
}

fn rounding(photo: &Canvas) {
    let smooth = photo.blurred(1);
    assert_eq!(cause(&smooth, &smooth.map(f64::floor)), Some(Cause::Rounding { truncated: true }));
    let sloppy = smooth.redraw(|x, y, c| smooth.at(x, y, c) + 0.2 * noise(2, x, y, c));
    assert_eq!(cause(&smooth, &sloppy), Some(Cause::Rounding { truncated: false }));
    let an_ulp_or_two = smooth.redraw(|x, y, c| smooth.at(x, y, c) * (1.0 + 2e-7 * noise(3, x, y, c)));
    assert_eq!(cause_at(Depth::F32, &smooth, &an_ulp_or_two), Some(Cause::Rounding { truncated: false }));
}

fn gamma(photo: &Canvas) {
    let power = |exponent: f64| move |level: f64| 255.0 * (level / 255.0).powf(exponent);
    for exponent in [2.2, 1.0 / 2.2, 1.2] {
        let bent = photo.map(power(exponent));
        let found = cause(photo, &bent);
        let is_near = |found: f64| (found / exponent - 1.0).abs() < 0.02;
        assert!(matches!(found, Some(Cause::Gamma { exponent: Some(e) }) if is_near(e)), "{exponent}: {found:?}");
        assert_named(Some("gamma"), "a power", photo, &bent);
    }
    let decode = |v: f64| if v <= 0.04045 { v / 12.92 } else { ((v + 0.055) / 1.055).powf(2.4) };
    assert_named(Some("gamma"), "the sRGB curve", photo, &photo.map(|level| 255.0 * decode(level / 255.0)));
    let in_linear_light = photo.map(power(2.2)).blurred(1).map(power(1.0 / 2.2));
    assert_named(Some("gamma"), "a blur in linear light", &photo.blurred(1), &in_linear_light);
}

fn alpha(photo: &Canvas) {
    let alpha = photo.channels;
    let inside =
        |x: i64, y: i64| (x - photo.width / 2).pow(2) + (y - photo.height / 2).pow(2) < (photo.height / 3).pow(2);
    let cutout = Canvas::new(photo.width, photo.height, alpha + 1, |x, y, c| match (inside(x, y), c == alpha) {
        (false, _) => 0.0,
        (true, true) => 255.0,
        (true, false) => photo.at(x, y, c),
    });
    let fringed = cutout.blurred(1);
    let clean = fringed.redraw(|x, y, c| {
        fringed.at(x, y, c) * if c == alpha { 1.0 } else { 255.0 / fringed.at(x, y, alpha).max(1.0) }
    });
    assert_named(Some("alpha"), "a dark fringe", &clean, &fringed);

    let veiled = cutout.redraw(|x, y, c| if c == alpha { (40 + x % 200) as f64 } else { photo.at(x, y, c) });
    let premultiplied =
        veiled.redraw(|x, y, c| veiled.at(x, y, c) * if c == alpha { 1.0 } else { veiled.at(x, y, alpha) / 255.0 });
    assert_named(Some("alpha"), "premultiplication", &veiled, &premultiplied);

    for image in [&clean, &veiled] {
        let noisy = image.redraw(|x, y, c| image.at(x, y, c) + if c == alpha { 0.0 } else { 9.0 * noise(4, x, y, c) });
        assert_named(None, "colour noise beside alpha", image, &noisy);
    }
}

fn range(photo: &Canvas) {
    assert_named(Some("range"), "a gain", photo, &photo.map(|level| level * 0.8));
    let unscaled = photo.map(|level| level * 255.0).raster(Depth::F32);
    let found = compare(&photo.raster(Depth::U8), &unscaled, &Limits::default()).likely_cause.unwrap();
    assert_eq!(found.to_string(), "the second image is the first times 255, as with 0..255 against 0..1");
}

fn blanks(photo: &Canvas) {
    let tile = |fill: f64| {
        let is_inside = |x: i64, y: i64| (x - photo.width / 2).abs().max((y - photo.height / 2).abs()) <= 16;
        photo.redraw(|x, y, c| if is_inside(x, y) { fill } else { photo.at(x, y, c) })
    };
    assert_named(Some("blank"), "a black tile", photo, &tile(0.0));
    assert_eq!(cause(&photo.map(|_| 0.0), photo).unwrap().to_string(), "the first image is 0 everywhere");
    assert_named(Some("blank"), "black", photo, &photo.map(|_| 0.0));
    let (x, y) = (photo.width / 2 - 16, photo.height / 2 - 16);
    let words = format!("the second image is NaN wherever they differ, from x {x}, y {y}");
    assert_eq!(cause_at(Depth::F32, photo, &tile(f64::NAN)).unwrap().to_string(), words);
}

fn pitch(photo: &Canvas) {
    let (width, row) = (photo.width, photo.width as usize * photo.channels);
    let padded = photo.redraw(|x, y, c| {
        let (x, y) = ((y * width + x) % (width + 5), (y * width + x) / (width + 5));
        if x < width { photo.at(x, y, c) } else { 0.0 }
    });
    let words =
        format!("the first image's rows start {} samples apart in the second, not {row}", row + 5 * photo.channels);
    assert_eq!(cause(photo, &padded).unwrap().to_string(), words);
}

fn turns(photo: &Canvas) {
    let [centre_x, centre_y] = [photo.width, photo.height].map(|side| (side - 1) as f64 / 2.0);
    let (sin, cos) = 30f64.to_radians().sin_cos();
    let turned = photo.redraw(|x, y, c| {
        let (u, v) = (x as f64 - centre_x, y as f64 - centre_y);
        photo.between(centre_x + u * cos - v * sin, centre_y + u * sin + v * cos, c)
    });
    let found = cause(photo, &turned);
    assert!(matches!(found, Some(Cause::Rotation { degrees, .. }) if (degrees - 30.0).abs() < 0.1), "{found:?}");
    if photo.width == photo.height {
        let found = cause(photo, &photo.redraw(|x, y, c| photo.at(photo.width - 1 - y, x, c)));
        assert!(matches!(found, Some(Cause::Rotation { degrees: 90.0, .. })), "{found:?}");
    }
}

fn no_cause(photo: &Canvas) {
    let near = |x: i64, y: i64, [at_x, at_y]: [i64; 2], reach: i64| (x - at_x).abs().max((y - at_y).abs()) <= reach;
    let centre = [photo.width / 2, photo.height / 2];
    let blurred = photo.blurred(1);
    type Level<'a> = &'a dyn Fn(i64, i64, usize) -> f64;
    let faults: [(&str, Level); 12] = [
        ("faint noise", &|x, y, c| photo.at(x, y, c) + 3.0 * noise(5, x, y, c)),
        ("strong noise", &|x, y, c| photo.at(x, y, c) + 40.0 * noise(6, x, y, c)),
        ("only noise", &|x, y, c| 127.5 + 127.5 * noise(7, x, y, c)),
        ("salt", &|x, y, c| if noise(8, x, y, 0) > 0.99 { 255.0 } else { photo.at(x, y, c) }),
        ("one pixel", &|x, y, c| {
            if near(x, y, centre, 0) { (photo.at(x, y, c) + 128.0) % 256.0 } else { photo.at(x, y, c) }
        }),
        ("a corner pixel", &|x, y, c| if x + y == 0 { (photo.at(x, y, c) + 128.0) % 256.0 } else { photo.at(x, y, c) }),
        ("a moved tile", &|x, y, c| photo.at(x + 3 * i64::from(near(x, y, centre, 8)), y, c)),
        ("a blur", &|x, y, c| blurred.at(x, y, c)),
        ("sharpening", &|x, y, c| 2.0 * photo.at(x, y, c) - blurred.at(x, y, c)),
        ("an offset", &|x, y, c| photo.at(x, y, c) + 10.0),
        ("a black disc", &|x, y, c| {
            if (x - centre[0]).pow(2) + (y - centre[1]).pow(2) < 900 { 0.0 } else { photo.at(x, y, c) }
        }),
        ("a negative", &|x, y, c| 255.0 - photo.at(x, y, c)),
    ];
    for (fault, level) in faults {
        assert_named(None, fault, photo, &photo.redraw(level));
    }
}

macro_rules! in_every_photograph {
    ($($fault:ident),*) => {
        mod in_our_photographs {
            $(#[test]
            fn $fault() {
                super::PHOTOS.iter().for_each(super::$fault);
            })*
        }

        #[test]
        #[ignore = "needs TEXRESAMPLE_TEST_DATA"]
        fn in_other_pictures() {
            for name in ["cuda-samples/teapot512.pgm", "gegl/parliament_0.png"] {
                let picture = Canvas::open(&outside_data(name));
                let photo = Canvas::new(picture.width, picture.height, picture.channels.min(3), |x, y, c| picture.at(x, y, c));
                $($fault(&photo);)*
            }
        }
    };
}
in_every_photograph!(
    shifts,
    flips,
    channel_orders,
    edges,
    rounding,
    gamma,
    alpha,
    range,
    blanks,
    pitch,
    turns,
    no_cause
);

#[test]
fn noise_explains_nothing_but_can_be_moved() {
    for (seed, (width, height, channels)) in (0..).zip([(64, 48, 1), (200, 200, 3), (33, 33, 4), (500, 1, 1)]) {
        let field = |seed| Canvas::new(width, height, channels, |x, y, c| 127.5 + 127.5 * noise(seed, x, y, c));
        let (one, other) = (field(seed), field(seed + 100));
        assert_named(None, "other noise", &one, &other);
        assert_named(None, "noise on a flat field", &one.map(|_| 127.5), &one.map(|level| 115.0 + level / 10.0));
        assert_eq!(cause(&one, &one.redraw(|x, y, c| one.at(x + 2, y, c))), Some(Cause::Shift { x: -2.0, y: 0.0 }));
    }
}

#[test]
fn images_within_their_tolerance_have_no_cause() {
    let smooth = PHOTOS[2].blurred(1);
    let mut limits = Limits::default();
    limits.tolerance = 1.0;
    let comparison = compare(&smooth.raster(Depth::U8), &smooth.map(f64::floor).raster(Depth::U8), &limits);
    assert_eq!((comparison.passed(), comparison.likely_cause), (true, None));
}

#[test]
#[ignore = "needs python3 with scipy, pillow, opencv-python-headless, matplotlib and scikit-image"]
fn nine_in_ten_faults_planted_by_other_programs_are_named() {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/check/planted.py");
    let run = Run::of(Command::new("python3").args(["-B", script, BINARY, "held-out", "10"]));
    assert_eq!(run.code, Some(0), "{}{}", run.text(), run.stderr);
}
