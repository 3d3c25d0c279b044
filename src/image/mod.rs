//! Pixels in memory, with what their file said about them: palette and metadata.

mod generic;
mod layout;
pub(crate) mod metadata;
mod raster;

pub(crate) use generic::{Sample, levels, saturate, with_channels, with_constant, with_depth, with_samples};
pub(crate) use layout::check_size;
pub use layout::{DEFAULT_MAX_PIXELS, Depth, Layout, MAX_SIDE};
pub use raster::{Raster, Samples};

use crate::error::Result;
use metadata::Metadata;
use rayon::prelude::*;
use std::borrow::Cow;

/// The colours of an indexed image.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Palette {
    /// RGBA, at most 256.
    pub colors: Vec<[u8; 4]>,
    /// Whether the image expands to RGBA rather than RGB.
    pub has_alpha: bool,
}

impl Palette {
    /// The layout of the colours that `indices` stand for.
    pub fn expanded(&self, indices: Layout) -> Layout {
        Layout::new(indices.width, indices.height, 3 + usize::from(self.has_alpha), Depth::U8)
    }
}

/// All of an image but its samples.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Outline {
    /// As stored: with a palette, of the indices.
    pub layout: Layout,
    pub palette: Option<Palette>,
    pub metadata: Metadata,
}

/// Pixels, with the palette and metadata that travel from an input file to its output.
#[derive(Clone, Debug, PartialEq)]
pub struct Image {
    /// With a palette: one channel of 8-bit indices, maxval 255.
    pub(crate) stored: Raster,
    pub(crate) palette: Option<Palette>,
    pub(crate) metadata: Metadata,
}

impl From<Raster> for Image {
    fn from(stored: Raster) -> Self {
        Self { stored, palette: None, metadata: Metadata::default() }
    }
}

impl Image {
    /// The layout of [`Self::pixels`].
    pub fn layout(&self) -> Layout {
        let stored = self.stored.layout();
        self.palette.as_ref().map_or(stored, |palette| palette.expanded(stored))
    }

    /// The pixels, with any palette looked up.
    pub fn pixels(&self) -> Result<Cow<'_, Raster>> {
        let Some(palette) = &self.palette else {
            return Ok(Cow::Borrowed(&self.stored));
        };
        let mut colors = [[0, 0, 0, 255]; 256];
        colors[..palette.colors.len()].copy_from_slice(&palette.colors);
        let layout = self.layout();
        let mut expanded = Raster::zeroed(layout)?;
        let index_rows = self.stored.bytes().par_chunks(layout.width as usize);
        expanded.bytes_mut().par_chunks_mut(layout.row_len()).zip(index_rows).for_each(|(row, indices)| {
            if palette.has_alpha {
                look_up::<4>(&colors, indices, row);
            } else {
                look_up::<3>(&colors, indices, row);
            }
        });
        Ok(Cow::Owned(expanded))
    }
}

fn look_up<const CHANNELS: usize>(colors: &[[u8; 4]; 256], indices: &[u8], row: &mut [u8]) {
    for (pixel, &index) in row.as_chunks_mut::<CHANNELS>().0.iter_mut().zip(indices) {
        pixel.copy_from_slice(&colors[usize::from(index)][..CHANNELS]);
    }
}
