//! libjpeg's sequence of progressive scans, each with Huffman tables made for it.

use super::QuantisedBlock;
use super::bits::{ScanBits, value_bits};
use crate::error::Result;
use crate::format::code_lengths::code_lengths;
use crate::format::jpeg::frame::{JpegFrame, ScanHeader};
use crate::format::jpeg::head::{put_huffman, put_scan, scan_component};
use crate::format::jpeg::tables::{HuffmanSpec, HuffmanWord, ZIGZAG};
use crate::format::strips::Sink;
use rayon::prelude::*;

/// The component, or all; the band; whether it refines; its lowest bit.
type ScanPlan = (Option<usize>, [usize; 2], bool, u8);

/// Grey leaves out the scans of chroma.
const SCANS: [ScanPlan; 10] = [
    (None, [0, 0], false, 1),
    (Some(0), [1, 5], false, 2),
    (Some(2), [1, 63], false, 1),
    (Some(1), [1, 63], false, 1),
    (Some(0), [6, 63], false, 2),
    (Some(0), [1, 63], true, 1),
    (None, [0, 0], true, 0),
    (Some(2), [1, 63], true, 0),
    (Some(1), [1, 63], true, 0),
    (Some(0), [1, 63], true, 0),
];

/// Fewer blocks are not worth waking threads for.
const MIN_BLOCKS_FOR_THREADS: usize = 8 << 10;

/// The most blocks that one code can end.
const MAX_ENDED_BLOCKS: u32 = 0x7fff;

/// `blocks` come MCU by MCU.
pub(super) fn write_scans(frame: &JpegFrame, blocks: &[QuantisedBlock], out: &mut dyn Sink) -> Result<()> {
    let count = frame.components.len();
    let coded = |(only, band, refines, low_bit): ScanPlan| {
        let components = (0..count).filter(|&index| only.is_none_or(|only| only == index)).map(scan_component);
        let scan = ScanHeader { components: components.collect(), band, refines, low_bit };
        if scan.components.is_empty() { Vec::new() } else { coded_scan(frame, &scan, blocks) }
    };
    let scans: Vec<Vec<u8>> = match blocks.len() {
        ..MIN_BLOCKS_FOR_THREADS => SCANS.map(coded).into(),
        _ => SCANS.into_par_iter().with_max_len(1).map(coded).collect(),
    };
    Ok(scans.iter().try_for_each(|scan| out.write_all(scan))?)
}

/// With its tables and its header.
fn coded_scan(frame: &JpegFrame, scan: &ScanHeader, blocks: &[QuantisedBlock]) -> Vec<u8> {
    let (mut counts, mut bytes) = (SymbolCounts([[0; 257]; 2]), Vec::new());
    spell(frame, scan, blocks, &mut counts);
    let mut coder = SymbolCoder { words: [[HuffmanWord::default(); 256]; 2], bits: ScanBits::default() };
    for (slot, counts) in counts.0.into_iter().enumerate().filter(|(_, counts)| *counts != [0; 257]) {
        let spec = shortest_codes(counts);
        put_huffman(&mut bytes, scan.uses_ac_tables(), slot, &spec);
        spec.words().for_each(|word| coder.words[slot][usize::from(word.symbol)] = word);
    }
    put_scan(&mut bytes, scan);
    spell(frame, scan, blocks, &mut coder);
    coder.bits.finish(&mut bytes);
    bytes
}

fn shortest_codes(mut counts: [u64; 257]) -> HuffmanSpec {
    // No code may be all ones, so the longest goes to a symbol that is then left out.
    counts[256] = 1;
    let mut lens: Vec<u8> = code_lengths(&counts, 16).into_iter().filter(|&len| len > 0).collect();
    lens.sort_unstable();
    let mut symbols: Vec<u8> = (0..=u8::MAX).filter(|&symbol| counts[usize::from(symbol)] > 0).collect();
    symbols.sort_by_key(|&symbol| std::cmp::Reverse(counts[usize::from(symbol)]));
    let mut of_each_len = [0; 16];
    lens[..symbols.len()].iter().for_each(|&len| of_each_len[usize::from(len) - 1] += 1);
    HuffmanSpec::new(of_each_len, &symbols)
}

/// A scan is spelled twice: to count its symbols, and to code them.
trait SymbolSink {
    /// A symbol of the table in `slot`, and the bits that follow it with their count.
    fn symbol(&mut self, slot: usize, symbol: u32, bits: (u32, u32));
    /// Up to 63.
    fn bits(&mut self, bits: u64, count: u32);
}

struct SymbolCounts([[u64; 257]; 2]);

impl SymbolSink for SymbolCounts {
    fn symbol(&mut self, slot: usize, symbol: u32, _: (u32, u32)) {
        self.0[slot][symbol as usize] += 1;
    }

    fn bits(&mut self, _: u64, _: u32) {}
}

struct SymbolCoder {
    words: [[HuffmanWord; 256]; 2],
    bits: ScanBits,
}

impl SymbolSink for SymbolCoder {
    #[inline(always)]
    fn symbol(&mut self, slot: usize, symbol: u32, (bits, count): (u32, u32)) {
        let word = self.words[slot][symbol as usize];
        self.bits.put((word.code << count | bits).into(), word.len + count);
    }

    #[inline(always)]
    fn bits(&mut self, bits: u64, count: u32) {
        if count > 32 {
            self.bits.put(bits >> 32, count - 32);
        }
        self.bits.put((bits as u32).into(), count.min(32));
    }
}

fn spell(frame: &JpegFrame, scan: &ScanHeader, blocks: &[QuantisedBlock], sink: &mut impl SymbolSink) {
    let components: Vec<usize> = frame.mcu_blocks().map(|(component, _)| component).collect();
    if scan.band[0] == 0 {
        let mut last = [0; 3];
        for (block, &component) in blocks.iter().zip(components.iter().cycle()) {
            let dc = i32::from(block.coefficients[0]) >> scan.low_bit;
            let (bits, size) = value_bits(dc - std::mem::replace(&mut last[component], dc));
            if scan.refines { sink.bits(dc as u64 & 1, 1) } else { sink.symbol(component.min(1), size, (bits, size)) }
        }
        return;
    }
    let (index, mcus_across) = (scan.components[0].index, frame.mcus()[0]);
    let ([wide, tall], [across, down]) = (frame.components[index].sampling, frame.blocks(index));
    let start = components.partition_point(|&component| component < index);
    let mut speller = BandSpeller { sink, scan, slot: scan.components[0].ac, ended_blocks: 0, waiting: Vec::new() };
    for y in 0..down {
        let mcus = blocks[y / tall * mcus_across * components.len()..].chunks(components.len());
        let line = mcus.flat_map(|mcu| &mcu[start + y % tall * wide..][..wide]);
        line.take(across).for_each(|block| speller.block(block));
    }
    speller.end_blocks();
}

struct BandSpeller<'a, S> {
    sink: &'a mut S,
    scan: &'a ScanHeader,
    slot: usize,
    /// Those whose ends wait to be coded together.
    ended_blocks: u32,
    /// Their last corrections, which follow that code.
    waiting: Vec<(u64, u32)>,
}

impl<S: SymbolSink> BandSpeller<'_, S> {
    fn block(&mut self, block: &QuantisedBlock) {
        let ScanHeader { band: [first, last], refines, low_bit, .. } = *self.scan;
        let value = |index: u32| i32::from(block.coefficients[usize::from(ZIGZAG[index as usize])]);
        // Those that this scan is the first to give, and those that it corrects by one bit.
        let (mut new, mut known, mut corrections) = (0_u64, 0_u64, 0_u64);
        let mut left = block.nonzero & u64::MAX << first & u64::MAX >> (63 - last);
        while left != 0 {
            let (index, magnitude) = (left.trailing_zeros(), value(left.trailing_zeros()).abs() >> low_bit);
            let is_known = u64::from(refines && magnitude > 1);
            (known, new) = (known | is_known << index, new | (u64::from(magnitude > 0) - is_known) << index);
            (corrections, left) = (corrections << is_known | magnitude as u64 & is_known, left & (left - 1));
        }
        let mut uncorrected = known.count_ones();
        let mut corrections_in = |passed: u64| {
            let count = (known & passed).count_ones();
            uncorrected -= count;
            (corrections >> uncorrected & ((1 << count) - 1), count)
        };
        let mut ahead = u64::MAX << first & u64::MAX >> (63 - last);
        if new != 0 {
            self.end_blocks();
        }
        while new != 0 {
            let mut index = new.trailing_zeros();
            let mut zeros = ahead & !known & ((1 << index) - 1);
            if zeros.count_ones() < 16 {
                let (bits, size) = value_bits(value(index) / (1 << low_bit));
                self.sink.symbol(self.slot, zeros.count_ones() << 4 | size, (bits, size));
                new &= new - 1;
            } else {
                (0..15).for_each(|_| zeros &= zeros - 1);
                index = zeros.trailing_zeros();
                self.sink.symbol(self.slot, 0xf0, (0, 0));
            }
            let passed = ahead & u64::MAX >> (63 - index);
            if refines {
                let (bits, count) = corrections_in(passed);
                self.sink.bits(bits, count);
            }
            ahead &= !passed;
        }
        if ahead != 0 {
            self.waiting.extend((known & ahead != 0).then(|| corrections_in(ahead)));
            self.ended_blocks += 1;
            if self.ended_blocks == MAX_ENDED_BLOCKS {
                self.end_blocks();
            }
        }
    }

    fn end_blocks(&mut self) {
        if let Some(size) = self.ended_blocks.checked_ilog2() {
            self.sink.symbol(self.slot, size << 4, (std::mem::take(&mut self.ended_blocks) - (1 << size), size));
            self.waiting.drain(..).for_each(|(bits, count)| self.sink.bits(bits, count));
        }
    }
}
