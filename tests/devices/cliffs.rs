//! Shapes and sizes that take a way of their own, to spare time.

use crate::common::Scratch;
use texresample::internal::{Level, noise};
use texresample::ops::{Color, Crop, Gaussian, MovingAverage, Region, Rotate, Scale, Size, Step};
use texresample::{Depth, Device, Edge, Filter, Image, Layout};

const EDGES: [Edge; 5] = [Edge::Clamp, Edge::Wrap, Edge::Mirror, Edge::Mirror101, Edge::Border];
const PIXELS: [(usize, Depth); 6] =
    [(1, Depth::U8), (3, Depth::U8), (4, Depth::U8), (3, Depth::U16), (2, Depth::U16), (1, Depth::F32)];

fn image([width, height]: [u32; 2], (channels, depth): (usize, Depth)) -> Image {
    noise(Layout::new(width, height, channels, depth)).unwrap().into()
}

fn with_edge(operation: impl Into<Step>, edge: Edge) -> Step {
    let mut step = operation.into();
    step.edge = Some(edge);
    step
}

#[track_caller]
fn assert_gives_the_reference(image: &Image, step: Step) {
    let steps = [step];
    let expected = Device::reference().apply(image, &steps).unwrap();
    for device in Level::available().into_iter().map(Device::cpu_at) {
        assert!(device.apply(image, &steps).unwrap() == expected, "{device:?}, {:?}, {steps:?}", image.layout());
    }
}

fn scale_by(across: f64, down: f64, filter: Filter) -> Scale {
    let mut scale = Scale::new(Size::Factor(across, down));
    scale.filter = filter;
    scale
}

#[test]
fn windows_of_any_radius_give_the_bytes_of_the_reference() {
    let cases = [([530, 4], [300, 2]), ([530, 4], [40_000, 1]), ([9, 150], [2, 40]), ([9, 150], [1500, 1500])];
    for (index, (size, radius)) in cases.into_iter().chain([([7, 70], [u32::MAX; 2])]).enumerate() {
        for (kind, pixels) in PIXELS.into_iter().enumerate() {
            let mut mean = MovingAverage::default();
            mean.radius = radius;
            for edge in [EDGES[(index + kind) % 5], EDGES[(index + kind + 2) % 5]] {
                let mut step = with_edge(mean.clone(), edge);
                step.background = (edge == Edge::Border).then_some(Color::WHITE);
                assert_gives_the_reference(&image(size, pixels), step);
            }
        }
    }
}

#[test]
fn shrinking_and_long_filters_give_the_bytes_of_the_reference() {
    for pixels in PIXELS {
        for (down, filter) in [(0.3, Filter::Cubic), (0.3, Filter::Lanczos3), (0.5, Filter::Linear)] {
            assert_gives_the_reference(&image([70, 90], pixels), scale_by(0.3, down, filter).into());
        }
        let mut gaussian = Gaussian::default();
        gaussian.sigma = [0.0, 9.0];
        assert_gives_the_reference(&image([66, 85], pixels), gaussian.clone().into());
        // Wide enough for a whole piece of outputs with equally many taps, which floats need to go together.
        gaussian.sigma = [9.0, 0.0];
        assert_gives_the_reference(&image([811, 3], pixels), gaussian.into());
        assert_gives_the_reference(&image([811, 11], pixels), scale_by(0.03, 0.9, Filter::Lanczos3).into());
    }
}

#[test]
fn windows_slide_to_the_ends_of_rows_of_any_length() {
    for (width, edge) in (1..=17).chain([513, 1543]).flat_map(|width| EDGES.map(|edge| (width, edge))) {
        for channels in 1..=4 {
            let mut mean = MovingAverage::default();
            mean.radius = [2 + width * channels as u32 / 2, 1];
            assert_gives_the_reference(&image([width, 2], (channels, Depth::U8)), with_edge(mean, edge));
        }
    }
}

/// A scale before a crop makes that part alone, and a single row repeats nothing.
#[test]
fn rows_that_are_made_once_are_those_of_a_scale_that_makes_each() {
    let filters = [Filter::Linear, Filter::Cubic, Filter::Lanczos3, Filter::Area, Filter::Spline];
    for (index, (filter, edge)) in filters.into_iter().flat_map(|filter| EDGES.map(|edge| (filter, edge))).enumerate() {
        let source = image([90, 1 + index as u32 % 2], PIXELS[index % PIXELS.len()]);
        let step = with_edge(scale_by(0.03, 20.5, filter), edge);
        assert_gives_the_reference(&source, step.clone());
        let whole = Device::cpu().apply(&source, std::slice::from_ref(&step)).unwrap();
        let Layout { width, height, .. } = whole.layout();
        for y in [0, height / 2, height - 1] {
            let row = || Step::from(Crop::Region(Region { origin: [0, y as i32], size: [width, 1] }));
            let alone = Device::reference().apply(&source, &[step.clone(), row()]).unwrap();
            assert!(alone == Device::cpu().apply(&whole, &[row()]).unwrap(), "row {y} of {step:?}");
        }
    }
}

#[test]
fn warps_that_show_mostly_background_give_the_bytes_of_the_reference() {
    for (index, pixels) in PIXELS.into_iter().enumerate() {
        for (filter, edge) in
            [(Filter::Linear, Edge::Border), (Filter::Spline, [Edge::Border, Edge::Extrapolate][index % 2])]
        {
            let mut rotate = Rotate::new(60.0);
            rotate.filter = filter;
            let mut step = with_edge(rotate, edge);
            step.linear_light = Some(index % 3 == 2);
            assert_gives_the_reference(&image([300, 6], pixels), step);
        }
    }
}

#[test]
fn a_sweep_measures_each_part_on_each_pixel_type() {
    let scratch = Scratch::empty();
    let records = scratch.ok("bench --sweep --size 2x2 --repeats 1 --device cpu --json").records();
    let has = |step: &str, pixels: &str, width: u32| {
        records.iter().any(|record| record["step"] == step && record["pixels"] == pixels && record["width"] == width)
    };
    assert!(has("sobel --linear-light", "RGB u16", 2) && has("scale --size 1x16", "RGBA f32", 16));
    assert!(records.iter().all(|record| record["ns_per_sample"].as_f64().is_some_and(|cost| cost >= 0.0)));
    scratch.run("bench --sweep --step sobel").exits(2);
}
