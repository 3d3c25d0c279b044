//! The cases of `warp`: matrices and maps that enlarge, shrink, fold and run off to the horizon.

use super::cases::{PassCase, draws_for, with_shared_options};
use crate::image::random::Random;
use crate::image::{Depth, Layout, Raster, Samples};
use crate::ops::{Alpha, Mapping, Precision, Step, Warp};
use crate::sampling::{Edge, Filter};
use clap::ValueEnum;
use std::sync::Arc;

const SOURCES: [[u32; 2]; 7] = [[1, 1], [2, 9], [33, 31], [67, 18], [150, 97], [531, 6], [300, 270]];
const CANVASES: [[u32; 2]; 6] = [[1, 1], [3, 5], [17, 15], [67, 9], [130, 3], [7, 70]];
/// The most samples that a case takes, since the reference is slow.
const SAMPLES: f64 = 6000.0;

/// From output to source, with the centres of both together but for `shift`. It shrinks by `steps` at the centre.
fn matrix(random: &mut Random, [source, canvas]: [[u32; 2]; 2], steps: [f64; 2], tilt: f64, shift: f64) -> [f64; 9] {
    let (sin, cos) = libm::sincos(random.pick(&[0.0, 0.02, 0.5, -0.8, 1.6, 3.0]));
    let ([u, v], [x, y]) = (canvas.map(|len| f64::from(len) / 2.0), source.map(|len| f64::from(len) / 2.0 + shift));
    let (g, h) = (tilt * random.pick(&[1.0, -0.6, 0.0]) / u, tilt * random.pick(&[0.7, -1.0]) / v);
    let (a, b) = (steps[0] * cos + x * g, x * h - steps[1] * sin);
    let (d, e) = (steps[0] * sin + y * g, y * h + steps[1] * cos);
    [a, b, x - a * u - b * v, d, e, y - d * u - e * v, g, h, 1.0 - g * u - h * v]
}

/// The points of `matrix`, shaken by up to `noise` pixels. With `holes`, some are NaN or out of reach.
fn map(random: &mut Random, matrix: [f64; 9], [width, height]: [u32; 2], noise: f32, holes: bool) -> Mapping {
    let mut points = Vec::new();
    for (x, y) in (0..height).flat_map(|y| (0..width).map(move |x| (f64::from(x) + 0.5, f64::from(y) + 0.5))) {
        let [across, down, w] = [0, 3, 6].map(|row| matrix[row] * x + matrix[row + 1] * y + matrix[row + 2]);
        for coordinate in [across / w, down / w] {
            let value = coordinate as f32 + noise * (random.fraction() - 0.5);
            points.push(match random.below(40) {
                _ if holes && x < 20.0 && y < 20.0 && width > 20 => f32::NAN,
                0 if holes && y < 3.0 => random.pick(&[f32::INFINITY, -1e30, 1.3e8, -7e7, -0.0]),
                1 if holes && x < 100.0 => f32::NAN,
                _ => value,
            });
        }
    }
    let raster = Raster::new(Layout::new(width, height, 2, Depth::F32), Samples::F32(points));
    Mapping::Map(Arc::new(raster.expect("there are two coordinates for each pixel")))
}

fn any_warp(random: &mut Random, kind: &str, source: [u32; 2], edge: Edge) -> Step {
    let (canvas, choices) = (random.pick(&CANVASES), [0.3, 1.0, 1.0, 1.3, 2.5, 5.0, 40.0]);
    let steps = [random.pick(&choices), random.pick(&choices)];
    let tilt = if kind == "affine" { 0.0 } else { random.pick(&[0.05, 0.2, 0.2, 1.5]) };
    let shift = random.pick(&[0.0, 0.0, 0.0, 0.3, 20.0, -3e5]);
    let matrix = matrix(random, [source, canvas], steps, tilt, shift);
    let (noise, holes) = (random.pick(&[0.0, 3.0, 500.0]), random.below(2) == 0);
    let mapping =
        if kind == "map" { map(random, matrix, canvas, noise, holes) } else { Mapping::InverseMatrix(matrix) };
    let filters = [
        Filter::Nearest,
        Filter::Linear,
        Filter::Linear,
        Filter::Cubic,
        Filter::Bspline,
        Filter::Spline,
        Filter::Lanczos3,
    ];
    let filter = if edge == Edge::Extrapolate { Filter::Spline } else { random.pick(&filters) };
    let by_texture = !matches!(filter, Filter::Cubic | Filter::Lanczos3) && random.below(2) == 0;
    let each = if tilt > 1.0 { 256.0 } else { steps.map(|step| (step + 1.0).min(16.0)).iter().product() };
    let warp = Warp {
        mapping,
        size: Some(canvas),
        filter,
        precision: if by_texture { Precision::Texture } else { Precision::Exact },
        antialias: each * f64::from(canvas[0] * canvas[1]) <= SAMPLES,
    };
    with_shared_options(random, warp.into(), edge)
}

/// One fetch of plain bytes has kernels of its own, for whole tiles inside the source, across its edge and outside it.
fn warp_of_bytes(random: &mut Random, kind: &str, source: [u32; 2], edge: Edge) -> Step {
    let canvas = [200, 70];
    let steps = random.pick(&[[0.7, 1.1], [1.2, 0.4], [1.5, 1.3], [4.5, 2.0]]);
    let tilt = if kind == "affine" { 0.0 } else { random.pick(&[0.05, 0.1, 0.2, 1.5]) };
    let matrix = matrix(random, [source, canvas], steps, tilt, 0.0);
    let holes = random.below(3) == 0;
    let mapping = if kind == "map" { map(random, matrix, canvas, 3.0, holes) } else { Mapping::InverseMatrix(matrix) };
    let step =
        with_shared_options(random, Warp { size: Some(canvas), antialias: false, ..Warp::new(mapping) }.into(), edge);
    Step { alpha: Some(Alpha::Independent), linear_light: None, ..step }
}

pub(super) fn cases() -> Vec<PassCase> {
    let mut cases = Vec::new();
    for kind in ["affine", "perspective", "map"] {
        let group = format!("warp {kind}");
        let random = &mut draws_for(&group);
        for (&edge, channels) in
            Edge::value_variants().iter().flat_map(|edge| (1..=4).map(move |channels| (edge, channels)))
        {
            for &depth in Depth::value_variants() {
                let source = random.pick(&SOURCES[..if edge == Edge::Extrapolate { 4 } else { 6 }]);
                let step = any_warp(random, kind, source, edge);
                cases.push(PassCase::new(
                    &group,
                    vec![step],
                    Layout::new(source[0], source[1], channels, depth),
                    random.next(),
                ));
            }
            if edge != Edge::Extrapolate {
                let source = SOURCES[6];
                let step = warp_of_bytes(random, kind, source, edge);
                cases.push(PassCase::new(
                    &group,
                    vec![step],
                    Layout::new(source[0], source[1], channels, Depth::U8),
                    random.next(),
                ));
            }
        }
    }
    cases
}
