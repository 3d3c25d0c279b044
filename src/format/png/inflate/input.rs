//! The compressed bytes, gathered into one buffer and read as bits.

use super::broken;
use crate::error::Result;
use crate::format::file_bytes::FileBytes;
use crate::format::png::chunks::ImageData;
use std::io::BufReader;

const CAPACITY: usize = 1 << 16;

/// Any 16-bit index has a word after it, so that reads need no check.
pub(super) type InputBuffer = [u8; CAPACITY + 8];

/// More than the longest block header.
const MARGIN: usize = 1024;

/// A token that starts before the limit may be read as two words.
const TOKEN_MARGIN: usize = 16;

pub(super) struct BitInput {
    data: ImageData<BufReader<FileBytes>>,
    /// Past `len` it holds anything.
    bytes: Box<InputBuffer>,
    len: usize,
    /// In bits.
    position: usize,
    has_ended: bool,
}

impl BitInput {
    /// `source` stands at the start of the first IDAT chunk.
    pub fn new(source: FileBytes) -> Self {
        let data = ImageData::new(BufReader::with_capacity(source.len().min(128 << 10) as usize, source));
        Self { data, bytes: bytemuck::zeroed_box(), len: 0, position: 0, has_ended: false }
    }

    pub fn source(&mut self) -> &mut FileBytes {
        self.data.reader.get_mut()
    }

    /// Makes sure that `MARGIN` more bytes are here, or all that are left.
    pub fn top_up(&mut self) -> Result<()> {
        let read = self.position / 8;
        if self.has_ended || self.len - read >= MARGIN {
            return Ok(());
        }
        self.bytes.copy_within(read..self.len, 0);
        (self.len, self.position) = (self.len - read, self.position % 8);
        while self.len < CAPACITY && !self.has_ended {
            let added = self.data.read(&mut self.bytes[self.len..CAPACITY])?;
            (self.len, self.has_ended) = (self.len + added, added == 0);
        }
        Ok(())
    }

    pub fn check_within(&self) -> Result<()> {
        if self.position <= 8 * self.len { Ok(()) } else { Err(broken("it ends too soon")) }
    }

    pub fn bits(&mut self) -> Bits<'_> {
        let limit = if self.has_ended { self.len + 1 } else { self.len - TOKEN_MARGIN };
        Bits { bytes: &self.bytes, limit, position: &mut self.position }
    }

    /// Copies some whole bytes to the start of `buffer`, and returns how many.
    pub fn copy_to(&mut self, buffer: &mut [u8]) -> usize {
        let start = self.position / 8;
        // At the end, one byte too many lets `check_within` tell.
        let len = buffer.len().min(self.len - start).max(1);
        buffer[..len].copy_from_slice(&self.bytes[start..start + len]);
        self.position += 8 * len;
        len
    }

    /// The big-endian word that follows the deflate stream, if it is there.
    pub fn last_word(&mut self) -> Result<Option<u32>> {
        self.top_up()?;
        let start = self.position.div_ceil(8);
        let word = self.bytes[start..self.len].first_chunk().copied();
        self.position = 8 * self.len.min(start + 4);
        Ok(word.map(u32::from_be_bytes))
    }

    /// Returns how many bytes were left.
    pub fn skip_rest(&mut self) -> Result<u64> {
        let mut left = (self.len - self.position / 8) as u64;
        while let more @ 1.. = self.data.read(&mut self.bytes[..])? {
            left += more as u64;
        }
        Ok(left)
    }
}

pub(super) struct Bits<'a> {
    pub bytes: &'a InputBuffer,
    /// No token may start in this byte or later.
    pub limit: usize,
    pub position: &'a mut usize,
}

impl Bits<'_> {
    pub fn peek(&self) -> u64 {
        word_at(self.bytes, *self.position)
    }

    pub fn take(&mut self, count: u32) -> usize {
        let value = low_bits(self.peek(), count);
        *self.position += count as usize;
        value
    }

    pub fn align(&mut self) {
        *self.position = self.position.next_multiple_of(8);
    }
}

/// At least 57 bits from `position` on, the first lowest.
#[inline(always)]
pub(super) fn word_at(bytes: &InputBuffer, position: usize) -> u64 {
    let start = usize::from((position / 8) as u16);
    u64::from_le_bytes(bytes[start..start + 8].try_into().unwrap_or_default()) >> (position % 8)
}

#[inline(always)]
pub(super) fn low_bits(word: u64, count: u32) -> usize {
    (word & !u64::MAX.wrapping_shl(count)) as usize
}
