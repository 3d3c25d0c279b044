//! JPEG. The segments are read here, for the limits, the metadata and truncation; the pixels by `zune-jpeg`.

mod frame;
mod head;
mod marker;
mod metadata;
mod parse;
mod reduce;
mod tables;

use super::decode::{Header, Opened, RowReader, check_memory};
use super::encode::check_sides;
use super::source::{Source, check_holds};
use super::strips::{StripWriter, in_one_strip};
use super::{EncodeOptions, Findings, Format, Subsampling, damaged, truncated};
use crate::error::{Error, Result};
use crate::image::{Depth, Layout, Outline};
use jpeg_encoder::{ChromaSubsamplingMethod, ColorType, SamplingFactor};
use std::io::{BufRead, Seek};
use zune_jpeg::zune_core::{bytestream::ZCursor, colorspace::ColorSpace, options::DecoderOptions};

const END_OF_IMAGE: u8 = 0xd9;

/// Every 8x8 block takes one bit at least.
const MAX_PIXELS_PER_BYTE: u64 = 64 * 8;

pub(super) fn open(mut source: Source, max_pixels: u64) -> Result<Opened> {
    let mut segments = metadata::Segments::default();
    let parsed =
        parse::SegmentParser::default().header(&mut source, &mut |marker, data| segments.take(marker, data))?;
    let ([width, height], components) = (parsed.frame.size, parsed.frame.components.len());
    let layout = Layout::new(width as u32, height as u32, components.min(3) as _, Depth::U8);
    layout.check(max_pixels)?;
    check_holds(layout, layout.pixels() / MAX_PIXELS_PER_BYTE, source.remaining()?)?;

    let mut header = Header::from(layout);
    segments.describe(&mut header);
    if components == 4 {
        header.findings.note("CMYK is converted to RGB without colour management");
    }
    Ok((header, Box::new(JpegReader { source, layout, parsed, segments, end_of_image: 0 })))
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

pub(crate) struct JpegReader {
    source: Source,
    layout: Layout,
    parsed: frame::JpegHeader,
    segments: metadata::Segments,
    end_of_image: u64,
}

impl JpegReader {
    /// The headers, and the whole file. Reading rows works as before.
    pub fn coded(&mut self) -> Result<(&frame::JpegHeader, &[u8])> {
        Ok((&self.parsed, self.source.load()?))
    }

    /// Takes the place of reading rows, for a file of one scan that was decoded elsewhere and found sound.
    /// `coded_end` is the offset of the marker that ends the scan.
    pub fn skip_scan(&mut self, coded_end: u64) {
        self.end_of_image = coded_end + 2;
    }
}

fn broken(what: &str) -> Error {
    damaged(Format::Jpeg, what)
}

impl RowReader for JpegReader {
    fn read_rows(&mut self, rows: &mut [u8]) -> Result<()> {
        let first_scan = self.parsed.coded_start;
        self.source.load()?;
        self.source.seek_relative(first_scan as i64)?;
        while next_segment(&mut self.source)?.0 != END_OF_IMAGE {}
        self.end_of_image = self.source.stream_position()? + 1;
        if self.parsed.frame.progressive {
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
        self.segments.account_for_trailer(&mut self.source, self.end_of_image, findings)
    }
}

/// Starts a file of 8-bit grey or RGB.
pub(super) fn start(outline: &Outline, options: &EncodeOptions) -> Result<Box<dyn StripWriter>> {
    let (layout, quality, subsampling) = (outline.layout, options.quality, options.subsampling());
    // The format allows 65535, but libjpeg reads no more than this.
    check_sides(layout, Format::Jpeg, 65500)?;
    let ((head, warnings), progressive) = (metadata::segments(&outline.metadata), options.progressive);
    Ok(in_one_strip(layout, move |rows, out| {
        let mut file = Vec::new();
        let mut encoder = jpeg_encoder::Encoder::new(&mut file, quality);
        encoder.set_chroma_subsampling_method(ChromaSubsamplingMethod::Average);
        encoder.set_progressive(progressive);
        encoder.set_sampling_factor(match subsampling {
            Subsampling::S444 => SamplingFactor::R_4_4_4,
            Subsampling::S422 => SamplingFactor::R_4_2_2,
            Subsampling::S420 => SamplingFactor::R_4_2_0,
        });
        let color = if layout.channels == 1 { ColorType::Luma } else { ColorType::Rgb };
        let encoded = encoder.encode(rows, layout.width as u16, layout.height as u16, color);
        encoded.map_err(|error| Error::Encode(error.to_string()))?;
        // Our segments take the place of the crate's JFIF one.
        [&file[..2], &head, &file[20..]].into_iter().try_for_each(|part| out.write_all(part))?;
        Ok(warnings.clone())
    }))
}
