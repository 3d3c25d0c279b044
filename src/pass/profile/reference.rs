use super::{ToSrgb, stored_level};
use crate::backend::reference::render;
use crate::error::Result;
use crate::image::Raster;
use crate::pass::Frame;
use std::array::from_fn;

pub(super) fn run(profile: &ToSrgb, frame: &Frame, source: &Raster) -> Result<Raster> {
    let maxval = f32::from(frame.input.layout.maxval);
    render(frame.output.layout, &|x, y| {
        let pixel = source.pixel(x as usize, y as usize);
        let color = from_fn(|channel| if channel < profile.colors { pixel[channel] / maxval } else { 0.0 });
        let linear = profile.through_stages(color);
        from_fn(
            |channel| {
                if channel < profile.output_colors() { stored_level(linear[channel], maxval) } else { pixel[channel] }
            },
        )
    })
}
