//! Storing random samples in any of TIFF's ways.

use crate::*;
use std::io::Cursor;

pub const PACK_BITS: u16 = 32773;
pub const LZW: u16 = 5;
pub const DEFLATE: u16 = 8;
pub const ZSTANDARD: u16 = 50000;

#[derive(Clone, Copy, Debug)]
pub enum Cut {
    Strips(usize),
    Tiles(usize, usize),
}

#[derive(Clone, Copy, Debug)]
pub struct Recipe {
    pub width: usize,
    pub height: usize,
    pub samples: usize,
    pub bits: usize,
    /// 1 for unsigned, 2 for signed, 3 for float.
    pub format: u16,
    pub cut: Cut,
    pub planar: bool,
    pub compression: u16,
    pub predictor: u16,
    pub lowest_bit_first: bool,
    pub big_endian: bool,
    pub big_tiff: bool,
}

impl Recipe {
    pub const GREY: Self = Self {
        width: 37,
        height: 23,
        samples: 1,
        bits: 8,
        format: 1,
        cut: Cut::Strips(5),
        planar: false,
        compression: 1,
        predictor: 1,
        lowest_bit_first: false,
        big_endian: false,
        big_tiff: false,
    };

    /// A sample's stored bits, and the level that it must be read as. Runs give the compressions something to do.
    fn sample(&self, x: usize, y: usize, sample: usize) -> (u64, f32) {
        let x = if y % 3 == 1 { x / 9 } else { x };
        let number = random(((y * 1_000_003 + x) * 11 + sample) as u64)();
        let (stored, eighths) = (number >> (64 - self.bits), f32::from(number as i8) / 8.0);
        let scaled = |full: u64| ((2 * stored * full + (1 << self.bits) - 1) / ((2 << self.bits) - 2)) as f32;
        match (self.format, self.bits) {
            (1, ..=8) => (stored, scaled(255)),
            (1, ..=16) => (stored, scaled(65535)),
            (1, _) => (stored, stored as f64 as f32),
            (2, _) => (stored, (number as i64 >> (64 - self.bits)) as f64 as f32),
            (_, 16) => (half::f16::from_f32(eighths).to_bits().into(), eighths),
            (_, 32) => (eighths.to_bits().into(), eighths),
            _ => (f64::from(eighths).to_bits(), eighths),
        }
    }

    pub fn expected(&self) -> Vec<f32> {
        let pixels = (0..self.height).flat_map(|y| (0..self.width).map(move |x| (x, y)));
        pixels.flat_map(|(x, y)| (0..self.samples.min(4)).map(move |sample| self.sample(x, y, sample).1)).collect()
    }

    /// Grey, with any other samples as bands.
    pub fn build(&self) -> Tiff {
        let mut file = Tiff { big_endian: self.big_endian, big_tiff: self.big_tiff, ..Tiff::default() };
        let (width, height) = match self.cut {
            Cut::Strips(rows) => (self.width, rows),
            Cut::Tiles(width, height) => (width, height),
        };
        let interleaved = if self.planar { 1 } else { self.samples };
        for plane in (0..self.samples).step_by(interleaved) {
            for top in (0..self.height).step_by(height) {
                let bottom =
                    if matches!(self.cut, Cut::Strips(_)) { self.height.min(top + height) } else { top + height };
                for left in (0..self.width).step_by(width) {
                    let pixel = |x, y| (plane..plane + interleaved).map(move |sample| self.sample(x, y, sample).0);
                    let row =
                        |y| self.stored_row((left..left + width).flat_map(|x| pixel(x, y)).collect(), interleaved);
                    file.chunks.push(self.compressed((top..bottom).flat_map(row).collect()));
                }
            }
        }
        let sizes = match self.cut {
            Cut::Strips(_) => vec![(256, self.width), (257, self.height), (278, height)],
            Cut::Tiles(..) => vec![(256, self.width), (257, self.height), (322, width), (323, height)],
        };
        file.tags.extend(sizes.into_iter().map(|(tag, size)| (tag, Field::Longs(vec![size as u32]))));
        file.shorts(258, &vec![self.bits as u16; self.samples])
            .shorts(259, &[self.compression])
            .shorts(262, &[1])
            .shorts(266, &[1 + u16::from(self.lowest_bit_first)])
            .shorts(277, &[self.samples as u16])
            .shorts(284, &[1 + u16::from(self.planar)])
            .shorts(317, &[self.predictor])
            .shorts(338, &vec![0; self.samples - 1])
            .shorts(339, &vec![self.format; self.samples])
    }

    fn stored_row(&self, mut samples: Vec<u64>, step: usize) -> Vec<u8> {
        let size = self.bits / 8;
        let subtract_left = |values: &mut [u64]| {
            (step..values.len())
                .rev()
                .for_each(|index| values[index] = values[index].wrapping_sub(values[index - step]))
        };
        if self.predictor == 3 {
            let ranks = (0..size).rev();
            let mut bytes: Vec<u64> =
                ranks.flat_map(|rank| samples.iter().map(move |bits| bits >> (8 * rank))).collect();
            subtract_left(&mut bytes);
            return bytes.into_iter().map(|byte| byte as u8).collect();
        }
        if self.predictor == 2 {
            subtract_left(&mut samples);
        }
        if self.bits.is_multiple_of(8) && !self.big_endian {
            return samples.into_iter().flat_map(|sample| sample.to_le_bytes().into_iter().take(size)).collect();
        }
        pack(samples.into_iter().flat_map(|sample| (0..self.bits).rev().map(move |bit| sample >> bit & 1 == 1)))
    }

    fn compressed(&self, plain: Vec<u8>) -> Vec<u8> {
        let stored = match self.compression {
            LZW => weezl::encode::Encoder::with_tiff_size_switch(weezl::BitOrder::Msb, 8).encode(&plain).unwrap(),
            DEFLATE => {
                let mut buffer = vec![0; zlib_rs::compress_bound(plain.len())];
                zlib_rs::compress_slice(&mut buffer, &plain, Default::default()).0.to_vec()
            }
            ZSTANDARD => {
                ruzstd::encoding::compress_to_vec(Cursor::new(plain), ruzstd::encoding::CompressionLevel::Fastest)
            }
            PACK_BITS => {
                let run = |run: &[u8]| match run {
                    [first, second, ..] if run.iter().all(|byte| byte == first) => {
                        vec![(257 - run.len()) as u8, *second]
                    }
                    _ => [&[128, run.len() as u8 - 1], run].concat(),
                };
                plain.chunks(5).flat_map(run).collect()
            }
            _ => plain,
        };
        stored.into_iter().map(|byte| if self.lowest_bit_first { byte.reverse_bits() } else { byte }).collect()
    }
}

/// Highest bit first, and padded with zeros.
pub fn pack(bits: impl Iterator<Item = bool>) -> Vec<u8> {
    let bits: Vec<bool> = bits.collect();
    bits.chunks(8).map(|byte| byte.iter().enumerate().map(|(at, &bit)| u8::from(bit) << (7 - at)).sum()).collect()
}
