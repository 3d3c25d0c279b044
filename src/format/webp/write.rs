//! Writing WebP: a picture in one chunk or two, and its metadata around them.

use super::vp8;
use crate::error::{Error, Result};
use crate::format::decode::check_memory;
use crate::format::encode::check_sides;
use crate::format::strips::{StripWriter, in_one_strip};
use crate::format::{EncodeOptions, Format};
use crate::image::metadata::exif::Exif;
use crate::image::{Layout, Outline};
use image_webp::{ColorType, EncodingError, WebPEncoder};
use std::io::Write;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{PoisonError, RwLock};

/// The most that either encoder takes: a copy of the pixels as RGBA, and a buffer that doubles until it holds the file.
/// The allocator may keep the buffer's earlier sizes, which add up to as much again.
pub(in crate::format) fn encoding_bytes(layout: Layout) -> u64 {
    4 * layout.pixels() + 2 * (layout.bytes() + layout.bytes() / 64 + (16 << 10)).next_power_of_two()
}

/// An encoder aborts when an allocation fails. So it runs beside others only if there is room for all that they may
/// yet take, and else alone.
fn with_room(bytes: u64, encode: impl FnOnce() -> Result<()>) -> Result<()> {
    static RUNNING: RwLock<()> = RwLock::new(());
    static PROMISED: AtomicU64 = AtomicU64::new(0);
    let shared = RUNNING.read().unwrap_or_else(PoisonError::into_inner);
    if check_memory(PROMISED.fetch_add(bytes, Relaxed) + bytes).is_ok() {
        let outcome = encode();
        PROMISED.fetch_sub(bytes, Relaxed);
        return outcome;
    }
    PROMISED.fetch_sub(bytes, Relaxed);
    drop(shared);
    let _alone = RUNNING.write().unwrap_or_else(PoisonError::into_inner);
    check_memory(bytes).and_then(|()| encode())
}

/// Writes 8-bit RGB or RGBA.
pub(in crate::format) fn start(outline: &Outline, options: &EncodeOptions) -> Result<Box<dyn StripWriter>> {
    let (outline, layout, quality) = (outline.clone(), outline.layout, options.lossy.then_some(options.quality));
    check_sides(layout, Format::WebP, 16383)?;
    Ok(in_one_strip(layout, move |rows, out| {
        with_room(encoding_bytes(layout), || match quality {
            Some(quality) => write_lossy(&outline, rows, quality, out),
            None => write_lossless(&outline, rows, out),
        })?;
        Ok(Vec::new())
    }))
}

/// The ICC profile, the EXIF and the XMP. Those that are missing are empty.
fn notes(Outline { metadata, .. }: &Outline) -> [Vec<u8>; 3] {
    let profile = metadata.icc_profile.as_deref().map(Vec::from);
    let xmp = metadata.xmp.as_ref().map(|xmp| xmp.whole().into_owned());
    [profile, metadata.exif.as_ref().and_then(Exif::to_bytes), xmp].map(Option::unwrap_or_default)
}

fn write_lossless(outline: &Outline, rows: &[u8], out: &mut dyn Write) -> Result<()> {
    let (mut encoder, [profile, exif, xmp]) = (WebPEncoder::new(out), notes(outline));
    encoder.set_icc_profile(profile);
    encoder.set_exif_metadata(exif);
    encoder.set_xmp_metadata(xmp);
    let color = if outline.layout.has_alpha() { ColorType::Rgba8 } else { ColorType::Rgb8 };
    encoder.encode(rows, outline.layout.width, outline.layout.height, color).map_err(encoding_error)
}

fn encoding_error(error: EncodingError) -> Error {
    match error {
        EncodingError::IoError(error) => error.into(),
        other => Error::Encode(other.to_string()),
    }
}

fn write_lossy(outline: &Outline, rows: &[u8], quality: u8, out: &mut dyn Write) -> Result<()> {
    let (layout, [profile, exif, xmp]) = (outline.layout, notes(outline));
    let alpha = if layout.has_alpha() { alpha_chunk(layout, rows)? } else { Vec::new() };
    let frame = vp8::encode(rows, layout.size().map(|side| side as usize), layout.has_alpha(), quality);
    // Each with the flag that announces it.
    let chunks =
        [(b"ICCP", profile, 32), (b"ALPH", alpha, 16), (b"VP8 ", frame, 0), (b"EXIF", exif, 8), (b"XMP ", xmp, 4)];
    let mut chunks = Vec::from_iter(chunks.into_iter().filter(|(_, data, _)| !data.is_empty()));
    let flags: u8 = chunks.iter().map(|(.., flag)| flag).sum();
    if flags != 0 {
        let [width, height] = [layout.width, layout.height].map(|side| (side - 1).to_le_bytes());
        chunks.insert(0, (b"VP8X", [&[flags, 0, 0, 0], &width[..3], &height[..3]].concat(), 0));
    }
    let len: usize = chunks.iter().map(|(_, data, _)| 8 + data.len().next_multiple_of(2)).sum();
    out.write_all(&[*b"RIFF", (4 + len as u32).to_le_bytes(), *b"WEBP"].concat())?;
    for (name, data, _) in chunks {
        let parts = [&name[..], &(data.len() as u32).to_le_bytes(), &data, &[0][..data.len() % 2]];
        parts.iter().try_for_each(|part| out.write_all(part))?;
    }
    Ok(())
}

/// Alpha is kept exactly, as the stream of a lossless grey file.
fn alpha_chunk(layout: Layout, rows: &[u8]) -> Result<Vec<u8>> {
    /// The heads of that file, of its chunk, and of its picture.
    const HEADS: usize = 12 + 8 + 5;
    const LOSSLESS: u8 = 1;
    let (alphas, mut file) = (Vec::from_iter(rows.as_chunks::<4>().0.iter().map(|pixel| pixel[3])), Vec::new());
    let encoder = WebPEncoder::new(&mut file as &mut dyn Write);
    encoder.encode(&alphas, layout.width, layout.height, ColorType::L8).map_err(encoding_error)?;
    file.splice(..HEADS, [LOSSLESS]);
    Ok(file)
}
