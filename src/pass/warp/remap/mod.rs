//! Warps by any matrix or map: each output pixel is the mean of some samples, which may lie anywhere or nowhere.
//!
//! Each row of samples is summed from the left, then the rows downward, and the sum is divided by their number.

#[cfg(target_arch = "x86_64")]
mod avx2;
mod cuda;
mod direct;
mod map;
mod points;
mod reference;
mod simd;

pub(crate) use map::PointMap;
pub(crate) use points::{Homography, Points};

use super::{Interpolation, ONE};
use crate::pass::{Frame, Kernel, Rect, grown};
use points::{Extent, REACH};

#[derive(Debug)]
pub(crate) struct Remap {
    pub points: Points,
    /// In each output pixel, across and down: from 1 to 16. `Nearest` and maps take one.
    pub samples: [i64; 2],
    /// The pixels that the source has gained on each side.
    pub rim: i64,
    pub interpolation: Interpolation,
}

impl Remap {
    /// What [`Points`] add to a point of the source.
    fn anchor(&self) -> f64 {
        points::ANCHOR + (self.rim as f64 - 0.5) + self.interpolation.bias() as f64 / ONE as f64
    }

    /// The pixels that the samples of `area` read.
    fn extent(&self, area: &Rect) -> Extent {
        let samples = [0, 1].map(|axis| area[axis].start * self.samples[axis]..area[axis].end * self.samples[axis]);
        let taps = self.interpolation.taps() as i64;
        match self.points.extent(&samples, self.anchor()) {
            Extent::Within { pixels, has_gaps } => Extent::Within {
                pixels: pixels.map(|range| range.start - (taps - 1) / 2..range.end + taps / 2),
                has_gaps,
            },
            other => other,
        }
    }

    fn count(&self) -> f32 {
        (self.samples[0] * self.samples[1]) as f32
    }
}

impl Kernel for Remap {
    fn footprint(&self, _: &Frame, area: &Rect) -> Rect {
        match self.extent(area) {
            Extent::Nowhere => [0..1, 0..1],
            // Rounding may take the extent of a part one pixel past that of the whole.
            Extent::Within { pixels, .. } => grown(&pixels, [1; 2]),
            Extent::Anywhere => [-2 * REACH..2 * REACH, -2 * REACH..2 * REACH],
        }
    }

    fn cost(&self, frame: &Frame) -> f64 {
        let each = self.interpolation.cost(frame) + 0.5 / frame.input.layout.channels as f64;
        if self.samples == [1; 2] { each } else { (each + 1.0) * f64::from(self.count()) }
    }

    crate::pass::on_each_device!();
}
