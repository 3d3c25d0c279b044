//! Writing Netpbm, always in its raw forms.

use crate::error::Result;
use crate::format::strips::{CodedStrip, Sink, StripWriter};
use crate::format::{Format, copy_big_endian, pack_bits};
use crate::image::{Depth, Layout, Outline};
use std::borrow::Cow;
use std::io::SeekFrom;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

/// Samples are swapped in strips that stay in the cache.
const STRIP_BYTES: usize = 256 << 10;

/// All that precedes the samples, for a layout that `format` holds.
pub(in crate::format) fn head(outline: &Outline, format: Format) -> Vec<u8> {
    let layout @ Layout { width, height, channels, maxval, .. } = outline.layout;
    let header = match format {
        Format::Pbm => format!("P4\n{width} {height}\n"),
        Format::Pfm => {
            let scale = if cfg!(target_endian = "big") { "1.0" } else { "-1.0" };
            format!("P{}\n{width} {height}\n{scale}\n", if channels == 1 { 'f' } else { 'F' })
        }
        _ if format == Format::Pam || layout.has_alpha() => {
            let kind = ["GRAYSCALE", "GRAYSCALE_ALPHA", "RGB", "RGB_ALPHA"][channels - 1];
            format!("P7\nWIDTH {width}\nHEIGHT {height}\nDEPTH {channels}\nMAXVAL {maxval}\nTUPLTYPE {kind}\nENDHDR\n")
        }
        _ => format!("P{}\n{width} {height}\n{maxval}\n", if channels == 1 { 5 } else { 6 }),
    };
    let (magic, fields) = header.as_bytes().split_at(3);
    let lines = outline.metadata.comments.iter().flat_map(|comment| comment.split(|byte| b"\r\n".contains(byte)));
    [magic, &lines.flat_map(|line| [b"#", line, b"\n"].concat()).collect::<Vec<_>>(), fields].concat()
}

pub(in crate::format) fn start(outline: &Outline, format: Format, out: &mut dyn Sink) -> Result<Box<dyn StripWriter>> {
    let format = if outline.is_bilevel() { Format::Pbm } else { format };
    let (layout, header) = (outline.layout, head(outline, format));
    out.write_all(&header)?;
    let unwritten_end = (header.len() as u64 + layout.bytes()).into();
    Ok(Box::new(NetpbmWriter { layout, format, unwritten_end, lost_greys: false.into() }))
}

struct NetpbmWriter {
    layout: Layout,
    format: Format,
    /// PFM stores the bottom row first, so its file is filled from the end.
    unwritten_end: AtomicU64,
    lost_greys: AtomicBool,
}

impl StripWriter for NetpbmWriter {
    fn strip_rows(&self) -> usize {
        STRIP_BYTES.div_ceil(self.layout.row_bytes())
    }

    fn code<'a>(&'a self, _: &[u8], rows: &'a [u8]) -> Result<CodedStrip<'a>> {
        let stored = self.stored(rows);
        Ok(Box::new(move |out| {
            if self.format == Format::Pfm {
                let len = stored.len() as u64;
                out.seek(SeekFrom::Start(self.unwritten_end.fetch_sub(len, Relaxed) - len))?;
            }
            Ok(out.write_all(&stored)?)
        }))
    }

    fn finish(&self, _: &mut dyn Sink) -> Result<Vec<String>> {
        let warning = || "PBM cannot hold greys: rounded to black and white".into();
        Ok(Vec::from_iter(self.lost_greys.load(Relaxed).then(warning)))
    }
}

impl NetpbmWriter {
    fn stored<'a>(&self, rows: &'a [u8]) -> Cow<'a, [u8]> {
        let row_bytes = self.layout.row_bytes();
        match (self.format, self.layout.depth) {
            (Format::Pbm, _) => {
                self.lost_greys.fetch_or(rows.iter().any(|&pixel| pixel != 0 && pixel != 255), Relaxed);
                // In PBM, 1 is black.
                let inverted: Vec<u8> = rows.iter().map(|grey| !grey).collect();
                inverted.chunks(row_bytes).flat_map(pack_bits).collect()
            }
            (_, Depth::F32) => rows.rchunks(row_bytes).collect::<Vec<_>>().concat().into(),
            (_, Depth::U8) => rows.into(),
            // The maxval alone tells a reader how wide the samples are.
            _ if self.layout.maxval <= 255 => {
                rows.as_chunks().0.iter().map(|&wide| u16::from_ne_bytes(wide) as u8).collect()
            }
            _ => {
                let mut swapped = vec![0; rows.len()];
                copy_big_endian(rows, &mut swapped);
                swapped.into()
            }
        }
    }
}
