//! The list of passes that operations append to, and the steps that several of them share.

use super::{Alpha, Color, Crop, Like, Step};
use crate::error::Result;
use crate::graph;
use crate::image::Palette;
use crate::image::metadata::bands::Bands;
use crate::image::metadata::{Change, LevelChange};
use crate::image::{self, Depth, Layout};
use crate::pass::convert::Convert;
use crate::pass::resample::Resample;
use crate::pass::warp::{GridWarp, Interpolation, Positions};
use crate::pass::{Frame, Kernel, Pass};
use crate::sampling::filter::PREFILTER_RADIUS;
use crate::sampling::weights::Weights;
use crate::sampling::{Coding, Edge, Pixel, Side};
use std::sync::Arc;

/// How a step sees the current image: its coding, and what lies outside it.
#[derive(Clone, Copy)]
pub(super) struct View {
    pub coding: Coding,
    pub edge: Edge,
    pub background: Pixel,
}

pub(crate) struct Lowering {
    pub passes: Vec<Pass>,
    /// For each step, how many passes come before its own work.
    pub work_starts: Vec<usize>,
    /// Of the last pass's output.
    pub layout: Layout,
    /// Present while the samples are indices.
    pub palette: Option<Palette>,
    /// Set when a step cannot work on indices. The passes are then of no use.
    pub needs_colors: bool,
    /// Present if the image has data in place of alpha.
    pub bands: Option<Bands>,
    /// The size that the image would have, had it not been decoded at a fraction of it. The first step takes this.
    pub unreduced: Option<[i64; 2]>,
    /// The image's ICC profile, until a step converts from it.
    pub profile: Option<Arc<[u8]>>,
    /// Whether the four channels are CMYK. The first step takes this.
    pub has_inks: bool,
    /// The next step, if it is a crop. A step that can make that part alone does so, and sets `is_cropped`.
    pub next_crop: Option<(Crop, Option<Like>)>,
    pub is_cropped: bool,
    pub change: Change,
    pub warnings: Vec<String>,
    max_pixels: u64,
}

impl Lowering {
    pub fn new(layout: Layout, palette: Option<Palette>, max_pixels: u64) -> Self {
        let change = Change::NONE;
        Self {
            passes: Vec::new(),
            work_starts: Vec::new(),
            layout,
            palette,
            needs_colors: false,
            bands: None,
            unreduced: None,
            profile: None,
            has_inks: false,
            next_crop: None,
            is_cropped: false,
            change,
            warnings: Vec::new(),
            max_pixels,
        }
    }

    /// The current layout, with any palette looked up.
    pub(super) fn color_layout(&self) -> Layout {
        self.palette.as_ref().map_or(self.layout, |palette| palette.expanded(self.layout))
    }

    /// The current layout at another size, if the limits allow it.
    pub(super) fn resized(&self, [width, height]: [i64; 2]) -> Result<Layout> {
        image::check_size(width as u64, height as u64, self.max_pixels)?;
        Ok(self.layout.resized(width as u32, height as u32))
    }

    /// Notes that a step cannot work on indices. Said before its [`Self::view`], that spares a warning about a full palette.
    pub(super) fn require_colors(&mut self) {
        self.needs_colors |= self.palette.is_some();
    }

    /// Appends a pass that computes new values.
    pub(super) fn push(&mut self, view: View, output: Side, kernel: impl Kernel + 'static) {
        self.push_boxed(view, output, Box::new(kernel));
    }

    pub(super) fn push_boxed(&mut self, view: View, output: Side, kernel: Box<dyn Kernel>) {
        self.require_colors();
        self.change.levels = self.change.levels.max(LevelChange::Blended);
        self.append(view, output, kernel);
    }

    /// Appends a pass that only moves pixels, and so works on indices too.
    pub(super) fn push_moves(&mut self, view: View, output: Layout, positions: Positions) {
        self.push_copies(view, output, GridWarp { positions, interpolation: Interpolation::Nearest });
    }

    /// [`Self::push_moves`] for any such kernel.
    pub(super) fn push_copies(&mut self, view: View, output: Layout, kernel: impl Kernel + 'static) {
        self.append(View { coding: Coding::default(), ..view }, Side::plain(output), Box::new(kernel));
    }

    fn append(&mut self, view: View, output: Side, kernel: Box<dyn Kernel>) {
        let input = Side { layout: self.layout, coding: view.coding };
        self.passes.push(Pass { frame: Frame { input, output, edge: view.edge, background: view.background }, kernel });
        self.layout = output.layout;
    }

    /// Bands of data count as plain channels here, so `to` has as many.
    pub(super) fn convert(&mut self, to: Layout, truncates: bool) {
        if to != self.layout {
            let (colors, has_alpha) = (self.layout.color_channels(), self.layout.has_alpha());
            self.push(View::PLAIN, Side::plain(to), Convert { truncates, ..Convert::new(colors, has_alpha) });
        }
    }

    /// Replaces indices by their colours.
    pub(super) fn look_up(&mut self) {
        if let Some(palette) = self.palette.take() {
            self.passes.push(graph::lookup(&palette, self.layout));
            self.layout = palette.expanded(self.layout);
        }
    }

    /// Turns the image upright from an EXIF `orientation`, of which three are the flips.
    pub(super) fn orient(&mut self, orientation: u8) -> Result<()> {
        if orientation == 1 {
            return Ok(());
        }
        let ([width, height], transposes) = (self.layout.size(), orientation >= 5);
        // For each of the source's axes: where the upright image starts on it, and which way it runs.
        let (left, across) = if matches!(orientation, 2 | 3 | 7 | 8) { (width as f64, -1.0) } else { (0.0, 1.0) };
        let (top, down) = if matches!(orientation, 3 | 4 | 6 | 7) { (height as f64, -1.0) } else { (0.0, 1.0) };
        let (x_step, y_step) = if transposes { ([0.0, down], [across, 0.0]) } else { ([across, 0.0], [0.0, down]) };
        let (first, size) = (
            [left + (across - 1.0) / 2.0, top + (down - 1.0) / 2.0],
            if transposes { [height, width] } else { [width, height] },
        );
        let row = |y: i64| [0, 1].map(|axis| first[axis] + y as f64 * y_step[axis]);
        let positions = Positions::tables(size, |x| x_step.map(|step| x as f64 * step), row)?;
        self.push_moves(View::PLAIN, self.resized(size)?, positions);
        self.change.transposed ^= transposes;
        self.change.then_move([x_step[0], y_step[0], left, x_step[1], y_step[1], top]);
        Ok(())
    }

    /// Reaches `depth` before the work, unless that would lose precision.
    pub(super) fn widen(&mut self, depth: Option<Depth>) {
        self.narrow(depth.filter(|&depth| depth >= self.layout.depth));
    }

    pub(super) fn narrow(&mut self, depth: Option<Depth>) {
        if let Some(depth) = depth {
            self.convert(self.layout.with_depth(depth), false);
        }
    }

    /// The view that `step` asks for. If the background `shows`, the image gains the channels it needs.
    pub(super) fn view(&mut self, step: &Step, default_edge: Edge, shows: bool) -> View {
        let edge = step.edge.unwrap_or(default_edge);
        let background = if shows || edge == Edge::Border { self.background(step.background) } else { [0.0; 4] };
        let bands = self.bands.is_some() && self.layout.has_alpha();
        let weighted = self.layout.has_alpha() && !bands && step.alpha != Some(Alpha::Independent);
        View { coding: Coding { weighted, linear: step.linear_light == Some(true), bands }, edge, background }
    }

    /// The stored form of a background colour, after making room for it.
    fn background(&mut self, color: Option<Color>) -> Pixel {
        let has_alpha = self.palette.as_ref().map_or(self.layout.has_alpha(), |palette| palette.has_alpha);
        let Color(rgba) = color.unwrap_or(if has_alpha { Color::TRANSPARENT } else { Color::BLACK });
        if let Some(palette) = &mut self.palette {
            let index = palette.colors.iter().position(|&entry| entry == rgba).unwrap_or(palette.colors.len());
            if index == palette.colors.len() && index < 256 {
                palette.colors.push(rgba);
            } else if index == 256 && !self.needs_colors {
                self.needs_colors = true;
                self.warnings
                    .push("the palette is full and lacks the background colour: expanded to true colour".into());
            }
            palette.has_alpha |= rgba[3] < 255;
            return [index as f32, 0.0, 0.0, 0.0];
        }
        let [red, green, blue, alpha] = rgba;
        let is_grey = Color(rgba).is_grey();
        let bytes = if self.bands.is_some() {
            [red, green, blue, if is_grey { red } else { 0 }]
        } else {
            let colors = if is_grey { self.layout.color_channels() } else { 3 };
            self.convert(Layout { channels: colors + usize::from(has_alpha || alpha < 255), ..self.layout }, false);
            if colors == 3 { rgba } else { [red, alpha, 0, 0] }
        };
        let maxval = u32::from(self.layout.maxval);
        bytes.map(|byte| match self.layout.depth {
            Depth::F32 => f32::from(byte) / 255.0,
            _ => ((2 * u32::from(byte) * maxval + 255) / 510) as f32,
        })
    }

    /// Replaces the image by its working values in f32, through the spline prefilter if `prefilters`.
    ///
    /// Returns the view of those, and the rim of pixels that they gained on each side.
    pub(super) fn expose_working_values(&mut self, view: View, prefilters: bool) -> Result<(View, i64)> {
        // The GPU would decode each sample again for each of the prefilter's 29 taps.
        let view = if prefilters && view.coding.linear { self.expose_working_values(view, false)?.0 } else { view };
        // Coefficients repeat as the pixels do, but settle to a constant only some way outside the image.
        let rim = if prefilters && view.edge.period(1).is_none() { PREFILTER_RADIUS + 1 } else { 0 };
        let weights = |len| if prefilters { Weights::prefilter(len, view.edge, rim) } else { Weights::identity(len) };
        let [width, height] = self.layout.size();
        let resample = Resample::new(weights(width)?, weights(height)?);
        let background = Side { layout: self.layout, coding: view.coding }.decode(view.background);
        let output = self.layout.with_depth(Depth::F32).resized((width + 2 * rim) as u32, (height + 2 * rim) as u32);
        self.push(view.folded(), Side::plain(output), resample);
        Ok((View { coding: Coding::default(), edge: view.edge, background }, rim))
    }
}

impl View {
    pub const PLAIN: Self = Self {
        coding: Coding { weighted: false, linear: false, bands: false },
        edge: Edge::Clamp,
        background: [0.0; 4],
    };

    /// The view for weight tables, which have folded every edge but these two into themselves.
    pub fn folded(self) -> Self {
        Self { edge: if matches!(self.edge, Edge::Wrap | Edge::Border) { self.edge } else { Edge::Clamp }, ..self }
    }
}
