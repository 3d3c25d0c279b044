//! Chunks that are not rows of samples: a whole JPEG or WebP, or blocks of subsampled YCbCr.

use super::broken;
use super::chunk::{ChunkBytes, ChunkStream};
use crate::error::Result;
use crate::format::decode::check_memory;
use crate::format::truncated;
use crate::memory;
use std::io::Cursor;
use zune_jpeg::zune_core::{bytestream::ZCursor, options::DecoderOptions};

/// What a chunk's own picture must measure.
#[derive(Clone, Copy)]
pub(super) struct ChunkShape {
    /// The width and height of the part inside the image.
    pub least: [usize; 2],
    pub width: usize,
    pub most_rows: usize,
    pub samples: usize,
}

/// A chunk that was decoded in one go.
pub(super) struct ChunkPicture {
    pixels: Vec<u8>,
    width: usize,
    channels: usize,
    shape: ChunkShape,
    next_row: usize,
}

impl ChunkPicture {
    fn blank(shape: ChunkShape, [width, height]: [usize; 2], channels: usize) -> Result<Self> {
        // Writers may round a picture up to whole blocks.
        let fits = |side: usize, least, most: usize| (least..=most.next_multiple_of(32)).contains(&side);
        if !fits(width, shape.least[0], shape.width) || !fits(height, shape.least[1], shape.most_rows) {
            return Err(broken(format!("a strip or tile holds a picture of another size, {width}x{height}")));
        }
        check_memory(3 * (width * height * channels) as u64)?;
        Ok(Self { pixels: memory::zeroed(width * height * channels)?, width, channels, shape, next_row: 0 })
    }

    /// The samples come as they are stored, in the colours that the TIFF names. `tables` is a JPEG without a picture.
    pub fn jpeg(input: ChunkBytes, tables: &[u8], shape: ChunkShape) -> Result<Self> {
        let (is_cut, stored) = (input.is_cut, whole(input)?);
        let failed = |error| if is_cut { truncated() } else { broken(format!("its JPEG data: {error}")) };
        let stored = match (tables, &stored[..]) {
            ([tables @ .., 0xff, 0xd9], [0xff, 0xd8, rest @ ..]) => [tables, rest].concat(),
            _ => stored,
        };
        let options = DecoderOptions::default().set_max_width(usize::MAX).set_max_height(usize::MAX);
        let mut decoder =
            zune_jpeg::JpegDecoder::new_with_options(ZCursor::new(stored), options.set_strict_mode(false));
        decoder.decode_headers().map_err(failed)?;
        let (Some((width, height)), Some(colors)) = (decoder.dimensions(), decoder.input_colorspace()) else {
            return Err(broken("its JPEG data has no frame"));
        };
        decoder.set_options(options.set_strict_mode(true).jpeg_set_out_colorspace(colors));
        if decoder.output_buffer_size() != Some(width * height * shape.samples) {
            return Err(broken("its JPEG data has other channels than it names"));
        }
        let mut picture = Self::blank(shape, [width, height], shape.samples)?;
        decoder.decode_into(&mut picture.pixels).map_err(failed)?;
        Ok(picture)
    }

    pub fn webp(input: ChunkBytes, shape: ChunkShape) -> Result<Self> {
        let is_cut = input.is_cut;
        let failed = |error| if is_cut { truncated() } else { broken(format!("its WebP data: {error}")) };
        let mut decoder = image_webp::WebPDecoder::new(Cursor::new(whole(input)?)).map_err(failed)?;
        if decoder.is_animated() {
            return Err(broken("a strip or tile holds an animation"));
        }
        let (width, height) = decoder.dimensions();
        let mut picture = Self::blank(shape, [width as usize, height as usize], 3 + usize::from(decoder.has_alpha()))?;
        decoder.read_image(&mut picture.pixels).map_err(failed)?;
        Ok(picture)
    }
}

fn whole(mut input: ChunkBytes) -> Result<Vec<u8>> {
    let mut bytes = memory::zeroed(input.unread_len())?;
    input.fill(&mut bytes)?;
    Ok(bytes)
}

impl ChunkStream for ChunkPicture {
    fn fill(&mut self, rows: &mut [u8]) -> Result<()> {
        let (ChunkShape { width, samples, .. }, stride) = (self.shape, self.width * self.channels);
        for row in rows.chunks_mut(width * samples) {
            let stored = &self.pixels[self.next_row * stride..][..width.min(self.width) * self.channels];
            self.next_row += 1;
            if samples == self.channels {
                row[..stored.len()].copy_from_slice(stored);
                continue;
            }
            // WebP leaves out an alpha that is opaque.
            for (target, pixel) in row.chunks_mut(samples).zip(stored.chunks(self.channels)) {
                target.copy_from_slice(&[pixel[0], pixel[1], pixel[2], 255][..samples]);
            }
        }
        Ok(())
    }
}

/// Blocks of luma, each followed by one Cb and one Cr, given as whole pixels. As in libtiff, colour is repeated.
pub(super) struct ChromaBlocks {
    stream: Box<dyn ChunkStream>,
    block: [usize; 2],
    width: usize,
    blocks: Vec<u8>,
    next_row: usize,
}

impl ChromaBlocks {
    pub fn new(stream: Box<dyn ChunkStream>, block: [usize; 2], width: usize) -> Result<Self> {
        Ok(Self { stream, block, width, blocks: memory::zeroed(Self::row_bytes(block, width))?, next_row: 0 })
    }

    /// The size of a row of blocks.
    pub fn row_bytes([across, down]: [usize; 2], width: usize) -> usize {
        width.div_ceil(across) * (across * down + 2)
    }
}

impl ChunkStream for ChromaBlocks {
    fn fill(&mut self, rows: &mut [u8]) -> Result<()> {
        let [across, down] = self.block;
        for row in rows.chunks_mut(3 * self.width) {
            let line = self.next_row % down;
            if line == 0 {
                self.stream.fill(&mut self.blocks)?;
            }
            self.next_row += 1;
            for (pixels, block) in row.as_chunks_mut().0.chunks_mut(across).zip(self.blocks.chunks(across * down + 2)) {
                let (lumas, color) = block.split_at(across * down);
                for (pixel, &luma) in pixels.iter_mut().zip(&lumas[line * across..]) {
                    *pixel = [luma, color[0], color[1]];
                }
            }
        }
        Ok(())
    }

    fn finish(&mut self, padding: u64) -> Result<()> {
        self.stream.finish(padding)
    }
}
