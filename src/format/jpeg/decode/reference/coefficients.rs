//! A scan's Huffman codes, read bit by bit as the standard describes.

use super::BlockPlane;
use crate::error::Result;
use crate::format::file_bytes::FileBytes;
use crate::format::jpeg::decode::ScanInput;
use crate::format::jpeg::decode::scans::{BlockFault, CodedEnd, ScanSequence, is_padding};
use crate::format::jpeg::frame::{JpegTables, ScanComponent, ScanHeader};
use crate::format::jpeg::tables::{HuffmanSpec, ZIGZAG};
use std::io::Seek;

/// Leaves the source at the marker after the scan.
pub(super) fn read_scan(input: &mut ScanInput, planes: &mut [BlockPlane]) -> Result<()> {
    let (frame, scan, tables) = (&input.header.frame, &input.scans.scan.clone(), &input.scans.tables().clone());
    let is_interleaved = scan.components.len() > 1;
    let [across, down] = if is_interleaved { frame.mcus() } else { frame.blocks(scan.components[0].index) };
    let mut reader = BitByBit::new(input.source, scan, tables, frame.progressive);
    for mcu in 0..across * down {
        if mcu > 0 && mcu.is_multiple_of(tables.restart_interval) {
            reader.close(input.scans)?.check_restart(mcu / tables.restart_interval - 1)?;
            reader = BitByBit::new(input.source, scan, tables, frame.progressive);
        }
        for &component in &scan.components {
            let [wide, tall] = if is_interleaved { frame.components[component.index].sampling } else { [1, 1] };
            let plane = &mut planes[component.index];
            for block in 0..wide * tall {
                let (x, y) = (mcu % across * wide + block % wide, mcu / across * tall + block / wide);
                reader.block(component, &mut plane.blocks[y * plane.across + x])?;
            }
        }
    }
    if reader.close(input.scans)? != CodedEnd::EndOfFile {
        input.source.seek_relative(-2)?;
    }
    Ok(())
}

/// Reads from one marker to the next.
struct BitByBit<'a> {
    source: &'a mut FileBytes,
    scan: &'a ScanHeader,
    tables: &'a JpegTables,
    progressive: bool,
    byte: u8,
    bits_left: u32,
    last_dc: [i16; 4],
    /// The blocks, this one included, that have no more codes.
    ended_blocks: i32,
}

impl<'a> BitByBit<'a> {
    fn new(source: &'a mut FileBytes, scan: &'a ScanHeader, tables: &'a JpegTables, progressive: bool) -> Self {
        Self { source, scan, tables, progressive, byte: 0, bits_left: 0, last_dc: [0; 4], ended_blocks: 0 }
    }

    fn next_byte(&mut self) -> Result<Result<u8, CodedEnd>> {
        let mut is_escaped = false;
        loop {
            match self.source.next_byte()? {
                None => return Ok(Err(CodedEnd::EndOfFile)),
                Some(0xff) => is_escaped = true,
                Some(0) if is_escaped => return Ok(Ok(0xff)),
                Some(marker) if is_escaped => return Ok(Err(CodedEnd::Marker(marker))),
                Some(byte) => return Ok(Ok(byte)),
            }
        }
    }

    fn close(mut self, scans: &mut ScanSequence) -> Result<CodedEnd> {
        let mut spare = 0;
        loop {
            match self.next_byte()? {
                Ok(byte) => spare += usize::from(!is_padding(byte)),
                Err(end) => {
                    scans.found_spare_bytes(spare, end);
                    return Ok(end);
                }
            }
        }
    }

    fn bits(&mut self, count: u8) -> Result<i32> {
        let mut value = 0;
        for _ in 0..count {
            if self.bits_left == 0 {
                (self.byte, self.bits_left) = (self.next_byte()?.map_err(CodedEnd::too_soon)?, 8);
            }
            self.bits_left -= 1;
            value = value << 1 | i32::from(self.byte >> self.bits_left & 1);
        }
        Ok(value)
    }

    fn signed(&mut self, size: u8) -> Result<i16> {
        let bits = self.bits(size)?;
        Ok(if 2 * bits < 1 << size { bits - (1 << size) + 1 } else { bits } as i16)
    }

    fn symbol(&mut self, spec: &Option<HuffmanSpec>) -> Result<u8> {
        let spec = spec.as_ref().expect("the parser has checked");
        let (mut among_its_length, mut shorter) = (0, 0);
        for count in spec.counts.map(usize::from) {
            among_its_length = 2 * among_its_length + self.bits(1)? as usize;
            if among_its_length < count {
                return Ok(spec.symbols[shorter + among_its_length]);
            }
            (among_its_length, shorter) = (among_its_length - count, shorter + count);
        }
        Err(BlockFault::UnknownCode.into())
    }

    fn block(&mut self, component: ScanComponent, block: &mut [i16; 64]) -> Result<()> {
        let ScanHeader { band: [first, last], refines, low_bit, .. } = *self.scan;
        if first == 0 && refines {
            block[0] |= (self.bits(1)? as i16) << low_bit;
        } else if first == 0 {
            let size = self.symbol(&self.tables.dc[component.dc])?;
            self.last_dc[component.index] = self.last_dc[component.index].wrapping_add(self.signed(size)?);
            block[0] = self.last_dc[component.index] << low_bit;
        }
        let mut places = ZIGZAG[first.max(1)..last + 1].iter().map(|&place| usize::from(place));
        while self.ended_blocks == 0 && places.len() > 0 {
            let symbol = self.symbol(&self.tables.ac[component.ac])?;
            let (zeros, value) = (symbol >> 4, self.signed(symbol & 15)?);
            if value == 0 && zeros < 15 {
                self.ended_blocks = if self.progressive { (1 << zeros) + self.bits(zeros)? } else { 1 };
            } else if refines && value.abs() > 1 {
                return Err(BlockFault::Misplaced.into());
            } else if let Some(place) = self.pass_zeros(zeros, &mut places, block)? {
                block[place] = value << low_bit;
            } else if value != 0 {
                return Err(BlockFault::Misplaced.into());
            }
        }
        if self.ended_blocks > 0 {
            self.pass_zeros(u8::MAX, &mut places, block)?;
            self.ended_blocks -= 1;
        }
        Ok(())
    }

    /// The place of the zero that follows `zeros` others. Each coefficient on the way gains a bit.
    fn pass_zeros(
        &mut self,
        mut zeros: u8,
        places: &mut impl Iterator<Item = usize>,
        block: &mut [i16; 64],
    ) -> Result<Option<usize>> {
        for place in places {
            if block[place] != 0 {
                let correction = (block[place].signum() * self.bits(1)? as i16) << self.scan.low_bit;
                block[place] = block[place].wrapping_add(correction);
            } else if zeros == 0 {
                return Ok(Some(place));
            } else {
                zeros -= 1;
            }
        }
        Ok(None)
    }
}
