//! Pictures of where a NaN or an infinity stands against something else. Such errors have no size, so they get a colour.

use texresample::{Depth, Layout, Raster, Result, Samples, error_map};

const GREEN: [u8; 4] = [0, 255, 0, 255];

/// Green for each square of `cell` pixels a side that holds one, and clear elsewhere.
pub(super) fn overlay(sides: [&Raster; 2], cell: u32) -> Result<Raster> {
    let Layout { width, height, channels, .. } = sides[0].layout();
    let layout = Layout::new(width.div_ceil(cell), height.div_ceil(cell), 4, Depth::U8);
    let mut pixels = vec![[0; 4]; layout.pixels() as usize];
    for [side, other] in [sides, [sides[1], sides[0]]] {
        let Samples::F32(values) = side.samples() else { continue };
        for (y, row) in (0..).zip(values.chunks(side.layout().row_len())) {
            for (index, &value) in row.iter().enumerate().filter(|(_, value)| !value.is_finite()) {
                let x = (index / channels) as u32;
                let counterpart = other.get(x, y, index % channels);
                if value != counterpart && !(value.is_nan() && counterpart.is_nan()) {
                    pixels[(y / cell) as usize * layout.width as usize + (x / cell) as usize] = GREEN;
                }
            }
        }
    }
    Raster::new(layout, Samples::U8(pixels.into_flattened()))
}

/// The [`overlay`] on the finite errors, in greys that stay darker than its green even in a grey file.
pub(super) fn difference_image(left: &Raster, right: &Raster) -> Result<Raster> {
    let (errors, nans) = (error_map(left, right, 1)?, overlay([left, right], 1)?);
    let color = |(error, &[red, green, blue, alpha]): (&u8, &[u8; 4])| {
        if alpha > 0 { [red, green, blue] } else { [error.div_ceil(3); 3] }
    };
    let pixels = errors.bytes().iter().zip(nans.bytes().as_chunks().0).flat_map(color).collect();
    Raster::new(Layout { channels: 3, ..errors.layout() }, Samples::U8(pixels))
}
