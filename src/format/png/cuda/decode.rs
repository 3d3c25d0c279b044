//! Queues the decoding of a group of files. The structs mirror `kernels/png_file.cuh`.

use crate::backend::cuda::{CudaKernel, DevicePtr, Lane, chunk_pixels};
use crate::error::Result;
use crate::format::cuda::{CodecCost, GpuTarget};
use crate::format::png::chunks::ImageData;
use crate::format::png::header::PngStorage;
use crate::format::png::inflate::is_zlib_header;
use crate::image::Layout;
use bytemuck::{Pod, Zeroable};

const TOKENS: CudaKernel<DevicePtr<PngEntry>> = CudaKernel::new("png_tokens", "png_tokens");
const RESOLVE: CudaKernel<DevicePtr<PngEntry>> = CudaKernel::new("png_resolve", "png_resolve");
const UNFILTER: CudaKernel<DevicePtr<PngEntry>> = CudaKernel::new("png_unfilter", "png_unfilter");

const TOKEN_THREADS: usize = 512;
const RESOLVE_THREADS: usize = 1024;
const MOST_UNFILTER_THREADS: usize = 1024;

/// Bits and bytes are counted in 31.
const MAX_STREAM_BYTES: u64 = 1 << 28;
const MAX_INFLATED_BYTES: usize = 1 << 31;
/// Kernels touch this many cells past the last.
const SPARE_CELLS: usize = 16;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct PngEntry {
    words: DevicePtr<u8>,
    cells: DevicePtr<u16>,
    pixels: DevicePtr<u8>,
    doubt: DevicePtr<u32>,
    stream_bytes: u32,
    inflated_bytes: u32,
    checksum: u32,
    patience: u32,
    pitch: u32,
    size: [u32; 2],
    stored_bytes: u32,
    pixel_bytes: u32,
    byte_order: u32,
    largest_index: u32,
    padding: u32,
    key: [u8; 8],
}

/// A file that the GPU takes: not interlaced, with samples of 8 or 16 bits.
pub(crate) struct PngStream<'a> {
    pub layout: Layout,
    pub(in crate::format::png) storage: &'a PngStorage,
    /// The file from its first IDAT chunk on.
    pub(in crate::format::png) chunks: &'a [u8],
}

fn inflated_bytes(layout: Layout, storage: &PngStorage) -> usize {
    (1 + storage.bytes(layout.width as usize)) * layout.height as usize
}

/// `None` if the GPU does not take such a file.
pub(in crate::format::png) fn decoding_cost(layout: Layout, storage: &PngStorage, file_len: u64) -> Option<CodecCost> {
    // For each byte of the stream, and each that it inflates to.
    const CPU_SECONDS: [f64; 2] = [11e-9, 0.6e-9];
    const GPU_SECONDS: [f64; 2] = [3e-9, 1e-9];
    const LEAST_GPU_SECONDS: f64 = 1e-3;
    // Photographs do not compress this well without loss.
    const FLAT_RATIO: u64 = 10;
    let (bytes, inflated) = (storage.stream_bytes, inflated_bytes(layout, storage));
    let [cpu_seconds, latency] =
        [CPU_SECONDS, GPU_SECONDS].map(|each| each[0] * bytes as f64 + each[1] * inflated as f64);
    let is_taken =
        !storage.interlaced && storage.bits >= 8 && bytes < MAX_STREAM_BYTES && inflated < MAX_INFLATED_BYTES;
    is_taken.then_some(CodecCost {
        bytes: file_len,
        cpu_seconds,
        latency: LEAST_GPU_SECONDS + latency,
        holds_file: false,
        is_flat: file_len * FLAT_RATIO < layout.bytes(),
    })
}

impl PngStream<'_> {
    /// The most device memory that decoding takes, beside the decoded image.
    pub fn working_bytes(&self) -> usize {
        // Descriptions and alignment.
        const FIXED: usize = 1024;
        self.room() + 2 * (inflated_bytes(self.layout, self.storage) + SPARE_CELLS) + FIXED
    }

    fn room(&self) -> usize {
        (self.storage.stream_bytes as usize).next_multiple_of(4)
    }

    /// Joins the chunks' contents in `room`. Gives the stream's Adler-32, or `None` if anything is amiss.
    fn gather(&self, room: &mut [u8]) -> Option<u32> {
        let (mut data, mut filled) = (ImageData::new(self.chunks), 0);
        while let added @ 1.. = data.read(&mut room[filled..]).ok()? {
            filled += added;
        }
        let (stream, checksum) = room[..filled].split_last_chunk()?;
        let is_sound = filled as u64 == self.storage.stream_bytes && is_zlib_header(*stream.first_chunk()?);
        is_sound.then(|| u32::from_be_bytes(*checksum))
    }

    /// Reserves what the kernels work in.
    fn entry(&self, lane: &mut Lane, words: DevicePtr<u8>, checksum: u32, target: &GpuTarget) -> Result<PngEntry> {
        let (storage, image) = (self.storage, target.surface);
        let (stream_bytes, inflated) = (storage.stream_bytes as u32 - 4, inflated_bytes(self.layout, storage));
        let mut key = [0; 8];
        let samples = key.chunks_mut(self.layout.depth.bytes()).zip(storage.transparent.iter().flatten());
        samples.for_each(|(bytes, sample)| bytes.copy_from_slice(&sample.to_le_bytes()[..bytes.len()]));
        Ok(PngEntry {
            words,
            cells: lane.reserve(inflated + SPARE_CELLS)?,
            pixels: image.data,
            doubt: target.doubt,
            stream_bytes,
            inflated_bytes: inflated as u32,
            checksum,
            // A step takes some microseconds. Tiny blocks, or codes that never fall into step, are quicker on the CPU.
            patience: 1024 + stream_bytes / 128 + inflated as u32 / 2048,
            pitch: image.pitch as u32,
            size: [self.layout.width, self.layout.height],
            stored_bytes: storage.bytes(1) as u32,
            pixel_bytes: image.pixel_bytes() as u32,
            byte_order: if storage.bits == 16 { 0x2301 } else { 0x3210 },
            largest_index: storage.colors.map_or(255, |colors| colors as u32 - 1),
            padding: 0,
            key,
        })
    }
}

/// Sends `files` to the GPU and queues their decoding.
pub(in crate::format) fn decode(lane: &mut Lane, files: Vec<(PngStream, GpuTarget)>) -> Result<()> {
    let len = files.iter().map(|(stream, _)| stream.room()).sum();
    let (mut pinned, streams) = (lane.pinned(len)?, lane.reserve::<u8>(len)?);
    let (room, mut entries, mut start, mut wavefront) = (pinned.bytes()?, Vec::new(), 0, 1);
    for (stream, target) in files {
        if let Some(checksum) = stream.gather(&mut room[start..][..stream.room()]) {
            entries.push(stream.entry(lane, streams.add(start), checksum, &target)?);
            *target.coded_end = Some(stream.storage.stream_end);
            let Layout { width, height, .. } = stream.layout;
            wavefront = wavefront.max((width as usize).div_ceil(chunk_pixels(stream.layout)).min(height as usize));
        }
        start += stream.room();
    }
    lane.send(&mut pinned, 0..len, streams)?;
    let (table, blocks) = (lane.table(&entries)?, [entries.len(), 1]);
    lane.launch(TOKENS, blocks, TOKEN_THREADS, &table)?;
    lane.launch(RESOLVE, blocks, RESOLVE_THREADS, &table)?;
    lane.launch(UNFILTER, blocks, wavefront.next_multiple_of(32).min(MOST_UNFILTER_THREADS), &table)
}
