//! From one frame of a GIF to the indices of its whole screen.

use super::blocks::{self, GifFrame};
use crate::error::Result;
use crate::format::decode::{Opened, RowReader};
use crate::format::file_bytes::FileBytes;
use crate::format::{Findings, Format, damaged, indices};
use crate::image::Palette;
use std::io::{Seek, SeekFrom};
use weezl::{BitOrder, LzwStatus};

/// The first row and the step of each pass of an interlaced frame.
const PASSES: [(usize, usize); 4] = [(0, 8), (4, 8), (2, 4), (1, 2)];

pub(in crate::format) fn open(mut source: FileBytes, max_pixels: u64) -> Result<Opened> {
    let (mut header, screen) = blocks::read(&mut source, max_pixels, false)?;
    let (palette, backdrop) = screen.colors_of(&screen.frames[0]);
    let body = open_frame(source, screen.frames[0].clone(), header.layout.width as usize, &palette, backdrop)?;
    header.palette = Some(palette);
    Ok((header, body))
}

/// The indices of a screen of this `width` that holds `frame`, with `backdrop` around it.
pub(super) fn open_frame(
    mut source: FileBytes,
    frame: GifFrame,
    width: usize,
    palette: &Palette,
    backdrop: u8,
) -> Result<Box<dyn RowReader>> {
    source.seek(SeekFrom::Start(frame.data.start))?;
    let decoder = weezl::decode::Configuration::new(BitOrder::Lsb, frame.code_bits).with_yield_on_full_buffer(true);
    let data = FrameData { source, decoder: decoder.build(), block: Vec::new(), used: 0, has_ended: false };
    Ok(indices::checked(GifReader { frame, backdrop, data, width, next_row: 0, decoded: 0 }, Some(palette)))
}

struct GifReader {
    frame: GifFrame,
    backdrop: u8,
    data: FrameData,
    width: usize,
    next_row: usize,
    /// How many of the frame's pixels its data has given.
    decoded: usize,
}

impl RowReader for GifReader {
    fn gives_bands(&self) -> bool {
        !self.frame.interlaced
    }

    fn read_rows(&mut self, rows: &mut [u8]) -> Result<()> {
        let GifFrame { corner: [left, top], size: [width, height], interlaced, .. } = self.frame;
        let band = self.next_row..self.next_row + rows.len() / self.width;
        rows.fill(self.backdrop);
        for &(first, step) in if interlaced { &PASSES[..] } else { &[(0, 1)] } {
            for y in (band.start.max(top + first)..band.end.min(top + height)).step_by(step) {
                self.decoded += self.data.read(&mut rows[(y - band.start) * self.width + left..][..width])?;
            }
        }
        self.next_row = band.end;
        Ok(())
    }

    fn finish(&mut self, findings: &mut Findings) -> Result<()> {
        match (self.decoded, self.frame.size[0] * self.frame.size[1]) {
            (0, 1..) => return Err(damaged(Format::Gif, "its frame holds no pixel")),
            (decoded, all) if decoded < all => findings.damaged("the GIF's data ends before its frame is full"),
            // A spare pixel or so is a habit of some programs.
            _ if self.data.read(&mut [0; 256])? == 256 => findings.damaged("the GIF holds more data than its frame"),
            _ => {}
        }
        Ok(())
    }
}

struct FrameData {
    source: FileBytes,
    decoder: weezl::decode::Decoder,
    /// The current sub-block, and how much of it the decoder has taken.
    block: Vec<u8>,
    used: usize,
    has_ended: bool,
}

impl FrameData {
    /// Fills `indices`, unless the data ends or breaks first. Returns how many it gave.
    fn read(&mut self, indices: &mut [u8]) -> Result<usize> {
        let mut filled = 0;
        while filled < indices.len() && !self.has_ended {
            let step = self.decoder.decode_bytes(&self.block[self.used..], &mut indices[filled..]);
            (self.used, filled) = (self.used + step.consumed_in, filled + step.consumed_out);
            match step.status {
                Ok(LzwStatus::Done) | Err(_) => self.has_ended = true,
                _ if step.consumed_in + step.consumed_out > 0 => {}
                // A code that only clears the table takes nothing in and gives nothing out.
                Ok(LzwStatus::Ok) => {}
                _ if self.used < self.block.len() => self.has_ended = true,
                _ => {
                    let [len] = self.source.array()?;
                    self.block.resize(len.into(), 0);
                    self.source.fill(&mut self.block)?;
                    (self.used, self.has_ended) = (0, len == 0);
                }
            }
        }
        Ok(filled)
    }
}
