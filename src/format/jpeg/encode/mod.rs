//! From pixels to coded data. `reference` defines the result, and `simd` matches it.
//! `progressive` codes the blocks of either.

mod baseline;
#[cfg(target_arch = "x86_64")]
mod baseline_avx512;
mod bits;
mod progressive;
mod reference;
mod simd;

use super::head::{JpegHead, TAIL};
use crate::backend::cpu::Level;
use crate::error::{Error, Result};
use crate::format::EncodeOptions;
use crate::format::strips::{CodedStrip, Sink, StripWriter, in_one_strip};
use crate::image::Outline;
use baseline::BaselineCoder;
use bits::ScanBits;
use simd::BlockMaker;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// About a strip's size. The file does not depend on it.
const STRIP_PIXELS: usize = 128 << 10;

#[derive(Clone, Copy)]
struct QuantisedBlock {
    /// Row by row.
    coefficients: [i16; 64],
    /// A bit for each that is not zero, in zigzag order. The DC's is clear.
    nonzero: u64,
}

impl QuantisedBlock {
    /// With no detail. The blocks that only fill an MCU are such, with the DC of the block before them.
    fn flat(dc: i16) -> Self {
        let mut coefficients = [0; 64];
        coefficients[0] = dc;
        Self { coefficients, nonzero: 0 }
    }
}

/// Starts a file of 8-bit grey or RGB, with the code for `level` or else the reference.
pub(crate) fn start_on(
    level: Option<Level>,
    outline: &Outline,
    options: &EncodeOptions,
) -> Result<Box<dyn StripWriter>> {
    let head = JpegHead::new(outline, options)?;
    let Some(level) = level else {
        return Ok(in_one_strip(outline.layout, move |rows, out| {
            let blocks = reference::blocks(&head, rows);
            out.write_all(&head.bytes)?;
            if head.frame.progressive {
                progressive::write_scans(&head.frame, &blocks, out)?;
            } else {
                out.write_all(&reference::baseline_scan(&head.frame, &blocks))?;
            }
            out.write_all(&TAIL)?;
            Ok(head.warnings.clone())
        }));
    };
    let mut written = StripsSoFar { unwritten: head.bytes.clone(), ..Default::default() };
    if head.frame.progressive {
        let count = head.frame.mcus().iter().product::<usize>() * head.frame.mcu_blocks().count();
        let bytes = count as u64 * size_of::<QuantisedBlock>() as u64;
        written.blocks.try_reserve_exact(count).map_err(|_| Error::OutOfMemory(bytes))?;
    }
    let (maker, coder) = (BlockMaker::new(level, &head), BaselineCoder::new(level, &head.frame));
    Ok(Box::new(JpegWriter { head, maker, coder, so_far: Mutex::new(written) }))
}

struct JpegWriter {
    head: JpegHead,
    maker: BlockMaker,
    coder: BaselineCoder,
    so_far: Mutex<StripsSoFar>,
}

#[derive(Default)]
struct StripsSoFar {
    /// The file's next bytes. They wait for the next strip or the tail, so that a small file takes one write.
    unwritten: Vec<u8>,
    /// Less than a byte, between strips.
    bits: ScanBits,
    last_dc: [i16; 3],
    is_started: bool,
    /// All of a progressive file's, MCU by MCU.
    blocks: Vec<QuantisedBlock>,
}

impl JpegWriter {
    fn so_far(&self) -> MutexGuard<'_, StripsSoFar> {
        self.so_far.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn baseline_strip<'a>(&'a self, rows: &[u8]) -> CodedStrip<'a> {
        // The first MCU's DCs are coded against the strip above, so it waits for its turn.
        let (mut first_mcu, mut bits, mut last_dc) = (Vec::new(), ScanBits::with_room(rows.len() / 8), [0; 3]);
        self.maker.for_each_mcu_row(rows, |mut blocks| {
            if first_mcu.is_empty() {
                first_mcu = blocks.split_off(..self.coder.mcu_len()).unwrap_or_default().to_vec();
                self.coder.code(&first_mcu, &mut last_dc, &mut ScanBits::default());
            }
            self.coder.code(blocks, &mut last_dc, &mut bits);
        });
        Box::new(move |out| {
            let so_far = &mut *self.so_far();
            if std::mem::replace(&mut so_far.is_started, true) {
                out.write_all(&so_far.unwritten)?;
                so_far.unwritten.clear();
            }
            self.coder.code(&first_mcu, &mut so_far.last_dc, &mut so_far.bits);
            so_far.bits.append(&bits);
            so_far.bits.drain_stuffed(&mut so_far.unwritten);
            so_far.last_dc = last_dc;
            Ok(())
        })
    }
}

impl StripWriter for JpegWriter {
    fn strip_rows(&self) -> usize {
        (STRIP_PIXELS / self.head.frame.size[0]).next_multiple_of(16).min(1 << 10)
    }

    fn code<'a>(&'a self, _: &[u8], rows: &'a [u8]) -> Result<CodedStrip<'a>> {
        if !self.head.frame.progressive {
            return Ok(self.baseline_strip(rows));
        }
        let mut strip = Vec::new();
        self.maker.for_each_mcu_row(rows, |blocks| strip.extend_from_slice(blocks));
        Ok(Box::new(move |_| {
            self.so_far().blocks.extend(strip);
            Ok(())
        }))
    }

    fn finish(&self, out: &mut dyn Sink) -> Result<Vec<String>> {
        let StripsSoFar { mut unwritten, bits, blocks, .. } = std::mem::take(&mut *self.so_far());
        if self.head.frame.progressive {
            out.write_all(&std::mem::take(&mut unwritten))?;
            progressive::write_scans(&self.head.frame, &blocks, out)?;
        }
        bits.finish(&mut unwritten);
        unwritten.extend(TAIL);
        out.write_all(&unwritten)?;
        Ok(self.head.warnings.clone())
    }
}
