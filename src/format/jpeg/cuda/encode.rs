//! Encodes a group of images on the GPU. The structs mirror `kernels/jpeg_picture.cuh`.

use crate::backend::cuda::{BlockRuns, CudaKernel, DevicePtr, Lane, SUM_THREADS, Surface};
use crate::error::Result;
use crate::format::cuda::{CodecCost, CodedGroup};
use crate::format::jpeg::head::JpegHead;
use crate::format::jpeg::tables::{HuffmanSpec, Quantiser, ZIGZAG};
use crate::image::Layout;
use bytemuck::{Pod, Zeroable};
use std::sync::LazyLock;

const CODE: CudaKernel<Album> = CudaKernel::new("jpeg_code", "jpeg_code");
const SUM: CudaKernel<SumArguments> = CudaKernel::new("jpeg_join", "jpeg_sum");
const MEASURE: CudaKernel<Album> = CudaKernel::new("jpeg_join", "jpeg_measure");
const WRITE: CudaKernel<Album> = CudaKernel::new("jpeg_join", "jpeg_write");

/// One for each block of a piece, and of the MCU before it.
const CODE_THREADS: usize = 192;
const JOIN_THREADS: usize = 64;
/// Within these a group's words are counted in 32 bits, and its bytes too, even if every one is stuffed.
const MAX_BLOCKS: usize = 1 << 26;
const MAX_POOL_WORDS: usize = (1 << 29) - 1;

/// For luma and chroma: the codes of the AC symbols, then of the DC sizes, as `kernels/jpeg_code.cu` describes them.
static CODES: LazyLock<[[u32; 272]; 2]> = LazyLock::new(|| {
    [0, 1].map(|table| {
        let mut codes = [0; 272];
        for (first, spec) in [(0, HuffmanSpec::STANDARD_AC[table]), (256, HuffmanSpec::STANDARD_DC[table])] {
            for word in spec.words() {
                let size = u32::from(word.symbol & 15);
                codes[first + usize::from(word.symbol)] = word.code << size << 5 | (word.len + size);
            }
        }
        codes
    })
});

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct PictureEntry {
    pixels: DevicePtr<u8>,
    divisors: DevicePtr<[u32; 2]>,
    pitch: u32,
    size: [u32; 2],
    components: u32,
    luma_sampling: [u32; 2],
    mcu_columns: u32,
    mcus: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Album {
    pictures: DevicePtr<PictureEntry>,
    runs: BlockRuns,
    codes: DevicePtr<u32>,
    pool: DevicePtr<u32>,
    piece_words: DevicePtr<u32>,
    piece_bits: DevicePtr<u32>,
    piece_bytes: DevicePtr<u32>,
    output: DevicePtr<u8>,
    report: DevicePtr<u32>,
    pool_words: u32,
    output_bytes: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct SumArguments {
    values: DevicePtr<u32>,
    count: u64,
}

/// How much work and room an image is.
struct CodingNeeds {
    blocks: usize,
    pieces: usize,
    pool_words: usize,
}

impl CodingNeeds {
    fn of(head: &JpegHead) -> Self {
        let mcus: usize = head.frame.mcus().iter().product();
        let mcu_blocks: usize = head.frame.components.iter().map(|each| each.sampling[0] * each.sampling[1]).sum();
        let (blocks, pieces) = (mcus * mcu_blocks, mcus.div_ceil(CODE_THREADS / mcu_blocks - 1));
        // 20 words a block at quality 100, and 7 at 75: some times what photographs take, and less than noise.
        let steps: usize = head.quantisers[0].iter().map(|&step| usize::from(step)).sum();
        Self { blocks, pieces, pool_words: blocks * (4 + 128 / steps.isqrt()) + 2 * pieces }
    }
}

pub(crate) fn encoding_cost(layout: Layout) -> CodecCost {
    const CPU_SECONDS_A_PIXEL: f64 = 2.5e-9;
    let cpu_seconds = layout.pixels() as f64 * CPU_SECONDS_A_PIXEL;
    CodecCost { bytes: layout.bytes() / 6, cpu_seconds, ..CodecCost::default() }
}

/// The device memory that encoding an image usually takes, or `None` if only the CPU writes such a file.
pub(crate) fn encoding_bytes(head: &JpegHead) -> Option<u64> {
    // Tables, descriptions and alignment.
    const FIXED: usize = 8192;
    let needs = CodingNeeds::of(head);
    (!head.frame.progressive && needs.blocks <= MAX_BLOCKS)
        .then_some((8 * needs.pool_words + 12 * needs.pieces + FIXED) as u64)
}

/// Encodes images of 8-bit grey or RGB, each for a head that [`encoding_bytes`] takes. It waits for their sizes.
///
/// Images that outgrow the usual room are coded again with more. Gives `None` if the lane has not that much.
pub(crate) fn encode(lane: &mut Lane, images: &[(Surface, &JpegHead)]) -> Result<Option<CodedGroup>> {
    let needs: Vec<_> = images.iter().map(|(_, head)| CodingNeeds::of(head)).collect();
    if needs.iter().map(|needs| needs.blocks).sum::<usize>() > MAX_BLOCKS {
        return Ok(None);
    }
    let (mut album, pieces) = describe(lane, images, &needs)?;
    let usual_words = needs.iter().map(|needs| needs.pool_words).sum::<usize>().min(MAX_POOL_WORDS);
    let mut report = attempt(lane, &mut album, pieces, usual_words, 4 * usual_words)?;
    let words = report[0] as usize;
    if words > usual_words || report[1..].last() > Some(&album.output_bytes) {
        if words > MAX_POOL_WORDS {
            return Ok(None);
        }
        report = match attempt(lane, &mut album, pieces, words, 8 * words) {
            Err(_) if lane.ran_short() => return Ok(None),
            report => report?,
        };
    }
    CodedGroup::receive(lane, album.output, report.split_off(1)).map(Some)
}

/// Half of each divisor, and 2^32 over it rounded up, with which a product's high word is the exact quotient.
fn divisors(steps: &Quantiser) -> [[u32; 2]; 64] {
    ZIGZAG.map(|place| 8 * u32::from(steps[usize::from(place)])).map(|divisor| [divisor / 2, u32::MAX / divisor + 1])
}

/// An album that lacks only its room, and its number of pieces.
fn describe(lane: &mut Lane, images: &[(Surface, &JpegHead)], needs: &[CodingNeeds]) -> Result<(Album, usize)> {
    let (mut entries, mut sent) = (Vec::with_capacity(images.len()), Vec::new());
    for (surface, JpegHead { frame, quantisers, .. }) in images {
        if !sent.iter().any(|&(known, _)| known == quantisers) {
            sent.push((quantisers, lane.table(quantisers.each_ref().map(divisors).as_flattened())?));
        }
        let ([columns, rows], layout) = (frame.mcus(), surface.layout);
        assert_eq!((frame.size, frame.components.len()), (layout.size().map(|side| side as usize), layout.channels));
        entries.push(PictureEntry {
            pixels: surface.data,
            divisors: sent.iter().find(|&&(known, _)| known == quantisers).expect("they were sent").1,
            pitch: surface.pitch as u32,
            size: [layout.width, layout.height],
            components: layout.channels as u32,
            luma_sampling: frame.components[0].sampling.map(|blocks| blocks as u32),
            mcu_columns: columns as u32,
            mcus: (columns * rows) as u32,
        });
    }
    let (runs, pieces) = BlockRuns::new(lane, needs.iter().map(|needs| needs.pieces))?;
    let album = Album {
        pictures: lane.table(&entries)?,
        runs,
        codes: lane.table(CODES.as_flattened())?,
        piece_words: lane.reserve(pieces)?,
        piece_bits: lane.reserve(pieces + 1)?,
        piece_bytes: lane.reserve(pieces + 1)?,
        ..Album::zeroed()
    };
    Ok((album, pieces))
}

/// Codes the album in that much room. Gives the words that the pool needs, then where each file ends if it had them.
fn attempt(lane: &mut Lane, album: &mut Album, pieces: usize, words: usize, bytes: usize) -> Result<Vec<u32>> {
    let reported = 1 + album.runs.files as usize;
    (album.report, album.pool, album.output) = (lane.zeroed(reported)?, lane.reserve(words)?, lane.reserve(bytes)?);
    (album.pool_words, album.output_bytes) = (words as u32, bytes as u32);
    let sum =
        |lane: &mut Lane, values| lane.launch(SUM, [1, 1], SUM_THREADS, &SumArguments { values, count: pieces as u64 });
    lane.launch(CODE, [pieces, 1], CODE_THREADS, album)?;
    sum(lane, album.piece_bits)?;
    lane.launch(MEASURE, [pieces, 1], JOIN_THREADS, album)?;
    sum(lane, album.piece_bytes)?;
    lane.launch(WRITE, [pieces, 1], JOIN_THREADS, album)?;
    lane.read(album.report, reported)
}
