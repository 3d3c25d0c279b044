//! Lowers `scale`.

use super::advice::{ONLY_COPIES, Surroundings};
use super::lowering::View;
use super::{Fit, Like, Lowering, Scale, Size, Step, like};
use crate::error::{Error, Result};
use crate::pass::blocks::{Blocks, Grid};
use crate::pass::resample::Resample;
use crate::pass::warp::Positions;
use crate::sampling::weights::{Stretch, Weights};
use crate::sampling::{Edge, Filter, Side};

/// Derived sides saturate here, far past every limit, so that products of sides cannot overflow.
const HUGE_SIDE: i64 = 1 << 34;

impl Scale {
    pub(super) fn check(&self) -> Result<Filter> {
        let usable = |factor: f64| factor.is_finite() && factor > 0.0;
        match self.size {
            Size::Factor(x, y) if !usable(x) || !usable(y) => {
                Err(Error::option("--factor", "must be a number above 0, such as 0.5"))
            }
            Size::Width(0) => Err(Error::option("--width", "must be at least 1")),
            Size::Height(0) => Err(Error::option("--height", "must be at least 1")),
            Size::ShortSide(0) => Err(Error::option("--short-side", "must be at least 1")),
            Size::LongSide(0) => Err(Error::option("--long-side", "must be at least 1")),
            Size::Frame(0, _, _) | Size::Frame(_, 0, _) => Err(Error::option("--size", "each side must be at least 1")),
            _ => Ok(self.filter),
        }
    }

    /// The size that the whole source takes on, before any cropping or padding.
    pub(super) fn scaled_size(&self, source: [i64; 2], like: Option<Like>) -> [i64; 2] {
        let led_by = |axis: usize, side: u32| {
            let half = if like == Some(Like::Torchvision) { 0 } else { source[axis] };
            source.map(|len| (2 * len * i64::from(side) + half) / (2 * source[axis]))
        };
        let size = match self.size {
            // The nudge rounds a decimal half, such as 45 times 0.7, up although its double falls short.
            Size::Factor(x, y) => [0, 1].map(|axis| (source[axis] as f64 * [x, y][axis] * (1.0 + 1e-15) + 0.5) as i64),
            Size::Width(width) => led_by(0, width),
            Size::Height(height) => led_by(1, height),
            Size::ShortSide(side) => led_by(usize::from(source[1] < source[0]), side),
            Size::LongSide(side) => led_by(usize::from(source[1] > source[0]), side),
            Size::Level(level) => source.map(|len| len >> level.min(63)),
            Size::Mips => source,
            Size::Frame(width, height, Fit::Stretch) => [width.into(), height.into()],
            Size::Frame(width, height, fit) => {
                let width_is_tighter = i64::from(width) * source[1] <= i64::from(height) * source[0];
                if width_is_tighter == (fit == Fit::Cover) { led_by(1, height) } else { led_by(0, width) }
            }
        };
        [0, 1].map(|axis| size[axis].clamp(1, if self.enlarge { HUGE_SIDE } else { source[axis] }))
    }

    pub(super) fn lower(&self, step: &Step, lowering: &mut Lowering) -> Result<()> {
        if step.like.is_some() {
            like::admit(step, lowering)?;
        }
        let source = lowering.layout.size();
        let unreduced = lowering.unreduced.take().unwrap_or(source);
        let scaled = self.scaled_size(unreduced, step.like);
        let (frame, fit) = match self.size {
            Size::Frame(width, height, fit) => ([width.into(), height.into()], fit),
            _ => (scaled, Fit::Stretch),
        };
        let kept = [0, 1].map(|axis| scaled[axis].min(frame[axis]));
        let canvas = if fit == Fit::Pad { frame } else { kept };
        lowering.resized(canvas)?;
        let margins = [0, 1].map(|axis| (scaled[axis] - kept[axis]) / 2);
        let crop = if canvas == kept { lowering.take_crop(canvas) } else { None };
        let (start, kept, canvas) = crop.map_or(([0; 2], kept, canvas), |(start, size)| (start, size, size));
        let stretches = [0, 1].map(|axis| {
            let cropped = margins[axis] + start[axis];
            lowering.change.scale[axis] *= scaled[axis] as f64 / unreduced[axis] as f64;
            Stretch { source_len: source[axis], scaled_len: scaled[axis], kept: cropped..cropped + kept[axis] }
        });

        let [(across, left), (down, top)] = [0, 1].map(|axis| {
            let step = unreduced[axis] as f64 / scaled[axis] as f64;
            (step, (stretches[axis].kept.start - (canvas[axis] - kept[axis]) / 2) as f64 * step)
        });
        lowering.change.then_move([across, 0.0, left, 0.0, down, top]);

        let moves = self.filter == Filter::Nearest || (scaled == source && self.filter.interpolates());
        if !moves {
            lowering.require_colors();
        }
        let (reads_outside, pads) = (!moves && self.filter != Filter::Area, fit == Fit::Pad);
        let view = lowering.surrounded_view(step, Edge::Clamp, Surroundings { reads_outside, pads });
        self.advise(step, moves, scaled[0] < source[0] || scaled[1] < source[1], lowering);
        if !moves && step.like.is_some() {
            like::resample(step, self, view, &stretches, lowering)?;
        } else if !moves {
            self.resample(view, &stretches, kept, lowering)?;
        } else if scaled != source || kept != source {
            let nearest = |Stretch { source_len, scaled_len, kept }: &Stretch, pixel: i64| {
                ((2 * (pixel + kept.start) + 1) * source_len / (2 * scaled_len)) as f64
            };
            let imitated = |axis: usize| step.like.map(|like| like::nearest(like, &stretches[axis])).transpose();
            let imitated = [imitated(0)?, imitated(1)?];
            let index = |axis: usize, pixel: i64| match &imitated[axis] {
                Some(indices) => indices[pixel as usize] as f64,
                None => nearest(&stretches[axis], pixel),
            };
            let positions = Positions::tables(kept, |x| [index(0, x), 0.0], |y| [0.0, index(1, y)])?;
            lowering.push_moves(View { edge: Edge::Clamp, ..view }, lowering.resized(kept)?, positions);
        }
        if canvas != kept {
            let [left, top] = [0, 1].map(|axis| (canvas[axis] - kept[axis]) / 2);
            let positions = Positions::tables(canvas, |x| [(x - left) as f64, 0.0], |y| [0.0, (y - top) as f64])?;
            lowering.push_moves(View { edge: Edge::Border, ..view }, lowering.resized(canvas)?, positions);
        }
        Ok(())
    }

    fn advise(&self, step: &Step, moves: bool, shrinks: bool, lowering: &mut Lowering) {
        if moves {
            lowering.advise_on_copying(step);
            lowering.warn_if_ignored(!matches!(self.filter, Filter::Nearest | Filter::Cubic), "--filter", ONLY_COPIES);
        } else {
            lowering.advise_on_filtering(step);
        }
        if !self.antialias {
            let can_widen = !matches!(self.filter, Filter::Nearest | Filter::Area);
            lowering.warn_if_ignored(!can_widen, "--no-antialias", "nearest and area have no kernel to widen");
            lowering.warn_if_ignored(can_widen && !shrinks, "--no-antialias", "this image does not shrink");
        }
        let never_grows = matches!(self.size, Size::Factor(x, y) if x.max(y) <= 1.0);
        lowering.warn_if_ignored(!self.enlarge && never_grows, "--no-enlarge", "this --factor enlarges nothing");
    }

    fn resample(&self, view: View, stretches: &[Stretch; 2], size: [i64; 2], lowering: &mut Lowering) -> Result<()> {
        let output = Side { layout: lowering.resized(size)?, coding: view.coding };
        if self.filter == Filter::Area && stretches.iter().all(|stretch| stretch.source_len % stretch.scaled_len == 0) {
            let grids = stretches.each_ref().map(|stretch| {
                let ratio = stretch.source_len / stretch.scaled_len;
                Grid::new(ratio, 0, stretch.kept.start * ratio..stretch.kept.end * ratio)
            });
            lowering.push(View { edge: Edge::Clamp, ..view }, output, Blocks { grids, shape: None });
            return Ok(());
        }
        let (view, rim) = lowering.prepare_for(view, self.filter, false)?;
        let weights = |stretch| Weights::scaling(stretch, self.filter, self.antialias, view.edge, rim);
        let (across, down) = (weights(&stretches[0])?, weights(&stretches[1])?);
        // Columns are filtered first, so each output row costs a whole source row. Rows that repeat are made once.
        let narrows = stretches[0].source_len >= 2 * stretches[0].scaled_len;
        let distinct = narrows.then(|| down.distinct_outputs(view.edge, lowering.layout.height.into()));
        let Some(distinct) = distinct.filter(|distinct| 2 * distinct.len() <= down.taps.len()) else {
            lowering.push(view.folded(), output, Resample::new(across, down));
            return Ok(());
        };
        let made_once = Side { layout: output.layout.resized(output.layout.width, distinct.len() as u32), ..output };
        lowering.push(view.folded(), made_once, Resample::new(across, down.only(&distinct)));
        let row = |y: i64| [0.0, (distinct.partition_point(|&first| first as i64 <= y) - 1) as f64];
        lowering.push_moves(View::PLAIN, output.layout, Positions::tables(size, |x| [x as f64, 0.0], row)?);
        Ok(())
    }
}
