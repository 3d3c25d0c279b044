//! Which files the GPU decodes, and the room that each takes there.

use super::lookup::MAX_TABLE_BYTES;
use crate::format::cuda::CodecCost;
use crate::format::jpeg::frame::{JpegColour, JpegHeader};
use crate::image::{Depth, Layout};

/// Bits are counted in 31.
const MAX_CODED_BYTES: usize = 1 << 28;
/// A thread's share of a scan has about this many blocks. Decoders fall into step within a few MCUs, whatever their bits.
const BLOCKS_IN_SHARE: usize = 32;
const SHARE_BITS: [usize; 2] = [1024, 8192];
/// What the kernels keep for each share, and for each block.
const BYTES_FOR_SHARE: usize = 32;
const BYTES_FOR_BLOCK: usize = 8;

/// A file that the GPU takes: one sequential scan of grey, or of YCbCr in 4:4:4, 4:2:2, 4:2:0 or 4:4:0.
pub(crate) struct GpuScan<'a> {
    pub(super) header: &'a JpegHeader,
    /// From the first coded byte to the end of the file.
    pub(super) coded: &'a [u8],
    pub(super) reduction: usize,
}

impl<'a> GpuScan<'a> {
    /// For decoding `file`, which has `header`, at 1/`reduction` of its size.
    pub fn new(header: &'a JpegHeader, file: &'a [u8], reduction: usize) -> Option<Self> {
        let coded = file.get(usize::try_from(header.coded_start).ok()?..)?;
        (Self::takes(header) && coded.len() < MAX_CODED_BYTES).then_some(Self { header, coded, reduction })
    }

    /// For a file of `bytes` that is decoded to `layout`. `None` if the GPU does not take it.
    pub fn cost(header: &JpegHeader, layout: Layout, bytes: u64) -> Option<CodecCost> {
        const CPU_SECONDS_A_PIXEL: f64 = 1.2e-9;
        const CPU_SECONDS_A_BYTE: f64 = 6e-9;
        let cpu_seconds = layout.pixels() as f64 * CPU_SECONDS_A_PIXEL + bytes as f64 * CPU_SECONDS_A_BYTE;
        Self::takes(header).then_some(CodecCost { bytes, cpu_seconds, ..CodecCost::default() })
    }

    /// Whether the GPU takes such a file, if it is not huge.
    fn takes(header: &JpegHeader) -> bool {
        let is_usual = match &header.frame.components[..] {
            [_] => true,
            [luma, blue, red] if header.colour == JpegColour::YCbCr => {
                matches!([luma.sampling, blue.sampling, red.sampling], [[1 | 2, 1 | 2], [1, 1], [1, 1]])
            }
            _ => false,
        };
        let is_in_order = header.scan.components.iter().enumerate().all(|(index, component)| component.index == index);
        is_usual && is_in_order && header.is_one_scan()
    }

    /// Of the decoded image.
    pub fn layout(&self) -> Layout {
        let [width, height] = self.header.frame.reduced_size(self.reduction);
        Layout::new(width as u32, height as u32, self.components(), Depth::U8)
    }

    /// The most device memory that decoding takes, beside the decoded image.
    pub fn working_bytes(&self) -> usize {
        // Also for descriptions and alignment.
        let tables = 2 * self.components() * MAX_TABLE_BYTES + 4096;
        let shares = (8 * self.coded.len() / SHARE_BITS[0] + 2) * BYTES_FOR_SHARE;
        let entropy = self.coded.len() + 4 * self.intervals() + shares + self.blocks() * BYTES_FOR_BLOCK;
        let planes =
            (0..self.components()).map(|component| self.plane_size(component)).map(|[pitch, rows]| pitch * rows);
        tables + entropy + planes.sum::<usize>()
    }

    pub(super) fn components(&self) -> usize {
        self.header.frame.components.len()
    }

    pub(super) fn mcus(&self) -> usize {
        self.header.frame.mcus().iter().product()
    }

    /// With those that only fill an MCU.
    pub(super) fn blocks_of(&self, component: usize) -> usize {
        self.mcus() * self.header.frame.components[component].sampling.iter().product::<usize>()
    }

    pub(super) fn blocks(&self) -> usize {
        (0..self.components()).map(|component| self.blocks_of(component)).sum()
    }

    pub(super) fn interval_mcus(&self) -> usize {
        Some(self.header.tables.restart_interval).filter(|&mcus| mcus > 0).unwrap_or(self.mcus())
    }

    pub(super) fn intervals(&self) -> usize {
        self.mcus().div_ceil(self.interval_mcus())
    }

    /// The bits in a thread's share, if the scan has `bits` in all.
    pub(super) fn share_bits(&self, bits: usize) -> usize {
        (bits * BLOCKS_IN_SHARE / self.blocks()).clamp(SHARE_BITS[0], SHARE_BITS[1])
    }

    /// The pitch and the rows of a component's samples.
    pub(super) fn plane_size(&self, component: usize) -> [usize; 2] {
        let frame = &self.header.frame;
        let (side, sampling) = (frame.scale(component, self.reduction).side, frame.components[component].sampling);
        let [columns, rows] = [0, 1].map(|axis| frame.mcus()[axis] * sampling[axis] * side);
        [columns.next_multiple_of(32), rows]
    }
}
