use super::{Convert, luma, over, rescale_exactly};
use crate::backend::reference::render;
use crate::error::Result;
use crate::image::Raster;
use crate::pass::Frame;

pub(super) fn run(convert: &Convert, frame: &Frame, source: &Raster) -> Result<Raster> {
    let (from, to) = (&frame.input.layout, &frame.output.layout);
    render(*to, &|x, y| {
        let pixel = source.pixel(x as usize, y as usize);
        std::array::from_fn(|channel| {
            let level = convert.origin(from, to, channel).map_or(from.maxval.into(), |origin| pixel[origin]);
            if !convert.mixes(to) {
                return convert.rescale(from, to, level);
            }
            let is_luma = channel == 0 && convert.colors > to.color_channels();
            let mut level = if is_luma { luma(pixel[0], pixel[1], pixel[2]) } else { level.into() };
            if convert.has_alpha && !to.has_alpha() {
                let cover = f64::from(pixel[from.channels - 1]) / f64::from(from.maxval);
                level = over(level, cover, convert.backdrop[channel.min(2)]);
            }
            rescale_exactly(from, to, level)
        })
    })
}
