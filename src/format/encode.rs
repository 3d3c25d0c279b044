//! Writing an image in any format.

use super::strips::{MAX_CODED_BYTES, Sink, StripWriter, Strips, in_one_strip};
use super::{Format, array, bmp, exr, gif, jpeg, netpbm, png, tga, tiff, webp};
use crate::backend::cpu::Level;
use crate::error::{Error, Result};
use crate::image::{Layout, Outline};
use crate::memory;

/// How much time to spend on making a lossless file small.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
#[non_exhaustive]
pub enum Compression {
    /// The least time
    Fast,
    /// Nearly as fast, and smaller
    #[default]
    Default,
    /// The smallest file, at many times the time
    Best,
}

/// How finely a JPEG stores colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
#[non_exhaustive]
pub enum Subsampling {
    /// At every pixel
    #[value(name = "444", alias = "4:4:4")]
    S444,
    /// At half the width
    #[value(name = "422", alias = "4:2:2")]
    S422,
    /// At half the width and half the height
    #[value(name = "420", alias = "4:2:0")]
    S420,
}

/// How a file is written.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct EncodeOptions {
    /// For JPEG and lossy WebP, 1 to 100.
    pub quality: u8,
    /// For JPEG. By default 4:2:0 below quality 90, else 4:4:4.
    pub subsampling: Option<Subsampling>,
    /// Whether a JPEG is progressive.
    pub progressive: bool,
    /// Whether a WebP is lossy.
    pub lossy: bool,
    /// For PNG, TIFF and OpenEXR.
    pub compression: Compression,
    /// Whether to leave out all metadata.
    pub strip: bool,
    /// Whether the ICC profile stays, even with `strip`.
    pub keep_icc: bool,
}

impl Default for EncodeOptions {
    fn default() -> Self {
        Self {
            quality: 90,
            subsampling: None,
            progressive: false,
            lossy: false,
            compression: Compression::Default,
            strip: false,
            keep_icc: false,
        }
    }
}

/// A zlib stream, made in the time that `compression` allows.
pub(super) fn deflated(bytes: &[u8], compression: Compression) -> Result<Vec<u8>> {
    let level = match compression {
        Compression::Fast => 2,
        Compression::Default => 4,
        Compression::Best => 6,
    };
    let mut buffer = memory::zeroed(zlib_rs::compress_bound(bytes.len()))?;
    let len = zlib_rs::compress_slice(&mut buffer, bytes, zlib_rs::DeflateConfig::new(level)).0.len();
    buffer.truncate(len);
    buffer.shrink_to_fit();
    Ok(buffer)
}

impl EncodeOptions {
    pub(crate) fn check(&self) -> Result<()> {
        if (1..=100).contains(&self.quality) {
            Ok(())
        } else {
            Err(Error::option("--quality", "must be from 1 to 100"))
        }
    }

    pub(crate) fn subsampling(&self) -> Subsampling {
        self.subsampling.unwrap_or(if self.quality < 90 { Subsampling::S420 } else { Subsampling::S444 })
    }
}

/// Starts a file for an image that `format` holds as it is, with all of the outline's metadata that has a place.
/// Where the format has tuned code, that for `level` runs, or else the reference.
pub(crate) fn start(
    outline: &Outline,
    format: Format,
    options: &EncodeOptions,
    level: Option<Level>,
    out: &mut dyn Sink,
) -> Result<Box<dyn StripWriter>> {
    match format {
        Format::Png => png::start(outline, options.compression, out),
        Format::Jpeg => jpeg::start_on(level, outline, options),
        Format::Tiff => tiff::start(outline, options.compression, out),
        Format::WebP => webp::start(outline, options),
        Format::Bmp => {
            let outline = outline.clone();
            Ok(in_one_strip(outline.layout, move |rows, out| bmp::write(&outline, rows, out).map(|()| Vec::new())))
        }
        Format::Tga => tga::start(outline, out),
        Format::Gif => gif::start(outline),
        Format::Exr => exr::start(outline, options.compression, out),
        Format::Npy | Format::Raw => array::start(outline, format, out),
        Format::Pbm | Format::Pgm | Format::Ppm | Format::Pnm | Format::Pam | Format::Pfm => {
            netpbm::start(outline, format, out)
        }
    }
}

/// Writes a whole file from its `rows`, on all cores. Returns a warning for each thing that it could not hold.
pub(crate) fn write_all(
    outline: &Outline,
    rows: &[u8],
    format: Format,
    options: &EncodeOptions,
    level: Option<Level>,
    out: &mut dyn Sink,
) -> Result<Vec<String>> {
    let writer = start(outline, format, options, level, out)?;
    Strips { writer: &*writer, row_bytes: outline.layout.row_bytes(), above: &[], rows }.write(out)?;
    writer.finish(out)
}

impl Format {
    /// Whether its writer may go back in the file.
    pub(crate) fn seeks(self) -> bool {
        matches!(self, Self::Pfm | Self::Tiff | Self::Exr)
    }

    /// Roughly the memory that [`write_all`] takes beside the rows.
    pub(crate) fn encoding_bytes(self, layout: Layout, options: &EncodeOptions) -> u64 {
        match self {
            Self::WebP => webp::encoding_bytes(layout),
            Self::Gif => layout.pixels() + (8 << 20),
            Self::Jpeg if options.progressive => layout.bytes() * 9 / 4,
            _ => layout.bytes().min(MAX_CODED_BYTES),
        }
    }
}

pub(super) fn check_sides(layout: Layout, format: Format, longest: u32) -> Result<()> {
    let Layout { width, height, .. } = layout;
    if width.max(height) <= longest {
        return Ok(());
    }
    Err(Error::Encode(format!(
        "{width}x{height} is over {format}'s limit of {longest} pixels on a side; use PNG, TIFF or Netpbm"
    )))
}
