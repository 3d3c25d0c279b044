//! JPEG. The segments are read here, for the limits, the metadata and truncation; the pixels by `zune-jpeg`.

use super::decode::{Header, Opened, RowReader, check_memory};
use super::encode::check_sides;
use super::source::{Source, check_holds};
use super::{Format, damaged, invalid, truncated};
use crate::error::{Error, Result};
use crate::format::Findings;
use crate::image::metadata::exif::Exif;
use crate::image::metadata::ifd::{Directory, Value};
use crate::image::metadata::{Density, Metadata};
use crate::image::{Depth, Layout, Raster};
use jpeg_encoder::{ChromaSubsamplingMethod, ColorType, EncodingError, PixelDensity, PixelDensityUnit};
use std::collections::BTreeMap;
use std::io::{BufRead, Cursor, Seek, Write};
use zune_jpeg::zune_core::{bytestream::ZCursor, colorspace::ColorSpace, options::DecoderOptions};

const START_OF_SCAN: u8 = 0xda;
const END_OF_IMAGE: u8 = 0xd9;
const PROGRESSIVE_FRAME: u8 = 0xc2;

/// Every 8x8 block takes one bit at least.
const MAX_PIXELS_PER_BYTE: u64 = 64 * 8;

pub(super) fn open(mut source: Source, max_pixels: u64) -> Result<Opened> {
    let (mut frame, mut density, mut exif, mut has_later_images) = (None, None, None, false);
    let mut profile_parts = BTreeMap::new();
    loop {
        let (marker, data) = next_segment(&mut source)?;
        match (marker, &data[..]) {
            (START_OF_SCAN | END_OF_IMAGE, _) => break,
            (0xc0..=PROGRESSIVE_FRAME, &[8, h0, h1, w0, w1, components @ (1 | 3 | 4), ..]) if frame.is_none() => {
                frame = Some((marker, u16::from_be_bytes([w0, w1]), u16::from_be_bytes([h0, h1]), components));
            }
            (0xc0..=0xc3 | 0xc5..=0xc7 | 0xc9..=0xcb | 0xcd..=0xcf, _) => {
                return Err(invalid("only baseline and progressive JPEG of 8 bits, with Huffman codes, is supported"));
            }
            (0xe0, &[b'J', b'F', b'I', b'F', 0, _, _, unit, x0, x1, y0, y1, ..]) => {
                let unit = [Density::INCH, Density::CENTIMETRE].get(usize::from(unit).wrapping_sub(1)).copied();
                density = Density::new([[x0, x1], [y0, y1]].map(|count| u16::from_be_bytes(count).into()), unit);
            }
            (0xe1, [b'E', b'x', b'i', b'f', 0, _, block @ ..]) if exif.is_none() => exif = Exif::parse(block),
            (0xe2, [b'M', b'P', b'F', 0, index @ ..]) => has_later_images = lists_later_images(index),
            (0xe2, _) => {
                if let Some([number, _, part @ ..]) = data.strip_prefix(b"ICC_PROFILE\0") {
                    profile_parts.insert(*number, part.to_vec());
                }
            }
            _ => {}
        }
    }
    let (kind, width, height, components) = frame.ok_or_else(|| damaged(Format::Jpeg, "no frame header"))?;
    let layout = Layout::new(width.into(), height.into(), components.min(3).into(), Depth::U8);
    layout.check(max_pixels)?;
    check_holds(layout, layout.pixels() / MAX_PIXELS_PER_BYTE, source.remaining()?)?;

    let mut header = Header::from(layout);
    header.metadata.density = density;
    header.metadata.adopt_exif(exif);
    header.metadata.icc_profile = (!profile_parts.is_empty()).then(|| profile_parts.into_values().flatten().collect());
    if components == 4 {
        header.findings.note("CMYK is converted to RGB without colour management");
    }
    Ok((header, Box::new(JpegReader { source, layout, progressive: kind == PROGRESSIVE_FRAME, has_later_images })))
}

/// The next segment's marker and contents, past any coded data.
fn next_segment(source: &mut Source) -> Result<(u8, Vec<u8>)> {
    loop {
        source.skip_until(0xff)?;
        match source.peek_byte()?.ok_or_else(truncated)? {
            0 | 1 | 0xd0..=0xd8 | 0xff => {}
            END_OF_IMAGE => return Ok((END_OF_IMAGE, Vec::new())),
            marker => {
                let [_, len @ ..] = source.array::<3>()?;
                let mut data = vec![0; u16::from_be_bytes(len).saturating_sub(2).into()];
                source.fill(&mut data)?;
                return Ok((marker, data));
            }
        }
    }
}

/// Whether a multi-picture index lists more than this image and previews of it.
fn lists_later_images(index: &[u8]) -> bool {
    const ENTRIES: u16 = 0xb002;
    const PREVIEW: u8 = 1;
    let class_at = if index.starts_with(b"MM") { 1 } else { 2 };
    let directory = Directory::read(&mut Cursor::new(index), |tag| tag == ENTRIES).unwrap_or_default();
    matches!(directory.0.get(&ENTRIES), Some(Value::Array { bytes, .. })
        if bytes.chunks_exact(16).skip(1).any(|entry| entry[class_at] != PREVIEW))
}

struct JpegReader {
    source: Source,
    layout: Layout,
    progressive: bool,
    has_later_images: bool,
}

impl RowReader for JpegReader {
    fn read_rows(&mut self, rows: &mut [u8]) -> Result<()> {
        let first_scan = self.source.stream_position()?;
        self.source.load()?;
        self.source.seek_relative(first_scan as i64)?;
        while next_segment(&mut self.source)?.0 != END_OF_IMAGE {}
        if self.progressive {
            check_memory(2 * self.layout.bytes())?;
        }
        let options = DecoderOptions::default()
            .set_max_width(usize::MAX)
            .set_max_height(usize::MAX)
            .jpeg_set_out_colorspace(if self.layout.channels == 1 { ColorSpace::Luma } else { ColorSpace::RGB });
        let bytes = ZCursor::new(&*self.source.load()?);
        // Stray bytes between the headers are harmless, but damage to the pixels must not pass as grey blocks.
        let mut decoder = zune_jpeg::JpegDecoder::new_with_options(bytes, options.set_strict_mode(false));
        decoder.decode_headers().map_err(|error| damaged(Format::Jpeg, error))?;
        decoder.set_options(options.set_strict_mode(true));
        if decoder.output_buffer_size() != Some(rows.len()) {
            return Err(damaged(Format::Jpeg, "its frame headers disagree"));
        }
        decoder.decode_into(rows).map_err(|error| damaged(Format::Jpeg, error))
    }

    fn finish(&mut self, findings: &mut Findings) -> Result<()> {
        findings.later_images(self.has_later_images);
        Ok(())
    }
}

/// Writes 8-bit grey or RGB. Returns a warning for metadata that is too large for JPEG.
pub(super) fn write(raster: &Raster, metadata: &Metadata, quality: u8, out: &mut dyn Write) -> Result<Vec<String>> {
    let layout = raster.layout();
    // The format allows 65535, but libjpeg reads no more than this.
    check_sides(layout, Format::Jpeg, 65500)?;
    let mut encoder = jpeg_encoder::Encoder::new(out, quality);
    encoder.set_chroma_subsampling_method(ChromaSubsamplingMethod::Average);
    if let Some(density) = metadata.density {
        let [x, y] = density.per_inch().map(|count| (count.round() as u16).max(1));
        let unit = if density.ratio_only { PixelDensityUnit::PixelAspectRatio } else { PixelDensityUnit::Inches };
        encoder.set_density(PixelDensity { density: (x, y), unit });
    }
    let mut warnings = Vec::new();
    if metadata.exif.as_ref().and_then(Exif::to_bytes).is_some_and(|exif| encoder.add_exif_metadata(&exif).is_err()) {
        warnings.push("JPEG cannot hold so much EXIF: left out".into());
    }
    if metadata.icc_profile.as_ref().is_some_and(|profile| encoder.add_icc_profile(profile).is_err()) {
        warnings.push("JPEG cannot hold so large an ICC profile: left out".into());
    }
    let color = if layout.channels == 1 { ColorType::Luma } else { ColorType::Rgb };
    match encoder.encode(raster.bytes(), layout.width as u16, layout.height as u16, color) {
        Ok(()) => Ok(warnings),
        Err(EncodingError::IoError(error)) => Err(error.into()),
        Err(error) => Err(Error::Encode(error.to_string())),
    }
}
