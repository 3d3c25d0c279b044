//! One look-up and one copy for each common token, whether it is literals or a match.
//!
//! The next 12 bits select up to two literals, or a match's length and its distance's symbol. Either way the token is
//! a copy of fixed size, from the table or from the window, so nothing depends on a guess at which it is.
//! Only long stretches of literals have a loop of their own, with a third of the instructions.

use super::WINDOW;
use super::code::{Codes, DISTANCES, LENGTHS};
use super::input::{Bits, low_bits, word_at};
use crate::backend::cpu::{KEEP_ORDER, Simd};
use crate::format::png::deflate::END_OF_BLOCK;
use std::hint::select_unpredictable;

const BITS: usize = 12;
const ENTRIES: usize = 1 << BITS;

/// What every token copies. Later ones overwrite what it did not need.
const COPY: usize = 32;

/// The room that [`Shortcuts::follow`] asks for, so that two tokens need no check.
pub(super) const AHEAD: usize = 256 + COPY;

/// After so many pairs of tokens that made no more than literals would, the guess that literals go on is worth it.
const LONG_STREAK: u32 = 8;

#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
struct Token {
    /// The literals; or where in the window a match starts, before its distance's extra bits are subtracted.
    value: [u8; 2],
    kind: u8,
    /// The bytes that it makes.
    len: u8,
}

/// Up to `BITS`, a kind is that of a plain match, and counts the bits before its extra ones. The kinds after that are of
/// matches that repeat their first 1 to 4 bytes. Like literals, those have no extra bits.
const MAX_PERIOD: u8 = 4;
const LITERALS: u8 = BITS as u8 + MAX_PERIOD + 1;
const NONE: u8 = LITERALS + 1;

/// For each kind, the order in which it copies its source's bytes, as [`Simd::reorder_bytes`] takes it.
static ORDERS: [[u8; COPY]; NONE as usize] = {
    let (mut orders, mut index) = ([KEEP_ORDER; NONE as usize], 0);
    while index < MAX_PERIOD as usize * COPY {
        let (period, place) = (index / COPY + 1, index % COPY);
        orders[BITS + period][place] = (place % period) as u8;
        index += 1;
    }
    orders
};

#[derive(Clone, Copy, bytemuck::Zeroable)]
pub(super) struct Shortcuts {
    /// All of a token's bits, at most 25. The next look-up waits for this alone, so it is kept apart, small enough
    /// to stay in the first-level cache.
    steps: [u8; ENTRIES],
    tokens: [Token; ENTRIES + COPY / size_of::<Token>()],
}

/// A block's shortcuts, made when first asked for. A small file never asks.
#[derive(Default)]
pub(super) struct LazyShortcuts {
    tables: Option<Box<Shortcuts>>,
    are_current: bool,
}

impl LazyShortcuts {
    /// To be called when the codes change.
    pub fn forget(&mut self) {
        self.are_current = false;
    }

    #[inline]
    pub fn of(&mut self, codes: &Codes) -> &Shortcuts {
        let tables = self.tables.get_or_insert_with(bytemuck::zeroed_box);
        if !std::mem::replace(&mut self.are_current, true) {
            tables.rebuild(codes);
        }
        tables
    }
}

impl Shortcuts {
    fn rebuild(&mut self, codes: &Codes) {
        let literals: [_; BITS + 1] = std::array::from_fn(|bits| {
            let words = codes.literals_and_lengths.words_of(bits);
            &words[..words.partition_point(|word| usize::from(word.symbol) < END_OF_BLOCK)]
        });
        let lengths = match_lengths(codes);
        self.tokens[0].kind = NONE;
        // Doubling the tables repeats the shorter tokens for each value of the new bit.
        for bits in 1..=BITS {
            let half = 1 << (bits - 1);
            self.steps.copy_within(..half, half);
            self.tokens.copy_within(..half, half);
            let mut set = |code: u16, extra_bits: u8, token| {
                let index = usize::from(code) % ENTRIES;
                (self.steps[index], self.tokens[index]) = (bits as u8 + extra_bits, token);
            };
            for word in literals[bits] {
                set(word.code, 0, Token { value: [word.symbol as u8, 0], kind: LITERALS, len: 1 });
            }
            for first_bits in 1..bits {
                for second in literals[bits - first_bits] {
                    for first in literals[first_bits] {
                        let value = [first.symbol as u8, second.symbol as u8];
                        set(first.code | second.code << first_bits, 0, Token { value, kind: LITERALS, len: 2 });
                    }
                }
                for word in codes.distances.words_of(bits - first_bits) {
                    let Some(&(least, extra)) = DISTANCES.get(usize::from(word.symbol)) else { continue };
                    let value = (WINDOW as u16 - least).to_le_bytes();
                    for &(code, len) in &lengths[first_bits] {
                        let kind = match u8::try_from(least) {
                            Ok(period @ ..=MAX_PERIOD) => BITS as u8 + period,
                            Ok(least) if least < len => continue,
                            _ => bits as u8,
                        };
                        set(code | word.code << first_bits, extra, Token { value, kind, len });
                    }
                }
            }
        }
    }

    /// Takes tokens until one has no shortcut, the input runs low, or `output` has no room ahead.
    /// It must hold a whole window before `written`. Returns the new `written`.
    #[inline(always)]
    pub fn follow<S: Simd>(&self, simd: S, input: &mut Bits, output: &mut [u8], written: usize) -> usize {
        let (room, mut from_window) = (output.len(), &mut output[written - WINDOW..]);
        let (mut bits, mut made, mut streak) = (HeldBits::new(input), 0, 0);
        'tokens: while let Some(window) = from_window.first_chunk_mut::<{ WINDOW + AHEAD }>()
            && bits.top_up(input)
        {
            for _ in 0..2 {
                let (step, token) = (u32::from(self.steps[bits.index]), &self.tokens[bits.index]);
                let Some(order) = ORDERS.get(usize::from(token.kind)) else { break 'tokens };
                let extra = low_bits(bits.word, step).wrapping_shr(token.kind.into());
                let start = usize::from(u16::from_le_bytes(token.value)).wrapping_sub(extra) % WINDOW;
                let in_table = bytemuck::cast_slice(&self.tokens)[bits.index * size_of::<Token>()..].first_chunk();
                let source =
                    select_unpredictable(token.kind == LITERALS, in_table, window[made + start..].first_chunk());
                let bytes = simd.reorder_bytes(source.unwrap_or(&[0; COPY]), order);
                window[WINDOW + made..][..COPY].copy_from_slice(&bytes);
                bits.skip(step);
                made += usize::from(token.len);
            }
            streak = select_unpredictable(made <= 4, streak + 1, 0);
            (from_window, made) = (&mut from_window[made..], 0);
            if streak == LONG_STREAK {
                (from_window, streak) = (self.follow_literals(input, &mut bits, from_window), 0);
            }
        }
        *input.position = bits.position();
        room - from_window.len() + WINDOW + made
    }

    /// Goes on while there are only literals, and returns what is left of `from_window`.
    #[inline(always)]
    fn follow_literals<'a>(&self, input: &Bits, bits: &mut HeldBits, mut from_window: &'a mut [u8]) -> &'a mut [u8] {
        while let Some(window) = from_window.first_chunk_mut::<{ WINDOW + AHEAD }>()
            && bits.top_up(input)
        {
            let mut made = 0;
            for _ in 0..4 {
                let (step, token) = (u32::from(self.steps[bits.index]), &self.tokens[bits.index]);
                if token.kind != LITERALS {
                    return &mut from_window[made..];
                }
                window[WINDOW + made..][..2].copy_from_slice(&token.value);
                bits.skip(step);
                // The remainder shows the compiler that there is room.
                made += usize::from(token.len % 4);
            }
            from_window = &mut from_window[made..];
        }
        from_window
    }
}

/// The input's next bits, in a register.
struct HeldBits {
    word: u64,
    /// Its first bits, which need not wait for it to be topped up.
    index: usize,
    /// The byte that it is topped up from, and how many of its bits lie before that.
    next: usize,
    held: u32,
}

impl HeldBits {
    #[inline(always)]
    fn new(input: &Bits) -> Self {
        let (word, position) = (input.peek(), *input.position);
        Self { word, index: word as usize % ENTRIES, next: position / 8 + 7, held: 56 - position as u32 % 8 }
    }

    /// Unless the input runs low, makes all 64 bits its own: enough for 52 of tokens, and for the index after those.
    #[inline(always)]
    fn top_up(&mut self, input: &Bits) -> bool {
        let has_more = self.next < input.limit;
        if has_more {
            self.word |= word_at(input.bytes, 8 * self.next).wrapping_shl(self.held);
            (self.next, self.held) = (self.next + !self.held as usize / 8 % 8, self.held | 56);
        }
        has_more
    }

    #[inline(always)]
    fn skip(&mut self, count: u32) {
        (self.word, self.held) = (self.word.wrapping_shr(count), self.held - count);
        self.index = self.word as usize % ENTRIES;
    }

    #[inline(always)]
    fn position(&self) -> usize {
        8 * self.next - self.held as usize
    }
}

/// The code and value of each match length that one copy covers, by the number of its bits, extra ones included.
fn match_lengths(codes: &Codes) -> [Vec<(u16, u8)>; BITS] {
    let mut lengths = [const { Vec::new() }; BITS];
    for bits in 1..BITS {
        for word in codes.literals_and_lengths.words_of(bits).iter().rev() {
            let Some(index) = usize::from(word.symbol).checked_sub(END_OF_BLOCK + 1) else { break };
            let Some(&(least, extra)) = LENGTHS.get(index) else { continue };
            let Some(lengths) = lengths.get_mut(bits + usize::from(extra)) else { continue };
            let added = (0..1 << extra).take_while(|added| usize::from(least + added) <= COPY);
            lengths.extend(added.map(|added| (word.code | added << bits, (least + added) as u8)));
        }
    }
    lengths
}
