//! Takes colours through the stages of an ICC profile to linear sRGB, clips them, and stores them by sRGB's curve.
//!
//! All is in f32, with full scale at 1. Alpha and bands of data are copied.

mod cuda;
mod reference;
mod simd;

use super::{Frame, Kernel, Rect};
use crate::sampling::{Pixel, transfer};

#[derive(Debug)]
pub(crate) struct ToSrgb {
    /// How many of the input's first channels are colour: 1, 3, or the 4 inks of CMYK, which become 3.
    colors: usize,
    stages: Vec<ColorStage>,
    /// The numbers of all stages.
    values: Vec<f32>,
}

/// Laid out as in `kernels/profile.cu`.
#[repr(C)]
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
struct ColorStage {
    kind: u32,
    /// Where its numbers start.
    start: u32,
    sizes: [u32; 4],
}

const CURVES: u32 = 0;
const GRID: u32 = 1;
const AFFINE: u32 = 2;
const CUBES: u32 = 3;

impl ToSrgb {
    pub fn new(colors: usize) -> Self {
        Self { colors, stages: Vec::new(), values: Vec::new() }
    }

    fn push(&mut self, kind: u32, sizes: [u32; 4], values: impl IntoIterator<Item = f64>) {
        self.stages.push(ColorStage { kind, start: self.values.len() as u32, sizes });
        self.values.extend(values.into_iter().map(|value| value as f32));
    }

    /// A curve for each of the first `count` channels, as straight lines between so many `points` from 0 to 1.
    pub fn push_curves(&mut self, count: usize, points: u32, curve: impl Fn(usize, f64) -> f64) {
        let places = (0..count).flat_map(|channel| (0..points).map(move |point| (channel, point)));
        let values = places.map(|(channel, point)| curve(channel, f64::from(point) / f64::from(points - 1)));
        self.push(CURVES, [count as u32, points, 0, 0], values);
    }

    /// Three values at each node. The last axis runs fastest, and those that the input lacks have one node.
    pub fn push_grid(&mut self, nodes: [u32; 4], values: &[f64]) {
        assert_eq!(values.len(), 3 * nodes.iter().map(|&count| count as usize).product::<usize>());
        self.push(GRID, nodes, values.iter().copied());
    }

    /// Each row has three weights and an offset.
    pub fn push_affine(&mut self, rows: [[f64; 4]; 3]) {
        self.push(AFFINE, [0; 4], rows.into_iter().flatten());
    }

    /// Undoes the cube roots of Lab.
    pub fn push_cubes(&mut self) {
        self.push(CUBES, [0; 4], []);
    }

    /// What the stages so far make of a colour.
    pub fn through_stages(&self, mut color: Pixel) -> Pixel {
        self.stages.iter().for_each(|stage| stage.apply(&self.values, std::slice::from_mut(&mut color)));
        color
    }

    fn output_colors(&self) -> usize {
        self.colors.min(3)
    }
}

impl ColorStage {
    #[inline(always)]
    fn apply(&self, values: &[f32], colors: &mut [Pixel]) {
        let values = &values[self.start as usize..];
        match self.kind {
            CURVES => {
                let [count, points, ..] = self.sizes.map(|size| size as usize);
                for (channel, curve) in values.chunks(points).take(count).enumerate() {
                    for color in colors.iter_mut() {
                        let (index, fraction) = cell(color[channel], self.sizes[1]);
                        color[channel] = curve[index] + fraction * (curve[index + 1] - curve[index]);
                    }
                }
            }
            GRID => {
                for color in colors {
                    *color = in_grid(values.as_chunks().0, self.sizes, *color);
                }
            }
            AFFINE => {
                let rows: [[f32; 4]; 3] = std::array::from_fn(|row| values.as_chunks().0[row]);
                for color in colors {
                    let [x, y, z, _] = *color;
                    color[..3].copy_from_slice(&rows.map(|[a, b, c, offset]| a * x + b * y + c * z + offset));
                }
            }
            _ => {
                for root in colors.as_flattened_mut() {
                    let (cube, line) = (*root * *root * *root, (*root - 4.0 / 29.0) * (108.0 / 841.0));
                    *root = if *root > 6.0 / 29.0 { cube } else { line };
                }
            }
        }
    }
}

/// NaN gives 0.
#[inline(always)]
fn clipped(value: f32) -> f32 {
    if value > 0.0 { value.min(1.0) } else { 0.0 }
}

/// The last of so many `points` that has another after it and is not past `value`, and how far on that lies.
#[inline(always)]
fn cell(value: f32, points: u32) -> (usize, f32) {
    let place = clipped(value) * (points - 1) as f32;
    let index = (place as u32).min(points.max(2) - 2);
    (index as usize, place - index as f32)
}

/// Tetrahedral on three axes, and with a fourth, linear on the first: as Little CMS has it.
#[inline(always)]
fn in_grid(nodes: &[[f32; 3]], sizes: [u32; 4], color: Pixel) -> Pixel {
    let (mut corner, mut stride, mut axes) = (0, 1, [(0.0, 0); 4]);
    for axis in (0..4).rev() {
        let (index, fraction) = cell(color[axis], sizes[axis]);
        corner += index * stride;
        axes[axis] = (fraction, if sizes[axis] > 1 { stride } else { 0 });
        stride *= sizes[axis] as usize;
    }
    let [(share, across), mut a, mut b, mut c] = if sizes[3] > 1 { axes } else { [axes[3], axes[0], axes[1], axes[2]] };
    let descending =
        |first: (f32, usize), second: (f32, usize)| if first.0 < second.0 { (second, first) } else { (first, second) };
    (a, b) = descending(a, b);
    (b, c) = descending(b, c);
    (a, b) = descending(a, b);
    let [near, far] = [corner, corner + across].map(|at| {
        let [p, q, r, s] = [0, a.1, a.1 + b.1, a.1 + b.1 + c.1].map(|step| nodes[at + step]);
        [0, 1, 2].map(|k| p[k] + a.0 * (q[k] - p[k]) + b.0 * (r[k] - q[k]) + c.0 * (s[k] - r[k]))
    });
    let [x, y, z] = [0, 1, 2].map(|k| near[k] + share * (far[k] - near[k]));
    [x, y, z, 0.0]
}

#[inline(always)]
fn stored_level(linear: f32, maxval: f32) -> f32 {
    maxval * transfer::to_stored(clipped(linear))
}

impl Kernel for ToSrgb {
    fn footprint(&self, _: &Frame, area: &Rect) -> Rect {
        area.clone()
    }

    fn cost(&self, frame: &Frame) -> f64 {
        let of_stage = |stage: &ColorStage| if stage.kind == GRID { 30.0 } else { 4.0 };
        self.stages.iter().map(of_stage).sum::<f64>() / frame.output.layout.channels as f64
    }

    super::on_each_device!();
}
