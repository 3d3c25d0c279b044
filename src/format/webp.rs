//! WebP, through `image-webp`: lossy and lossless in, lossless out.

use super::decode::{Header, Opened, RowReader, check_memory};
use super::encode::check_sides;
use super::source::{Source, check_holds, read_error};
use super::{Format, damaged, truncated};
use crate::error::{Error, Result};
use crate::format::Findings;
use crate::image::metadata::exif::Exif;
use crate::image::{Depth, Layout, Outline};
use image_webp::{ColorType, DecodingError, EncodingError, WebPDecoder, WebPEncoder};
use std::io::Write;

/// A lossy 16x16 block cannot do without its prediction modes, which take about a bit even in a flat image.
const MAX_LOSSY_PIXELS_PER_BYTE: u64 = 256 * 16;

pub(super) fn open(mut source: Source, max_pixels: u64) -> Result<Opened> {
    let len = source.len();
    if u64::from(u32::from_le_bytes(source.peek(8)?.as_chunks().0[1])) + 8 > len {
        return Err(truncated());
    }
    let mut decoder = WebPDecoder::new(source).map_err(decoding_error)?;
    decoder.set_memory_limit(len as usize);
    let (width, height) = decoder.dimensions();
    let layout = Layout::new(width, height, 3 + usize::from(decoder.has_alpha()), Depth::U8);
    layout.check(max_pixels)?;
    if decoder.is_lossy() && !decoder.is_animated() {
        check_holds(layout, layout.pixels() / MAX_LOSSY_PIXELS_PER_BYTE, len)?;
    }
    let mut header = Header::from(layout);
    header.metadata.icc_profile = decoder.icc_profile().map_err(decoding_error)?.map(Into::into);
    header.metadata.adopt_exif(decoder.exif_metadata().map_err(decoding_error)?.and_then(|block| Exif::parse(&block)));
    Ok((header, Box::new(decoder)))
}

fn decoding_error(error: DecodingError) -> Error {
    match error {
        DecodingError::IoError(error) => read_error(error),
        other => damaged(Format::WebP, other),
    }
}

impl RowReader for WebPDecoder<Source> {
    fn read_rows(&mut self, rows: &mut [u8]) -> Result<()> {
        let (width, height) = self.dimensions();
        check_memory(u64::from(width) * u64::from(height) * if self.is_animated() { 8 } else { 4 })?;
        self.read_image(rows).map_err(decoding_error)
    }

    fn finish(&mut self, findings: &mut Findings) -> Result<()> {
        findings.later_images(self.num_frames() > 1);
        Ok(())
    }
}

/// Writes 8-bit RGB or RGBA.
pub(super) fn write(outline: &Outline, rows: &[u8], out: &mut dyn Write) -> Result<()> {
    let (layout, metadata) = (outline.layout, &outline.metadata);
    check_sides(layout, Format::WebP, 16383)?;
    check_memory(8 * layout.pixels())?;
    let mut encoder = WebPEncoder::new(out);
    if let Some(profile) = &metadata.icc_profile {
        encoder.set_icc_profile(profile.to_vec());
    }
    if let Some(exif) = metadata.exif.as_ref().and_then(Exif::to_bytes) {
        encoder.set_exif_metadata(exif);
    }
    let color = if layout.has_alpha() { ColorType::Rgba8 } else { ColorType::Rgb8 };
    encoder.encode(rows, layout.width, layout.height, color).map_err(|error| match error {
        EncodingError::IoError(error) => error.into(),
        other => Error::Encode(other.to_string()),
    })
}
