//! Netpbm's samples. The raw forms are read straight into place.

use super::cuda::{self, RawRows};
use super::header::{self, Encoding};
use crate::error::{Error, Result};
use crate::format::Findings;
use crate::format::cuda::{CodecCost, GpuSource};
use crate::format::decode::{Opened, RowReader};
use crate::format::file_bytes::{FileBytes, check_holds};
use crate::format::leftovers::Leftovers;
use crate::format::{Worth, invalid, truncated, unpack_bits};
use crate::image::{Depth, Layout};
use std::io::{BufRead, Seek, SeekFrom};

/// Samples are swapped and checked in pieces that stay in the cache.
const PIECE: usize = 256 << 10;

pub(in crate::format) fn open(mut source: FileBytes, max_pixels: u64) -> Result<Opened> {
    let (header, encoding) = header::read(&mut source, max_pixels)?;
    let (layout, stored_bytes) = (header.layout, encoding.bytes(header.layout));
    check_holds(layout, stored_bytes, source.remaining()?)?;
    let end = source.stream_position()? + stored_bytes;
    Ok((header, Box::new(NetpbmReader { source, layout, encoding, end, unread_end: end, has_late_comments: false })))
}

struct NetpbmReader {
    source: FileBytes,
    layout: Layout,
    encoding: Encoding,
    /// PFM stores the bottom row first, so it is read from the end of its samples.
    end: u64,
    unread_end: u64,
    has_late_comments: bool,
}

impl RowReader for NetpbmReader {
    fn gives_bands(&self) -> bool {
        true
    }

    fn read_rows(&mut self, rows: &mut [u8]) -> Result<()> {
        match self.encoding {
            Encoding::Raw => rows.chunks_mut(PIECE).try_for_each(|piece| self.read_raw(piece)),
            Encoding::RawBits => self.read_raw_bits(rows),
            Encoding::Plain => self.read_plain(rows),
            Encoding::PlainBits => self.read_plain_bits(rows),
            Encoding::Float { big_endian } => self.read_floats(rows, big_endian),
        }
    }

    fn gpu_cost(&self) -> Option<CodecCost> {
        let holds_file = !matches!(self.source, FileBytes::Memory(_));
        cuda::cost(self.layout, holds_file).filter(|_| matches!(self.encoding, Encoding::Raw))
    }

    fn gpu_source(&mut self) -> Result<Option<GpuSource<'_>>> {
        Ok(Some(GpuSource::Netpbm(RawRows { layout: self.layout, source: &mut self.source })))
    }

    fn skip_rows(&mut self, coded_end: u64) -> Result<()> {
        Ok(self.source.seek(SeekFrom::Start(coded_end)).map(drop)?)
    }

    fn finish(&mut self, findings: &mut Findings) -> Result<()> {
        if let Encoding::Float { .. } = self.encoding {
            self.source.seek(SeekFrom::Start(self.end))?;
        }
        let end = self.source.stream_position()?;
        if self.has_late_comments || header::is_at_comment(&mut self.source)? {
            findings.leave_behind("the comments after its header", Worth::Metadata);
        }
        if header::finds_another(&mut self.source)? {
            findings.later_images(true);
        } else {
            let mut leftovers = Leftovers::default();
            leftovers.add_range(&mut self.source, end..u64::MAX)?;
            leftovers.report(self.source.len(), findings);
        }
        Ok(())
    }
}

impl NetpbmReader {
    fn read_raw(&mut self, piece: &mut [u8]) -> Result<()> {
        self.source.fill(piece)?;
        let largest = match self.layout.depth {
            Depth::U8 if self.layout.maxval == 255 => 255,
            Depth::U8 => piece.iter().copied().fold(0, u8::max).into(),
            _ => piece.as_chunks_mut().0.iter_mut().fold(0, |largest, sample| {
                let value = u16::from_be_bytes(*sample);
                *sample = value.to_ne_bytes();
                value.max(largest)
            }),
        };
        if largest > self.layout.maxval { Err(self.over_maxval(largest.into())) } else { Ok(()) }
    }

    fn over_maxval(&self, value: u64) -> Error {
        invalid(format!("a sample of {value} is above the file's maxval of {}", self.layout.maxval))
    }

    /// In PBM, 1 is black.
    fn read_raw_bits(&mut self, rows: &mut [u8]) -> Result<()> {
        let mut packed = vec![0; self.layout.row_len().div_ceil(8)];
        for row in rows.chunks_mut(self.layout.row_len()) {
            self.source.fill(&mut packed)?;
            row.iter_mut().zip(unpack_bits(&packed, 1)).for_each(|(sample, bit)| *sample = bit.wrapping_sub(1));
        }
        Ok(())
    }

    fn read_plain_bits(&mut self, rows: &mut [u8]) -> Result<()> {
        for sample in rows {
            self.has_late_comments |= header::is_at_comment(&mut self.source)?;
            *sample = match header::skip_blanks(&mut self.source)?.ok_or_else(truncated)? {
                b'0' => 255,
                b'1' => 0,
                other => return Err(invalid(format!("expected 0 or 1 for a pixel, found {:?}", char::from(other)))),
            };
            self.source.consume(1);
        }
        Ok(())
    }

    fn read_plain(&mut self, rows: &mut [u8]) -> Result<()> {
        for sample in rows.chunks_exact_mut(self.layout.depth.bytes()) {
            self.has_late_comments |= header::is_at_comment(&mut self.source)?;
            let value = header::number(&mut self.source, "sample")?;
            match sample {
                _ if value > self.layout.maxval.into() => return Err(self.over_maxval(value)),
                [byte] => *byte = value as u8,
                _ => sample.copy_from_slice(&(value as u16).to_ne_bytes()),
            }
        }
        Ok(())
    }

    fn read_floats(&mut self, rows: &mut [u8], big_endian: bool) -> Result<()> {
        self.unread_end -= rows.len() as u64;
        self.source.seek(SeekFrom::Start(self.unread_end))?;
        for row in rows.rchunks_mut(4 * self.layout.row_len()) {
            self.source.fill(row)?;
            if big_endian != cfg!(target_endian = "big") {
                row.as_chunks_mut::<4>().0.iter_mut().for_each(|sample| sample.reverse());
            }
        }
        Ok(())
    }
}
