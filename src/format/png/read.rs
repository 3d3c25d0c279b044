//! From a PNG's filtered rows to samples.

use super::cuda::{self, PngStream};
use super::header::{self, PngStorage};
use super::inflate::{Block, Inflater};
use super::unfilter::{ROWS, is_quick, unfilter};
use crate::error::Result;
use crate::format::Findings;
use crate::format::cuda::{CodecCost, GpuSource};
use crate::format::decode::{Opened, RowReader};
use crate::format::file_bytes::FileBytes;
use crate::format::{copy_big_endian, indices, unpack_bits};
use crate::image::Layout;
use crate::memory;

/// About how much is inflated at a time: enough to repay waking a thread, and little enough for the cache.
const BLOCK_BYTES: usize = 256 << 10;

/// The first column and row of each Adam7 pass, and its steps across and down.
const PASSES: [[usize; 4]; 7] =
    [[0, 0, 8, 8], [4, 0, 8, 8], [0, 4, 4, 8], [2, 0, 4, 4], [0, 2, 2, 4], [1, 0, 2, 2], [0, 1, 1, 2]];

pub(in crate::format) fn open(mut source: FileBytes, max_pixels: u64) -> Result<Opened> {
    let (header, storage) = header::read(&mut source, max_pixels)?;
    let (layout, inflater) = (header.layout, Inflater::new(source));
    let reader = PngReader {
        layout,
        storage,
        inflater,
        block: Block::default(),
        spare: Block::default(),
        pass: None,
        is_skipped: false,
    };
    let body = indices::checked(reader, header.palette.as_ref());
    Ok((header, body))
}

struct PngReader {
    layout: Layout,
    storage: PngStorage,
    inflater: Inflater,
    /// The rows being unfiltered, while `spare` receives the next.
    block: Block,
    spare: Block,
    pass: Option<Sweep>,
    /// Whether the GPU has read the stream to its end.
    is_skipped: bool,
}

/// Progress through a whole image, or one pass of an interlaced one.
struct Sweep {
    /// The last row unfiltered, and room for the next ones, unless they are their own samples.
    above: Vec<u8>,
    stored: Vec<u8>,
    /// The size of a row of samples.
    output_len: usize,
    rows_to_inflate: usize,
    /// Bytes at the end of the block that are still filtered.
    unread: usize,
    /// Whether the spare block is filled.
    is_ahead: bool,
}

impl RowReader for PngReader {
    fn gives_bands(&self) -> bool {
        !self.storage.interlaced
    }

    fn read_rows(&mut self, rows: &mut [u8]) -> Result<()> {
        if self.storage.interlaced {
            return self.read_interlaced(rows);
        }
        let mut pass = match self.pass.take() {
            Some(pass) => pass,
            None => self.start_pass(self.layout.width as usize, self.layout.height as usize)?,
        };
        self.read_pass(&mut pass, rows)?;
        self.pass = Some(pass);
        Ok(())
    }

    fn working_bytes(&self) -> u64 {
        // Two blocks, the row above, and perhaps a block's rows as they are stored.
        let blocks = if self.stores_samples() { 2 } else { 3 };
        (blocks * BLOCK_BYTES + 4 * self.storage.bytes(self.layout.width as usize)) as u64
    }

    fn gpu_cost(&self) -> Option<CodecCost> {
        cuda::decoding_cost(self.layout, &self.storage, self.inflater.file_len)
    }

    fn gpu_source(&mut self) -> Result<Option<GpuSource<'_>>> {
        let (layout, storage, chunks) = (self.layout, &self.storage, self.inflater.chunks()?);
        Ok(Some(GpuSource::Png(PngStream { layout, storage, chunks })))
    }

    fn skip_rows(&mut self, _: u64) -> Result<()> {
        self.is_skipped = true;
        Ok(())
    }

    fn finish(&mut self, findings: &mut Findings) -> Result<()> {
        if !self.is_skipped {
            self.inflater.finish(&self.block, findings)?;
        }
        findings.later_images(self.storage.has_later_frames);
        Ok(())
    }
}

impl PngReader {
    fn pixel_bytes(&self) -> usize {
        self.layout.pixel_bytes()
    }

    /// Whether unfiltered rows are their own samples.
    fn stores_samples(&self) -> bool {
        self.storage.bits == 8 && self.storage.transparent.is_none()
    }

    fn start_pass(&self, width: usize, height: usize) -> Result<Sweep> {
        let (len, output_len) = (self.storage.bytes(width), width * self.pixel_bytes());
        let at_once = if self.stores_samples() { 0 } else { ROWS.min(height).min(block_rows(1 + len)) };
        let (above, stored) = (memory::zeroed(len)?, memory::zeroed(at_once * len)?);
        Ok(Sweep { above, stored, output_len, rows_to_inflate: height, unread: 0, is_ahead: false })
    }

    fn read_pass(&mut self, pass: &mut Sweep, mut rows: &mut [u8]) -> Result<()> {
        let filtered_len = 1 + pass.above.len();
        while !rows.is_empty() {
            if pass.unread == 0 && pass.is_ahead {
                std::mem::swap(&mut self.block, &mut self.spare);
                (pass.unread, pass.is_ahead) = (self.block.bytes().len(), false);
            }
            let count = (pass.unread / filtered_len).min(rows.len() / pass.output_len);
            let filtered = &self.block.bytes()[self.block.bytes().len() - pass.unread..][..count * filtered_len];
            let (now, later) = rows.split_at_mut(count * pass.output_len);
            (rows, pass.unread) = (later, pass.unread - filtered.len());

            let ahead = if pass.is_ahead { 0 } else { pass.rows_to_inflate.min(block_rows(filtered_len)) };
            pass.rows_to_inflate -= ahead;
            pass.is_ahead |= ahead > 0;
            let mut inflate = || self.inflater.fill(&self.block, &mut self.spare, ahead * filtered_len);
            let mut restore = || pass.restore(&self.storage, filtered, now);
            match (ahead, count) {
                (0, _) => restore()?,
                (_, 0) => inflate()?,
                _ if is_quick(self.storage.bytes(1), filtered, filtered_len - 1) => {
                    let restored = restore();
                    inflate().and(restored)?
                }
                _ => {
                    let (inflated, restored) = rayon::join(inflate, restore);
                    inflated.and(restored)?;
                }
            }
        }
        Ok(())
    }

    fn read_interlaced(&mut self, image: &mut [u8]) -> Result<()> {
        let (width, height, pixel) = (self.layout.width as usize, self.layout.height as usize, self.pixel_bytes());
        for [left, top, across, down] in PASSES.into_iter().filter(|&[left, top, ..]| left < width && top < height) {
            let mut pass = self.start_pass((width - left).div_ceil(across), (height - top).div_ceil(down))?;
            let mut samples = memory::zeroed(pass.output_len)?;
            for row in image.chunks_mut(width * pixel).skip(top).step_by(down) {
                self.read_pass(&mut pass, &mut samples)?;
                for (to, from) in row[left * pixel..].chunks_mut(across * pixel).zip(samples.chunks(pixel)) {
                    to[..pixel].copy_from_slice(from);
                }
            }
        }
        Ok(())
    }
}

impl Sweep {
    fn restore(&mut self, storage: &PngStorage, filtered: &[u8], rows: &mut [u8]) -> Result<()> {
        let len = self.above.len();
        for (lines, samples) in filtered.chunks(ROWS * (1 + len)).zip(rows.chunks_mut(ROWS * self.output_len)) {
            let (are_samples, stored_len) = (self.stored.is_empty(), lines.len() / (1 + len) * len);
            let stored = if are_samples { &mut *samples } else { &mut self.stored[..stored_len] };
            unfilter(storage.bytes(1), lines, &self.above, stored)?;
            self.above.copy_from_slice(&stored[stored_len - len..]);
            if !are_samples {
                let rows = self.stored.chunks(len).zip(samples.chunks_mut(self.output_len));
                rows.for_each(|(row, samples)| expand(storage, row, samples));
            }
        }
        Ok(())
    }
}

fn block_rows(filtered_len: usize) -> usize {
    BLOCK_BYTES.div_ceil(filtered_len)
}

/// Makes samples of a stored row. Greys of under 8 bits are stretched to 0..255.
fn expand(storage: &PngStorage, row: &[u8], samples: &mut [u8]) {
    let PngStorage { bits, channels, colors, ref transparent, .. } = *storage;
    let stretch = if colors.is_none() && bits < 8 { 255 / ((1 << bits) - 1) } else { 1 };
    match (bits, transparent) {
        (16, None) => copy_big_endian(row, samples),
        (_, None) => samples.iter_mut().zip(unpack_bits(row, bits)).for_each(|(to, from)| *to = from * stretch),
        (16, Some(key)) => {
            for (to, from) in samples.chunks_mut(2 * channels + 2).zip(row.chunks(2 * channels)) {
                copy_big_endian(from, to);
                let hidden =
                    from.as_chunks().0.iter().map(|&sample| u16::from_be_bytes(sample)).eq(key.iter().copied());
                to[2 * channels..].fill(if hidden { 0 } else { 255 });
            }
        }
        (_, Some(key)) => {
            let mut stored = unpack_bits(row, bits);
            for pixel in samples.chunks_mut(channels + 1) {
                for (channel, (&key, value)) in key.iter().zip(&mut stored).enumerate() {
                    pixel[channel] = value * stretch;
                    pixel[channels] =
                        if u16::from(value) == key && (channel == 0 || pixel[channels] == 0) { 0 } else { 255 };
                }
            }
        }
    }
}
