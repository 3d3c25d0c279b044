//! Writing an image in any format.

use super::{Format, bmp, convert, jpeg, netpbm, png, tga, tiff, webp};
use crate::error::{Error, Result};
use crate::image::Image;
use crate::image::Layout;
use crate::image::metadata::Metadata;
use std::borrow::Cow;
use std::io::{BufWriter, Write};

/// How much time to spend on making a lossless file small.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Compression {
    /// The least time
    Fast,
    /// Nearly as fast, and smaller
    #[default]
    Default,
    /// The smallest file, at many times the time
    Best,
}

#[derive(Clone, Copy, Debug)]
pub struct EncodeOptions {
    /// JPEG quality, 1 to 100.
    pub quality: u8,
    pub compression: Compression,
    /// Whether to leave out all metadata.
    pub strip: bool,
}

impl Default for EncodeOptions {
    fn default() -> Self {
        Self { quality: 90, compression: Compression::Default, strip: false }
    }
}

/// Writes and flushes a whole file; `writer` needs no buffer. Returns a warning for what `format` could not hold.
pub fn encode(image: &Image, format: Format, options: &EncodeOptions, writer: &mut impl Write) -> Result<Vec<String>> {
    let mut buffered = BufWriter::with_capacity(32 << 10, writer as &mut dyn Write);
    let warnings = encode_buffered(image, format, options, &mut buffered)?;
    buffered.flush()?;
    Ok(warnings)
}

fn encode_buffered(image: &Image, format: Format, options: &EncodeOptions, out: &mut dyn Write) -> Result<Vec<String>> {
    let layout = convert::nearest_layout(image.layout(), format);
    let mut warnings = Vec::from_iter(convert::warning(image.layout(), layout, format));
    let metadata = if options.strip { Metadata::default() } else { image.metadata.fitted_to(layout) };
    let palette = image.palette.as_ref().filter(|_| format == Format::Png);
    let raster = match palette {
        Some(_) => Cow::Borrowed(&image.stored),
        None => convert::convert(image.pixels()?, layout)?,
    };
    match format {
        Format::Png => png::write(&raster, palette, &metadata, options.compression, out)?,
        Format::Jpeg => warnings.extend(jpeg::write(&raster, &metadata, options.quality, out)?),
        Format::Tiff => tiff::write(&raster, &metadata, options.compression, out)?,
        Format::WebP => webp::write(&raster, &metadata, out)?,
        Format::Bmp => bmp::write(&raster, &metadata, out)?,
        Format::Tga => tga::write(&raster, out)?,
        _ => warnings.extend(netpbm::write(&raster, format, out)?),
    }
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
