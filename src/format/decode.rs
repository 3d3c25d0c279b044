//! Reading a file of any format: first its header, which is checked against the limits, then its pixels.

use super::foreign::{FOREIGN_SNIFF_LEN, foreign_kind};
use super::source::Source;
use super::{Findings, Format, bmp, damaged, gif, invalid, jpeg, netpbm, orient, png, tga, tiff, webp};
use crate::error::{Error, Result};
use crate::image::metadata::{Change, Metadata};
use crate::image::{DEFAULT_MAX_PIXELS, Layout, Raster};
use crate::image::{Image, Palette};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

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
    pub findings: Findings,
}

/// What a format's reader learns before the pixels.
pub(super) struct Header {
    /// As stored: before orientation, and of the indices if there is a palette.
    pub layout: Layout,
    pub palette: Option<Palette>,
    pub metadata: Metadata,
    pub findings: Findings,
}

impl From<Layout> for Header {
    fn from(layout: Layout) -> Self {
        Self { layout, palette: None, metadata: Metadata::default(), findings: Findings::default() }
    }
}

/// A format's reader, past the header.
pub(super) trait RowReader: Send {
    /// Whether [`Self::read_rows`] may be called for one band after another, rather than once for all rows.
    fn gives_bands(&self) -> bool {
        false
    }

    /// Fills whole rows with samples in this machine's byte order. Unless they are a band, they arrive zeroed.
    fn read_rows(&mut self, rows: &mut [u8]) -> Result<()>;

    /// The most memory that reading takes beside the rows themselves, where that grows with the image.
    fn working_bytes(&self) -> u64 {
        0
    }

    /// The reader of a JPEG, which can be reduced, or decoded on the GPU.
    fn as_jpeg(&mut self) -> Option<&mut jpeg::JpegReader> {
        None
    }

    /// Checks what follows the last row, and adds what was found since the header.
    fn finish(&mut self, _: &mut Findings) -> Result<()> {
        Ok(())
    }
}

pub(super) type Opened = (Header, Box<dyn RowReader>);

/// A file whose header has been read and found within the limits.
pub struct Decoder {
    format: Format,
    pub(super) header: Header,
    pub(super) body: Box<dyn RowReader>,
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
        let start = source.peek(FOREIGN_SNIFF_LEN)?;
        let format = Format::sniff(&start).ok_or_else(|| match foreign_kind(&start) {
            _ if start.is_empty() => invalid("the file is empty"),
            Some(kind) => invalid(format!("{kind} images are not supported; convert it to PNG or TIFF first")),
            None => invalid("not a Netpbm, PNG, JPEG, TIFF, WebP, GIF, BMP or TGA image"),
        })?;
        let open = match format {
            Format::Png => png::open,
            Format::Jpeg => jpeg::open,
            Format::Tiff => tiff::open,
            Format::WebP => webp::open,
            Format::Bmp => bmp::open,
            Format::Tga => tga::open,
            Format::Gif => gif::open,
            Format::Pbm | Format::Pgm | Format::Ppm | Format::Pnm | Format::Pam | Format::Pfm => netpbm::open,
        };
        let (mut header, body) = contain_panic(format, || open(source, options.max_pixels))?;
        let mut orientation = 1;
        if let Some(exif) = header.metadata.exif.as_mut().filter(|exif| options.auto_orient && exif.orientation() != 1)
        {
            orientation = exif.orientation();
            exif.reset_orientation();
            let transposed = orient::transposes(orientation);
            header.metadata = header.metadata.after(Change { transposed, to_source: None, ..Change::NONE });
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

    pub fn working_bytes(&self) -> u64 {
        self.body.working_bytes()
    }

    pub fn decode(mut self) -> Result<Decoded> {
        let Header { layout, palette, metadata, mut findings } = self.header;
        let mut stored = Raster::zeroed(layout)?;
        contain_panic(self.format, || self.body.read_rows(stored.bytes_mut()))?;
        self.body.finish(&mut findings)?;
        drop(self.body);
        let image = Image { stored: orient::upright(stored, self.orientation)?, palette, metadata };
        Ok(Decoded { image, format: self.format, findings })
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
