//! The tuned decoder. Scans fill rows of MCUs with coefficients, and `pixels` turns each into rows of the image.

#[cfg(target_arch = "x86_64")]
mod avx;
mod blocks;
mod lookup;
mod pixels;
mod portable;
mod scan;
mod window;

use super::{ScanInput, smooth};
use crate::backend::cpu::Level;
use crate::error::Result;
use crate::format::jpeg::frame::{JpegFrame, JpegHeader};
use crate::memory;
use pixels::PixelMaker;
use scan::ScanReader;
use std::ops::Range;
use window::CodedWindow;

/// An image of this many blocks repays waking a second core.
const MIN_BLOCKS_FOR_TWO_CORES: usize = 32 << 10;

/// About what one core hands to the other at a time.
const BATCH_BLOCKS: usize = 4 << 10;

/// Coefficients as the transform multiplies them: four pairs of rows, each with its two rows interleaved.
type PairedBlock = [i16; 64];

/// Where frequencies 0 to 7 stand, in the order 0, 4, 2, 6, 1, 3, 5, 7.
const RANKS: [usize; 8] = [0, 4, 2, 5, 1, 6, 3, 7];

/// The place in a [`PairedBlock`] of a coefficient, counted row by row.
const fn slot(place: usize) -> usize {
    let (row, column) = (RANKS[place / 8], RANKS[place % 8]);
    row / 2 * 16 + column * 2 + row % 2
}

/// How the blocks of a row of MCUs are kept: each component's lines in turn.
#[derive(Clone, Copy)]
struct BlockRow {
    starts: [usize; 4],
    /// Multiples of 8, since the smallest transform may take eight blocks at once.
    across: [usize; 4],
    len: usize,
}

impl BlockRow {
    fn new(frame: &JpegFrame) -> Self {
        let mut row = Self { starts: [0; 4], across: [0; 4], len: 0 };
        for (index, component) in frame.components.iter().enumerate() {
            row.starts[index] = row.len;
            row.across[index] = (frame.mcus()[0] * component.sampling[0]).next_multiple_of(8);
            row.len += row.across[index] * component.sampling[1];
        }
        row
    }

    fn line(&self, component: usize, line: usize) -> Range<usize> {
        let start = self.starts[component] + line * self.across[component];
        start..start + self.across[component]
    }

    fn batch_len(&self) -> usize {
        BATCH_BLOCKS.next_multiple_of(self.len)
    }
}

pub fn working_bytes(header: &JpegHeader) -> u64 {
    let (row, block) = (BlockRow::new(&header.frame), size_of::<PairedBlock>());
    let all = row.len * header.frame.mcus()[1];
    let coefficients = match header.is_one_scan() {
        true if all < MIN_BLOCKS_FOR_TWO_CORES => row.len * block,
        true => (row.len + 2 * row.batch_len()) * block,
        false => all * (block + size_of::<u64>()),
    };
    // Two rows of MCUs in samples, and less than a third for upsampling.
    (coefficients + 3 * 64 * row.len + CodedWindow::BYTES) as u64
}

pub struct BandDecoder {
    row: BlockRow,
    /// One row of MCUs if `scan` is still being read, else all of them.
    blocks: Vec<PairedBlock>,
    scan: Option<ScanReader>,
    pixels: PixelMaker,
}

impl BandDecoder {
    /// A file of several scans is read to its last here.
    pub fn new(level: Level, input: &mut ScanInput, reduction: usize) -> Result<Self> {
        let (header, row) = (input.header, BlockRow::new(&input.header.frame));
        let (blocks, scan) = if header.is_one_scan() {
            (memory::zeroed(row.len)?, Some(ScanReader::open(level, &header.frame, &row, input.scans, input.source)?))
        } else {
            (read_all_scans(level, input, &row)?, None)
        };
        Ok(Self { row, blocks, scan, pixels: PixelMaker::new(level, header, &input.scans.quantisers, reduction, row) })
    }

    /// Fills the next rows.
    pub fn read_rows(&mut self, input: ScanInput, mut rows: &mut [u8]) -> Result<()> {
        let Self { row, blocks, scan, pixels } = self;
        let ScanInput { source, scans, .. } = input;
        // A caller that asks for bands has other work for the other cores.
        if let Some(scan) = scan
            && rows.len() == pixels.image_bytes()
            && scan.lines_left() * row.len >= MIN_BLOCKS_FOR_TWO_CORES
            && rayon::current_num_threads() > 1
        {
            let mut read = |batch: &mut Vec<PairedBlock>| {
                batch.truncate(scan.lines_left() * row.len);
                batch.chunks_exact_mut(row.len).try_for_each(|blocks| scan.read_line(source, scans, blocks, &mut []))
            };
            let (mut ready, mut next) = (memory::zeroed(row.batch_len())?, memory::zeroed(row.batch_len())?);
            return rayon::scope(|_| {
                read(&mut ready)?;
                while !ready.is_empty() {
                    let paint = || ready.chunks_exact(row.len).for_each(|blocks| pixels.take(blocks, &mut rows));
                    rayon::join(|| read(&mut next), paint).0?;
                    std::mem::swap(&mut ready, &mut next);
                }
                Ok(())
            });
        }
        pixels.give(&mut rows);
        while !rows.is_empty() {
            let start = match scan {
                Some(scan) => scan.read_line(source, scans, blocks, &mut []).map(|()| 0)?,
                None => pixels.mcu_rows_taken() * row.len,
            };
            pixels.take(&blocks[start..], &mut rows);
        }
        Ok(())
    }
}

fn read_all_scans(level: Level, input: &mut ScanInput, row: &BlockRow) -> Result<Vec<PairedBlock>> {
    let frame = &input.header.frame;
    let count = row.len * frame.mcus()[1];
    let (mut blocks, mut nonzero) = (memory::zeroed(count)?, memory::zeroed(count)?);
    loop {
        let mut scan = ScanReader::open(level, frame, row, input.scans, input.source)?;
        let (lines_in_row, across) = match input.scans.scan.components[..] {
            [only] => (frame.components[only.index].sampling[1], row.across[only.index]),
            _ => (1, 0),
        };
        for line in 0..scan.lines_left() {
            let start = line / lines_in_row * row.len + line % lines_in_row * across;
            scan.read_line(input.source, input.scans, &mut blocks[start..], &mut nonzero[start..])?;
        }
        if !input.next_scan()? {
            break;
        }
    }
    drop(nonzero);
    for (index, component) in frame.components.iter().enumerate() {
        let tall = component.sampling[1];
        let block_at = |x: usize, y: usize| y / tall * row.len + row.line(index, y % tall).start + x;
        smooth::estimate_missing(input, index, &mut blocks, block_at, slot)?;
    }
    Ok(blocks)
}
