//! The filtered rows of a PNG, inflated a block at a time.
//!
//! Inflating is most of a PNG job's time, and stays on one core. In photographs literals and short matches
//! alternate at random, which costs a decoder that branches between them a wrong guess every few tokens. [`shortcuts`]
//! does not, which makes it 1.3 to 2 times as fast as fdeflate.

mod code;
mod input;
mod repeat;
mod shortcuts;
mod tokens;

use super::damaged;
use crate::backend::cpu::{Level, dispatch};
use crate::error::{Error, Result};
use crate::format::Findings;
use crate::format::file_bytes::FileBytes;
use crate::format::leftovers::Leftovers;
use crate::memory;
use code::Codes;
use input::BitInput;
use shortcuts::LazyShortcuts;
use tokens::SLACK;

/// How far back deflate may refer.
const WINDOW: usize = 32 << 10;

fn broken(what: &str) -> Error {
    damaged(format!("the image data does not inflate ({what})"))
}

pub(super) fn is_zlib_header([method, flags]: [u8; 2]) -> bool {
    let (is_deflate, needs_dictionary) = (method % 16 == 8 && method / 16 <= 7, flags & 0x20 != 0);
    is_deflate && !needs_dictionary && u16::from_be_bytes([method, flags]).is_multiple_of(31)
}

/// Inflated bytes, preceded by as much of what came before as later ones may refer to.
#[derive(Default)]
pub(super) struct Block {
    buffer: Vec<u8>,
    start: usize,
    end: usize,
    /// Past `end` if the last match reaches into the next block.
    filled: usize,
}

impl Block {
    pub fn bytes(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }
}

/// What the stream holds next.
#[derive(Clone, Copy, PartialEq)]
enum BlockState {
    ZlibHeader,
    BlockHeader,
    Stored { left: usize },
    Tokens,
    Done,
}

pub(super) struct Inflater {
    input: BitInput,
    state: BlockState,
    is_last_block: bool,
    /// The Adler-32 of the bytes so far.
    checksum: u32,
    pub file_len: u64,
    codes: Codes,
    shortcuts: LazyShortcuts,
    level: Level,
}

impl Inflater {
    pub fn new(source: FileBytes) -> Self {
        Self {
            checksum: 1,
            file_len: source.len(),
            input: BitInput::new(source),
            state: BlockState::ZlibHeader,
            is_last_block: false,
            codes: Codes::default(),
            shortcuts: LazyShortcuts::default(),
            level: Level::best(),
        }
    }

    /// Before any block is filled: the file from its first IDAT chunk on.
    pub fn chunks(&mut self) -> Result<&[u8]> {
        self.input.source().load_rest()
    }

    /// Fills `block` with the `len` bytes that follow `previous`.
    pub fn fill(&mut self, previous: &Block, block: &mut Block, len: usize) -> Result<()> {
        self.fill_up_to(previous, block, len)?;
        if block.filled < block.end { Err(damaged("the image data ends before the last row")) } else { Ok(()) }
    }

    /// Checks what follows the `last` block. A few spare bytes are harmless, as in other decoders.
    pub fn finish(&mut self, last: &Block, findings: &mut Findings) -> Result<()> {
        self.fill_up_to(last, &mut Block::default(), 1024)?;
        if self.state != BlockState::Done {
            findings.damaged("the PNG holds more image data than its size needs");
        } else if self.input.last_word()? != Some(self.checksum) {
            findings.damaged("the PNG's image data has a wrong Adler-32 checksum");
        }
        let mut leftovers = Leftovers::default();
        leftovers.count(self.input.skip_rest()?);
        leftovers.report(self.file_len, findings);
        Ok(())
    }

    fn fill_up_to(&mut self, previous: &Block, block: &mut Block, len: usize) -> Result<()> {
        let kept_from = previous.end.saturating_sub(WINDOW);
        let kept = &previous.buffer[kept_from..previous.filled];
        (block.start, block.filled) = (previous.end - kept_from, kept.len());
        block.end = block.start + len;
        if block.buffer.len() < block.end + SLACK {
            block.buffer = memory::zeroed(WINDOW.min(2 * block.end) + len + SLACK)?;
        }
        block.buffer[..kept.len()].copy_from_slice(kept);
        while block.filled < block.end && self.state != BlockState::Done {
            self.input.top_up()?;
            let next = self.advance(block);
            // What lies past the input's end may look like any other fault.
            self.input.check_within()?;
            self.state = next?;
        }
        self.checksum = zlib_rs::adler32::adler32(self.checksum, &block.buffer[kept.len()..block.filled]);
        Ok(())
    }

    fn advance(&mut self, block: &mut Block) -> Result<BlockState> {
        let after_block = if self.is_last_block { BlockState::Done } else { BlockState::BlockHeader };
        match self.state {
            BlockState::ZlibHeader => self.read_zlib_header(),
            BlockState::BlockHeader => self.read_block_header(),
            BlockState::Stored { left: 0 } | BlockState::Done => Ok(after_block),
            BlockState::Stored { left } => {
                let wanted = left.min(block.end - block.filled);
                let copied = self.input.copy_to(&mut block.buffer[block.filled..][..wanted]);
                block.filled += copied;
                Ok(BlockState::Stored { left: left - copied })
            }
            BlockState::Tokens => {
                let (Block { buffer, filled, end, .. }, bits) = (block, self.input.bits());
                let ended = dispatch!(self.level, simd => {
                    tokens::read(simd, &self.codes, &mut self.shortcuts, bits, buffer, filled, *end)
                });
                Ok(if ended.map_err(broken)? { after_block } else { BlockState::Tokens })
            }
        }
    }

    fn read_zlib_header(&mut self) -> Result<BlockState> {
        let header = [(); 2].map(|()| self.input.bits().take(8) as u8);
        if is_zlib_header(header) { Ok(BlockState::BlockHeader) } else { Err(broken("a bad zlib header")) }
    }

    fn read_block_header(&mut self) -> Result<BlockState> {
        let mut bits = self.input.bits();
        self.is_last_block = bits.take(1) == 1;
        match bits.take(2) {
            0 => {
                bits.align();
                let (left, complement) = (bits.take(16), bits.take(16));
                return if left ^ complement == 0xffff {
                    Ok(BlockState::Stored { left })
                } else {
                    Err(broken("a bad length"))
                };
            }
            1 if self.codes.are_fixed => return Ok(BlockState::Tokens),
            1 => self.codes.set_fixed()?,
            2 => self.codes.read(&mut bits)?,
            _ => return Err(broken("an unknown kind of block")),
        }
        self.shortcuts.forget();
        Ok(BlockState::Tokens)
    }
}
