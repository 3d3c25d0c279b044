//! Writing a TIFF: its directory, then its strips.

use crate::error::Result;
use crate::format::Compression;
use crate::format::strips::{Sink, StripWriter, in_one_strip};
use crate::image::metadata::ifd::Value;
use crate::image::{Depth, Layout, Outline};
use crate::memory;
use rayon::prelude::*;
use std::borrow::Cow;
use std::io::Write;
use tiff::tags::Tag;

const STRIP_BYTES: usize = 256 << 10;

/// Writes any raster with a full range: as it is, or at `Compression::Best` deflated.
pub(in crate::format) fn start(
    outline: &Outline,
    compression: Compression,
    _: &mut dyn Sink,
) -> Result<Box<dyn StripWriter>> {
    let outline = outline.clone();
    Ok(in_one_strip(outline.layout, move |rows, out| write(&outline, rows, compression, out).map(|()| Vec::new())))
}

fn write(outline: &Outline, rows: &[u8], compression: Compression, out: &mut dyn Write) -> Result<()> {
    let (layout, metadata) = (outline.layout, &outline.metadata);
    let (deflated, is_float) = (compression == Compression::Best, layout.depth == Depth::F32);
    let row_bytes = layout.row_bytes();
    let strip_rows = STRIP_BYTES.div_ceil(row_bytes).min(layout.height as usize);
    let strips = rows.par_chunks(strip_rows * row_bytes).map(|rows| stored_strip(rows, layout, deflated));
    let strips = strips.collect::<Result<Vec<_>>>()?;
    let lengths: Vec<u64> = strips.iter().map(|strip| strip.len() as u64).collect();

    let mut directory = metadata.exif.clone().unwrap_or_default().describing(layout, metadata.density).0;
    let each_channel = |value| Value::shorts(&vec![value; layout.channels]);
    let tags = [
        (Tag::ImageWidth, Some(Value::long(layout.width))),
        (Tag::ImageLength, Some(Value::long(layout.height))),
        (Tag::BitsPerSample, Some(each_channel(8 * layout.depth.bytes() as u16))),
        (Tag::Compression, Some(Value::shorts(&[if deflated { 8 } else { 1 }]))),
        (Tag::PhotometricInterpretation, Some(Value::shorts(&[if layout.color_channels() == 1 { 1 } else { 2 }]))),
        (Tag::SamplesPerPixel, Some(Value::shorts(&[layout.channels as u16]))),
        (Tag::RowsPerStrip, Some(Value::long(strip_rows as u32))),
        (Tag::PlanarConfiguration, Some(Value::shorts(&[1]))),
        (Tag::Predictor, (deflated && !is_float).then(|| Value::shorts(&[2]))),
        (Tag::ExtraSamples, layout.has_alpha().then(|| Value::shorts(&[2]))),
        (Tag::SampleFormat, is_float.then(|| each_channel(3))),
        (Tag::IccProfile, metadata.icc_profile.as_ref().map(|bytes| Value::Array { kind: 7, bytes: bytes.to_vec() })),
    ];
    directory.0.extend(tags.into_iter().filter_map(|(tag, value)| Some((tag.to_u16(), value?))));

    // The header's size does not depend on the offsets in it, so a first version measures it.
    let mut header = |start: u64, big_tiff: bool| {
        let offsets = lengths.iter().scan(start, |next, len| Some(std::mem::replace(next, *next + len)));
        directory.0.insert(Tag::StripOffsets.to_u16(), Value::offsets(offsets, big_tiff));
        directory.0.insert(Tag::StripByteCounts.to_u16(), Value::offsets(lengths.iter().copied(), big_tiff));
        let mut bytes = directory.to_bytes(big_tiff);
        bytes.resize(bytes.len().next_multiple_of(16), 0);
        bytes
    };
    let big_tiff = header(0, false).len() as u64 + lengths.iter().sum::<u64>() > u32::MAX.into();
    let start = header(0, big_tiff).len() as u64;
    out.write_all(&header(start, big_tiff))?;
    Ok(strips.iter().try_for_each(|strip| out.write_all(strip))?)
}

fn stored_strip(rows: &[u8], layout: Layout, deflated: bool) -> Result<Cow<'_, [u8]>> {
    let mut strip = Cow::Borrowed(rows);
    if deflated {
        match layout.depth {
            Depth::U8 => subtract_left(strip.to_mut(), layout, u8::wrapping_sub),
            Depth::U16 => subtract_left(strip.to_mut().as_chunks_mut().0, layout, |value, left| {
                u16::from_ne_bytes(value).wrapping_sub(u16::from_ne_bytes(left)).to_ne_bytes()
            }),
            Depth::F32 => {}
        }
    }
    if cfg!(target_endian = "big") {
        strip.to_mut().chunks_mut(layout.depth.bytes()).for_each(<[u8]>::reverse);
    }
    if deflated {
        let mut buffer = memory::zeroed(zlib_rs::compress_bound(strip.len()))?;
        let len = zlib_rs::compress_slice(&mut buffer, &strip, zlib_rs::DeflateConfig::default()).0.len();
        buffer.truncate(len);
        buffer.shrink_to_fit();
        strip = Cow::Owned(buffer);
    }
    Ok(strip)
}

/// TIFF's horizontal predictor.
fn subtract_left<T: Copy>(samples: &mut [T], layout: Layout, subtract: impl Fn(T, T) -> T) {
    for row in samples.chunks_mut(layout.row_len()) {
        for index in (layout.channels..row.len()).rev() {
            row[index] = subtract(row[index], row[index - layout.channels]);
        }
    }
}
