//! Several pages in one file. Each is first encoded as a file of its own, on any thread or device.

use super::strips::Sink;
use super::tiff::TiffJoiner;
use super::{Format, StackShape};
use crate::error::{Error, Result};

/// Joins files of one page. It holds none of their pixels.
pub struct PageWriter {
    /// Netpbm's files need only follow each other.
    tiff: Option<TiffJoiner>,
}

impl PageWriter {
    /// `stack` is that of the source, if all its pages will come.
    pub fn new(format: Format, stack: Option<StackShape>) -> Result<Self> {
        if !format.holds_pages() {
            return Err(Error::Encode(format!(
                "{format} is written with one page; use TIFF or Netpbm, or put {{page}} in the output's name"
            )));
        }
        Ok(Self { tiff: (format == Format::Tiff).then(|| TiffJoiner::new(stack)) })
    }

    /// `page` is a whole file that our own writer made.
    pub fn append(&mut self, page: &[u8], out: &mut dyn Sink) -> Result<()> {
        match &mut self.tiff {
            Some(joiner) => joiner.append(page, out),
            None => Ok(out.write_all(page)?),
        }
    }

    pub fn finish(self, out: &mut dyn Sink) -> Result<()> {
        self.tiff.map_or(Ok(()), |joiner| joiner.finish(out))
    }
}
