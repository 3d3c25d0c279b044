//! A TIFF's first page: its tags, their limits, and its stored samples.

use super::samples::{Color, Number, Storage};
use crate::error::{Error, Result};
use crate::format::Findings;
use crate::format::decode::{Header, Opened, RowReader};
use crate::format::source::{Source, check_holds, read_error};
use crate::format::{Format, damaged, invalid, truncated};
use crate::image::Palette;
use crate::image::metadata::exif::Exif;
use crate::image::metadata::ifd::Directory;
use crate::image::{Layout, check_size};
use crate::memory;
use std::io::Seek;
use tiff::decoder::{ChunkType, Decoder, Limits};
use tiff::tags::Tag;
use tiff::{ColorType, TiffError};

const INTERPRETATION: u16 = 262;
const SAMPLES: u16 = 277;

const GREY: u16 = 1;
const RGB: u16 = 2;
const INDEXED: f64 = 3.0;

#[doc(hidden)]
impl From<TiffError> for Error {
    fn from(error: TiffError) -> Self {
        match error {
            TiffError::IoError(error) => read_error(error),
            TiffError::UnsupportedError(what) => invalid(format!("this kind of TIFF is not supported: {what}")),
            other => damaged(Format::Tiff, other),
        }
    }
}

pub(in crate::format) fn open(mut source: Source, max_pixels: u64) -> Result<Opened> {
    let len = source.len();
    if Directory::extent(&mut source).is_none_or(|extent| extent > len) {
        return Err(truncated());
    }
    let exif = Exif::read(&mut source).map(Exif::without_storage_notes);
    let tags = Directory::read(&mut source, |tag| matches!(tag, INTERPRETATION | SAMPLES)).unwrap_or_default();
    let indexed = tags.number(INTERPRETATION) == Some(INDEXED);
    if indexed || tags.number(INTERPRETATION).is_none() {
        source = reinterpreted(source, if tags.number(SAMPLES) >= Some(3.0) { RGB } else { GREY })?;
    }
    source.rewind()?;
    let mut decoder = Decoder::new(source)?;
    let (width, height) = decoder.dimensions()?;
    check_size(width.into(), height.into(), max_pixels)?;
    let (chunk_width, chunk_height) = decoder.chunk_dimensions();
    check_size(chunk_width.into(), chunk_height.min(height).into(), max_pixels.max(1 << 24))?;

    let palette = indexed.then(|| read_palette(&mut decoder)).transpose()?;
    let mut limits = Limits::default();
    limits.intermediate_buffer_size = len as usize;
    let mut decoder = decoder.with_limits(limits);
    let storage = read_storage(&mut decoder, palette.is_some())?;
    let layout = storage.layout(width, height);
    layout.check(max_pixels)?;
    check_data(&mut decoder, layout, &storage, len)?;

    let mut header = Header { palette, ..layout.into() };
    header.findings.notes = storage.warnings();
    header.metadata.adopt_exif(exif);
    header.metadata.icc_profile = decoder.get_tag_u8_vec(Tag::IccProfile).ok().map(Into::into);
    if decoder.find_tag_unsigned(Tag::SamplesPerPixel)?.is_some_and(|samples: usize| samples > storage.channels) {
        header.findings.note("channels beyond colour and alpha are left out");
    }
    Ok((header, Box::new(TiffReader { decoder, layout, storage })))
}

fn read_palette(decoder: &mut Decoder<Source>) -> Result<Palette> {
    let map = decoder.get_tag_u16_vec(Tag::ColorMap)?;
    let (count, bits) = (map.len() / 3, decoder.find_tag_unsigned(Tag::BitsPerSample)?.unwrap_or(1_u8));
    if bits > 8 || count != 1 << bits {
        return Err(invalid(format!("a TIFF palette of {count} colours for {bits} bits is not supported")));
    }
    let level = |index: usize| (map[index] >> 8) as u8;
    let colors = (0..count).map(|index| [level(index), level(count + index), level(2 * count + index), 255]).collect();
    Ok(Palette { colors, has_alpha: false })
}

/// The crate refuses palettes, and files that name no interpretation. It is shown a copy that names a plain one.
fn reinterpreted(mut source: Source, interpretation: u16) -> Result<Source> {
    let mut bytes = std::mem::take(source.load()?);
    let big_endian = bytes[0] == b'M';
    let (word, count_len) = if bytes[2..4].contains(&43) { (8, 8) } else { (4, 2) };
    let in_order = |mut field: Vec<u8>| {
        if big_endian {
            field.reverse();
        }
        field
    };
    let get = |at: usize, len: usize| {
        in_order(bytes[at..at + len].to_vec()).iter().rfold(0, |sum, &byte| sum << 8 | usize::from(byte))
    };
    let put = |value: usize, len: usize| in_order((value as u64).to_le_bytes()[..len].to_vec());
    let (table, count) = (get(word, word) + count_len, get(get(word, word), count_len));
    let (entries, rest) = bytes[table..].split_at(count * (4 + 2 * word));
    // Of two entries with one tag, the later counts.
    let tag = INTERPRETATION.into();
    let entry = [put(tag, 2), put(3, 2), put(1, word), put(interpretation.into(), 2), vec![0; word - 2]].concat();
    let directory = [&put(count + 1, count_len), entries, &entry, rest.get(..word).ok_or_else(truncated)?].concat();
    let pointer = put(bytes.len(), word);
    bytes[word..2 * word].copy_from_slice(&pointer);
    bytes.try_reserve_exact(directory.len()).map_err(|_| Error::OutOfMemory(bytes.len() as u64))?;
    bytes.extend(directory);
    Ok(bytes.into())
}

fn read_storage(decoder: &mut Decoder<Source>, indexed: bool) -> Result<Storage> {
    let stored = decoder.colortype()?;
    let unsupported = || invalid(format!("a TIFF of {stored:?} samples is not supported"));
    let (color, channels) = match stored {
        ColorType::Gray(_) if indexed => (Color::Indexed, 1),
        ColorType::Gray(_) => (Color::Plain, 1),
        ColorType::Multiband { num_samples: count @ 2..=4, bit_depth: 8.. } if !indexed => (Color::Plain, count.into()),
        ColorType::RGB(8..) => (Color::Plain, 3),
        ColorType::RGBA(8..) => (Color::Plain, 4),
        ColorType::YCbCr(8) => (Color::YCbCr, 3),
        ColorType::CMYK(8..) => (Color::Cmyk, 4),
        ColorType::CMYKA(8..) => (Color::Cmyk, 5),
        _ => return Err(unsupported()),
    };
    let mut first =
        |tag| Ok::<_, Error>(decoder.find_tag_unsigned_vec::<u16>(tag)?.and_then(|all| all.first().copied()));
    let bits = stored.bit_depth();
    let number = match (first(Tag::SampleFormat)?.unwrap_or(1), bits) {
        (1, 1 | 2 | 4 | 8 | 16 | 32) => Number::Unsigned,
        (2, 8 | 16 | 32) if color == Color::Plain => Number::Signed,
        (3, 32 | 64) => Number::Float,
        _ => return Err(unsupported()),
    };
    let premultiplied = first(Tag::ExtraSamples)? == Some(1) && channels > 1;
    let planar = first(Tag::PlanarConfiguration)? == Some(2) && channels > 1;
    Ok(Storage { color, channels, number, bits, premultiplied, planar })
}

/// Refuses strips or tiles that lie past the file's end, or are too few bytes for the image.
fn check_data(decoder: &mut Decoder<Source>, layout: Layout, storage: &Storage, file_len: u64) -> Result<()> {
    let (offsets, lengths) = match decoder.get_chunk_type() {
        ChunkType::Strip => (Tag::StripOffsets, Tag::StripByteCounts),
        ChunkType::Tile => (Tag::TileOffsets, Tag::TileByteCounts),
    };
    let (offsets, lengths) = (decoder.get_tag_u64_vec(offsets)?, decoder.get_tag_u64_vec(lengths)?);
    let row_bytes = (u64::from(layout.width) * storage.channels as u64 * u64::from(storage.bits)).div_ceil(8);
    let max_expansion = match decoder.find_tag_unsigned(Tag::Compression)?.unwrap_or(1_u16) {
        1 => 1,
        32773 => 64,            // PackBits
        8 | 32946 => 1032,      // Deflate
        3 | 4 => 8 * row_bytes, // fax: one bit may repeat a row
        _ => 4096,              // LZW and JPEG
    };
    check_holds(layout, row_bytes * u64::from(layout.height) / max_expansion, file_len)?;
    let overruns = offsets.iter().zip(lengths).any(|(offset, len)| offset.saturating_add(len) > file_len);
    if overruns { Err(truncated()) } else { Ok(()) }
}

struct TiffReader {
    decoder: Decoder<Source>,
    layout: Layout,
    storage: Storage,
}

impl RowReader for TiffReader {
    fn read_rows(&mut self, rows: &mut [u8]) -> Result<()> {
        if self.storage.is_like_ours() {
            return Ok(self.decoder.read_image_bytes(rows)?);
        }
        let mut stored = memory::zeroed(self.decoder.image_buffer_layout()?.complete_len)?;
        self.decoder.read_image_bytes(&mut stored)?;
        self.storage.convert(&stored, self.layout, rows);
        Ok(())
    }

    fn finish(&mut self, findings: &mut Findings) -> Result<()> {
        findings.later_images(self.decoder.more_images());
        Ok(())
    }
}
