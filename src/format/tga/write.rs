//! Writing a TGA from the top down, in runs that end with their row.

use super::{EXTENSION_LEN, HEADER, LONGEST_RUN, SIGNATURE};
use crate::error::{Error, Result};
use crate::format::Format;
use crate::format::encode::check_sides;
use crate::format::strips::{CodedStrip, Sink, StripWriter};
use crate::image::{Layout, Outline, with_channels};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const STRIP_BYTES: usize = 256 << 10;

/// The comments go in the header's ID field, a line each.
pub(in crate::format) fn holds_comments(comments: &[Vec<u8>]) -> bool {
    comments.join(&b'\n').len() <= u8::MAX.into()
}

/// Starts a file of 8-bit samples.
pub(in crate::format) fn start(outline: &Outline, out: &mut dyn Sink) -> Result<Box<dyn StripWriter>> {
    const FROM_THE_TOP: u8 = 0x20;
    let (layout, comments) = (outline.layout, &outline.metadata.comments);
    check_sides(layout, Format::Tga, u16::MAX.into())?;
    let id = if holds_comments(comments) { comments.join(&b'\n') } else { Vec::new() };
    let kind = if layout.color_channels() == 1 { 11 } else { 10 };
    let size = [layout.width, layout.height].map(|side| (side as u16).to_le_bytes());
    let pixel = [8 * layout.channels as u8, FROM_THE_TOP | if layout.has_alpha() { 8 } else { 0 }];
    out.write_all(&[&[id.len() as u8, 0, kind][..], &[0; 9], size.as_flattened(), &pixel, &id].concat())?;
    let (extension, written) = (outline.metadata.tga_extension.clone(), ((HEADER + id.len()) as u64).into());
    Ok(Box::new(TgaWriter { layout, extension, written }))
}

struct TgaWriter {
    layout: Layout,
    extension: Option<Vec<u8>>,
    written: AtomicU64,
}

impl StripWriter for TgaWriter {
    fn strip_rows(&self) -> usize {
        STRIP_BYTES.div_ceil(self.layout.row_bytes())
    }

    fn code<'a>(&'a self, _: &[u8], rows: &'a [u8]) -> Result<CodedStrip<'a>> {
        let mut packets = Vec::with_capacity(rows.len() + rows.len() / 64);
        for row in rows.chunks(self.layout.row_bytes()) {
            with_channels!(self.layout.channels, CHANNELS => pack::<CHANNELS>(row.as_chunks().0, &mut packets));
        }
        Ok(Box::new(move |out| {
            self.written.fetch_add(packets.len() as u64, Relaxed);
            Ok(out.write_all(&packets)?)
        }))
    }

    fn finish(&self, out: &mut dyn Sink) -> Result<Vec<String>> {
        if let Some(extension) = &self.extension {
            let offset = u32::try_from(self.written.load(Relaxed))
                .map_err(|_| Error::Encode("TGA cannot hold notes after 4 GiB of pixels; use --strip".into()))?;
            // The last byte says what alpha means, and 0 that there is none.
            let (notes, meaning) = (&extension[..EXTENSION_LEN - 1], extension[EXTENSION_LEN - 1]);
            let meaning = if !self.layout.has_alpha() {
                0
            } else if meaning == 0 {
                3
            } else {
                meaning
            };
            out.write_all(&[notes, &[meaning], &offset.to_le_bytes(), &[0; 4], SIGNATURE].concat())?;
        }
        Ok(Vec::new())
    }
}

fn pack<const CHANNELS: usize>(mut row: &[[u8; CHANNELS]], packets: &mut Vec<u8>) {
    // A shorter run of greys saves nothing.
    let shortest_run = if CHANNELS == 1 { 3 } else { 2 };
    while let Some(first) = row.first() {
        let reach = &row[..row.len().min(LONGEST_RUN)];
        let repeats = reach.iter().take_while(|&pixel| pixel == first).count();
        let (flag, count, stored) = if repeats >= shortest_run {
            (0x80, repeats, 1)
        } else {
            let is_run = |pixels: &[[u8; CHANNELS]]| pixels[1..].iter().all(|pixel| *pixel == pixels[0]);
            let count = reach.windows(shortest_run).position(is_run).unwrap_or(reach.len());
            (0, count, count)
        };
        packets.push(flag | (count - 1) as u8);
        let start = packets.len();
        packets.extend(row[..stored].as_flattened());
        if CHANNELS >= 3 {
            packets[start..].chunks_exact_mut(CHANNELS).for_each(|pixel| pixel.swap(0, 2));
        }
        row = &row[count..];
    }
}
