use super::{Remap, points};
use crate::backend::reference::render;
use crate::error::Result;
use crate::image::Raster;
use crate::pass::Frame;
use crate::pass::warp::reference::sample;
use crate::sampling::{Pixel, multiply_add};

pub(super) fn run(remap: &Remap, frame: &Frame, source: &Raster) -> Result<Raster> {
    let (source, [across, down]) = (frame.extend(source), remap.samples);
    let value_at = |x: i64, y: i64| match points::position(remap.points.at(x, y, remap.anchor())) {
        Some(position) => sample(&remap.interpolation, &source, position),
        None => frame.input.decode(frame.background),
    };
    render(frame.output.layout, &|x, y| {
        let total = sum(down, |row| sum(across, |column| value_at(x * across + column, y * down + row)));
        frame.output.encode(total.map(|value| value / remap.count()))
    })
}

/// It starts from -0, which leaves a lone term as it is.
fn sum(terms: i64, term: impl Fn(i64) -> Pixel) -> Pixel {
    (0..terms).fold([-0.0; 4], |sum, index| multiply_add(1.0, term(index), sum))
}
