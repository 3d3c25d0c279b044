//! The definition of the JPEG that an image gives: a sample, a block and a bit at a time.

use super::QuantisedBlock;
use crate::format::jpeg::basis;
use crate::format::jpeg::frame::JpegFrame;
use crate::format::jpeg::head::JpegHead;
use crate::format::jpeg::tables::{HuffmanSpec, HuffmanWord, Quantiser, ZIGZAG};
use std::array::from_fn;

/// MCU by MCU.
pub(super) fn blocks(head: &JpegHead, pixels: &[u8]) -> Vec<QuantisedBlock> {
    let (frame, [across, down], mut blocks) = (&head.frame, head.frame.mcus(), Vec::<QuantisedBlock>::new());
    for mcu in 0..across * down {
        for (index, [column, row]) in frame.mcu_blocks() {
            let ([wide, tall], used) = (frame.components[index].sampling, frame.blocks(index));
            let (x, y) = (mcu % across * wide + column, mcu / across * tall + row);
            blocks.push(if x < used[0] && y < used[1] {
                let level = |row, column| sample(frame, pixels, index, 8 * x + column, 8 * y + row) - 128;
                let levels = from_fn(|row| from_fn(|column| level(row, column)));
                quantised(forward(levels), &head.quantisers[frame.components[index].quantiser])
            } else {
                QuantisedBlock::flat(blocks[blocks.len() - 1].coefficients[0])
            });
        }
    }
    blocks
}

/// Past the right edge the last pixel repeats; past the bottom, the last row of samples.
fn sample(frame: &JpegFrame, pixels: &[u8], component: usize, x: usize, y: usize) -> i32 {
    let [width, height] = frame.size;
    let at = |x: usize, y: usize| {
        let index = y.min(height - 1) * width + x.min(width - 1);
        if frame.components.len() == 1 {
            return i32::from(pixels[index]);
        }
        let [red, green, blue] = from_fn(|channel| i32::from(pixels[3 * index + channel]));
        match component {
            0 => (19595 * red + 38470 * green + 7471 * blue + 32768) >> 16,
            1 => 128 + ((32768 * blue - 11059 * red - 21709 * green + 32767) >> 16),
            _ => 128 + ((32768 * red - 27439 * green - 5329 * blue + 32767) >> 16),
        }
    };
    let (y, odd) = (y.min(frame.samples(component, 8)[1] - 1), x as i32 % 2);
    match frame.scale(component, 1).factors {
        [1, _] => at(x, y),
        [_, 1] => (at(2 * x, y) + at(2 * x + 1, y) + odd) >> 1,
        _ => (at(2 * x, 2 * y) + at(2 * x + 1, 2 * y) + at(2 * x, 2 * y + 1) + at(2 * x + 1, 2 * y + 1) + 1 + odd) >> 2,
    }
}

/// Eight times the coefficients.
fn forward(levels: [[i32; 8]; 8]) -> [[i32; 8]; 8] {
    let product = |frequency: usize, values: [i32; 8], shift: u32| {
        ((0..8).map(|index| basis::FULL[index][frequency] * values[index]).sum::<i32>() + (1 << (shift - 1))) >> shift
    };
    let between: [[i32; 8]; 8] = levels.map(|row| from_fn(|across| product(across, row, 11)));
    from_fn(|down| from_fn(|across| product(down, between.map(|row| row[across]), 15)))
}

fn quantised(eightfold: [[i32; 8]; 8], steps: &Quantiser) -> QuantisedBlock {
    let coefficients: [i16; 64] = from_fn(|place| {
        let (value, step) = (eightfold[place / 8][place % 8], 8 * i32::from(steps[place]));
        (value.signum() * ((value.abs() + step / 2) / step)) as i16
    });
    let nonzero = (1..64).map(|index| u64::from(coefficients[usize::from(ZIGZAG[index])] != 0) << index).sum();
    QuantisedBlock { coefficients, nonzero }
}

/// The coded data of a baseline file.
pub(super) fn baseline_scan(frame: &JpegFrame, blocks: &[QuantisedBlock]) -> Vec<u8> {
    let by_symbol = |spec: HuffmanSpec| -> [HuffmanWord; 256] {
        from_fn(|symbol| spec.words().find(|word| usize::from(word.symbol) == symbol).unwrap_or_default())
    };
    let (dc, ac) = (HuffmanSpec::STANDARD_DC.map(by_symbol), HuffmanSpec::STANDARD_AC.map(by_symbol));
    let (mut out, mut last_dc) = (StuffedBytes::default(), [0; 3]);
    let components: Vec<usize> = frame.mcu_blocks().map(|(component, _)| component).collect();
    for (block, &component) in blocks.iter().zip(components.iter().cycle()) {
        let (dc, ac, mut zeros) = (&dc[component.min(1)], &ac[component.min(1)], 0);
        out.code(dc, 0, block.coefficients[0] - last_dc[component]);
        last_dc[component] = block.coefficients[0];
        for &place in &ZIGZAG[1..] {
            match block.coefficients[usize::from(place)] {
                0 => zeros += 1,
                value => {
                    (0..zeros / 16).for_each(|_| out.code(ac, 15, 0));
                    out.code(ac, zeros % 16, value);
                    zeros = 0;
                }
            }
        }
        if zeros > 0 {
            out.code(ac, 0, 0);
        }
    }
    while out.count > 0 {
        out.bits(1, 1);
    }
    out.bytes
}

#[derive(Default)]
struct StuffedBytes {
    bytes: Vec<u8>,
    byte: u8,
    count: u32,
}

impl StuffedBytes {
    fn code(&mut self, words: &[HuffmanWord; 256], zeros: usize, value: i16) {
        let size = value.unsigned_abs().checked_ilog2().map_or(0, |highest| highest + 1);
        let word = words[16 * zeros + size as usize];
        self.bits(word.code, word.len);
        self.bits(if value < 0 { value - 1 } else { value } as u32, size);
    }

    fn bits(&mut self, bits: u32, count: u32) {
        for bit in (0..count).rev() {
            (self.byte, self.count) = (self.byte << 1 | (bits >> bit & 1) as u8, (self.count + 1) % 8);
            match (self.count, self.byte) {
                (0, 0xff) => self.bytes.extend([0xff, 0]),
                (0, byte) => self.bytes.push(byte),
                _ => {}
            }
        }
    }
}
