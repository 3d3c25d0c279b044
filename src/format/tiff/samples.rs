//! From the many ways in which TIFF stores samples to our few.

use super::storage::{LumaChroma, Photometric, SampleFormat, Storage};
use crate::image::Depth;

/// CMYK and one more.
pub(super) const MOST_SAMPLES: usize = 5;

/// Pixels that the general way converts at a time.
const RUN: usize = 64;

/// Where one sample of each pixel lies in a row.
#[derive(Clone, Copy)]
struct SampleLane<'a> {
    row: &'a [u8],
    first: usize,
    step: usize,
}

impl SampleLane<'_> {
    fn read<const N: usize>(self, values: &mut [f64], value: impl Fn([u8; N]) -> f64) {
        let samples = &self.row.as_chunks().0[self.first..];
        values.iter_mut().zip(samples.chunks(self.step)).for_each(|(target, pixel)| *target = value(pixel[0]));
    }

    /// Samples of any size up to 32 bits, highest bit first.
    fn read_packed(self, bits: usize, values: &mut [f64], value: impl Fn(u64) -> f64) {
        for (index, target) in values.iter_mut().enumerate() {
            let position = (self.first + index * self.step) * bits;
            let rest = &self.row[position / 8..];
            let word =
                rest.first_chunk().copied().unwrap_or_else(|| std::array::from_fn(|at| *rest.get(at).unwrap_or(&0)));
            *target = value(u64::from_be_bytes(word) << (position % 8));
        }
    }

    fn copy<const N: usize>(self, pixels: &mut [u8], channel: usize, channels: usize) {
        let samples = self.row.as_chunks::<N>().0[self.first..].chunks(self.step);
        let pixels = pixels.as_chunks_mut::<N>().0.chunks_exact_mut(channels);
        pixels.zip(samples).for_each(|(target, pixel)| target[channel] = pixel[0]);
    }
}

impl Storage {
    /// Whether each sample that is read stays as it is, but for [`Self::invert`].
    fn keeps_samples(&self) -> bool {
        let keeps_color = match self.photometric {
            Photometric::Grey | Photometric::Rgb | Photometric::Indexed | Photometric::Inks => true,
            Photometric::Inverted => self.samples == 1,
            _ => false,
        };
        let has_our_type =
            matches!((self.format, self.bits), (SampleFormat::Unsigned, 8 | 16) | (SampleFormat::Float, 32));
        keeps_color && has_our_type && !self.is_premultiplied()
    }

    /// Whether stored rows are our rows, but for [`Self::invert`].
    pub fn is_like_ours(&self) -> bool {
        self.keeps_samples() && !self.planar && self.samples == self.used_samples()
    }

    /// Puts black at zero, in pixels that are like ours.
    pub fn invert(&self, pixels: &mut [u8]) {
        match (&self.photometric, self.format) {
            (Photometric::Inverted, SampleFormat::Float) => {
                let samples = pixels.as_chunks_mut().0;
                samples.iter_mut().for_each(|sample| *sample = (1.0 - f32::from_ne_bytes(*sample)).to_ne_bytes());
            }
            (Photometric::Inverted, _) => pixels.iter_mut().for_each(|byte| *byte = !*byte),
            _ => {}
        }
    }

    /// Fills `pixels` from the start of a stored row, or of one from each plane. Samples of 16, 32 and 64 bits are in
    /// this machine's byte order, and all others big-endian.
    pub fn convert(&self, planes: &[&[u8]], pixels: &mut [u8]) {
        let lane = |sample: usize, x: usize| match self.planar {
            true => SampleLane { row: planes[sample], first: x, step: 1 },
            false => SampleLane { row: planes[0], first: x * self.samples + sample, step: self.samples },
        };
        let (channels, size) = (self.photometric.colors() + self.extras.len(), self.depth().bytes());
        if self.is_like_ours() {
            pixels.copy_from_slice(&planes[0][..pixels.len()]);
            return self.invert(pixels);
        }
        if self.keeps_samples() {
            let copy = match size {
                1 => SampleLane::copy::<1>,
                2 => SampleLane::copy::<2>,
                _ => SampleLane::copy::<4>,
            };
            return (0..channels).for_each(|channel| copy(lane(channel, 0), pixels, channel, channels));
        }
        match (self.samples, self.format, self.bits) {
            (1, SampleFormat::Unsigned, 1) => return self.unpack::<8>(planes[0], pixels),
            (1, SampleFormat::Unsigned, 2) => return self.unpack::<4>(planes[0], pixels),
            (1, SampleFormat::Unsigned, 4) => return self.unpack::<2>(planes[0], pixels),
            _ => {}
        }
        let mut values = [[0.0; RUN]; MOST_SAMPLES];
        for (run, pixels) in pixels.chunks_mut(RUN * channels * size).enumerate() {
            let count = pixels.len() / (channels * size);
            for (sample, values) in values[..self.used_samples()].iter_mut().enumerate() {
                self.read_levels(lane(sample, run * RUN), sample, &mut values[..count]);
            }
            self.interpret(&mut values);
            for (channel, values) in values[..channels].iter().enumerate() {
                match self.depth() {
                    Depth::U8 => store(pixels, channel, channels, values, |value| [(value + 0.5) as u8]),
                    Depth::U16 => {
                        store(pixels, channel, channels, values, |value| ((value + 0.5) as u16).to_ne_bytes())
                    }
                    Depth::F32 => store(pixels, channel, channels, values, |value| (value as f32).to_ne_bytes()),
                }
            }
        }
    }

    /// One channel of `N` samples to a byte.
    fn unpack<const N: usize>(&self, row: &[u8], pixels: &mut [u8]) {
        let flip = if self.photometric == Photometric::Inverted { 0xff } else { 0 };
        let largest = (1_u8 << (8 / N)) - 1;
        let gain = if self.photometric == Photometric::Indexed { 1 } else { 255 / largest };
        let levels = |byte: u8| -> [u8; N] {
            std::array::from_fn(|index| ((byte ^ flip) >> (8 - 8 / N * (index + 1)) & largest) * gain)
        };
        let (whole, rest) = pixels.as_chunks_mut();
        whole.iter_mut().zip(row).for_each(|(target, &byte)| *target = levels(byte));
        if !rest.is_empty() {
            rest.copy_from_slice(&levels(row[whole.len()])[..rest.len()]);
        }
    }

    /// The level of white, and of opaque.
    fn full_level(&self) -> f64 {
        match (self.depth(), self.format) {
            (Depth::F32, SampleFormat::Unsigned) => (u64::MAX >> (64 - self.bits)) as f64,
            (Depth::F32, SampleFormat::Signed) => (u64::MAX >> (65 - self.bits)) as f64,
            (depth, _) => depth.full_scale().into(),
        }
    }

    fn read_levels(&self, lane: SampleLane, sample: usize, values: &mut [f64]) {
        match (self.format, self.bits) {
            (SampleFormat::Unsigned, 8) => lane.read(values, |[byte]| byte.into()),
            (SampleFormat::Unsigned, 16) => lane.read(values, |bytes| u16::from_ne_bytes(bytes).into()),
            (SampleFormat::Unsigned, 32) => lane.read(values, |bytes| u32::from_ne_bytes(bytes).into()),
            (SampleFormat::Unsigned, 64) => lane.read(values, |bytes| u64::from_ne_bytes(bytes) as f64),
            (SampleFormat::Unsigned, bits) => {
                let is_index = sample == 0 && matches!(self.photometric, Photometric::Indexed | Photometric::Mapped(_));
                let gain = if is_index { 1.0 } else { self.full_level() / ((1_u64 << bits) - 1) as f64 };
                lane.read_packed(bits, values, |word| f64::from((word >> (64 - bits)) as u32) * gain);
            }
            (SampleFormat::Signed, 8) => lane.read(values, |bytes| i8::from_ne_bytes(bytes).into()),
            (SampleFormat::Signed, 16) => lane.read(values, |bytes| i16::from_ne_bytes(bytes).into()),
            (SampleFormat::Signed, 32) => lane.read(values, |bytes| i32::from_ne_bytes(bytes).into()),
            (SampleFormat::Signed, 64) => lane.read(values, |bytes| i64::from_ne_bytes(bytes) as f64),
            (SampleFormat::Signed, bits) => lane.read_packed(bits, values, |word| (word as i64 >> (64 - bits)) as f64),
            (SampleFormat::Float, 16) => lane.read(values, |bytes| half::f16::from_ne_bytes(bytes).to_f64_const()),
            (SampleFormat::Float, 32) => lane.read(values, |bytes| f32::from_ne_bytes(bytes).into()),
            (SampleFormat::Float, _) => lane.read(values, f64::from_ne_bytes),
        }
    }

    /// Turns stored pixels into grey or RGB with straight alpha.
    fn interpret(&self, values: &mut [[f64; RUN]; MOST_SAMPLES]) {
        let full = self.full_level();
        let [first, second, third, fourth, fifth] = values;
        match &self.photometric {
            Photometric::Grey | Photometric::Rgb | Photometric::Indexed | Photometric::Inks => {}
            Photometric::Inverted => first.iter_mut().for_each(|level| *level = full - *level),
            Photometric::Mapped(colors) => {
                *fourth = *second;
                for x in 0..RUN {
                    [first[x], second[x], third[x]] = colors.get(first[x] as usize).unwrap_or(&[0; 3]).map(f64::from);
                }
            }
            Photometric::YCbCr(LumaChroma { zeros, gains, shares }) => {
                for x in 0..RUN {
                    let stored = [first[x], second[x], third[x]];
                    // libtiff, and so most readers, cut the stretched levels to whole ones.
                    let [luma, blue, red] =
                        std::array::from_fn(|index| f64::from(((stored[index] - zeros[index]) * gains[index]) as i32));
                    first[x] = luma + shares[0] * red;
                    second[x] = luma - shares[1] * blue - shares[2] * red;
                    third[x] = luma + shares[3] * blue;
                }
            }
            Photometric::Cmyk => {
                for inks in [first, second, third] {
                    inks.iter_mut().zip(&*fourth).for_each(|(ink, black)| *ink = (full - *ink) * (full - black) / full);
                }
                *fourth = *fifth;
            }
        }
        if self.is_premultiplied() {
            let (colors, rest) = values.split_at_mut(self.photometric.colors());
            for color in colors {
                for (level, &alpha) in color.iter_mut().zip(&rest[0]) {
                    *level *= if alpha > 0.0 { full / alpha } else { 1.0 };
                }
            }
        }
    }

    /// What a strip or tile that the file leaves out holds, over and over, as [`Self::convert`] takes it.
    pub fn blank(&self, no_data: Option<f64>, plane: usize) -> Vec<u8> {
        let stored = |sample: usize| {
            let level = match &self.photometric {
                Photometric::YCbCr(rule) if sample < 3 => rule.zeros[sample],
                _ => no_data.unwrap_or(0.0),
            };
            match (self.format, self.bits) {
                (SampleFormat::Float, 16) => half::f16::from_f64_const(level).to_ne_bytes().to_vec(),
                (SampleFormat::Float, 32) => (level as f32).to_ne_bytes().to_vec(),
                (SampleFormat::Float, _) => level.to_ne_bytes().to_vec(),
                (_, 8) => vec![level as i64 as u8],
                (_, 16) => (level as i64 as u16).to_ne_bytes().to_vec(),
                (_, 32) => (level as i64 as u32).to_ne_bytes().to_vec(),
                (_, 64) => (level as i128 as u64).to_ne_bytes().to_vec(),
                _ => vec![0],
            }
        };
        (plane..plane + self.interleaved()).flat_map(stored).collect()
    }
}

fn store<const N: usize>(
    pixels: &mut [u8],
    channel: usize,
    channels: usize,
    values: &[f64],
    bytes: impl Fn(f64) -> [u8; N],
) {
    let pixels = pixels.as_chunks_mut::<N>().0.chunks_exact_mut(channels);
    pixels.zip(values).for_each(|(pixel, &value)| pixel[channel] = bytes(value));
}
