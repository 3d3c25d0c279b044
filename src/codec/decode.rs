//! Reading a file of any format: first its header, which is checked against the limits, then its pixels.

use super::source::Source;
use super::{Format, bmp, damaged, invalid, jpeg, netpbm, orient, png, tga, tiff, webp};
use crate::error::{Error, Result};
use crate::metadata::{Change, Metadata};
use crate::picture::{Image, Palette};
use crate::raster::{DEFAULT_MAX_PIXELS, Layout, Raster};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

pub(super) const LATER_IMAGES: &str = "the file holds more than one image; only the first is used";

#[derive(Clone, Copy, Debug)]
pub struct DecodeOptions {
    /// A header that promises more pixels is refused.
    pub max_pixels: u64,
    /// Whether to apply the EXIF orientation and reset it.
    pub auto_orient: bool,
}

impl Default for DecodeOptions {
    fn default() -> Self {
        Self { max_pixels: DEFAULT_MAX_PIXELS, auto_orient: true }
    }
}

/// A file's first image.
#[derive(Debug)]
pub struct Decoded {
    pub image: Image,
    pub format: Format,
    /// What was left out or converted, later images included.
    pub warnings: Vec<String>,
    /// Whether more pages, frames or images follow.
    pub has_later_images: bool,
}

/// What a format's reader learns before the pixels.
pub(super) struct Header {
    /// As stored: before orientation, and of the indices if there is a palette.
    pub layout: Layout,
    pub palette: Option<Palette>,
    pub metadata: Metadata,
    pub warnings: Vec<String>,
}

impl From<Layout> for Header {
    fn from(layout: Layout) -> Self {
        Self { layout, palette: None, metadata: Metadata::default(), warnings: Vec::new() }
    }
}

/// A format's reader, past the header.
pub(super) trait Body: Send {
    /// Whether [`Self::read_rows`] may be called for one band after another, rather than once for all rows.
    fn is_progressive(&self) -> bool {
        false
    }

    /// Fills whole rows with samples in this machine's byte order. Unless they are a band, they arrive zeroed.
    fn read_rows(&mut self, rows: &mut [u8]) -> Result<()>;

    /// Checks what follows the last row, and tells whether that is another image.
    fn finish(&mut self) -> Result<bool> {
        Ok(false)
    }
}

pub(super) type Opened = (Header, Box<dyn Body>);

/// A file whose header has been read and found within the limits.
pub struct Decoder {
    format: Format,
    pub(super) header: Header,
    pub(super) body: Box<dyn Body>,
    /// The EXIF orientation still to apply.
    pub(super) orientation: u8,
}

impl Decoder {
    pub fn open(path: &Path, options: &DecodeOptions) -> Result<Self> {
        Self::new(Source::open(path)?, options)
    }

    pub fn from_bytes(bytes: Vec<u8>, options: &DecodeOptions) -> Result<Self> {
        Self::new(Source::from(bytes), options)
    }

    fn new(mut source: Source, options: &DecodeOptions) -> Result<Self> {
        let format = Format::sniff(&source.peek(Format::SNIFF_LEN)?).ok_or_else(|| match source.len() {
            0 => invalid("the file is empty"),
            _ => invalid("not a Netpbm, PNG, JPEG, TIFF, WebP, BMP or TGA image"),
        })?;
        let open = match format {
            Format::Png => png::open,
            Format::Jpeg => jpeg::open,
            Format::Tiff => tiff::open,
            Format::WebP => webp::open,
            Format::Bmp => bmp::open,
            Format::Tga => tga::open,
            Format::Pbm | Format::Pgm | Format::Ppm | Format::Pnm | Format::Pam | Format::Pfm => netpbm::open,
        };
        let (mut header, body) = contain_panic(format, || open(source, options.max_pixels))?;
        let mut orientation = 1;
        if let Some(exif) = header.metadata.exif.as_mut().filter(|exif| options.auto_orient && exif.orientation() != 1)
        {
            orientation = exif.orientation();
            exif.reset_orientation();
            let transposed = orient::transposes(orientation);
            header.metadata = header.metadata.after(Change { transposed, scale: [1.0; 2] });
        }
        Ok(Self { format, header, body, orientation })
    }

    pub fn format(&self) -> Format {
        self.format
    }

    /// What [`Image::layout`] will say: upright, and with any palette looked up.
    pub fn layout(&self) -> Layout {
        let layout = orient::layout(self.header.layout, self.orientation);
        self.header.palette.as_ref().map_or(layout, |palette| palette.expanded(layout))
    }

    pub fn decode(mut self) -> Result<Decoded> {
        let Header { layout, palette, metadata, mut warnings } = self.header;
        let mut stored = Raster::zeroed(layout)?;
        contain_panic(self.format, || self.body.read_rows(stored.bytes_mut()))?;
        let has_later_images = self.body.finish()?;
        drop(self.body);
        if has_later_images {
            warnings.push(LATER_IMAGES.into());
        }
        let image = Image { stored: orient::upright(stored, self.orientation)?, palette, metadata };
        Ok(Decoded { image, format: self.format, warnings, has_later_images })
    }
}

/// Other crates' decoders may panic on damage that their authors did not foresee. That must cost one file only.
fn contain_panic<T>(format: Format, read: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(read)).unwrap_or_else(|_| Err(damaged(format, "the decoder gave up")))
}

/// Other crates abort when an allocation fails, so what they will need is tried first.
pub(super) fn check_memory(bytes: u64) -> Result<()> {
    let mut trial = Vec::<u8>::new();
    let outcome = trial.try_reserve_exact(usize::try_from(bytes).unwrap_or(usize::MAX));
    std::hint::black_box(&trial);
    outcome.map_err(|_| Error::OutOfMemory(bytes))
}
