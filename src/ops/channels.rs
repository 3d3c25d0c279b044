//! What a step does to colours before and after its work: `--depth`, `--channels`, `--to-srgb` and flattening.

use super::lowering::View;
use super::{Channels, Color, Like, Lowering, Step};
use crate::error::Result;
use crate::image::metadata::LevelChange;
use crate::image::metadata::bands::Bands;
use crate::image::{Depth, Layout, StoredDepth};
use crate::pass::convert::Convert;
use crate::sampling::Side;

impl Channels {
    fn of(self, layout: Layout) -> Layout {
        let channels = match self {
            Self::Grey => 1,
            Self::GreyAlpha => 2,
            Self::Rgb => 3,
            Self::Rgba => 4,
        };
        Layout { channels, ..layout }
    }
}

impl Color {
    pub(super) fn is_grey(self) -> bool {
        self.0[0] == self.0[1] && self.0[1] == self.0[2]
    }
}

impl Lowering {
    /// Adds the depth and the channels that `step` asks for, and converts from the profile.
    pub(super) fn before_work(&mut self, step: &Step) -> Result<()> {
        self.widen(step.depth);
        if step.to_srgb {
            self.convert_to_srgb()?;
        }
        let loads_rgb = step.like == Some(Like::Torchvision);
        let Some(channels) = step.channels.or(loads_rgb.then_some(Channels::Rgb)) else { return Ok(()) };
        self.require_colors();
        let wanted = channels.of(self.layout);
        self.change.drops_bands = true;
        let bands = self.bands.take();
        let colors = bands.map_or(self.layout.color_channels(), |bands| bands.colors);
        let has_alpha = self.layout.has_alpha() && bands.is_none() && (wanted.has_alpha() || !loads_rgb);
        let most_colors = if loads_rgb { 3 } else { colors.max(wanted.color_channels()) };
        let to = Layout { channels: most_colors + usize::from(has_alpha || wanted.has_alpha()), ..self.layout };
        if to != self.layout || bands.is_some() {
            self.push(View::PLAIN, Side::plain(to), Convert::new(colors, has_alpha));
        }
        Ok(())
    }

    /// Removes the depth and the channels that `step` does not want, rounding once.
    pub(super) fn after_work(&mut self, step: &Step) {
        let to = step.depth.map_or(self.layout, |depth| self.layout.with_depth(depth));
        let to = step.channels.map_or(to, |channels| channels.of(to));
        match step.stored {
            None => self.flatten(to, step.background),
            Some(StoredDepth::Half) => self.flatten(to.with_depth(Depth::F32), step.background),
            Some(StoredDepth::Bit) => self.make_bilevel(step),
        }
    }

    /// Rounding to a maxval of 1 makes white of all from half scale up.
    fn make_bilevel(&mut self, step: &Step) {
        let grey = Channels::Grey.of(self.layout).with_depth(Depth::U8);
        let bits = Layout { maxval: 1, ..grey };
        self.warn_if_ignored(
            step.channels.is_some_and(|channels| channels != Channels::Grey),
            "--channels",
            "--depth 1 is black and white",
        );
        self.require_colors();
        self.change.drops_bands = true;
        match self.bands {
            Some(bands) => self.drop_bands(bands, bits),
            None => self.flatten(bits, step.background),
        }
        self.convert(grey, false);
        self.change.levels = LevelChange::Remade;
    }

    /// Converts to a layout, over `background` if alpha goes. Bands of data count as plain channels.
    pub(super) fn flatten(&mut self, to: Layout, background: Option<Color>) {
        let mut convert = Convert::new(self.layout.color_channels(), self.layout.has_alpha());
        if let Some(Color([red, green, blue, _])) = background.filter(|_| convert.has_alpha && !to.has_alpha()) {
            convert.flatten_onto([red, green, blue], &self.layout, &to);
            self.withdraw_advice("--background");
        }
        if to != self.layout {
            self.push(View::PLAIN, Side::plain(to), convert);
        }
    }

    /// Converts only the colour of an image that has bands of data.
    pub(super) fn drop_bands(&mut self, Bands { colors, .. }: Bands, to: Layout) {
        self.bands = None;
        self.push(View::PLAIN, Side::plain(to), Convert::new(colors, false));
    }
}
