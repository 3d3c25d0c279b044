//! Writing a TIFF: its directory, then its strips.

use super::tag;
use crate::error::Result;
use crate::format::encode::deflated;
use crate::format::strips::{CodedStrip, Sink, StripWriter, strip_offsets};
use crate::format::{Compression, little_endian};
use crate::image::metadata::ifd::{Directory, Value};
use crate::image::metadata::iptc::Iptc;
use crate::image::{Depth, Layout, Outline};
use std::borrow::Cow;
use std::io::SeekFrom;
use std::sync::{Mutex, PoisonError};

const STRIP_BYTES: usize = 256 << 10;

/// How strips are compressed.
#[derive(Clone, Copy, PartialEq)]
enum StripCoding {
    Plain,
    Deflate(Compression),
    Group4,
}

struct TiffWriter {
    layout: Layout,
    strip_rows: usize,
    coding: StripCoding,
    is_half: bool,
    big_tiff: bool,
    /// All but where the strips lie.
    directory: Directory,
    /// Of the strips written so far.
    lengths: Mutex<Vec<u64>>,
}

/// Writes any raster with a full range. It is deflated if it came from a compressed TIFF, or at `Compression::Best`.
pub(in crate::format) fn start(
    outline: &Outline,
    compression: Compression,
    out: &mut dyn Sink,
) -> Result<Box<dyn StripWriter>> {
    let (layout, is_half) = (outline.layout, outline.is_half());
    let coding = if outline.is_bilevel() {
        StripCoding::Group4
    } else if compression == Compression::Best || outline.metadata.storage.is_compressed_tiff {
        StripCoding::Deflate(compression)
    } else {
        StripCoding::Plain
    };
    let (height, row_bytes) = (layout.height as usize, layout.row_bytes() >> u8::from(is_half));
    let strip_rows = STRIP_BYTES.div_ceil(row_bytes).min(height);
    let directory = directory(outline, strip_rows, coding);
    let mut writer =
        TiffWriter { layout, strip_rows, coding, is_half, big_tiff: false, directory, lengths: Mutex::default() };

    let plain = (0..height).step_by(strip_rows).map(|top| strip_rows.min(height - top) * row_bytes);
    let bound = |len| match coding {
        StripCoding::Plain => len,
        StripCoding::Deflate(_) => zlib_rs::compress_bound(len),
        // No pixel takes 16 bits.
        StripCoding::Group4 => 2 * len + 8,
    };
    let longest: Vec<u64> = plain.map(|len| bound(len) as u64).collect();
    let mut head = writer.head(&longest);
    if head.len() as u64 + longest.iter().sum::<u64>() > u32::MAX.into() {
        writer.big_tiff = true;
        head = writer.head(&longest);
    }
    out.write_all(&head)?;
    Ok(Box::new(writer))
}

fn directory(outline: &Outline, strip_rows: usize, coding: StripCoding) -> Directory {
    let (layout, metadata) = (outline.layout, &outline.metadata);
    let (colors, extras) = match &metadata.bands {
        Some(bands) if bands.colors < layout.channels => (bands.colors, &bands.marks[..layout.channels - bands.colors]),
        _ => (layout.color_channels(), &[2][..layout.has_alpha().into()]),
    };
    let (is_float, iptc) = (layout.depth == Depth::F32, metadata.iptc.as_ref());
    let bits = (8 * layout.depth.bytes() as u16) >> u8::from(outline.is_half());
    // Faxes have white at zero.
    let (bits, compression, photometric) = match (coding, if colors == 1 { 1 } else { 2 }) {
        (StripCoding::Plain, photometric) => (bits, 1, photometric),
        (StripCoding::Deflate(_), photometric) => (bits, 8, photometric),
        (StripCoding::Group4, _) => (1, 4, 0),
    };
    let each_channel = |value| Value::shorts(&vec![value; layout.channels]);
    let block = |kind, bytes: &[u8]| Value::Array { kind, bytes: bytes.to_vec() };
    let tags = [
        (tag::WIDTH, Some(Value::long(layout.width))),
        (tag::HEIGHT, Some(Value::long(layout.height))),
        (tag::BITS, Some(each_channel(bits))),
        (tag::COMPRESSION, Some(Value::shorts(&[compression]))),
        (tag::PHOTOMETRIC, Some(Value::shorts(&[photometric]))),
        (tag::SAMPLES, Some(Value::shorts(&[layout.channels as u16]))),
        (tag::STRIP_ROWS, Some(Value::long(strip_rows as u32))),
        (tag::PLANAR, Some(Value::shorts(&[1]))),
        (tag::PREDICTOR, (matches!(coding, StripCoding::Deflate(_)) && !is_float).then(|| Value::shorts(&[2]))),
        (tag::EXTRA_SAMPLES, (!extras.is_empty()).then(|| Value::shorts(extras))),
        (tag::SAMPLE_FORMAT, is_float.then(|| each_channel(3))),
        (tag::XMP, metadata.xmp.as_ref().map(|xmp| block(1, &xmp.whole()))),
        (tag::IPTC, iptc.map(Iptc::records).filter(|records| !records.is_empty()).map(|records| block(7, records))),
        (tag::PHOTOSHOP, iptc.map(|iptc| block(1, &iptc.to_resources()))),
        (tag::ICC_PROFILE, metadata.icc_profile.as_ref().map(|profile| block(7, profile))),
    ];
    let mut directory = metadata.exif.clone().unwrap_or_default().describing(layout, metadata.density).0;
    directory.0.extend(tags.into_iter().filter_map(|(tag, value)| Some((tag, value?))));
    directory.0.extend(metadata.tiff_notes.iter().flat_map(|notes| notes.tags(layout)));
    directory
}

impl TiffWriter {
    fn stored<'a>(&self, rows: &'a [u8]) -> Result<Cow<'a, [u8]>> {
        let (layout, mut strip) = (self.layout, Cow::Borrowed(rows));
        match (self.coding, layout.depth) {
            (StripCoding::Group4, _) => return Ok(group_4(rows, layout.width).into()),
            (StripCoding::Deflate(_), Depth::U8) => subtract_left(strip.to_mut(), layout, u8::wrapping_sub),
            (StripCoding::Deflate(_), Depth::U16) => {
                subtract_left(strip.to_mut().as_chunks_mut().0, layout, |value, left| {
                    u16::from_ne_bytes(value).wrapping_sub(u16::from_ne_bytes(left)).to_ne_bytes()
                })
            }
            _ => {}
        }
        let strip = little_endian(strip, layout.depth, self.is_half);
        let StripCoding::Deflate(compression) = self.coding else { return Ok(strip) };
        deflated(&strip, compression).map(Cow::Owned)
    }

    /// All that comes before strips of these lengths. Its size depends only on their number.
    fn head(&self, lengths: &[u64]) -> Vec<u8> {
        let mut directory = self.directory.clone();
        directory.0.insert(tag::STRIP_LENGTHS, Value::offsets(lengths.iter().copied(), self.big_tiff));
        let mut head = |start: u64| {
            directory.0.insert(tag::STRIP_OFFSETS, Value::offsets(strip_offsets(lengths, start), self.big_tiff));
            let mut bytes = directory.to_bytes(self.big_tiff);
            bytes.resize(bytes.len().next_multiple_of(16), 0);
            bytes
        };
        let start = head(0).len() as u64;
        head(start)
    }
}

impl StripWriter for TiffWriter {
    fn strip_rows(&self) -> usize {
        self.strip_rows
    }

    fn code<'a>(&'a self, _: &[u8], rows: &'a [u8]) -> Result<CodedStrip<'a>> {
        let strip = self.stored(rows)?;
        Ok(Box::new(move |out| {
            self.lengths.lock().unwrap_or_else(PoisonError::into_inner).push(strip.len() as u64);
            Ok(out.write_all(&strip)?)
        }))
    }

    fn finish(&self, out: &mut dyn Sink) -> Result<Vec<String>> {
        if self.coding != StripCoding::Plain {
            out.rewind()?;
            out.write_all(&self.head(&self.lengths.lock().unwrap_or_else(PoisonError::into_inner)))?;
            out.seek(SeekFrom::End(0))?;
        }
        Ok(Vec::new())
    }
}

fn group_4(rows: &[u8], width: u32) -> Vec<u8> {
    let mut encoder = fax::encoder::Encoder::new(fax::VecWriter::new());
    for row in rows.chunks(width as usize) {
        let colors = row.iter().map(|&grey| if grey < 128 { fax::Color::Black } else { fax::Color::White });
        let Ok(()) = encoder.encode_line(colors, width);
    }
    let Ok(writer) = encoder.finish();
    writer.finish()
}

/// TIFF's horizontal predictor.
fn subtract_left<T: Copy>(samples: &mut [T], layout: Layout, subtract: impl Fn(T, T) -> T) {
    for row in samples.chunks_mut(layout.row_len()) {
        for index in (layout.channels..row.len()).rev() {
            row[index] = subtract(row[index], row[index - layout.channels]);
        }
    }
}
