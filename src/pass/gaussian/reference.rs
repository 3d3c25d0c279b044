use super::{Bell, FRACTION_BITS, ShortGaussian, rounded};
use crate::backend::reference::render_rows;
use crate::error::Result;
use crate::image::Raster;
use crate::pass::Frame;

type FinePixel = [u16; 4];

pub(super) fn run(gaussian: &ShortGaussian, frame: &Frame, source: &Raster) -> Result<Raster> {
    let (source, [across, down]) = (frame.extend(source), &gaussian.bells);
    let ([columns, _], [radius, _]) = (frame.whole_output(), gaussian.radii());
    let fine = |x, y| source.working(x, y).map(|level| (level as u16) << FRACTION_BITS);
    render_rows(frame.output.layout, &|y| {
        let filter_down = |x| symmetric_sum(down, |offset| fine(x, y + offset));
        let filtered: Vec<FinePixel> = (-radius..columns.end + radius).map(filter_down).collect();
        let filter_across = |x: i64| symmetric_sum(across, |offset| filtered[(radius + x + offset) as usize]);
        columns.clone().map(|x| filter_across(x).map(|sum| rounded(sum).into())).collect()
    })
}

fn symmetric_sum(bell: &Bell, value: impl Fn(i64) -> FinePixel) -> FinePixel {
    (0..).zip(&bell.weights).fold([bell.allowance(); 4], |sum, (distance, &weight)| {
        let (before, after) = (value(-distance), value(distance));
        let share = |channel: usize| (u32::from(weight) * u32::from(before[channel] + after[channel])) >> 16;
        std::array::from_fn(|channel| sum[channel] + share(channel) as u16)
    })
}
