//! The structs that the kernels of passes are given, laid out as in `kernels/common.cuh`.

use super::DevicePtr;
use crate::image::Depth;
use crate::sampling::{Frame, Rect, Side};
use bytemuck::{Pod, Zeroable};

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct SideArgument {
    depth: i32,
    channels: i32,
    maxval: f32,
    weighted: i32,
    linear: i32,
    bands: i32,
    linear_levels: DevicePtr<f32>,
}

impl From<Side> for SideArgument {
    fn from(format: Side) -> Self {
        Self {
            depth: format.layout.depth as i32,
            channels: format.layout.channels as i32,
            maxval: format.maxval(),
            weighted: format.coding.weighted.into(),
            linear: format.coding.linear.into(),
            bands: format.coding.bands.into(),
            linear_levels: DevicePtr::NULL,
        }
    }
}

/// What the images of one launch have in common.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(super) struct LaunchHeader {
    /// For each image, its [`Placement`] and then the kernel's own struct. Null if one image's task
    /// ends the kernel's parameters instead.
    pub tasks: DevicePtr<u8>,
    input: SideArgument,
    output: SideArgument,
    window_corner: [i32; 2],
    area_corner: [i32; 2],
    background: [u32; 4],
    edge: i32,
    padding: i32,
}

impl LaunchHeader {
    pub fn new(frame: &Frame, [window, area]: [&Rect; 2], linear_levels: DevicePtr<f32>) -> Self {
        let stored = |level: f32| if frame.input.layout.depth == Depth::F32 { level.to_bits() } else { level as u32 };
        let corner = |rect: &Rect| rect.each_ref().map(|range| range.start as i32);
        Self {
            tasks: DevicePtr::NULL,
            input: SideArgument { linear_levels, ..frame.input.into() },
            output: frame.output.into(),
            window_corner: corner(window),
            area_corner: corner(area),
            background: frame.background.map(stored),
            edge: frame.edge as i32,
            padding: 0,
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

/// One image of a launch: its sizes, and where its pixels are.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(super) struct Placement {
    pub blocks: [u32; 2],
    pub area_size: [i32; 2],
    pub window_size: [i32; 2],
    pub source_size: [i32; 2],
    pub source: DevicePtr<u8>,
    pub target: DevicePtr<u8>,
    pub source_pitch: i32,
    pub target_pitch: i32,
    pub first_row: f32,
    pub padding: i32,
    pub views: Views,
    pub scratch: DevicePtr<u8>,
}
