//! Changes depth and channels.
//!
//! Grey repeats into RGB, and new alpha is opaque. Where colour becomes grey or alpha goes, each sample is worked out
//! in f64 and rounded once; the image is flattened onto a backdrop.

mod cuda;
mod reference;
mod simd;

use super::{Frame, Kernel, Rect};
use crate::image::{Depth, Layout};

/// Rec. 601, as in Netpbm, Pillow and OpenCV.
const LUMA: [f64; 3] = [0.299, 0.587, 0.114];

#[derive(Debug)]
pub(crate) struct Convert {
    /// How many of the input's first channels are colour: 1 or 3.
    pub colors: usize,
    /// Whether the input's last channel is alpha. Channels that are neither are dropped.
    pub has_alpha: bool,
    /// Whether floats become integers by truncation, as in NVIDIA's samples.
    pub truncates: bool,
    /// What lies under each of the output's colours, in the input's levels.
    pub backdrop: [f64; 3],
}

impl Convert {
    /// One that rounds, and flattens onto black.
    pub fn new(colors: usize, has_alpha: bool) -> Self {
        Self { colors, has_alpha, truncates: false, backdrop: [0.0; 3] }
    }

    pub fn flatten_onto(&mut self, rgb: [u8; 3], from: &Layout, to: &Layout) {
        let [red, green, blue] = rgb.map(f32::from);
        let becomes_grey = to.color_channels() == 1 && rgb != [rgb[0]; 3];
        let bytes = if becomes_grey { [luma(red, green, blue); 3] } else { rgb.map(f64::from) };
        self.backdrop = bytes.map(|byte| byte * f64::from(from.maxval) / 255.0);
    }

    /// Whether some output sample depends on several of the input's.
    fn mixes(&self, to: &Layout) -> bool {
        self.colors > to.color_channels() || (self.has_alpha && !to.has_alpha())
    }

    /// The output's final level for one of the input's, with full scale going to full scale.
    #[inline(always)]
    fn rescale(&self, from: &Layout, to: &Layout, level: f32) -> f32 {
        match (from.depth, to.depth) {
            (_, Depth::F32) => level / f32::from(from.maxval),
            (Depth::F32, _) if self.truncates => (level * f32::from(to.maxval)).floor(),
            (Depth::F32, _) => level * f32::from(to.maxval),
            _ => rescale_exactly(from, to, level.into()),
        }
    }

    /// The input channel that an output channel takes; `None` for new alpha.
    fn origin(&self, from: &Layout, to: &Layout, channel: usize) -> Option<usize> {
        if channel < to.color_channels() {
            Some(channel.min(self.colors - 1))
        } else {
            self.has_alpha.then_some(from.channels - 1)
        }
    }
}

#[inline(always)]
fn rescale_exactly(from: &Layout, to: &Layout, level: f64) -> f32 {
    let scaled = level * f64::from(to.maxval) / f64::from(from.maxval);
    // Rounded here, since f32 has too few bits to round 16-bit levels correctly.
    (if to.depth == Depth::F32 { scaled } else { (scaled + 0.5).floor() }) as f32
}

/// Black adds nothing, not even to an infinite `cover`.
#[inline(always)]
fn over(level: f64, cover: f64, backdrop: f64) -> f64 {
    if backdrop == 0.0 { level * cover } else { level * cover + backdrop * (1.0 - cover) }
}

#[inline(always)]
fn luma(red: f32, green: f32, blue: f32) -> f64 {
    LUMA[0] * f64::from(red) + LUMA[1] * f64::from(green) + LUMA[2] * f64::from(blue)
}

impl Kernel for Convert {
    fn footprint(&self, _: &Frame, area: &Rect) -> Rect {
        area.clone()
    }

    fn cost(&self, _: &Frame) -> f64 {
        0.6
    }

    super::on_each_device!();
}
