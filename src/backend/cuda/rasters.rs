//! Copies between rasters and surfaces. RGB gains and loses its spare lane here.

use super::{Lane, Surface};
use crate::error::Result;
use crate::image::{Layout, Raster, with_constant};
use crate::sampling::Rect;
use std::ops::Range;

impl Lane {
    /// Queues copies of `rasters` to new surfaces. Small ones share a copy.
    pub fn upload(&mut self, rasters: &[&Raster]) -> Result<Vec<Surface>> {
        let upload = |raster: &&Raster| {
            let surface = self.surface(raster.layout())?;
            self.upload_window(raster, &whole(raster.layout()), &surface).map(|()| surface)
        };
        rasters.iter().map(upload).collect()
    }

    /// Queues a copy of `window` of `raster` to a surface of the window's size.
    pub fn upload_window(&mut self, raster: &Raster, window: &Rect, surface: &Surface) -> Result<()> {
        let layout = raster.layout();
        self.stage(surface.span(), |start, piece| {
            for_each_run(surface, window, layout, start..start + piece.len(), |on_host, in_piece| {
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

    /// Waits for `surfaces`, and gives their pixels. Those that were made one after another share a copy.
    pub fn download(&mut self, surfaces: &[Surface]) -> Result<Vec<Raster>> {
        let mut rasters = surfaces.iter().map(|surface| Raster::zeroed(surface.layout)).collect::<Result<Vec<_>>>()?;
        let spans: Vec<_> = surfaces.iter().map(Surface::span).collect();
        self.collect(&spans, |index, start, piece| {
            let surface = &surfaces[index];
            unpack(surface, start, piece, &whole(surface.layout), &mut rasters[index]);
        })?;
        Ok(rasters)
    }

    /// Waits for `surface`, and copies it to `area` of `raster`.
    pub fn download_area(&mut self, surface: &Surface, area: &Rect, raster: &mut Raster) -> Result<()> {
        self.collect(&[surface.span()], |_, start, piece| unpack(surface, start, piece, area, raster))
    }
}

fn whole(layout: Layout) -> Rect {
    layout.size().map(|len| 0..len)
}

/// Copies `piece`, the bytes of `surface` from `start` on, to their place in `area` of `raster`.
fn unpack(surface: &Surface, start: usize, piece: &[u8], area: &Rect, raster: &mut Raster) {
    let layout = raster.layout();
    for_each_run(surface, area, layout, start..start + piece.len(), |on_host, in_piece| {
        let (from, to) = (&piece[in_piece], &mut raster.bytes_mut()[on_host]);
        match layout.channels {
            3 => with_constant!(layout.depth.bytes(), N in [1, 2, 4] => repack::<{ 4 * N }, { 3 * N }>(from, to)),
            _ => to.copy_from_slice(from),
        }
    });
}

/// Visits each run of pixels among the surface's `bytes`: its bytes in the raster, and in those.
fn for_each_run(
    surface: &Surface,
    window: &Rect,
    layout: Layout,
    bytes: Range<usize>,
    mut visit: impl FnMut(Range<usize>, Range<usize>),
) {
    let (width, pixel_bytes) = (layout.width as usize, surface.pixel_bytes());
    for row in bytes.start / surface.pitch..bytes.end.div_ceil(surface.pitch) {
        let row_start = row * surface.pitch;
        let mut column = bytes.start.saturating_sub(row_start) / pixel_bytes;
        let end = ((bytes.end - row_start) / pixel_bytes).min(surface.layout.width as usize);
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
