//! A model of NVIDIA's texture unit: what `tex2D<float>` returns, bit for bit, without a GPU.
//!
//! ```
//! use texresample::texture::{AddressMode, FilterMode, Sampler};
//! use texresample::{Depth, Layout, Raster, Samples};
//!
//! let row = Raster::new(Layout::new(2, 1, 1, Depth::F32), Samples::F32(vec![0.0, 256.0]))?;
//! let sampler = Sampler::new(FilterMode::Linear, AddressMode::Clamp);
//! // A third of the way along. The unit's weights have 8 bits, so this is 85, not 85.33.
//! assert_eq!(sampler.fetch(&row, 0.5 + 1.0 / 3.0, 0.5)[0], 85.0);
//! # Ok::<(), texresample::Error>(())
//! ```

use super::{Edge, Extended, Pixel, Side};
use crate::image::{Depth, Raster};

/// CUDA's `cudaTextureAddressMode`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AddressMode {
    /// Repeat the texture. Without normalised coordinates it acts as `Clamp`.
    Wrap,
    /// Repeat the edge texel.
    Clamp,
    /// Mirror the texture. Without normalised coordinates it acts as `Clamp`.
    Mirror,
    /// Read zero.
    Border,
}

/// CUDA's `cudaTextureFilterMode`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FilterMode {
    /// The nearest texel.
    Point,
    /// Bilinear, with 8-bit weights.
    Linear,
}

/// The settings of a texture object. Integer texels are read as normalised floats.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sampler {
    /// The filter.
    pub filter: FilterMode,
    /// The address mode of both axes.
    pub address: AddressMode,
    /// Whether coordinates run from 0 to 1 rather than over texels.
    pub normalized: bool,
}

impl Sampler {
    /// A sampler whose coordinates count texels.
    pub fn new(filter: FilterMode, address: AddressMode) -> Self {
        Self { filter, address, normalized: false }
    }

    /// What `tex2D` returns for a texture that holds `raster`. Channels that it lacks are 0.
    pub fn fetch(&self, raster: &Raster, x: f32, y: f32) -> [f32; 4] {
        let edge = match self.address {
            AddressMode::Wrap => Edge::Wrap,
            AddressMode::Clamp => Edge::Clamp,
            AddressMode::Mirror => Edge::Mirror,
            AddressMode::Border => Edge::Border,
        };
        let edge = effective_edge(edge, self.normalized);
        let source = Extended { raster, format: Side::plain(raster.layout()), edge, background: [0.0; 4] };
        let size = raster.layout().size();
        fetch(&source, self.filter, [0, 1].map(|axis| coordinate([x, y][axis], size, axis, edge, self.normalized)))
    }

    /// What `tex1D` returns for a 1-D array that holds `raster`, which has one row.
    ///
    /// The unit reads it at y = 0, so a linear fetch under `Border` gives half the value.
    pub fn fetch_1d(&self, raster: &Raster, x: f32) -> [f32; 4] {
        self.fetch(raster, x, 0.0)
    }
}

/// The unit repeats a texture only under normalised coordinates.
pub(crate) fn effective_edge(edge: Edge, normalized: bool) -> Edge {
    if !normalized && matches!(edge, Edge::Wrap | Edge::Mirror) { Edge::Clamp } else { edge }
}

/// How many fractional bits of a normalised coordinate the unit keeps, on both axes.
pub(crate) fn normalized_bits(size: [i64; 2]) -> u32 {
    match size[0].max(size[1]) {
        ..=8192 => 21,
        8193..=65536 => 22,
        _ => 23,
    }
}

/// A coordinate as the unit sees it, in texels.
pub(crate) fn coordinate(given: f32, size: [i64; 2], axis: usize, edge: Edge, normalized: bool) -> f64 {
    const FAR: f64 = (1u64 << 40) as f64;
    let value = if given.is_nan() || given.is_subnormal() { 0.0 } else { f64::from(given).clamp(-FAR, FAR) };
    if !normalized {
        return value;
    }
    let value = if matches!(edge, Edge::Wrap | Edge::Mirror) { value % 2.0 } else { value };
    let steps = f64::from(1u32 << normalized_bits(size));
    ((value * steps).floor() / steps * size[axis] as f64).clamp(-FAR, FAR)
}

/// One fetch at a position in texels.
pub(crate) fn fetch(source: &Extended, filter: FilterMode, position: [f64; 2]) -> Pixel {
    let layout = source.format.layout;
    match filter {
        FilterMode::Point => {
            let texel = source.stored(position[0].floor() as i64, position[1].floor() as i64);
            texel.map(|level| level / f32::from(layout.depth.full_scale()))
        }
        FilterMode::Linear => filter_at(source, position.map(|x| ((x - 0.5) * 256.0 + 0.5).floor() as i64)),
    }
}

/// The linear filter, at a position that counts 256ths of a texel from the first texel's centre.
pub(crate) fn filter_at(source: &Extended, [x, y]: [i64; 2]) -> Pixel {
    let fractions = [(x & 255) as i32, (y & 255) as i32];
    let texels = [(0, 0), (1, 0), (0, 1), (1, 1)].map(|(right, down)| source.stored((x >> 8) + right, (y >> 8) + down));
    let mut result = [0.0; 4];
    let layout = source.format.layout;
    for (channel, value) in result.iter_mut().enumerate().take(layout.channels) {
        *value = blend(layout.depth, fractions, texels.map(|texel| texel[channel]));
    }
    result
}

/// The weights of the top left, top right, bottom left and bottom right texels. They sum to 256.
#[inline(always)]
pub(crate) fn weights([across, down]: [i32; 2]) -> [i32; 4] {
    let both = (across * down + 128) >> 8;
    [256 - across - down + both, across - both, down - both, both]
}

/// One channel of the linear filter, with integer `texels` given as their levels.
#[inline(always)]
pub(crate) fn blend(depth: Depth, fractions: [i32; 2], texels: [f32; 4]) -> f32 {
    let widen = match depth {
        Depth::U8 => 257.0,
        Depth::U16 => 1.0,
        Depth::F32 => return blend_floats(fractions, texels),
    };
    let weights = weights(fractions);
    // Whole numbers under 2^24, so every step but the last division is exact.
    let mut sum = 128.0;
    for corner in 0..4 {
        sum += weights[corner] as f32 * (texels[corner] * widen);
    }
    (sum / 256.0).floor() / 65535.0
}

/// The unit aligns the texels to the largest, keeps 28 bits of each, and rounds ties away from zero.
#[inline(always)]
fn blend_floats([across, down]: [i32; 2], mut texels: [f32; 4]) -> f32 {
    let exponent = |value: f32| (value.to_bits() >> 23) & 255;
    let power_of_two = |power: i64| f64::from_bits(((1023 + power) as u64) << 52);
    let weights = weights([across, down]);
    // A texel whose weight only rounds to zero still passes on its infinity, its NaN and the sign of its zero.
    let read = [true, across != 0, down != 0, (across != 0) & (down != 0)];
    let (mut largest, mut special, mut only_negative_zeros) = (0, 0.0, true);
    for corner in 0..4 {
        let texel = texels[corner];
        special += if read[corner] & (exponent(texel) == 255) { texel } else { 0.0 };
        only_negative_zeros &= !read[corner] | (texel.is_sign_negative() & (exponent(texel) == 0));
        texels[corner] = if (weights[corner] != 0) & (exponent(texel) != 0) { texel } else { 0.0 };
        largest = largest.max(exponent(texels[corner]));
    }
    let quantum = i64::from(largest) - 126 - 28;
    let mut sum = 0.0;
    for corner in 0..4 {
        sum += f64::from(weights[corner]) * (f64::from(texels[corner]) * power_of_two(-quantum)).trunc();
    }
    const DROPPED_BITS: u64 = (1 << 29) - 1;
    let exact = (sum * power_of_two(quantum - 8)).to_bits();
    let rounded = f64::from_bits(exact.wrapping_add(1 << 28) & !DROPPED_BITS);
    let zero = if only_negative_zeros | (sum < 0.0) { -0.0 } else { 0.0 };
    let finite = if rounded.abs() < f64::from(f32::MIN_POSITIVE) { zero } else { rounded as f32 };
    if special == 0.0 { finite } else { special }
}
