//! Lowers `rotate`.

use super::lowering::View;
use super::{Alpha, Like, Lowering, Rotate, Step};
use crate::error::{Error, Result};
use crate::image::{Depth, Layout, MAX_SIDE};
use crate::pass::warp::{GridWarp, Positions};
use crate::sampling::{Edge, Filter, Side};

/// Past this side, the f32 positions of NVIDIA's sample stray by whole pixels.
const MAX_IMITATED_SIDE: i64 = 1 << 18;

/// A turn from a source of one size onto a canvas of another.
struct Turn {
    cos: f64,
    sin: f64,
    source: [i64; 2],
    canvas: [i64; 2],
    /// A point of the source, and the point of the canvas where it lands.
    pivots: [[f64; 2]; 2],
}

impl Turn {
    fn new(&Rotate { degrees, expand, center, .. }: &Rotate, source: [i64; 2]) -> Self {
        let degrees = degrees % 360.0;
        let (sin, cos) = libm::sincos(degrees.to_radians());
        let (sin, cos) = if degrees % 90.0 == 0.0 { (sin.round(), cos.round()) } else { (sin, cos) };
        // The margin keeps a side that is whole but for rounding from growing by a pixel.
        let side =
            |along: i64, across: i64| ((along as f64 * cos).abs() + (across as f64 * sin).abs() - 1e-9).ceil() as i64;
        let canvas = if expand { [side(source[0], source[1]), side(source[1], source[0])] } else { source };
        let middles = [source, canvas].map(|size| size.map(|len| len as f64 / 2.0));
        let pivots = center.filter(|_| degrees != 0.0).map_or(middles, |center| [center; 2]);
        Self { cos, sin, source, canvas, pivots }
    }

    /// The source's size after a whole number of quarter turns, if the turn is one.
    fn upright_size(&self) -> Option<[i64; 2]> {
        let [width, height] = self.source;
        (self.sin == 0.0).then_some([width, height]).or((self.cos == 0.0).then_some([height, width]))
    }

    /// Whether every output pixel lands on a pixel's centre.
    fn is_aligned(&self) -> bool {
        self.upright_size().is_some() && self.to_source().iter().all(|entry| entry.fract() == 0.0)
    }

    /// Whether the source fills the canvas exactly.
    fn covers(&self) -> bool {
        self.upright_size() == Some(self.canvas) && self.pivots[0] == self.source.map(|len| len as f64 / 2.0)
    }

    /// From a point of the canvas to the same point of the source.
    fn to_source(&self) -> [f64; 6] {
        let Self { cos, sin, pivots: [[x, y], [u, v]], .. } = *self;
        [cos, -sin, x - u * cos + v * sin, sin, cos, y - u * sin - v * cos]
    }

    /// Into a source that has gained `rim` pixels on each side.
    fn positions(&self, rim: i64) -> Result<Positions> {
        let [centre_x, centre_y] = self.pivots[0].map(|place| place - 0.5 + rim as f64);
        let from_centre = |pixel: i64, axis: usize| pixel as f64 - (self.pivots[1][axis] - 0.5);
        Positions::tables(
            self.canvas,
            |x| [from_centre(x, 0) * self.cos, from_centre(x, 0) * self.sin],
            |y| [centre_x - from_centre(y, 1) * self.sin, centre_y + from_centre(y, 1) * self.cos],
        )
    }

    fn imitated_positions(&self, rim: i64) -> Result<Positions> {
        if self.source.iter().any(|&len| len > MAX_IMITATED_SIDE) {
            return Err(Error::Limit(format!(
                "--like cuda-samples has a limit of {MAX_IMITATED_SIDE} pixels on a side"
            )));
        }
        Ok(Positions::Normalized {
            cos: self.cos as f32,
            sin: self.sin as f32,
            half_output: self.canvas.map(|len| len as f32 / 2.0),
            source_size: self.source.map(|len| len + 2 * rim),
        })
    }
}

impl Rotate {
    pub(super) fn check(&self) -> Result<Filter> {
        if !self.degrees.is_finite() {
            return Err(Error::option("--angle", "must be a finite number, such as 30, -30deg or 0.5rad"));
        }
        if self.center.is_some() && self.expand {
            return Err(Error::option("--center", "no point stays in place with --expand; give one or the other"));
        }
        if !self.center.iter().flatten().all(|place| place.abs() <= MAX_SIDE.into()) {
            return Err(Error::option("--center", format!("must lie within {MAX_SIDE} pixels of 0,0")));
        }
        super::check_interpolation(self.filter, self.precision).map(|()| self.filter)
    }

    pub(super) fn lower(&self, step: &Step, lowering: &mut Lowering) -> Result<()> {
        let turn = Turn::new(self, lowering.layout.size());
        lowering.resized(turn.canvas)?;
        if turn.cos == 0.0 {
            lowering.change.transposed ^= true;
            lowering.change.scale.reverse();
        }
        lowering.change.then_move(turn.to_source());
        lowering.warn_if_ignored(self.expand && turn.sin == 0.0, "--expand", "at this angle the image fits its canvas");
        if step.like == Some(Like::CudaSamples) {
            return self.lower_imitation(step, &turn, lowering);
        }
        let covers = turn.covers();
        let moves = self.filter == Filter::Nearest
            || (self.filter.interpolates() && turn.is_aligned() && (covers || step.edge != Some(Edge::Extrapolate)));
        if !moves {
            lowering.require_colors();
            let view = lowering.advised_view(step, Edge::Border, true);
            lowering.advise_on_filtering(step);
            let suits_texture = lowering.suits_texture(view, self.filter);
            return self.interpolate(view, suits_texture, &turn, Turn::positions, lowering);
        }
        let view = lowering.copying_view(step, !covers);
        lowering.advise_on_idle_interpolation(self.filter, self.precision);
        if turn.cos != 1.0 || turn.sin != 0.0 {
            lowering.push_moves(view, lowering.resized(turn.canvas)?, turn.positions(0)?);
        }
        Ok(())
    }

    /// NVIDIA's simpleTexture works on floats from 0 to 1, and truncates its result.
    fn lower_imitation(&self, step: &Step, turn: &Turn, lowering: &mut Lowering) -> Result<()> {
        let imitating = Step { alpha: step.alpha.or(Some(Alpha::Independent)), ..step.clone() };
        let stored = lowering.layout;
        if self.filter != Filter::Nearest {
            lowering.widen(Some(Depth::F32));
        }
        let view = lowering.advised_view(&imitating, Edge::Wrap, true);
        if self.filter == Filter::Nearest {
            lowering.advise_on_copying(step);
            lowering.advise_on_idle_interpolation(self.filter, self.precision);
            lowering.push_moves(view, lowering.resized(turn.canvas)?, turn.imitated_positions(0)?);
        } else {
            lowering.advise_on_filtering(step);
            let has_texture_form = matches!(self.filter, Filter::Linear | Filter::Bspline | Filter::Spline);
            self.interpolate(view, has_texture_form, turn, Turn::imitated_positions, lowering)?;
            lowering.convert(Layout { depth: stored.depth, maxval: stored.maxval, ..lowering.layout }, true);
        }
        Ok(())
    }

    fn interpolate(
        &self,
        view: View,
        auto_is_texture: bool,
        turn: &Turn,
        positions: fn(&Turn, i64) -> Result<Positions>,
        lowering: &mut Lowering,
    ) -> Result<()> {
        let output = Side { layout: lowering.resized(turn.canvas)?, coding: view.coding };
        let (interpolation, view, rim) =
            lowering.interpolation(view, (self.filter, self.precision), auto_is_texture)?;
        lowering.push(view, output, GridWarp { positions: positions(turn, rim)?, interpolation });
        Ok(())
    }
}
