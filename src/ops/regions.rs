//! `--region`: the parts of an image that a step changes.

use super::lowering::View;
use super::{Lowering, Region};
use crate::error::Result;
use crate::pass::patch::{KernelForWidth, Patch};
use crate::pass::{Frame, Kernel, Rect};
use crate::sampling::Side;
use std::ops::Range;
use std::sync::Arc;

impl Lowering {
    /// The part of `region` that lies in the image. If there is none, a warning says that nothing was `done`.
    pub(super) fn covered_by(&mut self, &Region { origin, size: extent }: &Region, done: &str) -> Option<Rect> {
        let size @ [width, height] = self.layout.size();
        let covered = [0, 1].map(|axis| {
            let start = i64::from(origin[axis]);
            start.max(0)..(start + i64::from(extent[axis])).min(size[axis])
        });
        if covered.iter().any(Range::is_empty) {
            let region = format!("{},{},{}x{}", origin[0], origin[1], extent[0], extent[1]);
            self.warn(format!("--region lies outside the {width}x{height} image: nothing was {done} at {region}"));
            return None;
        }
        Some(covered)
    }

    /// Appends a blur of each of `regions` in turn, or of the whole image if there are none. Its windows reach
    /// `radius` pixels to each side.
    pub(super) fn push_blur(
        &mut self,
        view: View,
        regions: &[Region],
        radius: i64,
        kernel: KernelForWidth,
    ) -> Result<()> {
        let (side, whole) = (Side { layout: self.layout, coding: view.coding }, kernel(self.layout.width.into())?);
        if regions.is_empty() {
            self.push_boxed(view, side, whole);
            return Ok(());
        }
        let frame = Frame { input: side, output: side, edge: view.edge, background: view.background };
        let whole: Arc<dyn Kernel> = whole.into();
        for region in regions {
            if let Some(covered) = self.covered_by(region, "blurred") {
                self.push(view, side, Patch::new(&frame, covered, radius, whole.clone(), kernel)?);
            }
        }
        Ok(())
    }
}
