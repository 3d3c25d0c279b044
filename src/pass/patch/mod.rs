//! Another pass, in a region of the image only. All other pixels are copied.
//!
//! The region gets the bytes that the other pass would give it in the whole image, at about its share of the cost.

mod cuda;
mod reference;
mod simd;

use super::{Frame, Kernel, Pass, Rect};
use crate::error::Result;
use crate::sampling::Edge;
use std::sync::Arc;

/// Makes a pass that keeps its image's layout, for an image of some width.
///
/// Moving the image by a whole number of the pass's windows across must move its result, and change no byte.
pub(crate) type KernelForWidth<'a> = &'a dyn Fn(i64) -> Result<Box<dyn Kernel>>;

/// The GPU's areas start at a multiple of this many columns, so that chunks of 16 bytes line up.
const ALIGNMENT: i64 = 16;

#[derive(Debug)]
pub(crate) struct Patch {
    /// Never empty, and inside the image.
    region: Rect,
    /// The other pass, on the whole image. All regions share it.
    whole: Arc<dyn Kernel>,
    /// The CPU computes whole rows. So it runs the other pass on a slab of the image: the columns that the region reads.
    slab: Pass,
    slab_left: i64,
}

impl Patch {
    /// `whole` is what `kernel` gives for the frame's width. Its windows reach `radius` pixels to each side.
    pub fn new(
        frame: &Frame,
        region: Rect,
        radius: i64,
        whole: Arc<dyn Kernel>,
        kernel: KernelForWidth,
    ) -> Result<Self> {
        let (width, read) = (i64::from(frame.input.layout.width), region[0].start - radius..region[0].end + radius);
        let wraps = frame.edge == Edge::Wrap && (read.start < 0 || read.end > width);
        let (left, right) = if wraps { (0, width) } else { (read.start.max(0), read.end.min(width)) };
        let slab_left = left - left % (2 * radius + 1);
        let mut slab = Pass { frame: *frame, kernel: kernel(right - slab_left)? };
        slab.frame.input.layout.width = (right - slab_left) as u32;
        slab.frame.output.layout = slab.frame.input.layout;
        Ok(Self { region, whole, slab, slab_left })
    }

    /// The part of `area` that the other pass computes, if any: the region's, from an aligned column on.
    fn computed(&self, area: &Rect) -> Option<Rect> {
        let [columns, rows] =
            [0, 1].map(|axis| area[axis].start.max(self.region[axis].start)..area[axis].end.min(self.region[axis].end));
        let left = area[0].start.max(columns.start / ALIGNMENT * ALIGNMENT);
        (!columns.is_empty() && !rows.is_empty()).then_some([left..columns.end, rows])
    }
}

impl Kernel for Patch {
    fn footprint(&self, frame: &Frame, area: &Rect) -> Rect {
        let read = self.computed(area).map_or(area.clone(), |part| self.whole.footprint(frame, &part));
        [0, 1].map(|axis| area[axis].start.min(read[axis].start)..area[axis].end.max(read[axis].end))
    }

    fn sums_footprint(&self) -> bool {
        self.whole.sums_footprint()
    }

    fn cost(&self, frame: &Frame) -> f64 {
        let computed = f64::from(self.slab.frame.input.layout.width) * super::len(&self.region[1]) as f64;
        0.1 + self.whole.cost(frame) * computed / frame.input.layout.pixels() as f64
    }

    super::on_each_device!();
}
