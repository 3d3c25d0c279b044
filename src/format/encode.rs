//! Writing an image in any format.

use super::strips::{Sink, StripWriter, Strips, in_one_strip};
use super::{Format, bmp, convert, gif, jpeg, netpbm, png, tga, tiff, webp};
use crate::error::{Error, Result};
use crate::image::metadata::Metadata;
use crate::image::{Image, Layout, Outline};
use std::borrow::Cow;
use std::io::{Cursor, Write};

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
pub struct EncodeOptions {
    /// JPEG quality, 1 to 100.
    pub quality: u8,
    /// For JPEG. By default 4:2:0 below quality 90, else 4:4:4.
    pub subsampling: Option<Subsampling>,
    /// Whether a JPEG is progressive.
    pub progressive: bool,
    /// For PNG and TIFF.
    pub compression: Compression,
    /// Whether to leave out all metadata.
    pub strip: bool,
}

impl Default for EncodeOptions {
    fn default() -> Self {
        Self { quality: 90, subsampling: None, progressive: false, compression: Compression::Default, strip: false }
    }
}

impl EncodeOptions {
    pub(crate) fn subsampling(&self) -> Subsampling {
        self.subsampling.unwrap_or(if self.quality < 90 { Subsampling::S420 } else { Subsampling::S444 })
    }
}

/// Starts a file for an image that `format` holds as it is, with all of the outline's metadata that has a place.
pub(crate) fn start(
    outline: &Outline,
    format: Format,
    options: &EncodeOptions,
    out: &mut dyn Sink,
) -> Result<Box<dyn StripWriter>> {
    let whole = |write: fn(&Outline, &[u8], &mut dyn Write) -> Result<()>| {
        let outline = outline.clone();
        Ok(in_one_strip(outline.layout, move |rows, out| write(&outline, rows, out).map(|()| Vec::new())))
    };
    match format {
        Format::Png => png::start(outline, options.compression, out),
        Format::Jpeg => jpeg::start(outline, options),
        Format::Tiff => tiff::start(outline, options.compression, out),
        Format::WebP => whole(webp::write),
        Format::Bmp => whole(bmp::write),
        Format::Tga => tga::start(outline, out),
        Format::Gif => gif::start(outline),
        Format::Pbm | Format::Pgm | Format::Ppm | Format::Pnm | Format::Pam | Format::Pfm => {
            netpbm::start(outline, format, out)
        }
    }
}

/// Writes and flushes a whole file. Returns a warning for what `format` could not hold.
pub fn encode(image: &Image, format: Format, options: &EncodeOptions, writer: &mut impl Write) -> Result<Vec<String>> {
    let layout = convert::nearest_layout(image.layout(), format);
    let mut warnings = Vec::from_iter(convert::warning(image.layout(), layout, format));
    let metadata = if options.strip { Metadata::default() } else { image.metadata.fitted_to(layout) };
    let metadata = if format.is_netpbm() { metadata.without_comments() } else { metadata };
    let palette = image.palette.clone().filter(|_| format.holds_palette());
    let raster = match palette {
        Some(_) => Cow::Borrowed(&image.stored),
        None => convert::convert(image.pixels()?, layout)?,
    };
    let (outline, mut file) = (Outline { layout: raster.layout(), palette, metadata }, Cursor::new(Vec::new()));
    let strips = start(&outline, format, options, &mut file)?;
    Strips { writer: &*strips, row_bytes: outline.layout.row_bytes(), above: &[], rows: raster.bytes() }
        .write(&mut file)?;
    warnings.extend(strips.finish(&mut file)?);
    writer.write_all(file.get_ref())?;
    writer.flush()?;
    Ok(warnings)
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
