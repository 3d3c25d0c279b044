//! Coded bytes without their stuffing, a window at a time, so that reading bits needs no checks.

use crate::error::Result;
use crate::format::file_bytes::FileBytes;
use crate::format::jpeg::decode::scans::{CodedEnd, ScanSequence, is_padding};
use std::io::{Read, Seek};

const WINDOW: usize = 4 << 10;
const RAW: usize = 32 << 10;

/// More bytes than a block takes, with the look ahead.
const MARGIN: usize = 272;

pub(super) type WindowBytes = [u8; WINDOW + 8];

#[derive(Clone, Copy, Default)]
pub(super) struct BitCursor {
    /// In bits from the window's start.
    pub position: usize,
    /// The next bits, highest first: 57 at least after a load. Between blocks, enough for a look-up.
    pub bits: u64,
}

impl BitCursor {
    #[inline(always)]
    pub fn load(&mut self, bytes: &WindowBytes) {
        let next = bytes[self.position / 8 % WINDOW..].first_chunk().expect("the window has 8 bytes to spare");
        self.bits = u64::from_be_bytes(*next) << (self.position % 8);
    }

    /// Only the low byte of `count` counts.
    #[inline(always)]
    pub fn skip(&mut self, count: u32) {
        self.bits = self.bits.wrapping_shl(count);
        self.position += usize::from(count as u8);
    }

    /// Up to 32 bits.
    #[inline(always)]
    pub fn take(&mut self, count: u32) -> u32 {
        let value = self.bits >> 32 >> (32 - count);
        self.skip(count);
        value as u32
    }
}

/// Bits past the end are stale ones. They do no harm, since a cursor that has passed the end is an error.
pub(super) struct CodedWindow {
    pub bytes: Box<WindowBytes>,
    /// A cursor past this must [`Self::slide`] before the next block.
    pub limit: usize,
    len: usize,
    end: Option<CodedEnd>,
    /// From the file, used up to `raw_at`.
    raw: Vec<u8>,
    raw_at: usize,
    /// Whether the last raw byte used was 0xff.
    is_escaped: bool,
}

impl CodedWindow {
    pub const BYTES: usize = WINDOW + RAW;

    pub fn new() -> Self {
        let (bytes, raw) = (Box::new([0; WINDOW + 8]), Vec::with_capacity(RAW));
        Self { bytes, limit: 0, len: 0, end: None, raw, raw_at: 0, is_escaped: false }
    }

    /// Begins after a scan's header or a restart marker.
    pub fn open(&mut self, source: &mut FileBytes) -> Result<BitCursor> {
        (self.len, self.end, self.is_escaped) = (0, None, false);
        self.slide(0, source)
    }

    pub fn check_within(&self, position: usize) -> Result<()> {
        self.end.filter(|_| position > 8 * self.len).map_or(Ok(()), |end| Err(end.too_soon()))
    }

    /// Drops the bytes before `position` and takes in more.
    #[cold]
    pub fn slide(&mut self, position: usize, source: &mut FileBytes) -> Result<BitCursor> {
        self.check_within(position)?;
        self.bytes.copy_within(position / 8..self.len, 0);
        self.len -= position / 8;
        while self.end.is_none() && self.len < WINDOW {
            self.take_more(source)?;
        }
        self.limit = 8 * if self.end.is_some() { self.len } else { self.len - MARGIN };
        let mut cursor = BitCursor { position: position % 8, bits: 0 };
        cursor.load(&self.bytes);
        Ok(cursor)
    }

    fn take_more(&mut self, source: &mut FileBytes) -> Result<()> {
        let raw = &self.raw[self.raw_at..];
        if raw.is_empty() {
            self.raw.resize(RAW, 0);
            let len = source.read(&mut self.raw)?;
            self.raw.truncate(len);
            (self.raw_at, self.end) = (0, (len == 0).then_some(CodedEnd::EndOfFile));
        } else if self.is_escaped {
            (self.is_escaped, self.raw_at) = (raw[0] == 0xff, self.raw_at + 1);
            match raw[0] {
                0 => (self.bytes[self.len], self.len) = (0xff, self.len + 1),
                0xff => {}
                marker => self.end = Some(CodedEnd::Marker(marker)),
            }
        } else {
            let raw = &raw[..raw.len().min(WINDOW - self.len)];
            let plain = memchr::memchr(0xff, raw).unwrap_or(raw.len());
            self.bytes[self.len..][..plain].copy_from_slice(&raw[..plain]);
            self.is_escaped = plain < raw.len();
            (self.len, self.raw_at) = (self.len + plain, self.raw_at + plain + usize::from(self.is_escaped));
        }
        Ok(())
    }

    /// Goes from the end of a block, at `position`, past the next marker.
    pub fn close(&mut self, position: usize, source: &mut FileBytes, scans: &mut ScanSequence) -> Result<CodedEnd> {
        self.check_within(position)?;
        let (mut from, mut spare) = (position.div_ceil(8), 0);
        loop {
            spare += self.bytes[from..self.len].iter().filter(|&&byte| !is_padding(byte)).count();
            if let Some(end) = self.end {
                scans.found_spare_bytes(spare, end);
                return Ok(end);
            }
            from = self.slide(8 * self.len, source)?.position;
        }
    }

    /// Puts the source back at the marker that [`Self::close`] passed.
    pub fn give_back(&mut self, source: &mut FileBytes) -> Result<()> {
        let marker = if self.end == Some(CodedEnd::EndOfFile) { 0 } else { 2 };
        let unused = self.raw.len() - self.raw_at + marker;
        self.raw_at = self.raw.len();
        Ok(source.seek_relative(-(unused as i64))?)
    }
}
