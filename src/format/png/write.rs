//! Writing a PNG from strips that are compressed apart.

use super::strip::{Compressed, Strip};
use super::{COLOR_TYPES, INDEXED, SIGNATURE, chunks, text};
use crate::error::Result;
use crate::format::strips::{CodedStrip, Sink, StripWriter};
use crate::format::{Compression, pack_bits};
use crate::image::metadata::exif::Exif;
use crate::image::{Layout, Outline, Palette};
use crate::memory;
use std::io::Write;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

const STRIP_BYTES: usize = 384 << 10;

const ZLIB_HEADER: [u8; 2] = [0x78, 0x01];
const EMPTY_LAST_BLOCK: [u8; 2] = [3, 0];

pub(in crate::format) fn start(
    outline: &Outline,
    compression: Compression,
    out: &mut dyn Sink,
) -> Result<Box<dyn StripWriter>> {
    let waits = has_short_palette(outline);
    if !waits {
        write_head(outline, out)?;
    }
    let (layout, indexed, is_bilevel) = (outline.layout, outline.palette.is_some(), outline.is_bilevel());
    let waiting = waits.then(|| Mutex::new(Waiting { outline: outline.clone(), strips: Vec::new() }));
    Ok(Box::new(PngWriter { layout, indexed, is_bilevel, compression, checksum: 1.into(), waiting }))
}

pub(super) fn has_short_palette(outline: &Outline) -> bool {
    outline.palette.as_ref().is_some_and(|palette| palette.colors.len() < 256)
}

/// The height of every strip but the last.
pub(super) fn strip_rows(layout: Layout) -> usize {
    STRIP_BYTES.div_ceil(layout.row_bytes())
}

/// A palette must have a colour for every index, so a short one and the strips after it wait for the last row.
struct Waiting {
    outline: Outline,
    strips: Vec<Vec<u8>>,
}

struct PngWriter {
    layout: Layout,
    indexed: bool,
    is_bilevel: bool,
    compression: Compression,
    /// The Adler-32 of the strips appended so far.
    checksum: AtomicU32,
    waiting: Option<Mutex<Waiting>>,
}

impl PngWriter {
    fn compress(&self, above: &[u8], rows: &[u8]) -> Result<Compressed> {
        if !self.is_bilevel {
            return Strip { layout: self.layout, indexed: self.indexed, above, rows }.compress(self.compression);
        }
        // Bytes of eight pixels are no more quantities than indices are.
        let pack = |rows: &[u8]| Vec::from_iter(rows.chunks(above.len()).flat_map(pack_bits));
        let layout = self.layout.resized(self.layout.width.div_ceil(8), self.layout.height);
        Strip { layout, indexed: true, above: &pack(above), rows: &pack(rows) }.compress(self.compression)
    }

    fn waiting(&self) -> Option<MutexGuard<'_, Waiting>> {
        self.waiting.as_ref().map(|waiting| waiting.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl StripWriter for PngWriter {
    fn strip_rows(&self) -> usize {
        strip_rows(self.layout)
    }

    fn reads_row_above(&self) -> bool {
        true
    }

    fn code<'a>(&'a self, above: &[u8], rows: &'a [u8]) -> Result<CodedStrip<'a>> {
        let above = if above.is_empty() { &memory::zeroed(self.layout.row_bytes())? } else { above };
        let strip = self.compress(above, rows)?;
        let largest_index = self.waiting.as_ref().map_or(0, |_| rows.iter().copied().fold(0, u8::max));
        Ok(Box::new(move |out| {
            let before = self.checksum.load(Relaxed);
            self.checksum.store(zlib_rs::adler32::adler32_combine(before, strip.checksum, strip.inflated_len), Relaxed);
            let Some(mut waiting) = self.waiting() else { return Ok(chunks::write(out, *b"IDAT", &strip.bytes)?) };
            waiting.outline.palette.iter_mut().for_each(|palette| palette.pad_to_hold(largest_index));
            waiting.strips.push(strip.bytes.to_vec());
            Ok(())
        }))
    }

    fn finish(&self, out: &mut dyn Sink) -> Result<Vec<String>> {
        if let Some(waiting) = self.waiting() {
            write_head(&waiting.outline, out)?;
            waiting.strips.iter().try_for_each(|strip| chunks::write(out, *b"IDAT", strip))?;
        }
        write_tail(self.checksum.load(Relaxed), out)?;
        Ok(Vec::new())
    }
}

/// Writes all that follows the strips, whose Adler-32 is `checksum`.
pub(super) fn write_tail(checksum: u32, out: &mut dyn Write) -> Result<()> {
    chunks::write(out, *b"IDAT", &[&EMPTY_LAST_BLOCK[..], &checksum.to_be_bytes()].concat())?;
    Ok(chunks::write(out, *b"IEND", &[])?)
}

/// Writes all that precedes the pixels.
pub(super) fn write_head(outline: &Outline, out: &mut dyn Write) -> Result<()> {
    let (layout, palette, metadata) = (outline.layout, outline.palette.as_ref(), &outline.metadata);
    out.write_all(&SIGNATURE)?;
    let color_type = if palette.is_some() { INDEXED } else { COLOR_TYPES[layout.channels - 1] };
    let methods = [if outline.is_bilevel() { 1 } else { 8 * layout.depth.bytes() as u8 }, color_type, 0, 0, 0];
    chunks::write(out, *b"IHDR", &[&layout.width.to_be_bytes()[..], &layout.height.to_be_bytes(), &methods].concat())?;
    if let Some(profile) = &metadata.icc_profile {
        chunks::write(out, *b"iCCP", &[&b"ICC profile\0\0"[..], &text::deflated(profile)].concat())?;
    }
    for (name, data) in &metadata.color_chunks {
        let (channels, bits) = (palette.map_or(layout, |palette| palette.expanded(layout)).channels, methods[0]);
        match name {
            // A file may not have both a profile and this.
            b"sRGB" if metadata.icc_profile.is_some() => {}
            b"sBIT" if data.len() != channels || data.iter().any(|count| !(1..=bits).contains(count)) => {}
            b"sBIT" if palette.is_some() => chunks::write(out, *name, &data[..3])?,
            _ => chunks::write(out, *name, data)?,
        }
    }
    if let Some(density) = metadata.density {
        let [x, y] = density.per_metre.map(|count| (count.round() as i32).max(1).to_be_bytes());
        chunks::write(out, *b"pHYs", &[&x[..], &y, &[u8::from(!density.ratio_only)]].concat())?;
    }
    if let Some(exif) = metadata.exif.as_ref().and_then(Exif::to_bytes) {
        chunks::write(out, *b"eXIf", &exif)?;
    }
    text::write(metadata, out)?;
    if let Some(Palette { colors, has_alpha }) = palette {
        chunks::write(out, *b"PLTE", &colors.iter().flat_map(|color| &color[..3]).copied().collect::<Vec<_>>())?;
        if *has_alpha {
            let len = colors.iter().rposition(|color| color[3] != 255).map_or(1, |last| last + 1);
            chunks::write(out, *b"tRNS", &colors[..len].iter().map(|color| color[3]).collect::<Vec<_>>())?;
        }
    }
    Ok(chunks::write(out, *b"IDAT", &ZLIB_HEADER)?)
}
