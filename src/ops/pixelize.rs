//! Lowers `pixelize`.

use super::lowering::View;
use super::{Color, Like, Lowering, Pixelize, Region, Shape, Step};
use crate::error::{Error, Result};
use crate::memory;
use crate::pass::Rect;
use crate::pass::blocks::{Blocks, Grid};
use crate::sampling::{Edge, Side};
use std::ops::Range;

/// Places in a block are 32-bit numbers on the GPU.
const MAX_BLOCK: u32 = 1 << 30;

impl Pixelize {
    fn regions(&self) -> impl Iterator<Item = &Region> {
        self.region.iter().chain(&self.more_regions)
    }

    pub(super) fn check(&self) -> Result<()> {
        if self.block.iter().any(|side| !(1..=MAX_BLOCK).contains(side)) {
            Err(Error::option("--block", format!("each side must be from 1 to {MAX_BLOCK}")))
        } else if !self.ratio.iter().all(|&ratio| ratio > 0.0 && ratio <= 1.0) {
            Err(Error::option("--ratio", "must be above 0 and at most 1"))
        } else {
            super::check_regions(self.regions())
        }
    }

    pub(super) fn lower(&self, step: &Step, lowering: &mut Lowering) -> Result<()> {
        let like_gegl = step.like == Some(Like::Gegl);
        let has_gaps = self.shape != Shape::Square || self.ratio != [1.0; 2];
        lowering.warn_if_ignored(step.edge.is_some(), "--edge", "pixelize reads nothing outside the image");
        lowering.warn_if_ignored(step.background.is_some() && !has_gaps, "--background", "whole squares leave no gaps");
        let step = Step {
            edge: None,
            background: step.background.or(like_gegl.then_some(Color::WHITE)),
            linear_light: step.linear_light.or(Some(like_gegl)),
            ..step.clone()
        };
        lowering.require_colors();
        let view = lowering.view(&step, Edge::Clamp, has_gaps);
        lowering.advise_on_mixing(&step);
        let size = lowering.layout.size();
        if self.regions().next().is_none() {
            return self.lower_part(size.map(|len| 0..len), view, like_gegl, lowering);
        }
        for region in self.regions() {
            if let Some(covered) = lowering.covered_by(region, "pixelized") {
                self.lower_part(covered, view, like_gegl, lowering)?;
            }
        }
        Ok(())
    }

    fn lower_part(&self, covered: Rect, view: View, like_gegl: bool, lowering: &mut Lowering) -> Result<()> {
        let grids =
            [0, 1].map(|axis| Grid::new(self.block[axis].into(), self.offset[axis].into(), covered[axis].clone()));
        let down = &grids[1];
        memory::check_table(16 * u64::from(lowering.layout.height))?;
        let one_block =
            down.covered.clone().take(down.size as usize).map(|y| self.colored_places(down.place_of(y), like_gegl));
        let shape = one_block.collect::<Vec<_>>().into_iter().cycle().take(down.covered.clone().count()).collect();
        lowering.push(
            view,
            Side { layout: lowering.layout, coding: view.coding },
            Blocks { grids, shape: Some(shape) },
        );
        Ok(())
    }

    /// The places in a block's `row` that lie in the shape. Every shape is convex, so they are adjacent.
    fn colored_places(&self, row: i64, like_gegl: bool) -> Range<i64> {
        let width = i64::from(self.block[0]);
        let holds = |place: i64| if like_gegl { self.gegl_holds([place, row]) } else { self.holds([place, row]) };
        let (extent, margin) = self.gegl_box(0);
        let centre = if like_gegl { (margin + (extent / 2.0).floor()) as i64 } else { width / 2 }.min(width - 1);
        if !holds(centre) {
            return 0..0;
        }
        let boundary = |mut inside: i64, mut outside: i64| {
            while (inside - outside).abs() > 1 {
                let middle = (inside + outside) / 2;
                *(if holds(middle) { &mut inside } else { &mut outside }) = middle;
            }
            inside
        };
        boundary(centre, -1)..boundary(centre, width) + 1
    }

    fn holds(&self, place: [i64; 2]) -> bool {
        let [dx, dy] = [0, 1].map(|axis| {
            let half = f64::from(self.block[axis]) / 2.0;
            ((place[axis] as f64 + 0.5 - half) / (self.ratio[axis] * half)).abs()
        });
        match self.shape {
            Shape::Square => dx.max(dy) <= 1.0,
            Shape::Round => dx * dx + dy * dy <= 1.0,
            Shape::Diamond => dx + dy <= 1.0,
        }
    }

    /// The side of GEGL's shape on one axis, and the margin before it.
    fn gegl_box(&self, axis: usize) -> (f64, f64) {
        let side = f64::from(self.block[axis]);
        ((side * self.ratio[axis]).ceil(), ((side - side * self.ratio[axis]) / 2.0).floor())
    }

    fn gegl_holds(&self, place: [i64; 2]) -> bool {
        let ((width, left), (height, top)) = (self.gegl_box(0), self.gegl_box(1));
        let (x, y) = (place[0] as f64 - left, place[1] as f64 - top);
        let (dx, dy) = (x - width / 2.0, y - height / 2.0);
        match self.shape {
            Shape::Square => (0.0..width).contains(&x) && (0.0..height).contains(&y),
            Shape::Round => (dx / width).powi(2) + (dy / height).powi(2) <= 1.0,
            Shape::Diamond => dx.abs() * height + dy.abs() * width < width * height,
        }
    }
}
