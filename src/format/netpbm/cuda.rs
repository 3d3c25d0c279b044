//! Raw rows go from their files straight into pinned memory, and back. The GPU pads them and swaps their bytes.
//! The structs mirror `kernels/netpbm.cu`.

use crate::backend::cuda::{BlockRuns, CudaKernel, DevicePtr, Lane, Surface};
use crate::error::Result;
use crate::format::Format;
use crate::format::cuda::{CodecCost, CodedGroup, GpuTarget};
use crate::format::file_bytes::FileBytes;
use crate::image::{Depth, Layout};
use bytemuck::{Pod, Zeroable};
use std::io::{Seek, SeekFrom};

const READ: CudaKernel<RowsGroup> = CudaKernel::new("netpbm", "netpbm_read");
const WRITE: CudaKernel<RowsGroup> = CudaKernel::new("netpbm", "netpbm_write");

const THREADS: usize = 256;
const BLOCK_PIXELS: usize = 16 * THREADS;

/// Pinning the memory for a larger image takes longer than sending it through the lane's own, piece by piece.
const MAX_BYTES: u64 = 8 << 20;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct RowsEntry {
    rows: DevicePtr<u8>,
    pixels: DevicePtr<u8>,
    doubt: DevicePtr<u32>,
    pitch: u32,
    width: u32,
    pixel_count: u32,
    channels: u32,
    lanes: u32,
    sample_bytes: u32,
    maxval: u32,
    padding: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct RowsGroup {
    files: DevicePtr<RowsEntry>,
    runs: BlockRuns,
}

/// A file of raw integer samples.
pub(crate) struct RawRows<'a> {
    pub layout: Layout,
    /// It stands at the first sample.
    pub(super) source: &'a mut FileBytes,
}

/// For raw integer samples. The CPU would only copy them.
pub(super) fn cost(layout: Layout, holds_file: bool) -> Option<CodecCost> {
    (layout.bytes() <= MAX_BYTES).then_some(CodecCost { bytes: layout.bytes(), holds_file, ..CodecCost::default() })
}

pub(in crate::format) fn encoding_cost(format: Format, layout: Layout) -> Option<CodecCost> {
    let is_raw = format.is_netpbm() && !matches!(format, Format::Pbm | Format::Pfm);
    // The maxval alone tells how wide the file's samples are.
    cost(layout, false).filter(|_| is_raw && (layout.depth == Depth::U8) == (layout.maxval <= 255))
}

/// The most device memory that either way takes, beside the image.
pub(in crate::format) fn working_bytes(layout: Layout) -> usize {
    // Descriptions and alignment.
    const FIXED: usize = 1024;
    layout.bytes() as usize + FIXED
}

impl RawRows<'_> {
    /// Gives where the samples end. They stay unread, since the host may yet have to read them.
    fn copy_to(&mut self, room: &mut [u8]) -> Result<u64> {
        let start = self.source.stream_position()?;
        let filled = self.source.fill(room);
        self.source.seek(SeekFrom::Start(start))?;
        filled.map(|()| start + room.len() as u64)
    }
}

fn entry(rows: DevicePtr<u8>, image: &Surface, doubt: DevicePtr<u32>) -> RowsEntry {
    let layout = image.layout;
    RowsEntry {
        rows,
        pixels: image.data,
        doubt,
        pitch: image.pitch as u32,
        width: layout.width,
        pixel_count: layout.pixels() as u32,
        channels: layout.channels as u32,
        lanes: image.lanes() as u32,
        sample_bytes: layout.depth.bytes() as u32,
        maxval: layout.maxval.into(),
        padding: 0,
    }
}

fn launch(lane: &mut Lane, kernel: CudaKernel<RowsGroup>, entries: &[RowsEntry]) -> Result<()> {
    let (runs, blocks) =
        BlockRuns::new(lane, entries.iter().map(|file| (file.pixel_count as usize).div_ceil(BLOCK_PIXELS)))?;
    let files = lane.table(entries)?;
    lane.launch(kernel, [blocks, 1], THREADS, &RowsGroup { files, runs })
}

/// Sends `files` to the GPU and queues their way onto their surfaces.
pub(in crate::format) fn decode(lane: &mut Lane, files: Vec<(RawRows, GpuTarget)>) -> Result<()> {
    let len = files.iter().map(|(file, _)| file.layout.bytes() as usize).sum();
    let (mut pinned, rows) = (lane.pinned(len)?, lane.reserve::<u8>(len)?);
    let (room, mut entries, mut start) = (pinned.bytes()?, Vec::new(), 0);
    for (mut file, target) in files {
        let end = start + file.layout.bytes() as usize;
        *target.coded_end = file.copy_to(&mut room[start..end]).ok();
        entries.push(entry(rows.add(start), &target.surface, target.doubt));
        start = end;
    }
    lane.send(&mut pinned, 0..len, rows)?;
    launch(lane, READ, &entries)
}

/// Queues the way of `images` to the host, as their files have them. `None` if they are too large to count in 32 bits.
pub(in crate::format) fn encode(lane: &mut Lane, images: &[Surface]) -> Result<Option<CodedGroup>> {
    let Ok(len) = u32::try_from(images.iter().map(|image| image.layout.bytes()).sum::<u64>()) else { return Ok(None) };
    let rows = lane.reserve::<u8>(len as usize)?;
    let (mut entries, mut ends) = (Vec::new(), Vec::new());
    for image in images {
        let start = ends.last().copied().unwrap_or(0);
        entries.push(entry(rows.add(start as usize), image, DevicePtr::NULL));
        ends.push(start + image.layout.bytes() as u32);
    }
    launch(lane, WRITE, &entries)?;
    CodedGroup::receive(lane, rows, ends).map(Some)
}
