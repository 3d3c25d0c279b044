//! Pixels in memory, with what their file said about them: palette and metadata.

mod generic;
mod layout;
pub(crate) mod metadata;
pub(crate) mod random;
mod raster;
mod spares;

pub(crate) use generic::{Sample, levels, saturate, with_channels, with_constant, with_depth, with_samples};
pub(crate) use layout::check_size;
pub use layout::{DEFAULT_MAX_PIXELS, Depth, Layout, MAX_SIDE, StoredDepth};
pub use raster::{Raster, Samples};

use metadata::Metadata;

/// The colours of an indexed image.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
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

impl Outline {
    /// Whether the samples, which are then greys of 0 and 255, are to be stored as single bits.
    pub fn is_bilevel(&self) -> bool {
        self.metadata.storage.depth == Some(StoredDepth::Bit)
    }

    /// Whether the samples, which are then floats, are to be stored in 16 bits.
    pub fn is_half(&self) -> bool {
        self.metadata.storage.depth == Some(StoredDepth::Half)
    }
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
}
