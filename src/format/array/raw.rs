//! Files with no header, such as a dump of a device's buffer.

use super::read::{ArrayElement, ArrayReader};
use crate::error::Result;
use crate::format::decode::Opened;
use crate::format::file_bytes::FileBytes;
use crate::format::{Format, invalid};
use crate::image::{Depth, Layout, MAX_SIDE};
use std::str::FromStr;

/// How far a stream is followed past the length that it should have, to tell the length that it has.
const MAX_SURPLUS: u64 = 256 << 20;

/// How little-endian samples lie in a file without a header.
///
/// It is parsed from `WxHxC:TYPE[:PITCH]`. The type is `u8`, `u16`, `f16` or `f32`, and the pitch is the number of
/// bytes from one row's start to the next's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RawLayout {
    layout: Layout,
    element: ArrayElement,
    pitch: u64,
}

impl FromStr for RawLayout {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let malformed = || "use WxHxC:TYPE[:PITCH], such as 640x480x3:f32".to_owned();
        let (shape, kind, pitch) = match Vec::from_iter(text.split(':'))[..] {
            [shape, kind] => (shape, kind, None),
            [shape, kind, pitch] => (shape, kind, Some(pitch.parse::<u32>().map_err(|_| malformed())?)),
            _ => return Err(malformed()),
        };
        let sides = Vec::from_iter(shape.split(['x', 'X']).map(|side| side.parse().ok()));
        let layout = |depth| match sides[..] {
            [Some(width @ 1..=MAX_SIDE), Some(height @ 1..=MAX_SIDE), Some(channels @ 1..=4)] => {
                Ok(Layout::new(width, height, channels as usize, depth))
            }
            [Some(_), Some(_), Some(_)] => {
                Err(format!("the sides must be from 1 to {MAX_SIDE}, and the channels from 1 to 4"))
            }
            _ => Err(malformed()),
        };
        let (layout, bytes) = match kind {
            "u8" => (layout(Depth::U8)?, 1),
            "u16" => (layout(Depth::U16)?, 2),
            "f16" => (layout(Depth::F32)?, 2),
            "f32" => (layout(Depth::F32)?, 4),
            _ => return Err("the type must be u8, u16, f16 or f32".into()),
        };
        let row = (layout.row_len() * bytes) as u64;
        let pitch = pitch.map_or(row, u64::from);
        if pitch < row {
            return Err(format!("a pitch of {pitch} bytes is less than a row, which takes {row}"));
        }
        Ok(Self { layout, element: ArrayElement { depth: layout.depth, bytes, is_big_endian: false }, pitch })
    }
}

impl RawLayout {
    /// The length of a file that it describes.
    pub fn file_len(&self) -> u64 {
        self.pitch * u64::from(self.layout.height)
    }

    /// How much to read of a stream, if the limit allows any.
    pub(in crate::format) fn longest_read(&self, max_pixels: u64) -> Result<u64> {
        self.layout.check(max_pixels).map(|()| self.file_len() + MAX_SURPLUS)
    }

    pub(in crate::format) fn open(self, source: FileBytes) -> Result<Opened> {
        let (Self { layout, element, pitch }, len, expected) = (self, source.len(), self.file_len());
        if len != expected {
            let bound = if len == expected + MAX_SURPLUS + Format::SNIFF_LEN as u64 { "at least " } else { "" };
            let height = layout.height;
            return Err(invalid(format!(
                "the file has {bound}{len} bytes, but --raw describes {expected}: {height} rows of {pitch}"
            )));
        }
        let gap = pitch as i64 - (layout.row_len() * element.bytes) as i64;
        let (mut header, padding) = (element.header(layout), (gap > 0).then_some((layout.row_bytes(), gap)));
        header.metadata.storage.array_form = padding.map(|_| "the padding of its rows");
        Ok((header, Box::new(ArrayReader { source, element, scattered: None, padding })))
    }
}
