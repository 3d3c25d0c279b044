//! Chunks that are not rows of samples: a whole JPEG or WebP, or blocks of subsampled YCbCr.

use super::broken;
use super::chunk::{ChunkBytes, ChunkStream};
use crate::error::{Error, Result};
use crate::format::decode::check_memory;
use crate::format::{Findings, jpeg, truncated};
use crate::image::{Depth, Layout, Raster};
use crate::memory;
use std::io::Cursor;

/// What a chunk's own picture must measure.
#[derive(Clone, Copy)]
pub(super) struct ChunkShape {
    /// The width and height of the part inside the image.
    pub least: [usize; 2],
    pub width: usize,
    pub most_rows: usize,
    pub samples: usize,
}

impl ChunkShape {
    /// Writers may round a picture up to whole blocks.
    fn largest(&self) -> [usize; 2] {
        [self.width, self.most_rows].map(|side| side.next_multiple_of(32))
    }

    fn check(&self, width: u32, height: u32) -> Result<()> {
        let (sides, largest) = ([width as usize, height as usize], self.largest());
        if (0..2).all(|axis| (self.least[axis]..=largest[axis]).contains(&sides[axis])) {
            return Ok(());
        }
        Err(broken(format!("a strip or tile holds a picture of another size, {width}x{height}")))
    }
}

/// A chunk that was decoded in one go.
pub(super) struct ChunkPicture {
    raster: Raster,
    shape: ChunkShape,
    next_row: usize,
}

impl ChunkPicture {
    /// The samples come as they are stored, in the colours that the TIFF names. `tables` is a JPEG without a picture.
    pub fn jpeg(mut input: ChunkBytes, tables: &[u8], shape: ChunkShape) -> Result<Self> {
        let ([width, height], mut findings) = (shape.largest(), Findings::default());
        let decoded = jpeg::decode_embedded(tables, whole(&mut input)?, false, (width * height) as u64, &mut findings);
        let raster = decoded.map_err(|error| match error {
            Error::Limit(_) => broken("a strip or tile holds a picture larger than itself"),
            other => other,
        })?;
        if input.is_cut && !findings.damage.is_empty() {
            return Err(truncated());
        }
        findings.damage.iter().for_each(|fault| input.damaged(fault));
        shape.check(raster.layout().width, raster.layout().height)?;
        if raster.layout().channels != shape.samples {
            return Err(broken("its JPEG data has other channels than it names"));
        }
        Ok(Self { raster, shape, next_row: 0 })
    }

    pub fn webp(mut input: ChunkBytes, shape: ChunkShape) -> Result<Self> {
        let is_cut = input.is_cut;
        let failed = |error| if is_cut { truncated() } else { broken(format!("its WebP data: {error}")) };
        let mut decoder = image_webp::WebPDecoder::new(Cursor::new(whole(&mut input)?)).map_err(failed)?;
        if decoder.is_animated() {
            return Err(broken("a strip or tile holds an animation"));
        }
        let (width, height) = decoder.dimensions();
        shape.check(width, height)?;
        let mut raster = Raster::zeroed(Layout::new(width, height, 3 + usize::from(decoder.has_alpha()), Depth::U8))?;
        check_memory(4 * raster.layout().pixels())?;
        decoder.read_image(raster.bytes_mut()).map_err(failed)?;
        Ok(Self { raster, shape, next_row: 0 })
    }
}

fn whole(input: &mut ChunkBytes) -> Result<Vec<u8>> {
    let mut bytes = memory::zeroed(input.unread_len())?;
    input.fill(&mut bytes)?;
    Ok(bytes)
}

impl ChunkStream for ChunkPicture {
    fn fill(&mut self, rows: &mut [u8]) -> Result<()> {
        let (ChunkShape { width, samples, .. }, layout) = (self.shape, self.raster.layout());
        let (stride, channels) = (layout.row_bytes(), layout.channels);
        for row in rows.chunks_mut(width * samples) {
            let stored = &self.raster.bytes()[self.next_row * stride..][..stride.min(width * channels)];
            self.next_row += 1;
            if samples == channels {
                row[..stored.len()].copy_from_slice(stored);
                continue;
            }
            // WebP leaves out an alpha that is opaque.
            for (target, pixel) in row.chunks_mut(samples).zip(stored.chunks(channels)) {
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
