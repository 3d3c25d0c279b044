use super::{Reach, Window};
use crate::backend::reference::render_rows;
use crate::error::Result;
use crate::image::Raster;
use crate::memory;
use crate::pass::Frame;
use rayon::prelude::*;

type PixelSums = [f64; 4];

pub(super) fn run(window: &Window, frame: &Frame, source: &Raster) -> Result<Raster> {
    let source = frame.extend(source);
    let layout = frame.input.layout;
    let [width, height] = layout.size();
    // Column after column. The extra one, right of the image, stands for the background.
    let column_len = height as usize * layout.channels;
    let mut columns: Vec<f64> = memory::zeroed((width as usize + 1) * column_len)?;
    columns.par_chunks_mut(column_len).enumerate().for_each(|(x, column)| {
        let sums = line_sums(&window.reach[1], height, |y| source.working(x as i64, y).map(f64::from));
        for (stored, sums) in column.chunks_mut(layout.channels).zip(sums) {
            stored.copy_from_slice(&sums[..layout.channels]);
        }
    });
    render_rows(frame.output.layout, &|y| {
        let column_sum = |x| {
            let start = frame.edge.fold(x, width).unwrap_or(width) as usize * column_len + y as usize * layout.channels;
            std::array::from_fn(|channel| columns[start + channel.min(layout.channels - 1)])
        };
        let sums = line_sums(&window.reach[0], width, column_sum);
        sums.into_iter().map(|sums| window.tone.mean(&frame.output, sums, window.count)).collect()
    })
}

/// The sum of the window round each of a line's `len` pixels.
fn line_sums(reach: &Reach, len: i64, value: impl Fn(i64) -> PixelSums) -> Vec<PixelSums> {
    let add = |a: PixelSums, b: PixelSums| -> PixelSums { std::array::from_fn(|channel| a[channel] + b[channel]) };
    let repeated = reach.repeating().map(&value).fold([0.0; 4], add).map(|sum| sum * reach.repeats);
    let radius = i64::from(reach.radius);
    let mut sums = vec![[0.0; 4]; len as usize];
    for first in (0..len).step_by(reach.len() as usize) {
        let centres = first..first + reach.len();
        let mut end_of_block = [0.0; 4];
        for centre in centres.clone().rev() {
            end_of_block = add(end_of_block, value(centre - radius));
            if centre < len {
                sums[centre as usize] = end_of_block;
            }
        }
        let mut start_of_next = repeated;
        for centre in centres.take_while(|&centre| centre < len) {
            if centre > first {
                start_of_next = add(start_of_next, value(centre + radius));
            }
            sums[centre as usize] = add(sums[centre as usize], start_of_next);
        }
    }
    sums
}
