//! BMP. The `image` crate reads it; it is written here, since that crate has no place for density or a profile.

mod survey;

use super::decode::{Header, Opened, RowReader};
use super::file_bytes::{FileBytes, check_holds};
use super::leftovers::Leftovers;
use super::{Findings, Format, Worth, image_error, truncated};
use crate::error::{Error, Result};
use crate::image::metadata::Density;
use crate::image::{Depth, Layout, Outline};
use crate::memory;
use image::ImageDecoder;
use image::codecs::bmp::BmpDecoder;
use std::io::{Seek, Write};
use std::ops::Range;
use survey::BmpStorage;

const FILE_HEADER: usize = 14;
const INFO_HEADER: usize = 40;
const V5_HEADER: usize = 124;

/// The method of storing pixels under a mask for each channel.
const BIT_FIELDS: u32 = 3;

/// Two bytes of run-length code give at most 255 pixels, but may also skip any number: this many are believed.
const MAX_SKIPPED_PIXELS: u64 = 1 << 26;

pub(super) fn open(mut source: FileBytes, max_pixels: u64) -> Result<Opened> {
    let (start, len) = (source.peek(FILE_HEADER + V5_HEADER)?, source.len());
    // The header's words: 0 is the file's size, 2 the pixels' offset and 3 the size of the rest of the header.
    let words: Vec<u32> = start[2..].as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
    let (width, height, bits, has_runs, density) = match words[..] {
        [_, _, _, 12, size, format, ..] => (size & 0xffff, size >> 16, format >> 16, false, None),
        [_, _, _, _, width, height, format, method, _, x, y, ..] => {
            let density = Density::new([x, y].map(f64::from), Some(1.0));
            (width, height.cast_signed().unsigned_abs(), format >> 16, matches!(method, 1 | 2), density)
        }
        _ => return Err(truncated()),
    };
    let size = Layout::new(width, height, 1, Depth::U8);
    size.check(max_pixels)?;
    let needed = match has_runs {
        true => (size.pixels().saturating_sub(MAX_SKIPPED_PIXELS) / 128).max(words[8].into()),
        false => stride(width, bits) * u64::from(height),
    };
    check_holds(size, needed, len.saturating_sub(words[2].into()))?;

    let has_profile = words[3] as usize == V5_HEADER && words.len() >= 33 && words[17].to_be_bytes() == *b"MBED";
    let profile_start = || FILE_HEADER as u64 + u64::from(words[31]);
    let profile = has_profile.then(|| profile_start()..profile_start() + u64::from(words[32]));
    let decoder = pixel_decoder(&mut source)?;
    // A palette of greys is how BMP stores a grey image.
    let is_grey = decoder.get_palette().is_some_and(|colors| colors.iter().all(|color| *color == [color[0]; 3]));
    let channels = if is_grey && bits <= 8 { 1 } else { decoder.color_type().channel_count().into() };
    let working_bytes = if channels == 1 { decoder.total_bytes() } else { 0 };
    let mut header = Header::from(Layout { channels, ..size });
    header.metadata.density = density;
    header.metadata.icc_profile = profile.clone().map(|range| source.read_range(range)).transpose()?.map(Into::into);
    let masks = words.get(13..16).filter(|_| words[3] as usize >= INFO_HEADER && words[7] == BIT_FIELDS);
    if masks.is_some_and(|masks| masks.iter().any(|mask| mask.count_ones() > 8)) {
        header.findings.leave_behind("the precision of its samples past 8 bits", Worth::Content);
    }

    let listed = words.get(11).copied().filter(|&count| words[3] as usize >= INFO_HEADER && count > 0);
    let colors = listed.unwrap_or(if bits <= 8 { 1 << bits } else { 0 });
    let storage = BmpStorage { size: [width, height], bits, has_runs, colors, start: words[2].into() };
    // With room for the masks of bit fields.
    let head = 0..storage.start.min(FILE_HEADER as u64 + u64::from(words[3]) + 16 + 4 * u64::from(colors.min(256)));
    let known = profile.into_iter().chain([head]).collect();
    Ok((header, Box::new(BmpReader { source, storage, known, working_bytes })))
}

fn pixel_decoder(source: &mut FileBytes) -> Result<BmpDecoder<&mut FileBytes>> {
    source.rewind()?;
    BmpDecoder::new(source).map_err(|error| image_error(Format::Bmp, error))
}

/// The bytes of a stored row.
fn stride(width: u32, bits: u32) -> u64 {
    (u64::from(width) * u64::from(bits)).div_ceil(32) * 4
}

struct BmpReader {
    source: FileBytes,
    storage: BmpStorage,
    /// Where the headers and the profile lie.
    known: Vec<Range<u64>>,
    /// The crate gives a grey image as RGB.
    working_bytes: u64,
}

impl RowReader for BmpReader {
    fn read_rows(&mut self, rows: &mut [u8]) -> Result<()> {
        let decoder = pixel_decoder(&mut self.source)?;
        if decoder.total_bytes() == rows.len() as u64 {
            return decoder.read_image(rows).map_err(|error| image_error(Format::Bmp, error));
        }
        let mut colors = memory::zeroed(decoder.total_bytes() as usize)?;
        decoder.read_image(&mut colors).map_err(|error| image_error(Format::Bmp, error))?;
        rows.iter_mut().zip(colors.chunks(3)).for_each(|(grey, color)| *grey = color[0]);
        Ok(())
    }

    fn working_bytes(&self) -> u64 {
        self.working_bytes
    }

    fn finish(&mut self, findings: &mut Findings) -> Result<()> {
        self.known.push(self.storage.start..self.storage.survey(&mut self.source, findings)?);
        let mut leftovers = Leftovers::default();
        leftovers.add_all_but(&mut self.source, &mut self.known)?;
        leftovers.report(self.source.len(), findings);
        Ok(())
    }
}

/// Writes 8-bit grey, RGB or RGBA.
pub(super) fn write(outline: &Outline, rows: &[u8], out: &mut dyn Write) -> Result<()> {
    let (layout, metadata) = (outline.layout, &outline.metadata);
    let profile = metadata.icc_profile.as_deref().unwrap_or_default();
    let header_len = if layout.has_alpha() || !profile.is_empty() { V5_HEADER } else { INFO_HEADER };
    let (bits, greys) = (8 * layout.channels as u32, if layout.channels == 1 { 256 } else { 0 });
    let offset = (FILE_HEADER + header_len) as u32 + 4 * greys;
    let pixel_bytes = stride(layout.width, bits) * u64::from(layout.height);
    let file_len = u32::try_from(u64::from(offset) + pixel_bytes + profile.len() as u64)
        .map_err(|_| Error::Encode("BMP cannot hold more than 4 GiB; use PNG, TIFF or Netpbm".into()))?;
    let density = metadata.density.filter(|density| !density.ratio_only);
    let [x, y] = density.map_or([0; 2], |density| density.per_metre.map(|count| count.round() as u32));
    let method = if layout.has_alpha() { BIT_FIELDS } else { 0 };

    let mut words = vec![file_len, 0, offset, header_len as u32, layout.width, layout.height, bits << 16 | 1, method];
    words.extend([pixel_bytes as u32, x, y, greys, 0]);
    if header_len == V5_HEADER {
        words.extend([0xff_0000, 0xff00, 0xff, if layout.has_alpha() { 0xff00_0000 } else { 0 }]);
        words.push(u32::from_be_bytes(if profile.is_empty() { *b"sRGB" } else { *b"MBED" }));
        words.extend([0; 12]);
        let profile_offset = if profile.is_empty() { 0 } else { file_len - (FILE_HEADER + profile.len()) as u32 };
        words.extend([4, profile_offset, profile.len() as u32, 0]); // 4 is the perceptual intent
    }
    words.extend((0..greys).map(|grey| grey * 0x01_0101));
    out.write_all(b"BM")?;
    words.iter().try_for_each(|word| out.write_all(&word.to_le_bytes()))?;

    let mut stored = vec![0; stride(layout.width, bits) as usize];
    for row in rows.rchunks(layout.row_len()) {
        stored[..row.len()].copy_from_slice(row);
        if layout.channels > 1 {
            stored[..row.len()].chunks_exact_mut(layout.channels).for_each(|pixel| pixel.swap(0, 2));
        }
        out.write_all(&stored)?;
    }
    Ok(out.write_all(profile)?)
}
