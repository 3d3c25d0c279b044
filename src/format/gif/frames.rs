//! An animation's frames as a viewer shows them: each drawn over what the earlier ones left.

use super::blocks::{self, GifFrame, GifScreen};
use super::read::open_frame;
use crate::error::Result;
use crate::format::Findings;
use crate::format::decode::{Header, Opened, RowReader};
use crate::format::file_bytes::FileBytes;
use crate::format::file_part::FilePart;
use crate::format::pages::PageList;
use crate::image::{Depth, Layout, check_size};
use crate::memory;

/// Two of the ways to dispose of a frame. The others leave it.
const CLEAR: u8 = 2;
const RESTORE: u8 = 3;

struct Animation {
    header: Header,
    screen: GifScreen,
    /// What lies under the next frame, in RGB or RGBA. Empty until the first is drawn.
    canvas: Vec<u8>,
    next: usize,
}

pub(in crate::format) fn list_frames(mut source: FileBytes, max_pixels: u64) -> Result<Box<dyn PageList>> {
    let (mut header, screen) = blocks::read(&mut source, max_pixels, true)?;
    let bares = |frame: &GifFrame| frame.control.disposal == CLEAR && frame.control.transparent.is_some();
    let has_alpha = screen.frames[0].control.transparent.is_some() || screen.frames.iter().rev().skip(1).any(bares);
    header.layout.channels = 3 + usize::from(has_alpha);
    Ok(Box::new(Animation { header, screen, canvas: Vec::new(), next: 0 }))
}

impl PageList for Animation {
    fn total(&self) -> usize {
        self.screen.frames.len()
    }

    fn open(&mut self, file: &FilePart, index: usize, max_pixels: u64) -> Result<Opened> {
        let Header { layout, metadata, findings, .. } = &self.header;
        let mut header = Header { metadata: metadata.clone(), findings: findings.clone(), ..(*layout).into() };
        while self.next < index {
            self.show_next(file, max_pixels, &mut header.findings)?;
        }
        let shown = self.show_next(file, max_pixels, &mut header.findings)?;
        Ok((header, Box::new(ShownFrame(shown))))
    }
}

impl Animation {
    fn show_next(&mut self, file: &FilePart, max_pixels: u64, findings: &mut Findings) -> Result<Vec<u8>> {
        let (layout, frame) = (self.header.layout, &self.screen.frames[self.next]);
        self.next += 1;
        let (palette, backdrop) = self.screen.colors_of(frame);
        let color = |index: u8| palette.colors.get(usize::from(index)).unwrap_or(&[0, 0, 0, 255]);
        let cleared = &color(backdrop)[..layout.channels];
        if self.canvas.is_empty() {
            self.canvas = memory::zeroed(layout.bytes() as usize)?;
            self.canvas.chunks_mut(layout.channels).for_each(|pixel| pixel.copy_from_slice(cleared));
        }

        let [width, height] = frame.size;
        check_size(width as u64, height as u64, max_pixels)?;
        frame.check(Layout::new(width as u32, height as u32, 1, Depth::U8))?;
        let mut indices = memory::zeroed(width * height)?;
        let alone = GifFrame { corner: [0, 0], ..frame.clone() };
        let mut reader = open_frame(file.reopen(), alone, width.max(1), &palette, backdrop)?;
        reader.read_rows(&mut indices)?;
        reader.finish(findings)?;

        // Gives each pixel under the frame to `paint`, with the frame's index there.
        let cover = |canvas: &mut [u8], paint: &dyn Fn(&mut [u8], u8)| {
            let rows = canvas.chunks_mut(layout.row_bytes()).skip(frame.corner[1]);
            for (row, indices) in rows.zip(indices.chunks(width.max(1))) {
                let pixels = row.chunks_mut(layout.channels).skip(frame.corner[0]);
                pixels.zip(indices).for_each(|(pixel, &index)| paint(pixel, index));
            }
        };
        let mut shown = memory::zeroed(self.canvas.len())?;
        shown.copy_from_slice(&self.canvas);
        cover(&mut shown, &|pixel, index| {
            if Some(index) != frame.control.transparent {
                pixel.copy_from_slice(&color(index)[..layout.channels]);
            }
        });
        match frame.control.disposal {
            RESTORE => {}
            CLEAR => cover(&mut self.canvas, &|pixel, _| pixel.copy_from_slice(cleared)),
            _ => self.canvas.copy_from_slice(&shown),
        }
        Ok(shown)
    }
}

struct ShownFrame(Vec<u8>);

impl RowReader for ShownFrame {
    fn read_rows(&mut self, rows: &mut [u8]) -> Result<()> {
        rows.copy_from_slice(&std::mem::take(&mut self.0));
        Ok(())
    }

    fn working_bytes(&self) -> u64 {
        self.0.len() as u64
    }
}
