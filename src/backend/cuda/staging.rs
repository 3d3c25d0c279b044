//! Copies between rasters and surfaces through two pinned buffers, so that the host packs one piece
//! while the other crosses the bus. RGB gains and loses its spare lane here.

use super::Surface;
use super::driver::{Context, Event, Pinned, Stream, call};
use crate::error::Result;
use crate::image::{Raster, with_constant};
use crate::pass::Rect;
use std::ops::Range;
use std::sync::Arc;

/// Large enough to fill the bus, small enough to stay in the cache and to pin quickly.
const PIECE: usize = 2 << 20;

struct Buffer {
    memory: Pinned,
    /// Recorded after each copy that uses the memory.
    idle: Event,
}

impl Buffer {
    fn when_idle(&mut self) -> Result<&mut [u8]> {
        self.idle.wait()?;
        // SAFETY: the memory has PIECE initialised bytes, and no copy uses them until `self` is borrowed again.
        Ok(unsafe { std::slice::from_raw_parts_mut(self.memory.raw as *mut u8, PIECE) })
    }
}

pub(super) struct Staging {
    buffers: [Buffer; 2],
    next: usize,
}

impl Staging {
    pub fn new(context: &Arc<Context>) -> Result<Self> {
        let buffer =
            || Ok::<_, crate::Error>(Buffer { memory: Pinned::new(context, PIECE)?, idle: Event::new(context)? });
        Ok(Self { buffers: [buffer()?, buffer()?], next: 0 })
    }

    /// Queues a copy of `len` bytes to `address`, which has room for them. `fill` gives each piece.
    fn send(
        &mut self,
        stream: &Stream,
        address: u64,
        len: usize,
        mut fill: impl FnMut(usize, &mut [u8]),
    ) -> Result<()> {
        for start in (0..len).step_by(PIECE) {
            self.next ^= 1;
            let buffer = &mut self.buffers[self.next];
            let piece = &mut buffer.when_idle()?[..PIECE.min(len - start)];
            fill(start, piece);
            // SAFETY: the piece is pinned, and is not touched again before the event that follows the copy.
            unsafe {
                call!(cuMemcpyHtoDAsync_v2(address + start as u64, piece.as_ptr().cast(), piece.len(), stream.raw as _))
            }?;
            buffer.idle.record(stream)?;
        }
        Ok(())
    }

    /// Copies `len` bytes from `address` once the stream reaches this point, handing `take` each piece.
    pub fn receive(
        &mut self,
        stream: &Stream,
        address: u64,
        len: usize,
        mut take: impl FnMut(usize, &[u8]),
    ) -> Result<()> {
        let pieces = len.div_ceil(PIECE);
        let piece_len = |piece: usize| PIECE.min(len - piece * PIECE);
        for piece in 0..=pieces {
            if piece < pieces {
                let (buffer, from) = (&self.buffers[piece % 2], address + (piece * PIECE) as u64);
                // SAFETY: the buffer is pinned, earlier copies of it are on this stream, and it is read after the event.
                unsafe {
                    call!(cuMemcpyDtoHAsync_v2(buffer.memory.raw as _, from, piece_len(piece), stream.raw as _))
                }?;
                buffer.idle.record(stream)?;
            }
            if let Some(previous) = piece.checked_sub(1) {
                take(previous * PIECE, &self.buffers[previous % 2].when_idle()?[..piece_len(previous)]);
            }
        }
        Ok(())
    }

    pub fn send_bytes(&mut self, stream: &Stream, address: u64, bytes: &[u8]) -> Result<()> {
        self.send(stream, address, bytes.len(), |start, piece| {
            piece.copy_from_slice(&bytes[start..start + piece.len()])
        })
    }

    pub fn upload(&mut self, stream: &Stream, raster: &Raster, window: &Rect, surface: &Surface) -> Result<()> {
        let layout = raster.layout();
        self.send(stream, surface.address, surface.bytes(), |start, piece| {
            for_each_run(surface, window, raster.layout(), start..start + piece.len(), |on_host, in_piece| {
                let (from, to) = (&raster.bytes()[on_host], &mut piece[in_piece]);
                match layout.channels {
                    3 => {
                        with_constant!(layout.depth.bytes(), N in [1, 2, 4] => repack::<{ 3 * N }, { 4 * N }>(from, to))
                    }
                    _ => to.copy_from_slice(from),
                }
            });
        })
    }

    pub fn download(&mut self, stream: &Stream, surface: &Surface, area: &Rect, raster: &mut Raster) -> Result<()> {
        let layout = raster.layout();
        self.receive(stream, surface.address, surface.bytes(), |start, piece| {
            for_each_run(surface, area, layout, start..start + piece.len(), |on_host, in_piece| {
                let (from, to) = (&piece[in_piece], &mut raster.bytes_mut()[on_host]);
                match layout.channels {
                    3 => {
                        with_constant!(layout.depth.bytes(), N in [1, 2, 4] => repack::<{ 4 * N }, { 3 * N }>(from, to))
                    }
                    _ => to.copy_from_slice(from),
                }
            });
        })
    }
}

/// Visits each run of pixels among the surface's `bytes`: its bytes in the raster, and in those.
fn for_each_run(
    surface: &Surface,
    window: &Rect,
    layout: crate::Layout,
    bytes: Range<usize>,
    mut visit: impl FnMut(Range<usize>, Range<usize>),
) {
    let (width, pixel_bytes) = (layout.width as usize, surface.pixel_bytes());
    for row in bytes.start / surface.pitch..bytes.end.div_ceil(surface.pitch) {
        let row_start = row * surface.pitch;
        let mut column = bytes.start.saturating_sub(row_start) / pixel_bytes;
        let end = ((bytes.end - row_start) / pixel_bytes).min(surface.width);
        while column < end {
            // A window may run past the image's end and go on from 0.
            let (x, y) = (
                (window[0].start as usize + column) % width,
                (window[1].start as usize + row) % layout.height as usize,
            );
            let pixels = (end - column).min(width - x);
            let (on_host, in_piece) =
                ((y * width + x) * layout.pixel_bytes(), row_start + column * pixel_bytes - bytes.start);
            visit(on_host..on_host + pixels * layout.pixel_bytes(), in_piece..in_piece + pixels * pixel_bytes);
            column += pixels;
        }
    }
}

/// Copies pixels between three lanes and four. All but the last move as four, which is one load and one store.
fn repack<const FROM: usize, const TO: usize>(from: &[u8], to: &mut [u8]) {
    let (wide, narrow, last) = (FROM.max(TO), FROM.min(TO), from.len() / FROM - 1);
    // Eight at a time, so that bounds are checked once for all of them.
    let batched = last / 8 * 8;
    for first in (0..batched).step_by(8) {
        let (from, to) = (&from[first * FROM..][..7 * FROM + wide], &mut to[first * TO..][..7 * TO + wide]);
        for pixel in 0..8 {
            to[pixel * TO..][..wide].copy_from_slice(&from[pixel * FROM..][..wide]);
        }
    }
    for pixel in batched..=last {
        to[pixel * TO..][..narrow].copy_from_slice(&from[pixel * FROM..][..narrow]);
    }
}
