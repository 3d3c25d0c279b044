use super::{Gradients, encode};
use crate::backend::reference::render;
use crate::error::Result;
use crate::image::Raster;
use crate::pass::Frame;

pub(super) fn run(sobel: &Gradients, frame: &Frame, source: &Raster) -> Result<Raster> {
    let source = frame.extend(source);
    render(frame.output.layout, &|x, y| {
        let square = [y - 1, y, y + 1].map(|y| [x - 1, x, x + 1].map(|x| source.working(x, y)));
        let mut pixel = source.stored(x, y);
        for channel in 0..frame.output.color_channels() {
            let differences = square.map(|[left, _, right]| right[channel] - left[channel]);
            let sums = square.map(|[left, middle, right]| middle[channel].mul_add(2.0, left[channel] + right[channel]));
            let gx = differences[1].mul_add(2.0, differences[0] + differences[2]);
            pixel[channel] =
                sobel.tone.apply(&frame.output, encode(&frame.output, sobel.measure.of(gx, sums[2] - sums[0])).into());
        }
        pixel
    })
}
