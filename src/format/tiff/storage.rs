//! What a page's samples are, and which of our layouts holds them.

use super::{broken, tag, unsupported};
use crate::error::Result;
use crate::format::decode::UNMANAGED_CMYK;
use crate::format::{Findings, Worth};
use crate::image::metadata::bands::Bands;
use crate::image::metadata::ifd::Directory;
use crate::image::{Depth, Layout, Palette};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Photometric {
    Grey,
    /// Grey with white at zero.
    Inverted,
    Rgb,
    /// Indices that are given out as they are, beside their palette.
    Indexed,
    /// Indices that must be looked up: they are too many for a palette, or have other samples beside them.
    Mapped(Vec<[u16; 3]>),
    YCbCr(LumaChroma),
    Cmyk,
    /// CMYK that is given out as it is.
    Inks,
}

/// How YCbCr becomes RGB.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct LumaChroma {
    /// The levels that stand for zero.
    pub zeros: [f64; 3],
    pub gains: [f64; 3],
    /// Of Cr in red, Cb in green, Cr in green and Cb in blue.
    pub shares: [f64; 4],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum SampleFormat {
    Unsigned,
    Signed,
    Float,
}

#[derive(Clone, Debug)]
pub(super) struct Storage {
    pub photometric: Photometric,
    pub format: SampleFormat,
    pub bits: usize,
    /// Of a stored pixel.
    pub samples: usize,
    /// Whether each sample is a whole image of its own.
    pub planar: bool,
    /// The samples after the colour that a result has room for: 0 for data, 1 for premultiplied alpha, 2 for alpha.
    pub extras: Vec<u16>,
    pub palette: Option<Palette>,
}

impl Photometric {
    pub fn stored_colors(&self) -> usize {
        match self {
            Self::Grey | Self::Inverted | Self::Indexed | Self::Mapped(_) => 1,
            Self::Rgb | Self::YCbCr(_) => 3,
            Self::Cmyk | Self::Inks => 4,
        }
    }

    pub fn colors(&self) -> usize {
        if matches!(self, Self::Mapped(_) | Self::Cmyk) { 3 } else { self.stored_colors() }
    }
}

impl Storage {
    pub fn read(tags: &Directory, is_jpeg: bool) -> Result<Self> {
        let interpretation = tags.integer(tag::PHOTOMETRIC);
        let usual_samples = if matches!(interpretation, Some(2 | 6)) { 3 } else { 1 };
        let samples = tags.integer(tag::SAMPLES).unwrap_or(usual_samples);
        if !(1..=0xffff).contains(&samples) {
            return Err(broken(format!("{samples} samples to a pixel")));
        }
        let samples = samples as usize;
        let of_all = |tag, default, what| {
            let first = tags.integer(tag).unwrap_or(default);
            let agree = tags.integers(tag).take(samples).all(|value| value == first);
            if agree { Ok(first) } else { Err(unsupported(format!("channels of different {what}"))) }
        };
        let bits = of_all(tag::BITS, if is_jpeg { 8 } else { 1 }, "depths")?;
        let format = match (of_all(tag::SAMPLE_FORMAT, 1, "types")?, bits) {
            (1 | 4, 1..=32 | 64) => SampleFormat::Unsigned,
            (2, 2..=32 | 64) => SampleFormat::Signed,
            (3, 16 | 32 | 64) => SampleFormat::Float,
            (5 | 6, _) => return Err(unsupported("complex numbers")),
            (3, _) => return Err(unsupported(format!("{bits}-bit floats"))),
            (format, _) => return Err(unsupported(format!("{bits}-bit samples of format {format}"))),
        };
        let (bits, is_unsigned) = (bits as usize, format == SampleFormat::Unsigned);

        let mut palette = None;
        let is_fax = matches!(tags.integer(tag::COMPRESSION), Some(2..=4));
        let photometric = match (interpretation, samples) {
            (Some(0), _) if format != SampleFormat::Signed => Photometric::Inverted,
            (None, 1) if is_fax => Photometric::Inverted,
            (None | Some(2), 3..) => Photometric::Rgb,
            (None | Some(0..=2 | 4), _) | (Some(6), 1) => Photometric::Grey,
            (Some(3), _) if is_unsigned && bits <= 16 => {
                let colors = color_map(tags, bits)?;
                if samples == 1 && bits <= 8 {
                    let colors = colors.iter().map(|&[r, g, b]| [r as u8, g as u8, b as u8, 255]).collect();
                    palette = Some(Palette { colors, has_alpha: false });
                    Photometric::Indexed
                } else {
                    Photometric::Mapped(colors)
                }
            }
            (Some(5), 4..) if format != SampleFormat::Signed && tags.integer(tag::INK_SET) != Some(2) => {
                Photometric::Cmyk
            }
            (Some(5), _) => return Err(unsupported("inks other than CMYK")),
            (Some(6), 3..) if is_unsigned && matches!(bits, 8 | 16) => {
                Photometric::YCbCr(LumaChroma::read(tags, bits, is_jpeg)?)
            }
            (Some(8..=10), _) => return Err(unsupported("Lab colour")),
            (Some(32844 | 32845), _) => return Err(unsupported("LogLuv colour")),
            (Some(other), _) => {
                return Err(unsupported(format!("interpretation {other} of {samples} {bits}-bit samples")));
            }
        };

        let mut extras: Vec<u16> = tags.integers(tag::EXTRA_SAMPLES).take(4).map(alpha_mark).collect();
        let spare = samples - photometric.stored_colors();
        // OpenCV writes RGBA without a mark, and other readers take it so.
        if extras.is_empty() && spare == 1 && photometric.colors() == 3 {
            extras.push(2);
        }
        extras.resize(spare.min(4 - photometric.colors()), 0);
        let planar = tags.integer(tag::PLANAR) == Some(2) && samples > 1;
        Ok(Self { photometric, format, bits, samples, planar, extras, palette })
    }

    pub fn depth(&self) -> Depth {
        match (self.format, self.bits) {
            (SampleFormat::Unsigned, ..=8) => Depth::U8,
            (SampleFormat::Unsigned, ..=16) => Depth::U16,
            _ => Depth::F32,
        }
    }

    pub fn layout(&self, width: u32, height: u32) -> Layout {
        Layout::new(width, height, self.photometric.colors() + self.extras.len(), self.depth())
    }

    /// How many of a pixel's first samples are read.
    pub fn used_samples(&self) -> usize {
        self.photometric.stored_colors() + self.extras.len()
    }

    /// The samples of one pixel that lie side by side.
    pub fn interleaved(&self) -> usize {
        if self.planar { 1 } else { self.samples }
    }

    pub fn is_premultiplied(&self) -> bool {
        self.extras == [1]
    }

    pub fn bands(&self) -> Option<Bands> {
        let marks = std::array::from_fn(|index| self.extras.get(index).copied().unwrap_or(0));
        (!matches!(self.extras[..], [] | [1 | 2])).then_some(Bands { colors: self.photometric.colors(), marks })
    }

    /// Tells what reading changes or drops.
    pub fn report(&self, findings: &mut Findings) {
        if self.photometric == Photometric::Cmyk {
            findings.note(UNMANAGED_CMYK);
        }
        if self.depth() == Depth::F32 && (self.format, self.bits) != (SampleFormat::Float, 32) {
            let kind = format!("{:?}", self.format).to_lowercase();
            let is_exact = self.bits <= f32::MANTISSA_DIGITS as usize;
            let value = if is_exact { "same" } else { "nearest" };
            findings.note(format!("{}-bit {kind} samples are read as 32-bit floats of the {value} value", self.bits));
            if !is_exact {
                findings.leave_behind(format!("the precision of its {}-bit samples", self.bits), Worth::Content);
            }
        }
        if self.samples > self.used_samples() {
            findings.leave_behind("its bands past the first four", Worth::Content);
        }
    }
}

fn alpha_mark(extra_sample: u64) -> u16 {
    match extra_sample {
        1 => 1,
        2 | 999 => 2, // Corel Draw writes 999
        _ => 0,
    }
}

/// A colour for every index, in the levels of the result.
fn color_map(tags: &Directory, bits: usize) -> Result<Vec<[u16; 3]>> {
    let map: Vec<u16> = tags.integers(tag::COLOR_MAP).map(|level| level as u16).collect();
    let count = map.len() / 3;
    if count == 0 {
        return Err(broken("its palette is missing"));
    }
    // The levels should have 16 bits, but some writers store 8.
    let widened = if map.iter().all(|&level| level < 256) { 257 } else { 1 };
    let level = |index: usize| (map[index] * widened) >> if bits <= 8 { 8 } else { 0 };
    let color = |index| if index < count { [0, 1, 2].map(|channel| level(channel * count + index)) } else { [0; 3] };
    Ok((0..1 << bits).map(color).collect())
}

impl LumaChroma {
    /// JPEG has its own fixed rule, whatever the tags say.
    fn read(tags: &Directory, bits: usize, is_jpeg: bool) -> Result<Self> {
        let (full, half) = (f64::from((1 << bits) - 1), f64::from(1 << (bits - 1)));
        let shares = [1.402, 0.344_136, 0.714_136, 1.772];
        let mut rule = Self { zeros: [0.0, half, half], gains: [1.0; 3], shares };
        let numbers = |tag| tags.numbers(tag).take(if is_jpeg { 0 } else { 6 }).collect::<Vec<_>>();
        if let [black, white, no_blue, blue, no_red, red] = numbers(tag::BLACK_AND_WHITE)[..] {
            rule.zeros = [black, no_blue, no_red];
            let gains = [full / (white - black), (half - 1.0) / (blue - no_blue), (half - 1.0) / (red - no_red)];
            // Keeps a product that should be whole from falling just short.
            rule.gains = gains.map(|gain| gain * (1.0 + 1e-12));
        }
        if let [red, green, blue] = numbers(tag::LUMA_WEIGHTS)[..]
            && (red - 0.299).abs().max((blue - 0.114).abs()) > 1e-6
        {
            let (in_red, in_blue) = (2.0 - 2.0 * red, 2.0 - 2.0 * blue);
            rule.shares = [in_red, in_blue * blue / green, in_red * red / green, in_blue];
        }
        let is_sound = rule.zeros.iter().chain(&rule.gains).chain(&rule.shares).all(|number| number.is_finite());
        if is_sound { Ok(rule) } else { Err(broken("its YCbCr weights or range make no sense")) }
    }
}
