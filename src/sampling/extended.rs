//! An image extended over the whole plane, read one pixel at a time.

use super::{Edge, Pixel, Side};
use crate::image::Raster;

/// A raster with a rule for what lies outside it.
#[derive(Clone, Copy)]
pub(crate) struct Extended<'a> {
    pub raster: &'a Raster,
    pub format: Side,
    pub edge: Edge,
    /// As stored.
    pub background: Pixel,
}

impl Extended<'_> {
    pub fn stored(&self, x: i64, y: i64) -> Pixel {
        let layout = self.format.layout;
        let (width, height) = (layout.width.into(), layout.height.into());
        if self.edge == Edge::Extrapolate && !((0..width).contains(&x) && (0..height).contains(&y)) {
            return Edge::extrapolate([x, y], [width, height], |x, y| self.inside(x, y));
        }
        match (self.edge.fold(x, width), self.edge.fold(y, height)) {
            (Some(x), Some(y)) => self.inside(x, y),
            _ => self.background,
        }
    }

    pub fn working(&self, x: i64, y: i64) -> Pixel {
        self.format.decode(self.stored(x, y))
    }

    fn inside(&self, x: i64, y: i64) -> Pixel {
        self.raster.pixel(x as usize, y as usize)
    }
}
