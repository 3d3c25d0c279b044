//! The mean of a sliding window, at a cost that does not grow with it.
//!
//! Sums are in f64, down the columns and then along the rows. A line is cut into blocks as long as the
//! window, so each window is the end of one block, summed backward, plus the start of the next, summed
//! forward. Nothing is subtracted, so nothing drifts and a NaN stays in its windows. Sums of integers
//! are exact, so faster paths may keep running sums.

mod blockwise;
mod cuda;
mod nine;
mod reference;
mod running;
mod shares;
mod simd;

use super::tone::ToneCurve;
use super::{Frame, Kernel, Rect};
use crate::image::Depth;
use crate::sampling::{Edge, Side};

/// The window on one axis. The part of a huge one that only repeats the image is counted, not walked.
#[repr(C)]
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
pub(crate) struct Reach {
    /// How many times the repeating pixels count, beyond `radius`.
    repeats: f64,
    radius: i32,
    /// The repeating pixels: the first, the step between them, and their number.
    first: i32,
    step: i32,
    count: i32,
}

impl Reach {
    fn new(radius: u32, edge: Edge, len: i64) -> Self {
        let radius = i64::from(radius);
        let (walked, repeats, first, step, count) = match edge.period(len) {
            Some(period) => {
                let periods = (radius - period / 2).max(0) / period;
                (radius - periods * period, 2 * periods, 0, 1, period)
            }
            None => (radius.min(len), (radius - len).max(0), -1, len + 1, 2),
        };
        let count = if repeats == 0 { 0 } else { count };
        Self { repeats: repeats as f64, radius: walked as i32, first, step: step as i32, count: count as i32 }
    }

    /// The pixels that are walked for each window.
    fn len(&self) -> i64 {
        2 * i64::from(self.radius) + 1
    }

    /// The pixels in the window, walked or counted.
    fn whole_len(&self) -> i64 {
        self.len() + self.repeats as i64 * i64::from(self.count)
    }

    fn repeating(&self) -> impl Iterator<Item = i64> + use<> {
        let (first, step) = (i64::from(self.first), i64::from(self.step));
        (0..i64::from(self.count)).map(move |index| first + index * step)
    }
}

#[derive(Debug)]
pub(crate) struct Window {
    reach: [Reach; 2],
    /// The pixels in the whole window.
    count: f64,
    tone: ToneCurve,
}

impl Window {
    pub fn new(radius: [u32; 2], tone: ToneCurve, edge: Edge, size: [i64; 2]) -> Self {
        let [width, height] = radius.map(|radius| 2.0 * f64::from(radius) + 1.0);
        Self { reach: [0, 1].map(|axis| Reach::new(radius[axis], edge, size[axis])), count: width * height, tone }
    }

    /// Whether running sums, of values up to `largest`, fit `bits` bits with room to round.
    fn sums_fit(&self, largest: u32, bits: i32) -> bool {
        self.reach.iter().all(|reach| reach.count == 0) && self.count * f64::from(largest + 1) < 2f64.powi(bits)
    }

    /// Whether this is the plain 3x3 mean of bytes, which needs no running sums.
    fn is_mean_of_nine(&self, frame: &Frame) -> bool {
        self.count == 9.0
            && self.reach.iter().all(|reach| reach.radius == 1)
            && frame.input.is_plain_bytes()
            && self.tone == ToneCurve::NEUTRAL
    }

    /// Whether the CPU may keep running sums: whole numbers, that stay exact in f64 with room to round, and whose
    /// change from row to row fits 31 bits.
    fn runs_in_integers(&self, Frame { input, .. }: &Frame) -> bool {
        let is_whole = input.is_plain_integer() || (input.layout.depth == Depth::U8 && !input.coding.linear);
        let (largest, slid) = (largest_value(input), self.reach[0].len().min(input.layout.width.into()) as f64);
        is_whole && self.count * largest < 2f64.powi(50) && (2.0 * slid + 1.0) * largest < 2f64.powi(31)
    }
}

/// A bound on whole working values, and on any byte.
fn largest_value(input: &Side) -> f64 {
    f64::from(input.maxval()).powi(1 + i32::from(input.coding.weighted)).max(255.0)
}

impl Kernel for Window {
    fn footprint(&self, _: &Frame, area: &Rect) -> Rect {
        super::grown(area, self.reach.map(|reach| reach.radius.into()))
    }

    fn sums_footprint(&self) -> bool {
        true
    }

    fn cost(&self, frame: &Frame) -> f64 {
        match (self.runs_in_integers(frame), frame.input.coding.weighted) {
            (true, false) => 0.5,
            (true, true) => 1.5,
            (false, _) => 3.0,
        }
    }

    super::on_each_device!();
}
