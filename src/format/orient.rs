//! The eight EXIF orientations.

use crate::error::Result;
use crate::image::{Layout, Raster};
use rayon::prelude::*;

/// Output rows filled side by side, so that a transposition reads whole cache lines.
const BAND_ROWS: usize = 32;

pub(super) fn transposes(orientation: u8) -> bool {
    orientation >= 5
}

/// The layout of the upright image.
pub(super) fn layout(stored: Layout, orientation: u8) -> Layout {
    if transposes(orientation) { stored.resized(stored.height, stored.width) } else { stored }
}

pub(super) fn upright(stored: Raster, orientation: u8) -> Result<Raster> {
    if orientation == 1 {
        return Ok(stored);
    }
    let mut upright = Raster::zeroed(layout(stored.layout(), orientation))?;
    let turn = match stored.layout().pixel_bytes() {
        1 => turn::<1>,
        2 => turn::<2>,
        3 => turn::<3>,
        4 => turn::<4>,
        6 => turn::<6>,
        8 => turn::<8>,
        12 => turn::<12>,
        _ => turn::<16>,
    };
    turn(&stored, orientation, &mut upright);
    Ok(upright)
}

fn turn<const PIXEL: usize>(stored: &Raster, orientation: u8, upright: &mut Raster) {
    let (width, height) = (stored.layout().width as isize, stored.layout().height as isize);
    let (first_column, across) = if matches!(orientation, 2 | 3 | 7 | 8) { (width - 1, -1) } else { (0, 1) };
    let (first_row, down) = if matches!(orientation, 3 | 4 | 6 | 7) { (height - 1, -width) } else { (0, width) };
    let (x_step, y_step) = if transposes(orientation) { (down, across) } else { (across, down) };
    let source = stored.bytes().as_chunks::<PIXEL>().0;
    let row_len = upright.layout().width as usize;
    let bands = upright.bytes_mut().as_chunks_mut::<PIXEL>().0.par_chunks_mut(BAND_ROWS * row_len);
    bands.enumerate().for_each(|(band_index, band)| {
        for left in (0..row_len).step_by(BAND_ROWS) {
            for (y, row) in (band_index * BAND_ROWS..).zip(band.chunks_mut(row_len)) {
                let row_start = first_row * width + first_column + y as isize * y_step;
                for (x, pixel) in (left..left + BAND_ROWS).zip(&mut row[left..]) {
                    *pixel = source[(row_start + x as isize * x_step) as usize];
                }
            }
        }
    });
}
