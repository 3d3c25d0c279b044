//! Stored samples and the working values that filters add up. `kernels/format.cuh` mirrors it.

use super::transfer;
use crate::image::{Depth, Layout};

/// The channels of one pixel, in the image's levels. Those the image lacks are ignored.
pub(crate) type Pixel = [f32; 4];

/// `weight * pixel + sum`, fused.
pub(crate) fn multiply_add(weight: f32, pixel: Pixel, sum: Pixel) -> Pixel {
    std::array::from_fn(|channel| weight.mul_add(pixel[channel], sum[channel]))
}

/// How working values differ from stored ones. The default is: not at all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Coding {
    /// Colour is multiplied by alpha.
    pub weighted: bool,
    /// Colour is in linear light.
    pub linear: bool,
    /// The last of two or four channels is data, to be treated as colour is.
    pub bands: bool,
}

impl Coding {
    pub fn is_plain(self) -> bool {
        !self.weighted && !self.linear
    }
}

/// One side of a pass: a raster's layout, and how its samples relate to working values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Side {
    pub layout: Layout,
    pub coding: Coding,
}

impl Side {
    pub fn plain(layout: Layout) -> Self {
        Self { layout, coding: Coding::default() }
    }

    #[inline(always)]
    pub fn maxval(&self) -> f32 {
        self.layout.maxval.into()
    }

    #[inline(always)]
    pub fn has_alpha(&self) -> bool {
        self.layout.has_alpha() && !self.coding.bands
    }

    /// The channels before alpha.
    pub fn color_channels(&self) -> usize {
        self.layout.channels - usize::from(self.has_alpha())
    }

    /// Whether working values are the stored integers, so that sums of them are exact in any order.
    pub fn is_plain_integer(&self) -> bool {
        self.coding.is_plain() && self.layout.depth != Depth::F32
    }

    pub fn is_plain_bytes(&self) -> bool {
        self.coding.is_plain() && self.layout.depth == Depth::U8
    }

    #[inline(always)]
    pub fn linearize(&self, level: f32) -> f32 {
        transfer::to_linear(level * (1.0 / self.maxval())) * self.maxval()
    }

    #[inline(always)]
    pub fn delinearize(&self, level: f32) -> f32 {
        transfer::to_stored(level * (1.0 / self.maxval())) * self.maxval()
    }

    /// [`Self::linearize`] for up to [`transfer::BLOCK`] levels.
    #[inline(always)]
    pub fn linearize_all(&self, levels: &mut [f32]) {
        transfer::SrgbWay::ToLinear.apply_to_all(levels, self.maxval());
    }

    /// [`Self::delinearize`] for up to [`transfer::BLOCK`] levels.
    #[inline(always)]
    pub fn delinearize_all(&self, levels: &mut [f32]) {
        transfer::SrgbWay::ToStored.apply_to_all(levels, self.maxval());
    }

    /// The working values of a stored pixel.
    pub fn decode(&self, mut pixel: Pixel) -> Pixel {
        let alpha = pixel[self.layout.channels - 1];
        for color in &mut pixel[..self.color_channels()] {
            if self.coding.linear {
                *color = self.linearize(*color);
            }
            if self.coding.weighted {
                *color *= alpha;
            }
        }
        pixel
    }

    /// The levels that working values stand for, not yet rounded. Where nothing is visible, colour is 0.
    pub fn encode(&self, mut pixel: Pixel) -> Pixel {
        let alpha = pixel[self.layout.channels - 1];
        for color in &mut pixel[..self.color_channels()] {
            if self.coding.weighted {
                *color = if alpha <= 0.0 { 0.0 } else { *color / alpha };
            }
            if self.coding.linear {
                *color = self.delinearize(*color);
            }
        }
        pixel
    }
}
