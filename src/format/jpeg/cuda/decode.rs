//! Queues the decoding of a group of files. The structs mirror `kernels/jpeg_file.cuh`.

use super::GpuScan;
use super::lookup::LookupTables;
use super::unstuff::unstuff;
use crate::backend::cuda::{BlockRuns, CudaKernel, DevicePtr, Lane, SUM_THREADS};
use crate::error::Result;
use crate::format::cuda::GpuTarget;
use crate::format::jpeg::tables::ZIGZAG;
use bytemuck::{Pod, Zeroable};

const SYNCHRONISE: CudaKernel<SynchroniseArguments> = CudaKernel::new("jpeg_entropy", "jpeg_synchronise");
const MEND: CudaKernel<FileGroup> = CudaKernel::new("jpeg_entropy", "jpeg_mend");
const INDEX: CudaKernel<FileGroup> = CudaKernel::new("jpeg_entropy", "jpeg_index");
const SUM_DC: CudaKernel<FileGroup> = CudaKernel::new("jpeg_entropy", "jpeg_sum_dc");
const TRANSFORM: CudaKernel<FileGroup> = CudaKernel::new("jpeg_pixels", "jpeg_transform");
const COLOUR: CudaKernel<FileGroup> = CudaKernel::new("jpeg_pixels", "jpeg_colour");

/// In a thread block, of which each takes a share of the bits, or a block.
const THREADS: usize = 128;
const COLOUR_TILE: [u32; 2] = [128, 32];
/// Kernels read this far past a scan.
const READ_AHEAD: usize = 16;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct PlaneEntry {
    samples: DevicePtr<u8>,
    steps: DevicePtr<u32>,
    pitch: u32,
    side: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct FileEntry {
    words: DevicePtr<u8>,
    interval_ends: DevicePtr<u32>,
    tables: [DevicePtr<u16>; 6],
    entries: DevicePtr<u64>,
    exits: DevicePtr<u64>,
    tallies: DevicePtr<u32>,
    starts: DevicePtr<u64>,
    doubt: DevicePtr<u32>,
    planes: [PlaneEntry; 3],
    pixels: DevicePtr<u8>,
    pitch: u32,
    size: [u32; 2],
    components: u32,
    shares: u32,
    share_bits: u32,
    intervals: u32,
    interval_mcus: u32,
    mcu_columns: u32,
    mcus: u32,
    luma_sampling: [u32; 2],
    chroma_size: [u32; 2],
    doubles_chroma: [u32; 2],
    smooth: u32,
    padding: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct FileGroup {
    files: DevicePtr<FileEntry>,
    runs: BlockRuns,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct SynchroniseArguments {
    group: FileGroup,
    shifted: u64,
}

/// Where a file's parts lie among those of its group.
struct PackedFile {
    byte: usize,
    bits: usize,
    intervals: usize,
    /// Among the numbers: its steps, then the ends of its intervals.
    number: usize,
    tables: [usize; 6],
    coded_end: Option<u64>,
}

/// What is sent for a group, but for the bits.
#[derive(Default)]
struct GroupPacker<'a> {
    bytes: usize,
    numbers: Vec<u32>,
    lookup: LookupTables<'a>,
}

/// Where that lies on the device.
struct SentGroup {
    bytes: DevicePtr<u8>,
    numbers: DevicePtr<u32>,
    lookup: DevicePtr<u16>,
}

fn room_for(bytes: usize) -> usize {
    bytes.next_multiple_of(4) + READ_AHEAD
}

impl<'a> GroupPacker<'a> {
    fn pack(&mut self, scan: &GpuScan<'a>, pinned: &mut [u8]) -> PackedFile {
        let (header, byte, number) = (scan.header, self.bytes, self.numbers.len());
        let mut tables = [0; 6];
        for (index, component) in header.scan.components.iter().enumerate() {
            const CHECKED: &str = "the parser has checked the scan's tables";
            let steps = header.tables.quantisers[header.frame.components[index].quantiser].as_ref().expect(CHECKED);
            self.numbers.extend(ZIGZAG.map(|place| u32::from(steps[usize::from(place)]) << 16 | u32::from(place)));
            tables[2 * index] = self.lookup.start_of(header.tables.dc[component.dc].as_ref().expect(CHECKED), false);
            tables[2 * index + 1] = self.lookup.start_of(header.tables.ac[component.ac].as_ref().expect(CHECKED), true);
        }
        let unstuffed = unstuff(scan.coded, scan.intervals(), &mut pinned[byte..]);
        // A file with wrong markers keeps its place, with no bits.
        let ends = unstuffed.as_ref().map_or(&[0][..], |found| &found.interval_ends);
        let (bits, intervals) = (ends[ends.len() - 1] as usize, ends.len());
        self.numbers.extend(ends);
        self.bytes += room_for(bits / 8);
        let coded_end = unstuffed.map(|found| header.coded_start + found.marker_at as u64);
        PackedFile { byte, bits, intervals, number, tables, coded_end }
    }
}

/// Reserves what the kernels work in.
fn entry(lane: &mut Lane, scan: &GpuScan, file: &PackedFile, sent: &SentGroup, target: GpuTarget) -> Result<FileEntry> {
    let GpuTarget { surface: image, doubt, coded_end } = target;
    *coded_end = file.coded_end;
    let (frame, components, share_bits) = (&scan.header.frame, scan.components(), scan.share_bits(file.bits));
    // The last share also holds the end.
    let shares = file.bits / share_bits + 1;
    let mut planes = [PlaneEntry::zeroed(); 3];
    for (component, plane) in planes[..components].iter_mut().enumerate() {
        let [pitch, rows] = scan.plane_size(component);
        *plane = PlaneEntry {
            samples: lane.reserve(pitch * rows)?,
            steps: sent.numbers.add(file.number + 64 * component),
            pitch: pitch as u32,
            side: frame.scale(component, scan.reduction).side as u32,
        };
    }
    let chroma = frame.scale(components - 1, scan.reduction);
    Ok(FileEntry {
        words: sent.bytes.add(file.byte),
        interval_ends: sent.numbers.add(file.number + 64 * components),
        tables: file.tables.map(|start| sent.lookup.add(start)),
        entries: lane.reserve(shares)?,
        exits: lane.reserve(shares)?,
        tallies: lane.reserve(4 * (shares + 1))?,
        starts: lane.reserve(scan.blocks())?,
        doubt,
        planes,
        pixels: image.data,
        pitch: image.pitch as u32,
        size: [image.layout.width, image.layout.height],
        components: components as u32,
        shares: shares as u32,
        share_bits: share_bits as u32,
        intervals: file.intervals as u32,
        interval_mcus: scan.interval_mcus() as u32,
        mcu_columns: frame.mcus()[0] as u32,
        mcus: scan.mcus() as u32,
        luma_sampling: frame.components[0].sampling.map(|blocks| blocks as u32),
        chroma_size: chroma.samples.map(|side| side as u32),
        doubles_chroma: chroma.factors.map(|factor| (factor == 2).into()),
        smooth: chroma.triangle.into(),
        padding: 0,
    })
}

/// Sends `files` to the GPU and queues their decoding.
pub(in crate::format) fn decode(lane: &mut Lane, files: Vec<(GpuScan, GpuTarget)>) -> Result<()> {
    let (scans, targets): (Vec<_>, Vec<_>) = files.into_iter().unzip();
    let mut pinned = lane.pinned(scans.iter().map(|scan| room_for(scan.coded.len())).sum())?;
    let (mut packer, room) = (GroupPacker::default(), pinned.bytes()?);
    let packed: Vec<_> = scans.iter().map(|scan| packer.pack(scan, room)).collect();
    let bytes = lane.reserve(packer.bytes)?;
    lane.send(&mut pinned, 0..packer.bytes, bytes)?;

    let sent = SentGroup { bytes, numbers: lane.table(&packer.numbers)?, lookup: lane.table(&packer.lookup.entries)? };
    let files = scans.iter().zip(&packed).zip(targets);
    let entries =
        files.map(|((scan, file), target)| entry(lane, scan, file, &sent, target)).collect::<Result<Vec<_>>>()?;
    launch(lane, &scans, &entries)
}

fn launch(lane: &mut Lane, scans: &[GpuScan], entries: &[FileEntry]) -> Result<()> {
    let files = lane.table(entries)?;
    let mut group = |counts: &mut dyn Iterator<Item = usize>| {
        BlockRuns::new(lane, counts).map(|(runs, total)| (FileGroup { files, runs }, [total, 1]))
    };
    let transforms = |scan: &GpuScan| (0..scan.components()).map(|index| scan.blocks_of(index).div_ceil(THREADS)).sum();
    let tiles = |file: &FileEntry| (0..2).map(|axis| file.size[axis].div_ceil(COLOUR_TILE[axis]) as usize).product();
    let (by_shares, stretches) = group(&mut entries.iter().map(|file| (file.shares as usize).div_ceil(THREADS)))?;
    let (by_blocks, transforms) = group(&mut scans.iter().map(transforms))?;
    let (by_tiles, tiles) = group(&mut entries.iter().map(tiles))?;

    let has_joints = stretches[0] > scans.len();
    for shifted in 0..=has_joints.into() {
        lane.launch(SYNCHRONISE, stretches, THREADS, &SynchroniseArguments { group: by_shares, shifted })?;
    }
    lane.launch(MEND, [scans.len(), 1], SUM_THREADS, &by_shares)?;
    lane.launch(INDEX, stretches, THREADS, &by_shares)?;
    lane.launch(SUM_DC, [scans.len(), 3], SUM_THREADS, &by_shares)?;
    lane.launch(TRANSFORM, transforms, THREADS, &by_blocks)?;
    lane.launch(COLOUR, tiles, THREADS, &by_tiles)
}
