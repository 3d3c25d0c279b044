use super::{Resample, TAP_BLOCK};
use crate::backend::reference::render_rows;
use crate::error::Result;
use crate::image::Raster;
use crate::pass::Frame;
use crate::sampling::{Pixel, multiply_add};

pub(super) fn run(resample: &Resample, frame: &Frame, source: &Raster) -> Result<Raster> {
    let source = frame.extend(source);
    let width = frame.output.layout.width as usize;
    let columns = resample.across.footprint(0..width as i64);
    render_rows(frame.output.layout, &|y| {
        let down = resample.down.of(y as usize);
        let filtered: Vec<Pixel> = columns.clone().map(|x| weighted_sum(down, |y| source.working(x, y))).collect();
        let across = |x| weighted_sum(resample.across.of(x), |x| filtered[(x - columns.start) as usize]);
        (0..width).map(|x| frame.output.encode(across(x))).collect()
    })
}

fn weighted_sum((first, weights): (i64, &[f32]), value: impl Fn(i64) -> Pixel) -> Pixel {
    // Adding to -0 changes nothing, so a single block comes through as it is.
    let mut total = [-0.0f64; 4];
    for (start, block) in (first..).step_by(TAP_BLOCK).zip(weights.chunks(TAP_BLOCK)) {
        let sum = (start..).zip(block).fold([0.0; 4], |sum, (index, &weight)| multiply_add(weight, value(index), sum));
        total = std::array::from_fn(|channel| total[channel] + f64::from(sum[channel]));
    }
    total.map(|sum| sum as f32)
}
