//! Encodes a group of images on the GPU, a thread block for each strip. The structs mirror `kernels/png_code.cuh`.

use crate::backend::cuda::{CudaKernel, DevicePtr, Lane, PinnedBuffer, Surface};
use crate::error::Result;
use crate::format::cuda::CodecCost;
use crate::format::png::huffman::SYMBOLS;
use crate::format::png::strip::{FOR_PHOTOGRAPHS, Strip};
use crate::format::png::trial::TrialArea;
use crate::format::png::{chunks, write};
use crate::format::{Compression, EncodeOptions};
use crate::image::{Depth, Layout, Outline};
use bytemuck::{Pod, Zeroable};
use std::borrow::Cow;
use std::ops::Range;

const FILTER: CudaKernel<StripTable> = CudaKernel::new("png_code_rows", "png_filter");
const PLAN: CudaKernel<StripTable> = CudaKernel::new("png_code_plan", "png_plan");
const WRITE: CudaKernel<StripTable> = CudaKernel::new("png_code_write", "png_write");
const PACK_ROWS: CudaKernel<StripTable> = CudaKernel::new("png_code_rows", "png_pack_rows");

const STRIP_THREADS: usize = 512;
/// The kernels that work pixel by pixel give a strip so many thread blocks, of so many threads.
const ROW_BLOCKS: usize = 16;
const ROW_THREADS: usize = 256;
/// Up to here, the kernels' sums over a strip fit 32 bits.
const MAX_ROW_BYTES: usize = 1 << 20;

/// A file to be written.
pub(crate) struct PngHead {
    /// All that precedes the pixels.
    pub bytes: Vec<u8>,
    layout: Layout,
    compression: Compression,
    is_for_gpu: bool,
}

impl PngHead {
    /// For integer samples.
    pub fn new(outline: &Outline, options: &EncodeOptions) -> Result<Self> {
        let (mut bytes, layout, compression) = (Vec::new(), outline.layout, options.compression);
        write::write_head(outline, &mut bytes)?;
        let is_for_gpu = layout.row_bytes() <= MAX_ROW_BYTES
            && !outline.is_bilevel()
            && match compression {
                Compression::Fast => !write::has_short_palette(outline),
                Compression::Default => outline.palette.is_none(),
                Compression::Best => false,
            };
        Ok(Self { bytes, layout, compression, is_for_gpu })
    }

    /// The rows of each strip.
    fn strips(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        let (height, step) = (self.layout.height as usize, write::strip_rows(self.layout));
        (0..height).step_by(step).map(move |top| top..height.min(top + step))
    }
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct StripEntry {
    pixels: DevicePtr<u8>,
    filtered: DevicePtr<u8>,
    pitch: u32,
    size: [u32; 2],
    pixel_bytes: u32,
    stored_bytes: u32,
    is_16_bit: u32,
    has_row_above: u32,
    padding: u32,
}

impl StripEntry {
    /// For the area of `surface` that starts at a column and a row.
    fn new(surface: &Surface, [left, top]: [usize; 2], area: Layout) -> Self {
        Self {
            pixels: surface.data.add(top * surface.pitch + left * surface.pixel_bytes()),
            pitch: surface.pitch as u32,
            size: [area.width, area.height],
            pixel_bytes: area.pixel_bytes() as u32,
            stored_bytes: surface.pixel_bytes() as u32,
            is_16_bit: (area.depth == Depth::U16).into(),
            has_row_above: (top > 0).into(),
            ..Self::zeroed()
        }
    }
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct StripOutcome {
    chunk_bytes: u32,
    checksum: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct StripTable {
    strips: DevicePtr<StripEntry>,
    codes: DevicePtr<u32>,
    outcomes: DevicePtr<StripOutcome>,
    starts: DevicePtr<u64>,
    output: DevicePtr<u8>,
}

fn filtered_len(layout: Layout, rows: usize) -> usize {
    rows * (1 + layout.row_bytes())
}

/// The kernels read whole groups of 16 bytes, and a little past the end.
fn filtered_room(layout: Layout, rows: usize) -> usize {
    (filtered_len(layout, rows) + 32).next_multiple_of(128)
}

/// `None` where the CPU would compress most of such a file anyway.
pub(crate) fn encoding_cost(layout: Layout, compression: Compression, is_flat: bool) -> Option<CodecCost> {
    const CPU_SECONDS_A_BYTE: f64 = 0.9e-9;
    let cpu_seconds = layout.bytes() as f64 * CPU_SECONDS_A_BYTE;
    let is_small = TrialArea::of(layout, layout.height as usize).is_none();
    let is_for_gpu = compression == Compression::Fast || compression == Compression::Default && !is_flat && !is_small;
    is_for_gpu.then_some(CodecCost { bytes: layout.bytes() / 3, cpu_seconds, ..CodecCost::default() })
}

/// The device memory that encoding an image takes if it is noise, or `None` if only the CPU writes such a file.
pub(crate) fn encoding_bytes(head: &PngHead) -> Option<u64> {
    // A strip's code, header and descriptions, the alignment of the group's tables, and its trial.
    const FIXED: usize = 6144 + TrialArea::MAX_BYTES;
    let of_strip =
        |rows: Range<usize>| filtered_room(head.layout, rows.len()) * 33 / 16 + head.layout.row_bytes() + FIXED;
    head.is_for_gpu.then(|| head.strips().map(|rows| of_strip(rows) as u64).sum())
}

/// What came down for a strip: its IDAT chunk, or for the host the row above it and its own.
struct StripResult {
    place: Range<usize>,
    rows: usize,
    /// The Adler-32 of a chunk's inflated data.
    checksum: Option<u32>,
}

/// The strips of a group's files, on their way to the host.
pub(crate) struct CodedPngs {
    buffer: PinnedBuffer,
    files: Vec<(Layout, Vec<StripResult>)>,
}

impl CodedPngs {
    /// Waits for the copy.
    pub fn files(&mut self) -> Result<Vec<CodedPng<'_>>> {
        let bytes = &*self.buffer.bytes()?;
        Ok(self.files.iter().map(|(layout, strips)| CodedPng { bytes, layout: *layout, strips }).collect())
    }
}

/// One file of a group.
#[derive(Clone, Copy)]
pub(crate) struct CodedPng<'a> {
    bytes: &'a [u8],
    layout: Layout,
    strips: &'a [StripResult],
}

impl<'a> CodedPng<'a> {
    pub fn has_host_strips(&self) -> bool {
        self.strips.iter().any(|strip| strip.checksum.is_none())
    }

    /// All of the file that follows its head. This compresses the strips that were left to the host.
    pub fn parts(&self) -> Result<Vec<Cow<'a, [u8]>>> {
        let (mut parts, mut checksum, layout) = (Vec::new(), 1, self.layout);
        for strip in self.strips {
            let bytes = &self.bytes[strip.place.clone()];
            let (chunk, own) = match strip.checksum {
                Some(own) => (Cow::Borrowed(bytes), own),
                None => {
                    let ((above, rows), mut chunk) = (bytes.split_at(layout.row_bytes()), Vec::new());
                    let compressed = Strip { layout, indexed: false, above, rows }.compress(Compression::Default)?;
                    chunks::write(&mut chunk, *b"IDAT", &compressed.bytes)?;
                    (Cow::Owned(chunk), compressed.checksum)
                }
            };
            parts.push(chunk);
            checksum = zlib_rs::adler32::adler32_combine(checksum, own, filtered_len(layout, strip.rows) as u64);
        }
        let mut tail = Vec::new();
        write::write_tail(checksum, &mut tail)?;
        parts.push(Cow::Owned(tail));
        Ok(parts)
    }
}

/// One strip of a group.
struct GroupStrip<'a> {
    surface: &'a Surface,
    head: &'a PngHead,
    rows: Range<usize>,
}

impl GroupStrip<'_> {
    fn entry(&self) -> StripEntry {
        let layout = self.head.layout;
        StripEntry::new(self.surface, [0, self.rows.start], layout.resized(layout.width, self.rows.len() as u32))
    }

    fn trial(&self) -> Option<TrialArea> {
        TrialArea::of(self.head.layout, self.rows.len()).filter(|_| self.head.compression == Compression::Default)
    }
}

/// Encodes images, each for a head that [`encoding_bytes`] takes. It waits for the strips' trials, and for their sizes.
///
/// Gives `None` if the lane has no room for the files.
pub(crate) fn encode(lane: &mut Lane, images: &[(Surface, &PngHead)]) -> Result<Option<CodedPngs>> {
    let mut strips = Vec::new();
    for (surface, head) in images {
        assert!(head.is_for_gpu && surface.layout.size() == head.layout.size());
        assert_eq!(surface.layout.pixel_bytes(), head.layout.pixel_bytes());
        strips.extend(head.strips().map(|rows| GroupStrip { surface, head, rows }));
    }
    let are_coded_here = choose(lane, &strips)?;
    let coded = Vec::from_iter(strips.iter().zip(&are_coded_here).filter_map(|(strip, &here)| here.then_some(strip)));
    let mut table = describe(lane, &coded)?;
    lane.launch(FILTER, [coded.len(), ROW_BLOCKS], ROW_THREADS, &table)?;
    lane.launch(PLAN, [coded.len(), 1], STRIP_THREADS, &table)?;
    let mut outcomes = lane.read(table.outcomes, coded.len())?.into_iter();

    let (mut results, mut chunk_starts, mut for_host, mut len) = (Vec::new(), Vec::new(), Vec::new(), 0);
    for (strip, is_coded_here) in strips.iter().zip(are_coded_here) {
        let (start, rows, outcome) = (len, strip.rows.len(), is_coded_here.then(|| outcomes.next()).flatten());
        if let Some(outcome) = outcome {
            chunk_starts.push(start as u64);
            len += outcome.chunk_bytes as usize;
        } else {
            for_host.push((strip.entry(), start as u64));
            len += (1 + rows) * strip.head.layout.row_bytes();
        }
        results.push(StripResult { place: start..len, rows, checksum: outcome.map(|outcome| outcome.checksum) });
    }
    table.starts = lane.table(&chunk_starts)?;
    table.output = match lane.reserve(len) {
        Err(_) if lane.ran_short() => return Ok(None),
        output => output?,
    };
    lane.launch(WRITE, [coded.len(), 1], STRIP_THREADS, &table)?;
    pack_rows(lane, for_host, table.output)?;
    let (mut buffer, mut results) = (lane.pinned(len)?, results.into_iter());
    lane.receive(table.output, &mut buffer, 0..len)?;
    let files = images.iter().map(|(_, head)| (head.layout, results.by_ref().take(head.strips().count()).collect()));
    Ok(Some(CodedPngs { buffer, files: files.collect() }))
}

/// Whether the host would give each strip the recipe that the GPU follows.
fn choose(lane: &mut Lane, strips: &[GroupStrip]) -> Result<Vec<bool>> {
    let (mut areas, mut len) = (Vec::new(), 0);
    for (strip, area) in strips.iter().filter_map(|strip| Some((strip, strip.trial()?))) {
        areas.push((StripEntry::new(strip.surface, [area.left, strip.rows.start + area.top], area.layout), len as u64));
        len += area.bytes();
    }
    let packed = lane.reserve(len)?;
    pack_rows(lane, areas, packed)?;
    let copies = lane.read(packed, len)?;
    let mut unjudged = &copies[..];
    let is_for_gpu = |strip: &GroupStrip| match strip.trial() {
        Some(area) => Ok(area.judge(unjudged.split_off(..area.bytes()).unwrap_or_default())? == FOR_PHOTOGRAPHS),
        None => Ok(strip.head.compression == Compression::Fast),
    };
    strips.iter().map(is_for_gpu).collect()
}

/// Copies the row above each area, and then its own, to the given place in `output`.
fn pack_rows(lane: &mut Lane, areas: Vec<(StripEntry, u64)>, output: DevicePtr<u8>) -> Result<()> {
    let (entries, starts): (Vec<_>, Vec<_>) = areas.into_iter().unzip();
    let table =
        StripTable { strips: lane.table(&entries)?, starts: lane.table(&starts)?, output, ..Zeroable::zeroed() };
    lane.launch(PACK_ROWS, [entries.len(), ROW_BLOCKS], ROW_THREADS, &table)
}

/// A table that lacks only its output.
fn describe(lane: &mut Lane, strips: &[&GroupStrip]) -> Result<StripTable> {
    let room = |strip: &&GroupStrip| filtered_room(strip.head.layout, strip.rows.len());
    let (mut entries, mut filtered) = (Vec::new(), lane.reserve(strips.iter().map(room).sum())?);
    for strip in strips {
        entries.push(StripEntry { filtered, ..strip.entry() });
        filtered = filtered.add(room(strip));
    }
    Ok(StripTable {
        strips: lane.table(&entries)?,
        codes: lane.reserve(entries.len() * SYMBOLS)?,
        outcomes: lane.reserve(entries.len())?,
        ..StripTable::zeroed()
    })
}
