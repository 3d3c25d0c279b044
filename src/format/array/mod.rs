//! Bare samples: behind NumPy's header, or behind none.

mod npy;
mod raw;
mod read;

pub(super) use npy::open_npy;
pub use raw::RawLayout;

use super::strips::{CodedStrip, Sink, StripWriter};
use super::{Format, little_endian};
use crate::error::Result;
use crate::image::{Layout, Outline};

/// Samples are converted in strips that stay in the cache.
const STRIP_BYTES: usize = 256 << 10;

/// Writes little-endian samples, interleaved and without padding.
pub(super) fn start(outline: &Outline, format: Format, out: &mut dyn Sink) -> Result<Box<dyn StripWriter>> {
    if format == Format::Npy {
        out.write_all(&npy::head(outline))?;
    }
    Ok(Box::new(ArrayWriter { layout: outline.layout, is_half: outline.is_half() }))
}

struct ArrayWriter {
    layout: Layout,
    is_half: bool,
}

impl StripWriter for ArrayWriter {
    fn strip_rows(&self) -> usize {
        STRIP_BYTES.div_ceil(self.layout.row_bytes())
    }

    fn code<'a>(&'a self, _: &[u8], rows: &'a [u8]) -> Result<CodedStrip<'a>> {
        let stored = little_endian(rows.into(), self.layout.depth, self.is_half);
        Ok(Box::new(move |out| Ok(out.write_all(&stored)?)))
    }
}
