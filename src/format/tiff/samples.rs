//! From the many ways in which TIFF stores samples to our few.

use crate::image::{Depth, Layout};
use rayon::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Color {
    /// Grey or RGB.
    Plain,
    Indexed,
    YCbCr,
    Cmyk,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Number {
    Unsigned,
    Signed,
    Float,
}

/// What the decoder delivers.
#[derive(Clone, Copy, Debug)]
pub(super) struct Storage {
    pub color: Color,
    /// Alpha included.
    pub channels: usize,
    pub number: Number,
    pub bits: u8,
    pub premultiplied: bool,
    /// Whether each channel is a whole image of its own.
    pub planar: bool,
}

impl Storage {
    fn depth(&self) -> Depth {
        match (self.number, self.bits) {
            (Number::Unsigned, ..=8) => Depth::U8,
            (Number::Unsigned, 16) => Depth::U16,
            _ => Depth::F32,
        }
    }

    fn keeps_its_type(&self) -> bool {
        self.depth() != Depth::F32 || (self.number, self.bits) == (Number::Float, 32)
    }

    pub fn layout(&self, width: u32, height: u32) -> Layout {
        Layout::new(width, height, self.channels - usize::from(self.color == Color::Cmyk), self.depth())
    }

    pub fn is_like_ours(&self) -> bool {
        matches!(self.color, Color::Plain | Color::Indexed)
            && self.keeps_its_type()
            && self.bits >= 8
            && !self.premultiplied
            && !self.planar
    }

    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        if self.color == Color::Cmyk {
            warnings.push("CMYK is converted to RGB without colour management".into());
        }
        if !self.keeps_its_type() {
            let kind = format!("{:?}", self.number).to_lowercase();
            warnings.push(format!("{}-bit {kind} samples are read as 32-bit floats of the same value", self.bits));
        }
        warnings
    }

    /// Sample `index` of a row.
    fn sample(&self, row: &[u8], index: usize) -> f64 {
        fn at<T: bytemuck::Pod + Into<f64>>(row: &[u8], index: usize) -> f64 {
            bytemuck::pod_read_unaligned::<T>(&row[index * size_of::<T>()..][..size_of::<T>()]).into()
        }
        match (self.number, self.bits) {
            (Number::Unsigned, 8) => at::<u8>(row, index),
            (Number::Unsigned, 16) => at::<u16>(row, index),
            (Number::Unsigned, 32) => at::<u32>(row, index),
            (Number::Unsigned, bits) => {
                let position = index * usize::from(bits);
                let value = (row[position / 8] << (position % 8)) >> (8 - bits);
                f64::from(if self.color == Color::Indexed { value } else { value * (255 / ((1 << bits) - 1)) })
            }
            (Number::Signed, 8) => at::<i8>(row, index),
            (Number::Signed, 16) => at::<i16>(row, index),
            (Number::Signed, _) => at::<i32>(row, index),
            (Number::Float, 32) => at::<f32>(row, index),
            (Number::Float, _) => at::<f64>(row, index),
        }
    }

    /// Turns a stored pixel into grey or RGB with straight alpha.
    fn interpret(&self, pixel: &mut [f64; 5], layout: Layout) {
        let full = f64::from(layout.maxval);
        let [first, second, third, fourth, fifth] = *pixel;
        match self.color {
            Color::Plain | Color::Indexed => {}
            Color::YCbCr => {
                let (blue, red) = (second - 128.0, third - 128.0);
                let green = first - 0.344_136 * blue - 0.714_136 * red;
                pixel[..3].copy_from_slice(&[first + 1.402 * red, green, first + 1.772 * blue]);
            }
            Color::Cmyk => {
                pixel[..3].copy_from_slice(&[first, second, third].map(|ink| (full - ink) * (full - fourth) / full));
                pixel[3] = fifth;
            }
        }
        let alpha = pixel[layout.channels - 1];
        if self.premultiplied && layout.has_alpha() && alpha > 0.0 {
            pixel[..layout.channels - 1].iter_mut().for_each(|value| *value *= full / alpha);
        }
    }

    pub fn convert(&self, stored: &[u8], layout: Layout, rows: &mut [u8]) {
        let interleaved = if self.planar { 1 } else { self.channels };
        let stride = (layout.width as usize * interleaved * usize::from(self.bits)).div_ceil(8);
        let size = layout.depth.bytes();
        rows.par_chunks_mut(layout.row_len() * size).enumerate().for_each(|(y, row)| {
            for (x, target) in row.chunks_mut(layout.channels * size).enumerate() {
                let mut pixel = [0.0; 5];
                for (channel, value) in pixel[..self.channels].iter_mut().enumerate() {
                    let (plane, index) = if self.planar { (channel, x) } else { (0, x * self.channels + channel) };
                    *value = self.sample(&stored[(plane * layout.height as usize + y) * stride..], index);
                }
                self.interpret(&mut pixel, layout);
                for (sample, value) in target.chunks_mut(size).zip(pixel) {
                    match layout.depth {
                        Depth::U8 => sample[0] = (value + 0.5) as u8,
                        Depth::U16 => sample.copy_from_slice(&((value + 0.5) as u16).to_ne_bytes()),
                        Depth::F32 => sample.copy_from_slice(&(value as f32).to_ne_bytes()),
                    }
                }
            }
        });
    }
}
