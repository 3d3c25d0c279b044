//! Pictures of the difference between two rasters.

use super::pair::Pair;
use super::tally::CHUNK;
use crate::error::{Error, Result};
use crate::image::{Depth, Layout, Raster, Sample};
use rayon::prelude::*;

/// The absolute difference, stretched so that the largest is full scale and the smallest is not zero.
///
/// It has 8 bits if both sides do, else 16. It has no alpha, which would hide it: an error in alpha shows
/// in every colour channel. An error that is not finite is full scale.
pub fn difference_image(left: &Raster, right: &Raster) -> Result<Raster> {
    let pair = same_shape(left, right)?;
    let narrow = [left, right].iter().all(|side| side.layout().depth == Depth::U8);
    let depth = if narrow { Depth::U8 } else { Depth::U16 };
    let Layout { width, height, .. } = pair.layout;
    let mut image = Raster::zeroed(Layout::new(width, height, pair.layout.color_channels(), depth))?;
    if narrow {
        draw_difference::<u8>(&pair, image.as_mut_slice());
    } else {
        draw_difference::<u16>(&pair, image.as_mut_slice());
    }
    Ok(image)
}

fn draw_difference<T: Sample>(pair: &Pair, image: &mut [T]) {
    let (channels, colors) = (pair.layout.channels, pair.layout.color_channels());
    let largest = largest_finite_error(pair);
    let chunks = image.par_chunks_mut(CHUNK / channels * colors).enumerate();
    chunks.for_each_init(
        || vec![0.0; CHUNK],
        |errors, (index, output)| {
            let samples = pair.chunk(index);
            pair.errors(samples.start, &mut errors[..samples.len()]);
            for (pixel, errors) in output.chunks_exact_mut(colors).zip(errors.chunks_exact(channels)) {
                let alpha_error = errors.get(colors).copied().unwrap_or(0.0);
                for (sample, &error) in pixel.iter_mut().zip(errors) {
                    *sample = stretch(error.max(alpha_error), largest);
                }
            }
        },
    );
}

/// A small 8-bit grey picture of the largest error in each square of `cell` pixels a side, stretched like
/// [`difference_image`]. One wrong sample stays visible at any size.
pub fn error_map(left: &Raster, right: &Raster, cell: u32) -> Result<Raster> {
    let pair = same_shape(left, right)?;
    let Layout { width, height, channels, .. } = pair.layout;
    let cell = cell.max(1);
    let layout = Layout::new(width.div_ceil(cell), height.div_ceil(cell), 1, Depth::U8);
    let mut map = Raster::zeroed(layout)?;
    let (cell, row_len, largest) = (cell as usize, pair.layout.row_len(), largest_finite_error(&pair));
    map.bytes_mut().par_chunks_mut(layout.row_len()).enumerate().for_each(|(map_y, map_row)| {
        let mut errors = vec![0.0; row_len];
        for y in map_y * cell..(height as usize).min((map_y + 1) * cell) {
            pair.errors(y * row_len, &mut errors);
            for (level, errors) in map_row.iter_mut().zip(errors.chunks(cell * channels)) {
                *level = stretch::<u8>(errors.iter().copied().fold(0.0, f64::max), largest).max(*level);
            }
        }
    });
    Ok(map)
}

fn same_shape<'a>(left: &'a Raster, right: &'a Raster) -> Result<Pair<'a>> {
    Pair::new(left, right).map_err(|_| Error::InvalidImage("the sizes or channel counts differ".into()))
}

fn largest_finite_error(pair: &Pair) -> f64 {
    let chunks = pair.tally_chunks(0.0).into_par_iter().enumerate();
    let finite_max =
        |index| pair.chunk_errors(index).map(|(_, error)| error).filter(|e| e.is_finite()).fold(0.0, f64::max);
    chunks
        .map(|(index, chunk)| if chunk.not_finite == 0 { chunk.max } else { finite_max(index) })
        .reduce(|| 0.0, f64::max)
}

#[inline(always)]
fn stretch<T: Sample>(error: f64, largest: f64) -> T {
    let full_scale = f64::from(T::DEPTH.full_scale());
    let level = if error > 0.0 { (error * full_scale / largest).max(1.0) } else { 0.0 };
    T::round(level as f32, full_scale as f32)
}
