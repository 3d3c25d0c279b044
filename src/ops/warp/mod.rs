//! Lowers `warp`.

mod matrix;

use super::advice::Surroundings;
use super::{Lowering, Mapping, Step, Warp};
use crate::error::{Error, Result};
use crate::image::{Depth, Raster};
use crate::pass::warp::remap::{Homography, PointMap, Points, Remap};
use crate::pass::warp::{GridWarp, Interpolation, Positions};
use crate::sampling::{Edge, Filter, Side};
use matrix::ToSource;

/// Where a canvas's samples lie in the source.
struct Course {
    canvas: [i64; 2],
    points: Points,
    samples: [i64; 2],
    affine: Option<[f64; 6]>,
}

impl Course {
    /// Whether it turns by quarters, mirrors and shifts by whole pixels, and no more.
    fn is_aligned(&self) -> bool {
        self.affine.is_some_and(|affine @ [a, b, _, d, e, _]| {
            affine.iter().all(|entry| entry.fract() == 0.0) && a.abs() + b.abs() == 1.0 && d.abs() + e.abs() == 1.0
        })
    }

    fn stays_within(&self, source: [i64; 2]) -> bool {
        let [width, height] = self.canvas.map(|len| len as f64);
        self.affine.is_some_and(|affine| {
            affine.chunks(3).zip(source).all(|(row, len)| {
                let corners = [0.0, row[0] * width, row[1] * height, row[0] * width + row[1] * height];
                corners.iter().all(|corner| (0.0..=len as f64).contains(&(corner + row[2])))
            })
        })
    }
}

impl Warp {
    pub(super) fn check(&self) -> Result<Filter> {
        if self.size.is_some_and(|size| size.contains(&0)) {
            return Err(Error::option("--size", "its width and height must be at least 1"));
        }
        match &self.mapping {
            Mapping::Matrix(entries) => drop(ToSource::from_matrix(*entries, false)?),
            Mapping::InverseMatrix(entries) => drop(ToSource::from_matrix(*entries, true)?),
            Mapping::Corners(corners) => drop(ToSource::from_corners(*corners, [1; 2])?),
            Mapping::Map(map) => self.check_map(map)?,
        }
        super::check_interpolation(self.filter, self.precision).map(|()| self.filter)
    }

    fn check_map(&self, map: &Raster) -> Result<()> {
        let (layout, wanted) = (map.layout(), "it must hold floats in the shape H, W, 2");
        let (width, height) = (layout.width, layout.height);
        if layout.channels != 2 {
            Err(Error::option("--map", format!("{wanted}, but its shape is {height}, {width}, {}", layout.channels)))
        } else if layout.depth != Depth::F32 {
            Err(Error::option("--map", format!("{wanted}, but it holds integers")))
        } else if self.size.is_some_and(|size| size != [width, height]) {
            Err(Error::option("--size", format!("the map has points for a canvas of {width}x{height} only")))
        } else {
            Ok(())
        }
    }

    fn course(&self, source: [i64; 2]) -> Result<Course> {
        let canvas = self.size.map_or(source, |size| size.map(i64::from));
        let matrix = match &self.mapping {
            Mapping::Matrix(entries) => ToSource::from_matrix(*entries, false),
            Mapping::InverseMatrix(entries) => ToSource::from_matrix(*entries, true),
            Mapping::Corners(corners) => ToSource::from_corners(*corners, canvas),
            Mapping::Map(map) => {
                let points = Points::Map(PointMap::new(map.clone())?);
                return Ok(Course { canvas: map.layout().size(), points, samples: [1; 2], affine: None });
            }
        }?
        .facing(canvas);
        let samples = if self.antialias && self.filter != Filter::Nearest { matrix.samples(canvas) } else { [1; 2] };
        let points = Points::Matrix(Homography::new(matrix.0, canvas, samples));
        Ok(Course { canvas, points, samples, affine: matrix.as_affine() })
    }

    pub(super) fn lower(&self, step: &Step, lowering: &mut Lowering) -> Result<()> {
        let course = self.course(lowering.layout.size())?;
        lowering.resized(course.canvas)?;
        note_change(course.affine, lowering);
        let takes_one_sample = self.filter == Filter::Nearest || matches!(self.mapping, Mapping::Map(_));
        lowering.warn_if_ignored(!self.antialias && takes_one_sample, "--no-antialias", "each pixel takes one sample");

        let covers = course.stays_within(lowering.layout.size());
        let has_gaps = course.points.has_gaps([0, 1].map(|axis| course.canvas[axis] * course.samples[axis]));
        let lands_on_pixels = course.is_aligned() && !has_gaps && (covers || step.edge != Some(Edge::Extrapolate));
        let moves = self.filter == Filter::Nearest || (self.filter.interpolates() && lands_on_pixels);
        if !moves {
            lowering.require_colors();
        }
        let view = match (has_gaps, moves) {
            // In a gap the background shows, whatever the edge is.
            (true, _) => lowering.surrounded_view(step, Edge::Border, Surroundings { reads_outside: true, pads: true }),
            (false, true) => lowering.copying_view(step, !covers),
            (false, false) => lowering.advised_view(step, Edge::Border, true),
        };
        let Course { canvas, points, samples, affine } = course;
        if moves {
            lowering.advise_on_copying(step);
            lowering.advise_on_idle_interpolation(self.filter, self.precision);
            let remap = Remap { points, samples, rim: 0, interpolation: Interpolation::Nearest };
            lowering.push_copies(view, lowering.resized(canvas)?, remap);
            return Ok(());
        }
        lowering.advise_on_filtering(step);
        let output = Side { layout: lowering.resized(canvas)?, coding: view.coding };
        let auto_is_texture = lowering.suits_texture(view, self.filter);
        let (interpolation, view, rim) =
            lowering.interpolation(view, (self.filter, self.precision), auto_is_texture)?;
        match affine.filter(|&affine| samples == [1; 2] && !has_gaps && Positions::can_filter(affine)) {
            Some(affine) => {
                let positions = Positions::affine(affine, canvas, rim)?;
                lowering.push(view, output, GridWarp { positions, interpolation });
            }
            None => lowering.push(view, output, Remap { points, samples, rim, interpolation }),
        }
        Ok(())
    }
}

/// Without an affine map there is no one scale, so the density stays as it is.
fn note_change(affine: Option<[f64; 6]>, lowering: &mut Lowering) {
    let change = &mut lowering.change;
    let Some(affine @ [a, b, _, d, e, _]) = affine else {
        change.to_source = None;
        return;
    };
    if [a, e] == [0.0; 2] {
        change.transposed ^= true;
        change.scale.reverse();
    }
    change.scale = [change.scale[0] / libm::hypot(a, d), change.scale[1] / libm::hypot(b, e)];
    change.then_move(affine);
}
