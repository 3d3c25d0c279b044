use super::{Convert, origin};
use crate::backend::reference::render;
use crate::error::Result;
use crate::image::Raster;
use crate::pass::Frame;

pub(super) fn run(convert: &Convert, frame: &Frame, source: &Raster) -> Result<Raster> {
    let (from, to) = (&frame.input.layout, &frame.output.layout);
    render(*to, &|x, y| {
        let pixel = source.pixel(x as usize, y as usize);
        std::array::from_fn(|channel| {
            convert.rescale(from, to, origin(from, to, channel).map_or(from.maxval.into(), |origin| pixel[origin]))
        })
    })
}
