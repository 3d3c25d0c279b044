//! Copies through two pinned pieces, so that the host works on one while the other crosses the bus.
//! Spans that lie side by side on the device share a copy.

use super::arena::Span;
use super::driver::{Context, Event, Stream};
use super::pinned::Pages;
use crate::error::Result;
use std::ops::Range;
use std::sync::Arc;

/// Large enough to fill the bus, small enough to stay in the cache and to pin quickly.
const PIECE: usize = 2 << 20;
/// Spans are only cut at multiples of this, so never inside a pixel.
const GRAIN: usize = 16;

pub(super) struct Staging {
    pieces: [Pages; 2],
    current: usize,
    /// The bytes of the current piece that are written and not yet sent. Those after them are free.
    pending: Range<usize>,
    /// Where they go.
    destination: u64,
}

impl Staging {
    pub fn new(context: &Arc<Context>) -> Result<Self> {
        let piece = || Pages::new(context, PIECE, Event::spinning(context)?);
        Ok(Self { pieces: [piece()?, piece()?], current: 0, pending: 0..0, destination: 0 })
    }

    /// Has `fill` write each part of `span`, given where in it the part starts. The last part waits for [`Self::flush`].
    pub fn write(&mut self, stream: &Stream, span: Span, mut fill: impl FnMut(usize, &mut [u8])) -> Result<()> {
        if span.follows(self.destination + self.pending.len() as u64) && self.pending.end + span.gap + GRAIN <= PIECE {
            self.pending.end += span.gap;
        } else {
            self.flush(stream)?;
            self.destination = span.address;
        }
        let mut start = 0;
        while start < span.len {
            if self.pending.end + GRAIN > PIECE {
                self.flush(stream)?;
                self.pieces[self.current ^ 1].when_idle()?;
                (self.current, self.pending) = (self.current ^ 1, 0..0);
            }
            let len = ((PIECE - self.pending.end) / GRAIN * GRAIN).min(span.len - start);
            // SAFETY: since the piece was last idle, only bytes before these have been sent.
            fill(start, unsafe { self.pieces[self.current].part(self.pending.end..self.pending.end + len) });
            self.pending.end += len;
            start += len;
        }
        Ok(())
    }

    /// Queues the copy of what was written.
    pub fn flush(&mut self, stream: &Stream) -> Result<()> {
        let (pending, destination) = (self.pending.clone(), self.destination);
        self.discard();
        self.pieces[self.current].send(stream, pending, destination)
    }

    /// Forgets what was written and not yet sent.
    pub fn discard(&mut self) {
        self.destination += self.pending.len() as u64;
        self.pending.start = self.pending.end;
    }

    /// Copies `spans` down once the stream reaches this point. `take` gets each part, after the index of its span and
    /// where in that it starts.
    pub fn read(&mut self, stream: &Stream, spans: &[Span], mut take: impl FnMut(usize, usize, &[u8])) -> Result<()> {
        self.flush(stream)?;
        self.pending = PIECE..PIECE;
        let copies = copies(spans);
        for index in 0..=copies.len() {
            if let Some((bytes, _)) = copies.get(index) {
                self.pieces[index % 2].receive(stream, bytes.start, 0..(bytes.end - bytes.start) as usize)?;
            }
            let Some(previous) = index.checked_sub(1) else { continue };
            let ((bytes, touched), piece) = (&copies[previous], self.pieces[previous % 2].when_idle()?);
            for (index, span) in touched.clone().zip(&spans[touched.clone()]) {
                let (start, end) = (span.address.max(bytes.start), span.end().min(bytes.end));
                let part = &piece[(start - bytes.start) as usize..(end - bytes.start) as usize];
                take(index, (start - span.address) as usize, part);
            }
        }
        Ok(())
    }
}

/// The device's bytes in each copy of at most a piece, and the spans that they belong to.
fn copies(spans: &[Span]) -> Vec<(Range<u64>, Range<usize>)> {
    let mut copies: Vec<(Range<u64>, Range<usize>)> = Vec::new();
    for (index, span) in spans.iter().enumerate() {
        match copies.last_mut() {
            Some((bytes, touched)) if span.follows(bytes.end) && span.end() - bytes.start <= PIECE as u64 => {
                (bytes.end, touched.end) = (span.end(), index + 1);
            }
            _ => {
                let starts = (span.address..span.end()).step_by(PIECE);
                copies.extend(starts.map(|start| (start..span.end().min(start + PIECE as u64), index..index + 1)));
            }
        }
    }
    copies
}
