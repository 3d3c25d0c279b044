//! Jobs done in bands.

use crate::common::Scratch;
use crate::*;
use std::io::{self, Write};

fn run(engine: &Engine, file: &[u8], output: Output) -> Outcome {
    engine.run_one(Request::new(Source::Bytes(file.to_vec()), [output])).remove(0)
}

#[track_caller]
fn assert_banded(engine: &Engine, file: &[u8], steps: &[Step], format: Format, whole: &[u8]) {
    let outcome = run(engine, file, to_bytes(steps, format));
    assert!(outcome.bands > 1, "{steps:?} to {format} ran whole");
    assert!(outcome.result.unwrap().into_bytes().unwrap() == whole, "{steps:?} to {format}");
}

fn whole(image: &Image, steps: &[Step], format: Format) -> Vec<u8> {
    encoded(&Device::cpu().apply(image, steps).unwrap(), format)
}

fn mean(radius: [u32; 2]) -> Step {
    let mut mean = MovingAverage::default();
    mean.radius = radius;
    mean.into()
}

fn with_edge(mut step: Step, edge: Edge) -> Step {
    step.edge = Some(edge);
    step
}

#[test]
fn bands_give_the_bytes_of_the_whole() {
    let steps: [Step; 5] = [
        Rotate::new(5.0).into(),
        Scale::new(Size::Factor(0.3, 1.4)).into(),
        Pixelize::default().into(),
        Sobel::default().into(),
        MovingAverage::default().into(),
    ];
    let cases = [
        (1, Depth::U8, Format::Pgm, Format::Png),
        (3, Depth::U16, Format::Png, Format::Ppm),
        (4, Depth::U16, Format::Pam, Format::Pgm),
        (3, Depth::U8, Format::Ppm, Format::Pfm),
        (3, Depth::U8, Format::Ppm, Format::Bmp),
    ];
    for (channels, depth, from, to) in cases {
        let image = noise(4500 / (channels * depth.bytes()) as u32, 1001, channels, depth);
        let file = encoded(&image, from);
        for steps in steps.chunks(1) {
            assert_banded(&engine(6 << 20), &file, steps, to, &whole(&image, steps, to));
        }
    }
}

#[test]
fn bands_serve_every_order_of_reading_and_any_number_of_threads() {
    let crop = |origin, size| Step::from(Crop::Region(Region { origin, size }));
    let jobs: [&[Step]; 19] = [
        &[crop([100, 500], [1300, 700])],
        &[crop([-50, -600], [900, 2600])],
        &[Flip::Vertical.into()],
        &[Rotate::new(180.0).into()],
        &[Rotate::new(-30.0).into()],
        &[with_edge(Rotate::new(1.0).into(), Edge::Mirror)],
        &[with_edge(mean([2, 20]), Edge::Wrap)],
        &[mean([2, 60])],
        &[scale(Size::Factor(1.0, 0.3), Filter::Cubic)],
        &[scale(Size::Factor(0.1, 0.03), Filter::Cubic)],
        &[scale(Size::Frame(900, 140, Fit::Cover), Filter::Cubic)],
        &[scale(Size::Frame(300, 900, Fit::Pad), Filter::Lanczos3)],
        &[scale(Size::Factor(1.0, 0.004), Filter::Nearest)],
        &[scale(Size::Factor(0.5, 0.5), Filter::Spline)],
        &[scale(Size::Factor(0.25, 0.25), Filter::Area)],
        &[scale(Size::Factor(1.0, 1.0), Filter::Cubic)],
        &[mean([1, 3]), scale(Size::Width(700), Filter::Linear), Sobel::default().into(), Pixelize::default().into()],
        &[scale(Size::Width(200), Filter::Cubic), Rotate::new(30.0).into()],
        &[Rotate::new(90.0).into(), scale(Size::Width(200), Filter::Cubic)],
    ];
    let image = noise(1500, 1400, 3, Depth::U8);
    let file = encoded(&image, Format::Ppm);
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    for steps in jobs {
        let whole = whole(&image, steps, Format::Png);
        assert_banded(&engine(8 << 20), &file, steps, Format::Png, &whole);
        one_thread.install(|| assert_banded(&engine(1 << 20), &file, steps, Format::Png, &whole));
        assert!(
            run(&engine(1 << 30), &file, to_bytes(steps, Format::Png)).result.unwrap().into_bytes().unwrap() == whole
        );
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_fault_in_an_early_band_ends_all_threads() {
    let (mut file, steps) = (encoded(&noise(3000, 3000, 1, Depth::U8), Format::Png), [Sobel::default().into()]);
    let full = run(&engine(1 << 30), &file, Output::new(steps.clone(), Destination::File("/dev/full".into())));
    assert!(full.bands > 1 && matches!(full.result, Err(Error::Write(_))), "{full:?}");

    file[2 << 20] ^= 1;
    let damaged = run(&engine(1 << 30), &file, to_bytes(&steps, Format::Pgm));
    assert!(damaged.bands > 1 && damaged.result.unwrap_err().to_string().contains("damaged PNG"));
}

#[test]
fn damage_in_the_last_band_or_in_rows_that_are_not_used_is_an_error_and_a_stream_gets_nothing() {
    struct Untouched;
    impl Write for Untouched {
        fn write(&mut self, _: &[u8]) -> io::Result<usize> {
            Err(io::Error::other("the stream was written to"))
        }
        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let mut file = encoded(&noise(1000, 3000, 1, Depth::U8), Format::Png);
    let position = file.len() - 40;
    file[position] ^= 1;
    for step in [Sobel::default().into(), scale(Size::Frame(900, 900, Fit::Cover), Filter::Linear)] {
        let outcome = run(&engine(1 << 20), &file, Output::new([step], Destination::Writer(Box::new(Untouched))));
        assert!(outcome.bands > 1 && matches!(outcome.result, Err(Error::InvalidImage(_))), "{outcome:?}");
    }
}

/// A check makes the command hold the image whole.
#[test]
fn the_command_writes_the_same_file_either_way() {
    let (scratch, file) = (Scratch::empty(), encoded(&noise(2600, 2600, 1, Depth::U8), Format::Png));
    scratch.write("in.png", &file);
    let piped = scratch.ok("sobel --device cpu in.png -o -").stdout;
    scratch.ok("sobel --device cpu in.png -o new/out.png --jobs 20");
    scratch.ok("sobel --device cpu in.png -o whole.png --against new/out.png");
    assert!(scratch.read("whole.png") == piped && scratch.read("new/out.png") == piped);

    let mut damaged = file.clone();
    damaged[file.len() - 100] ^= 1;
    scratch.write("in.png", &damaged);
    scratch.run("sobel --device cpu in.png -o new/out.png").exits(2).says("damaged PNG");
    scratch.run("sobel --device cpu in.png --in-place").exits(2).says("damaged PNG");
    assert!(scratch.read("new/out.png") == piped && scratch.read("in.png") == damaged);
}

#[test]
fn several_outputs_share_the_bands_of_their_source() {
    let image = noise(700, 2501, 3, Depth::U8);
    let steps = [
        vec![scale(Size::Width(90), Filter::Lanczos3)],
        vec![scale(Size::Width(333), Filter::Cubic), Sobel::default().into()],
        vec![scale(Size::Width(50), Filter::Nearest)],
        vec![Crop::Region(Region { origin: [-5, 900], size: [200, 300] }).into()],
    ];
    let outputs = Vec::from_iter(steps.iter().map(|steps| to_bytes(steps, Format::Ppm)));
    let outcomes = engine(4 << 20).run_one(Request::new(Source::Bytes(encoded(&image, Format::Ppm)), outputs));
    for (outcome, steps) in outcomes.into_iter().zip(&steps) {
        assert!(outcome.bands > 1, "{steps:?} ran whole");
        assert!(outcome.result.unwrap().into_bytes().unwrap() == whole(&image, steps, Format::Ppm), "{steps:?}");
    }
}
