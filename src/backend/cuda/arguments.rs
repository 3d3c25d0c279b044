//! The structs that kernels are given, laid out as in `kernels/common.cuh` and `kernels/tone.cuh`.

use super::Surface;
use crate::image::Depth;
use crate::pass::{Frame, Rect, len, tone};
use crate::sampling;
use bytemuck::{Pod, Zeroable};

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct SideArgument {
    depth: i32,
    channels: i32,
    maxval: f32,
    weighted: i32,
    linear: i32,
    padding: i32,
    linear_levels: u64,
}

impl From<sampling::Side> for SideArgument {
    fn from(format: sampling::Side) -> Self {
        Self {
            depth: format.layout.depth as i32,
            channels: format.layout.channels as i32,
            maxval: format.maxval(),
            weighted: format.coding.weighted.into(),
            linear: format.coding.linear.into(),
            ..Zeroable::zeroed()
        }
    }
}

/// A surface's texture objects, each 0 where it has none.
#[repr(C)]
#[derive(Clone, Copy, Default, Pod, Zeroable)]
pub(super) struct Views {
    pub texels: u64,
    pub chunks: u64,
    pub filtered: u64,
}

/// Rows of pixels, and where they lie in the whole image.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Placed {
    data: u64,
    pitch: i64,
    corner: [i32; 2],
    size: [i32; 2],
}

impl Placed {
    fn new(surface: &Surface, area: &Rect) -> Self {
        let (corner, size) =
            (area.each_ref().map(|range| range.start as i32), area.each_ref().map(|range| len(range) as i32));
        Self { data: surface.address, pitch: surface.pitch as i64, corner, size }
    }
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(super) struct Source {
    pub views: Views,
    held: Placed,
    size: [i32; 2],
    edge: i32,
    padding: i32,
    format: SideArgument,
    background: [u32; 4],
}

impl Source {
    pub fn new(frame: &Frame, surface: &Surface, window: &Rect, views: Views, linear_levels: u64) -> Self {
        let stored = |level: f32| if surface.depth == Depth::F32 { level.to_bits() } else { level as u32 };
        Self {
            views,
            held: Placed::new(surface, window),
            size: frame.input.layout.size().map(|len| len as i32),
            edge: frame.edge as i32,
            padding: 0,
            format: SideArgument { linear_levels, ..frame.input.into() },
            background: frame.background.map(stored),
        }
    }
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(super) struct Target {
    area: Placed,
    format: SideArgument,
}

impl Target {
    pub fn new(frame: &Frame, surface: &Surface, area: &Rect) -> Self {
        Self { area: Placed::new(surface, area), format: frame.output.into() }
    }
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(crate) struct Tone {
    gain: f64,
    threshold: f64,
    has_threshold: i32,
    truncates: i32,
}

impl From<tone::Tone> for Tone {
    fn from(tone: tone::Tone) -> Self {
        Self {
            gain: tone.gain,
            threshold: tone.threshold.unwrap_or(0.0),
            has_threshold: tone.threshold.is_some().into(),
            truncates: tone.truncates.into(),
        }
    }
}
