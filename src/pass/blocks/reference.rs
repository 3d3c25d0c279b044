use super::Blocks;
use crate::backend::reference::render;
use crate::error::Result;
use crate::image::Raster;
use crate::pass::tone::ToneCurve;
use crate::pass::{Frame, len};

pub(super) fn run(blocks: &Blocks, frame: &Frame, source: &Raster) -> Result<Raster> {
    let source = frame.extend(source);
    let [across, down] = &blocks.grids;
    let [columns, rows] = [across, down].map(|grid| grid.blocks(&grid.covered).end as u32);
    let add = |a: [f64; 4], b: [f64; 4]| std::array::from_fn(|channel| a[channel] + b[channel]);
    let means = render(frame.output.layout.resized(columns, rows), &|column, row| {
        let (xs, ys) = (across.pixels(column..column + 1), down.pixels(row..row + 1));
        let column_sum = |x| ys.clone().map(|y| source.working(x, y).map(f64::from)).fold([0.0; 4], add);
        let count = (len(&xs) * len(&ys)) as f64;
        ToneCurve::NEUTRAL.mean(&frame.output, xs.map(column_sum).fold([0.0; 4], add), count)
    })?;
    let Some(shape) = &blocks.shape else {
        return Ok(means);
    };
    render(frame.output.layout, &|x, y| {
        if !across.covered.contains(&x) || !down.covered.contains(&y) {
            source.stored(x, y)
        } else if shape[(y - down.covered.start) as usize].contains(&across.place_of(x)) {
            means.pixel(across.block_of(x) as usize, down.block_of(y) as usize)
        } else {
            frame.background
        }
    })
}
