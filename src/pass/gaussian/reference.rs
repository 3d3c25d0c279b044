use super::ShortGaussian;
use crate::backend::reference::render_rows;
use crate::error::Result;
use crate::image::Raster;
use crate::pass::Frame;
use crate::sampling::{Pixel, multiply_add};

pub(super) fn run(gaussian: &ShortGaussian, frame: &Frame, source: &Raster) -> Result<Raster> {
    let (source, [across, down]) = (frame.extend(source), &gaussian.weights);
    let [columns, _] = frame.whole_output();
    let radius = gaussian.radii()[0];
    render_rows(frame.output.layout, &|y| {
        let filter_down = |x| symmetric_sum(down, |offset| source.working(x, y + offset));
        let filtered: Vec<Pixel> = (-radius..columns.end + radius).map(filter_down).collect();
        let filter_across = |x: i64| symmetric_sum(across, |offset| filtered[(radius + x + offset) as usize]);
        columns.clone().map(|x| frame.output.encode(filter_across(x))).collect()
    })
}

fn symmetric_sum(weights: &[f32], value: impl Fn(i64) -> Pixel) -> Pixel {
    (1..).zip(&weights[1..]).fold(value(0).map(|centre| weights[0] * centre), |sum, (distance, &weight)| {
        let (before, after) = (value(-distance), value(distance));
        multiply_add(weight, std::array::from_fn(|channel| before[channel] + after[channel]), sum)
    })
}
