//! Changes depth and adds channels: grey repeats into RGB, and new alpha is opaque.

mod cuda;
mod reference;
mod simd;

use super::{Frame, Kernel, Rect};
use crate::image::{Depth, Layout};

#[derive(Debug)]
pub(crate) struct Convert {
    /// Whether floats become integers by truncation, as in NVIDIA's samples.
    pub truncates: bool,
}

impl Convert {
    /// The output's final level for one of the input's, with full scale going to full scale.
    #[inline(always)]
    fn rescale(&self, from: &Layout, to: &Layout, level: f32) -> f32 {
        match (from.depth, to.depth) {
            (_, Depth::F32) => level / f32::from(from.maxval),
            (Depth::F32, _) if self.truncates => (level * f32::from(to.maxval)).floor(),
            (Depth::F32, _) => level * f32::from(to.maxval),
            _ => (f64::from(level) * f64::from(to.maxval) / f64::from(from.maxval) + 0.5).floor() as f32,
        }
    }
}

/// The input channel that an output channel takes; `None` for new alpha.
fn origin(from: &Layout, to: &Layout, channel: usize) -> Option<usize> {
    if channel < to.color_channels() {
        Some(channel.min(from.color_channels() - 1))
    } else {
        from.has_alpha().then_some(from.channels - 1)
    }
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
