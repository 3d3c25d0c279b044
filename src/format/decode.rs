//! Reading a file of any format: first its header, which is checked against the limits, then its pixels.

use super::cuda::{CodecCost, GpuSource};
use super::file_bytes::FileBytes;
use super::foreign::{FOREIGN_SNIFF_LEN, foreign_kind};
use super::{Findings, Format, RawLayout, array, bmp, damaged, exr, gif, invalid, jpeg, netpbm, png, tga, tiff, webp};
use crate::backend::cpu::Level;
use crate::error::{Error, Result};
use crate::image::metadata::{Metadata, profile_colors};
use crate::image::{DEFAULT_MAX_PIXELS, Layout, Raster};
use crate::image::{Image, Palette};
use std::io::Read;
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

/// Where a file's bytes come from.
pub enum ImageInput<'a> {
    Path(&'a Path),
    Bytes(Vec<u8>),
    Stream(&'a mut dyn Read),
}

impl ImageInput<'_> {
    /// The bytes, and their format. `raw` describes those that have just its length, or no signature.
    pub(super) fn identify(self, options: &DecodeOptions, raw: Option<RawLayout>) -> Result<(FileBytes, Format)> {
        let bare_len = raw.map_or(Ok(0), |raw| raw.longest_read(options.max_pixels))?;
        let mut source = match self {
            Self::Path(path) => FileBytes::open(path, bare_len)?,
            Self::Bytes(bytes) => bytes.into(),
            Self::Stream(stream) => FileBytes::from_stream(stream, bare_len)?,
        };
        let start = source.peek(FOREIGN_SNIFF_LEN)?;
        let format = match (Format::sniff(&start), raw) {
            (format, Some(raw)) if format.is_none() || raw.file_len() == source.len() => Format::Raw,
            (Some(format), _) => format,
            (None, _) => {
                return Err(invalid(match foreign_kind(&start) {
                    _ if start.is_empty() => "the file is empty".into(),
                    Some(kind) => format!("{kind} images are not supported; convert the file to PNG or TIFF first"),
                    None => "not a Netpbm, PNG, JPEG, TIFF, WebP, GIF, BMP or TGA image, nor OpenEXR or NPY; \
                             for bare samples, add --raw"
                        .into(),
                }));
            }
        };
        Ok((source, format))
    }
}

pub(super) const UNMANAGED_CMYK: &str = "CMYK is converted to RGB without colour management";

/// What a format's reader learns before the pixels.
pub(crate) struct Header {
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

    /// The reader of a JPEG, which can be reduced.
    fn as_jpeg(&mut self) -> Option<&mut jpeg::JpegReader> {
        None
    }

    /// `None` if the GPU does not decode such a file.
    fn gpu_cost(&self) -> Option<CodecCost> {
        None
    }

    /// Before any row is read, for a file that has a [cost](Self::gpu_cost). Its rows can still be read afterwards.
    fn gpu_source(&mut self) -> Result<Option<GpuSource<'_>>> {
        Ok(None)
    }

    /// Takes the place of reading rows, once the GPU has found them sound and to end at `coded_end`.
    fn skip_rows(&mut self, _coded_end: u64) -> Result<()> {
        Ok(())
    }

    /// Before any row is read: has a file of CMYK alone give those four, with 0 for no ink. Says whether it will.
    fn keep_inks(&mut self) -> bool {
        false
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
    pub(crate) header: Header,
    body: Box<dyn RowReader>,
    /// The EXIF orientation still to apply.
    pub(crate) orientation: u8,
    /// Whether the rows are CMYK.
    pub(crate) gives_inks: bool,
}

impl Decoder {
    pub fn open(path: &Path, options: &DecodeOptions) -> Result<Self> {
        Self::of_page(ImageInput::Path(path), 1, options, None)
    }

    pub fn from_bytes(bytes: Vec<u8>, options: &DecodeOptions) -> Result<Self> {
        Self::of_page(ImageInput::Bytes(bytes), 1, options, None)
    }

    /// Of a file's first image.
    pub(super) fn new(
        source: FileBytes,
        format: Format,
        options: &DecodeOptions,
        raw: Option<RawLayout>,
    ) -> Result<Self> {
        let open = match format {
            Format::Png => png::open,
            Format::Jpeg => jpeg::open,
            Format::Tiff => tiff::open,
            Format::WebP => webp::open,
            Format::Bmp => bmp::open,
            Format::Tga => tga::open,
            Format::Gif => gif::open,
            Format::Exr => exr::open,
            Format::Npy => array::open_npy,
            Format::Raw => return Self::of_opened(format, options, || raw.ok_or(Error::Internal)?.open(source)),
            Format::Pbm | Format::Pgm | Format::Ppm | Format::Pnm | Format::Pam | Format::Pfm => netpbm::open,
        };
        Self::of_opened(format, options, || open(source, options.max_pixels))
    }

    pub(super) fn of_opened(
        format: Format,
        options: &DecodeOptions,
        open: impl FnOnce() -> Result<Opened>,
    ) -> Result<Self> {
        let (mut header, body) = contain_panic(format, open)?;
        let mut orientation = 1;
        if let Some(exif) = header.metadata.exif.as_mut().filter(|exif| options.auto_orient && exif.orientation() != 1)
        {
            orientation = exif.orientation();
            exif.reset_orientation();
        }
        Ok(Self { format, header, body, orientation, gives_inks: false })
    }

    pub fn format(&self) -> Format {
        self.format
    }

    /// As stored, but with any palette looked up.
    pub fn layout(&self) -> Layout {
        let layout = self.header.layout;
        self.header.palette.as_ref().map_or(layout, |palette| palette.expanded(layout))
    }

    pub(crate) fn as_jpeg(&mut self) -> Option<&mut jpeg::JpegReader> {
        self.body.as_jpeg()
    }

    pub(crate) fn gpu_cost(&self) -> Option<CodecCost> {
        self.body.gpu_cost()
    }

    pub(crate) fn gpu_source(&mut self) -> Result<Option<GpuSource<'_>>> {
        self.body.gpu_source()
    }

    /// Goes on from rows that the GPU has found sound and to end at `coded_end`, as [`Self::finish`] does.
    pub(crate) fn finish_after_gpu(&mut self, coded_end: u64, findings: &mut Findings) -> Result<()> {
        self.body.skip_rows(coded_end).and_then(|()| self.finish(findings))
    }

    /// Before any row is read: has a JPEG give rows at 1/2, 1/4 or 1/8.
    pub(crate) fn reduce(&mut self, by: usize) {
        self.header.layout = self.body.as_jpeg().map_or(self.header.layout, |reader| reader.reduce(by));
    }

    /// Before any row is read: picks the code for `level`, or else the reference, where the format has both.
    pub(crate) fn run_on(&mut self, level: Option<Level>) {
        self.body.as_jpeg().into_iter().for_each(|reader| reader.run_on(level));
    }

    /// Before any row is read: leaves CMYK as it is, if the file has a profile to convert it by.
    pub(crate) fn keep_inks(&mut self) {
        let Header { layout, metadata, findings, .. } = &mut self.header;
        if metadata.icc_profile.as_deref().and_then(profile_colors) == Some(4) && self.body.keep_inks() {
            (self.gives_inks, layout.channels) = (true, 4);
            findings.notes.retain(|note| note != UNMANAGED_CMYK);
        }
    }

    pub fn working_bytes(&self) -> u64 {
        self.body.working_bytes()
    }

    pub fn gives_bands(&self) -> bool {
        self.body.gives_bands()
    }

    /// The next rows, if it [gives bands](Self::gives_bands).
    pub fn read_rows(&mut self, rows: &mut [u8]) -> Result<()> {
        contain_panic(self.format, || self.body.read_rows(rows))
    }

    /// Checks what follows the last row, and adds what was found since the header.
    pub fn finish(&mut self, findings: &mut Findings) -> Result<()> {
        contain_panic(self.format, || self.body.finish(findings))
    }

    /// The image as it is stored: not yet upright.
    pub(crate) fn read_all(&mut self, findings: &mut Findings) -> Result<Image> {
        // A reader of bands writes every sample.
        let mut stored = if self.gives_bands() { Raster::unfilled } else { Raster::zeroed }(self.header.layout)?;
        self.read_rows(stored.bytes_mut())?;
        self.finish(findings)?;
        Ok(Image { stored, palette: self.header.palette.clone(), metadata: self.header.metadata.clone() })
    }
}

/// Other crates' decoders may panic on damage that their authors did not foresee. That must cost one file only.
pub(super) fn contain_panic<T>(format: Format, read: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(read)).unwrap_or_else(|_| Err(damaged(format, "the decoder gave up")))
}

/// Other crates abort when an allocation fails, so what they will need is tried first.
pub(super) fn check_memory(bytes: u64) -> Result<()> {
    let mut trial = Vec::<u8>::new();
    let outcome = trial.try_reserve_exact(usize::try_from(bytes).unwrap_or(usize::MAX));
    std::hint::black_box(&trial);
    outcome.map_err(|_| Error::OutOfMemory(bytes))
}
