//! A stream of Netpbm files, one after another.

use super::header::{self, Encoding};
use crate::error::Result;
use crate::format::decode::Opened;
use crate::format::file_bytes::FileBytes;
use crate::format::file_part::FilePart;
use crate::format::pages::PageList;
use std::io::{BufRead, Seek, SeekFrom};

/// Where each frame starts.
struct FrameStarts(Vec<u64>);

/// A frame with a fault is the last, and shows that fault when it is read.
pub(in crate::format) fn list_frames(file: &FilePart) -> Box<dyn PageList> {
    let next = |&start: &u64| Some(start + offset_of_next(&mut file.open(start..file.len())).ok()??);
    Box::new(FrameStarts(std::iter::successors(Some(0), next).collect()))
}

fn offset_of_next(source: &mut FileBytes) -> Result<Option<u64>> {
    let (header, encoding) = header::read(source, u64::MAX)?;
    if let Encoding::Plain | Encoding::PlainBits = encoding {
        while header::skip_blanks(source)?.is_some_and(|byte| byte.is_ascii_digit()) {
            source.consume(1);
        }
    } else {
        source.seek(SeekFrom::Current(encoding.bytes(header.layout) as i64))?;
    }
    Ok(header::finds_another(source)?.then_some(source.stream_position()?))
}

impl PageList for FrameStarts {
    fn total(&self) -> usize {
        self.0.len()
    }

    fn open(&mut self, file: &FilePart, index: usize, max_pixels: u64) -> Result<Opened> {
        super::open(file.open(self.0[index]..self.0.get(index + 1).copied().unwrap_or(file.len())), max_pixels)
    }
}
