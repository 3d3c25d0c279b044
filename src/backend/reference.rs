//! What the reference passes share: an image defined one pixel at a time.

use crate::error::Result;
use crate::image::{Layout, Raster, Sample, with_depth};
use crate::sampling::Pixel;
use rayon::prelude::*;

/// The raster whose pixels are `levels(x, y)`, rounded half up and saturated if it holds integers.
pub(crate) fn render(layout: Layout, levels: &(dyn Fn(i64, i64) -> Pixel + Sync)) -> Result<Raster> {
    render_rows(layout, &|y| (0..layout.width).map(|x| levels(x.into(), y)).collect())
}

/// Like [`render`], for definitions that work out a row at once.
pub(crate) fn render_rows(layout: Layout, levels: &(dyn Fn(i64) -> Vec<Pixel> + Sync)) -> Result<Raster> {
    let mut output = Raster::zeroed(layout)?;
    with_depth!(layout.depth, T => {
        output.as_mut_slice::<T>().par_chunks_mut(layout.row_len()).enumerate().for_each(|(y, row)| {
            for (pixel, levels) in row.chunks_mut(layout.channels).zip(levels(y as i64)) {
                for (sample, level) in pixel.iter_mut().zip(levels) {
                    *sample = <T as Sample>::round(level, layout.maxval.into());
                }
            }
        });
    });
    Ok(output)
}
