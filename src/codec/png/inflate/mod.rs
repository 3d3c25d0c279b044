//! The filtered rows of a PNG, inflated a block at a time.
//!
//! Inflating is about half of a PNG job's time, and stays on one core. In photographs literals and short matches
//! alternate at random, which costs a decoder that branches between them a wrong guess every few tokens. [`shortcuts`]
//! does not, which makes it 1.3 to 2 times as fast as fdeflate.

mod code;
mod input;
mod repeat;
mod shortcuts;
mod tokens;

use super::chunks::ImageData;
use super::damaged;
use crate::codec::source::Source;
use crate::device::cpu::Level;
use crate::error::{Error, Result};
use crate::memory;
use code::Codes;
use input::Input;
use shortcuts::Shortcuts;
use tokens::SLACK;

/// How far back deflate may refer.
const WINDOW: usize = 32 << 10;

fn broken(what: &str) -> Error {
    damaged(format!("the image data does not inflate ({what})"))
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
enum State {
    ZlibHeader,
    BlockHeader,
    Stored { left: usize },
    Tokens,
    Done,
}

pub(super) struct Inflater {
    input: Input,
    state: State,
    is_last_block: bool,
    codes: Codes,
    shortcuts: Box<Shortcuts>,
    level: Level,
}

impl Inflater {
    pub fn new(source: Source) -> Self {
        Self {
            input: Input::new(ImageData::new(source)),
            state: State::ZlibHeader,
            is_last_block: false,
            codes: Codes::default(),
            shortcuts: bytemuck::zeroed_box(),
            level: Level::best(),
        }
    }

    /// Fills `block` with the `len` bytes that follow `previous`.
    pub fn fill(&mut self, previous: &Block, block: &mut Block, len: usize) -> Result<()> {
        self.fill_up_to(previous, block, len)?;
        if block.filled < block.end { Err(damaged("the image data ends before the last row")) } else { Ok(()) }
    }

    /// Checks what follows the `last` block. Spare bytes are harmless, as in other decoders, and the Adler-32 is
    /// skipped, since the chunks' CRCs cover the same bytes.
    pub fn finish(&mut self, last: &Block) -> Result<()> {
        self.fill_up_to(last, &mut Block::default(), 1024)?;
        self.input.skip_rest()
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
        while block.filled < block.end && self.state != State::Done {
            self.input.top_up()?;
            let next = self.advance(block);
            // What lies past the input's end may look like any other fault.
            self.input.check_within()?;
            self.state = next?;
        }
        Ok(())
    }

    fn advance(&mut self, block: &mut Block) -> Result<State> {
        let after_block = if self.is_last_block { State::Done } else { State::BlockHeader };
        match self.state {
            State::ZlibHeader => self.read_zlib_header(),
            State::BlockHeader => self.read_block_header(),
            State::Stored { left: 0 } | State::Done => Ok(after_block),
            State::Stored { left } => {
                let wanted = left.min(block.end - block.filled);
                let copied = self.input.copy_to(&mut block.buffer[block.filled..][..wanted]);
                block.filled += copied;
                Ok(State::Stored { left: left - copied })
            }
            State::Tokens => {
                let (Block { buffer, filled, end, .. }, bits) = (block, self.input.bits());
                let ended = tokens::read(self.level, &self.codes, &self.shortcuts, bits, buffer, filled, *end);
                Ok(if ended.map_err(broken)? { after_block } else { State::Tokens })
            }
        }
    }

    fn read_zlib_header(&mut self) -> Result<State> {
        let [method, flags] = [(); 2].map(|()| self.input.bits().take(8));
        let is_deflate = method % 16 == 8 && method / 16 <= 7;
        let needs_dictionary = flags & 0x20 != 0;
        if is_deflate && !needs_dictionary && (256 * method + flags).is_multiple_of(31) {
            Ok(State::BlockHeader)
        } else {
            Err(broken("a bad zlib header"))
        }
    }

    fn read_block_header(&mut self) -> Result<State> {
        let mut bits = self.input.bits();
        self.is_last_block = bits.take(1) == 1;
        match bits.take(2) {
            0 => {
                bits.align();
                let (left, complement) = (bits.take(16), bits.take(16));
                return if left ^ complement == 0xffff {
                    Ok(State::Stored { left })
                } else {
                    Err(broken("a bad length"))
                };
            }
            1 if self.codes.are_fixed => return Ok(State::Tokens),
            1 => self.codes.set_fixed()?,
            2 => self.codes.read(&mut bits)?,
            _ => return Err(broken("an unknown kind of block")),
        }
        self.shortcuts.rebuild(&self.codes);
        Ok(State::Tokens)
    }
}
