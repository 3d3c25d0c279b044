//! The compressions that know nothing of pixels. Each gives its bytes bit by bit, however large the chunk.

use super::broken;
use super::chunk::{ChunkBytes, ChunkStream};
use super::coding::LZMA_WINDOW;
use crate::error::Result;
use lzma_rust2::XzReader;
use ruzstd::decoding::{FrameDecoder, StreamingDecoder};
use std::io::{self, BufRead, Read};
use weezl::{BitOrder, LzwStatus};
use zlib_rs::{Inflate, InflateFlush};

/// A decompressor, which can give back the bytes that it reads from.
trait Decompressor: Read + Send {
    fn input(&self) -> &ChunkBytes;

    /// Judges whether all went well between the last row and the stream's end.
    fn judge_end(&self, is_sound: bool) -> Result<()> {
        judge_checksum(self.input(), is_sound)
    }

    /// Whether the stream's end proves anything.
    fn has_checksum(&self) -> bool {
        true
    }
}

impl<T: Decompressor> ChunkStream for T {
    fn fill(&mut self, rows: &mut [u8]) -> Result<()> {
        self.read_exact(rows).map_err(|error| self.input().error(error))
    }

    fn finish(&mut self, padding: u64) -> Result<()> {
        if !self.has_checksum() {
            return Ok(());
        }
        let drained = io::copy(&mut self.take(padding + 1), &mut io::sink());
        self.judge_end(drained.is_ok())
    }
}

pub(super) fn pack_bits(input: ChunkBytes) -> Box<dyn ChunkStream> {
    Box::new(PackBitsStream { input, repeated: None, left: 0 })
}

struct PackBitsStream {
    input: ChunkBytes,
    /// Of the current run, unless it is of literal bytes.
    repeated: Option<u8>,
    left: usize,
}

impl PackBitsStream {
    fn byte(&mut self) -> io::Result<u8> {
        let byte = *self.input.fill_buf()?.first().ok_or(io::ErrorKind::UnexpectedEof)?;
        self.input.consume(1);
        Ok(byte)
    }
}

impl Read for PackBitsStream {
    fn read(&mut self, target: &mut [u8]) -> io::Result<usize> {
        while self.left == 0 {
            match usize::from(self.byte()?) {
                128 => {}
                code @ ..128 => (self.repeated, self.left) = (None, code + 1),
                code => (self.repeated, self.left) = (Some(self.byte()?), 257 - code),
            }
        }
        let mut len = self.left.min(target.len());
        match self.repeated {
            Some(byte) => target[..len].fill(byte),
            None => len = self.input.read(&mut target[..len])?,
        }
        self.left -= len;
        Ok(len)
    }
}

impl Decompressor for PackBitsStream {
    fn input(&self) -> &ChunkBytes {
        &self.input
    }

    fn has_checksum(&self) -> bool {
        false
    }
}

pub(super) fn lzw(mut input: ChunkBytes) -> Box<dyn ChunkStream> {
    use weezl::decode::Configuration;
    // The first code is always "clear", which shows the bit order of writers before TIFF 6.
    let configuration = match input.fill_buf() {
        Ok([0, second, ..]) if second & 1 == 1 => Configuration::new(BitOrder::Lsb, 8),
        _ => Configuration::with_tiff_size_switch(BitOrder::Msb, 8),
    };
    Box::new(LzwStream { input, decoder: configuration.with_yield_on_full_buffer(true).build() })
}

struct LzwStream {
    input: ChunkBytes,
    decoder: weezl::decode::Decoder,
}

impl Read for LzwStream {
    fn read(&mut self, target: &mut [u8]) -> io::Result<usize> {
        loop {
            let step = self.decoder.decode_bytes(self.input.fill_buf()?, target);
            self.input.consume(step.consumed_in);
            let is_over = match step.status.map_err(io::Error::other)? {
                LzwStatus::Ok => false,
                LzwStatus::NoProgress => step.consumed_in == 0,
                LzwStatus::Done => true,
            };
            if is_over || step.consumed_out > 0 {
                return Ok(step.consumed_out);
            }
        }
    }
}

impl Decompressor for LzwStream {
    fn input(&self) -> &ChunkBytes {
        &self.input
    }

    fn has_checksum(&self) -> bool {
        false
    }
}

/// A stream may run past its stated length, up to `bound`, if its checksum then shows that only the length was wrong.
pub(super) fn deflate(input: ChunkBytes, bound: u64) -> Box<dyn ChunkStream> {
    Box::new(DeflateStream { input, inflater: Inflate::new(true, 15), bound, overran: false, has_ended: false })
}

struct DeflateStream {
    input: ChunkBytes,
    inflater: Inflate,
    bound: u64,
    overran: bool,
    has_ended: bool,
}

impl Read for DeflateStream {
    fn read(&mut self, target: &mut [u8]) -> io::Result<usize> {
        let (taken, given) = (Inflate::total_in, Inflate::total_out);
        while !self.has_ended {
            let before = (taken(&self.inflater), given(&self.inflater));
            let status = self.inflater.decompress(self.input.fill_buf()?, target, InflateFlush::NoFlush);
            let (consumed, len) = (taken(&self.inflater) - before.0, given(&self.inflater) - before.1);
            self.input.consume(consumed as usize);
            self.has_ended = status == Ok(zlib_rs::Status::StreamEnd);
            match status {
                // An error comes again with the next call.
                _ if len > 0 => return Ok(len as usize),
                Err(_) if !self.overran => return Err(io::Error::other("its Deflate data is not valid")),
                Ok(_) if consumed > 0 || self.has_ended => {}
                Ok(_) if self.input.unread.end < self.bound => {
                    (self.input.unread.end, self.overran) = (self.bound, true)
                }
                _ => return Err(io::ErrorKind::UnexpectedEof.into()),
            }
        }
        Ok(0)
    }
}

impl Decompressor for DeflateStream {
    fn input(&self) -> &ChunkBytes {
        &self.input
    }

    fn judge_end(&self, is_sound: bool) -> Result<()> {
        if self.input.is_cut && !is_sound || self.overran && !self.has_ended {
            return Err(self.input.error(io::ErrorKind::UnexpectedEof.into()));
        }
        judge_checksum(&self.input, is_sound)
    }
}

pub(super) fn zstandard(input: ChunkBytes) -> Result<Box<dyn ChunkStream>> {
    Ok(Box::new(StreamingDecoder::new(input).map_err(broken)?))
}

impl Decompressor for StreamingDecoder<ChunkBytes, FrameDecoder> {
    fn input(&self) -> &ChunkBytes {
        self.get_ref()
    }

    fn judge_end(&self, is_sound: bool) -> Result<()> {
        let stated = self.decoder.get_checksum_from_data().filter(|_| self.decoder.can_collect() == 0);
        judge_checksum(self.input(), is_sound && (stated.is_none() || stated == self.decoder.get_calculated_checksum()))
    }
}

pub(super) fn lzma(input: ChunkBytes) -> Box<dyn ChunkStream> {
    Box::new(XzReader::new_mem_limit(input, false, (2 * LZMA_WINDOW / 1024) as u32))
}

impl Decompressor for XzReader<ChunkBytes> {
    fn input(&self) -> &ChunkBytes {
        self.inner()
    }
}

fn judge_checksum(input: &ChunkBytes, is_sound: bool) -> Result<()> {
    if !is_sound {
        input.damaged("a strip or tile has a wrong checksum or no proper end");
    }
    Ok(())
}
