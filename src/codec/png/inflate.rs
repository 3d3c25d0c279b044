//! The filtered rows of a PNG, inflated a block at a time.

use super::chunks::ImageData;
use super::damaged;
use crate::codec::source::Source;
use crate::error::Result;
use crate::memory;

/// How far back deflate may refer.
const WINDOW: usize = 32 << 10;

/// Inflated bytes, preceded by as much of what came before as later ones may refer to.
#[derive(Default)]
pub(super) struct Block {
    buffer: Vec<u8>,
    start: usize,
    end: usize,
}

impl Block {
    pub fn bytes(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }
}

pub(super) struct Inflater {
    data: ImageData,
    decompressor: Box<fdeflate::Decompressor>,
}

impl Inflater {
    pub fn new(source: Source) -> Self {
        let mut decompressor = Box::<fdeflate::Decompressor>::default();
        // The chunks' CRCs already cover these bytes, and fdeflate sums wrongly when a match outlasts a short block.
        decompressor.ignore_adler32();
        Self { data: ImageData::new(source), decompressor }
    }

    /// Fills `block` with the `len` bytes that follow `previous`.
    pub fn fill(&mut self, previous: &Block, block: &mut Block, len: usize) -> Result<()> {
        self.fill_up_to(previous, block, len)?;
        if block.bytes().len() < len { Err(damaged("the image data ends before the last row")) } else { Ok(()) }
    }

    fn fill_up_to(&mut self, previous: &Block, block: &mut Block, len: usize) -> Result<()> {
        let history = &previous.buffer[previous.end.saturating_sub(WINDOW)..previous.end];
        let end = history.len() + len;
        if block.buffer.len() < end {
            block.buffer = memory::zeroed(end)?;
        }
        block.buffer[..history.len()].copy_from_slice(history);
        (block.start, block.end) = (history.len(), history.len());
        while block.end < end && !self.decompressor.is_done() {
            let input = self.data.peek()?;
            let (consumed, produced) = self
                .decompressor
                .read(input, &mut block.buffer[..end], block.end, input.is_empty())
                .map_err(|error| damaged(format!("the image data does not inflate ({error:?})")))?;
            self.data.consume(consumed);
            block.end += produced;
        }
        Ok(())
    }

    /// Checks the checksums that follow the `last` block. Spare bytes are harmless, as in other decoders.
    pub fn finish(&mut self, last: &Block) -> Result<()> {
        if !self.decompressor.is_done() {
            self.fill_up_to(last, &mut Block::default(), 1024)?;
        }
        while let len @ 1.. = self.data.peek()?.len() {
            self.data.consume(len);
        }
        Ok(())
    }
}
