use super::Lookup;
use crate::backend::reference::render;
use crate::error::Result;
use crate::image::Raster;
use crate::pass::Frame;

pub(super) fn run(lookup: &Lookup, frame: &Frame, source: &Raster) -> Result<Raster> {
    render(frame.output.layout, &|x, y| lookup.colors[source.pixel(x as usize, y as usize)[0] as usize].map(f32::from))
}
