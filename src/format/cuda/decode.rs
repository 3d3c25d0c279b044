//! Decodes a group of files of any formats.

use crate::backend::cuda::{DevicePtr, Lane, PinnedBuffer, Surface};
use crate::error::Result;
use crate::format::jpeg::cuda::{self as jpeg, GpuScan};
use crate::format::netpbm::cuda::{self as netpbm, RawRows};
use crate::format::png::cuda::{self as png, PngStream};
use crate::image::Layout;

/// The coded pixels of a file that the GPU takes.
pub(crate) enum GpuSource<'a> {
    Jpeg(GpuScan<'a>),
    Png(PngStream<'a>),
    Netpbm(RawRows<'a>),
}

impl GpuSource<'_> {
    /// Of the decoded image.
    fn layout(&self) -> Layout {
        match self {
            Self::Jpeg(scan) => scan.layout(),
            Self::Png(stream) => stream.layout,
            Self::Netpbm(rows) => rows.layout,
        }
    }

    /// The most device memory that decoding takes, the decoded image included.
    pub fn device_bytes(&self) -> u64 {
        let working = match self {
            Self::Jpeg(scan) => scan.working_bytes(),
            Self::Png(stream) => stream.working_bytes(),
            Self::Netpbm(rows) => netpbm::working_bytes(rows.layout),
        };
        (working + Surface::bytes_for(self.layout())) as u64
    }
}

/// Where a codec leaves what it makes of one file.
pub(in crate::format) struct GpuTarget<'a> {
    pub surface: Surface,
    /// A kernel sets this if it doubts the file.
    pub doubt: DevicePtr<u32>,
    /// The host sets this to where the coded pixels end in the file, unless it doubts them itself.
    pub coded_end: &'a mut Option<u64>,
}

/// Files whose decoding is queued.
pub(crate) struct Decoding {
    /// Each file's image. That of a doubtful file may hold anything.
    pub surfaces: Vec<Surface>,
    coded_ends: Vec<Option<u64>>,
    doubts: PinnedBuffer,
}

impl Decoding {
    /// Waits for the decoding. Gives for each file the offset where its coded pixels end, or `None` if it is doubtful:
    /// the CPU might find it damaged or give other pixels, and has to decode it.
    pub fn verdicts(&mut self) -> Result<Vec<Option<u64>>> {
        let doubts = self.doubts.bytes()?.as_chunks::<4>().0;
        Ok(self.coded_ends.iter().zip(doubts).map(|(end, &doubt)| end.filter(|_| doubt == [0; 4])).collect())
    }
}

/// Sends `sources` to the GPU and queues their decoding. It waits for nothing.
pub(crate) fn decode(lane: &mut Lane, sources: Vec<GpuSource>) -> Result<Decoding> {
    let surfaces = sources.iter().map(|source| lane.surface(source.layout())).collect::<Result<Vec<_>>>()?;
    let (doubts, mut coded_ends) = (lane.table(&vec![0_u32; sources.len()])?, vec![None; sources.len()]);
    let (mut jpegs, mut pngs, mut netpbms) = (Vec::new(), Vec::new(), Vec::new());
    for (index, (source, coded_end)) in sources.into_iter().zip(&mut coded_ends).enumerate() {
        let target = GpuTarget { surface: surfaces[index], doubt: doubts.add(index), coded_end };
        match source {
            GpuSource::Jpeg(scan) => jpegs.push((scan, target)),
            GpuSource::Png(stream) => pngs.push((stream, target)),
            GpuSource::Netpbm(rows) => netpbms.push((rows, target)),
        }
    }
    // PNGs take longest there, so they start first.
    (!pngs.is_empty()).then(|| png::decode(lane, pngs)).transpose()?;
    (!jpegs.is_empty()).then(|| jpeg::decode(lane, jpegs)).transpose()?;
    (!netpbms.is_empty()).then(|| netpbm::decode(lane, netpbms)).transpose()?;

    let mut received = lane.pinned(4 * surfaces.len())?;
    lane.receive(doubts.cast(), &mut received, 0..4 * surfaces.len())?;
    Ok(Decoding { surfaces, coded_ends, doubts: received })
}
