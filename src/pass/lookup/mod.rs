//! Replaces a palette's indices by their colours.

mod cuda;
mod reference;
mod simd;

use super::{Frame, Kernel, Rect};
use crate::image::Palette;

#[derive(Debug)]
pub(crate) struct Lookup {
    colors: [[u8; 4]; 256],
}

impl Lookup {
    /// An index past the palette's end is black.
    pub fn new(palette: &Palette) -> Self {
        Self { colors: std::array::from_fn(|index| palette.colors.get(index).copied().unwrap_or([0, 0, 0, 255])) }
    }
}

impl Kernel for Lookup {
    fn footprint(&self, _: &Frame, area: &Rect) -> Rect {
        area.clone()
    }

    fn cost(&self, _: &Frame) -> f64 {
        0.25
    }

    super::on_each_device!();
}
