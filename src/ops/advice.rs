//! Warnings about a step's options: those that have no effect on an image, and filters that may spoil a mask.
//!
//! An option is reported when the work ignores it. One that asks for what would happen anyway is honoured.

use super::lowering::View;
use super::{Like, Lowering, Precision, Step};
use crate::image::Depth;
use crate::sampling::{Edge, Filter};

const NO_EFFECT: &str = " has no effect: ";
pub(super) const ONLY_COPIES: &str = "pixels are copied, not filtered";

/// What a step's result shows beside the image.
#[derive(Clone, Copy)]
pub(super) struct Surroundings {
    /// Whether anything outside the image is read.
    pub reads_outside: bool,
    /// Whether the background shows whatever the edge is.
    pub pads: bool,
}

impl Lowering {
    pub(super) fn warn(&mut self, warning: String) {
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    /// A run prints each text once, so `reason` leaves out what differs from file to file.
    pub(super) fn warn_if_ignored(&mut self, is_ignored: bool, flag: &str, reason: &str) {
        if is_ignored {
            self.warn(format!("{flag}{NO_EFFECT}{reason}"));
        }
    }

    /// What was ignored on indices may count on colours, whose own lowering will tell.
    pub(super) fn withdraw_advice_on_indices(&mut self) {
        if self.needs_colors {
            self.warnings.retain(|warning| !warning.contains(NO_EFFECT));
        }
    }

    /// For a flag that has turned out to have an effect after all.
    pub(super) fn withdraw_advice(&mut self, flag: &str) {
        self.warnings.retain(|warning| !warning.strip_prefix(flag).is_some_and(|rest| rest.starts_with(NO_EFFECT)));
    }

    /// The channels of the image's colours.
    fn channels(&self) -> usize {
        self.color_layout().channels
    }

    /// For work that only moves pixels.
    pub(super) fn advise_on_copying(&mut self, step: &Step) {
        self.warn_if_ignored(step.alpha.is_some(), "--alpha", ONLY_COPIES);
        self.warn_if_ignored(step.linear_light == Some(true), "--linear-light", ONLY_COPIES);
    }

    /// For a `rotate` or a `warp` that only moves pixels.
    pub(super) fn advise_on_idle_interpolation(&mut self, filter: Filter, precision: Precision) {
        self.warn_if_ignored(precision != Precision::Auto, "--precision", ONLY_COPIES);
        self.warn_if_ignored(!matches!(filter, Filter::Nearest | Filter::Linear), "--filter", ONLY_COPIES);
    }

    /// For work that mixes pixels, once the background has added its channels.
    pub(super) fn advise_on_mixing(&mut self, step: &Step) {
        let has_alpha = self.layout.has_alpha() && self.bands.is_none();
        self.warn_if_ignored(step.alpha.is_some() && !has_alpha, "--alpha", "this image has no alpha");
    }

    /// For mixing that `--filter` could have avoided. Nothing in a file tells a mask from a picture.
    pub(super) fn advise_on_filtering(&mut self, step: &Step) {
        self.advise_on_mixing(step);
        if self.palette.is_some() {
            self.warn("the filter blends this image's palette colours; if it is a mask, use --filter nearest".into());
        }
    }

    pub(super) fn advise_on_truncating(&mut self, step: &Step) {
        let is_ignored = step.like == Some(Like::CudaSamples) && self.layout.depth == Depth::F32;
        self.warn_if_ignored(is_ignored, "--like", "it truncates levels, and this image holds floats");
    }

    /// `channels_before` are the image's before `view` made room for the background.
    fn advise_on_edges(&mut self, step: &Step, view: View, surroundings: Surroundings, channels_before: usize) {
        const ALL_INSIDE: &str = "nothing outside the image is read";
        let Surroundings { reads_outside, pads } = surroundings;
        // The edge decides whether a background adds its channels, even where it never shows.
        let decides_channels = step.background.is_some() && !pads;
        self.warn_if_ignored(step.edge.is_some() && !reads_outside && !decides_channels, "--edge", ALL_INSIDE);
        if decides_channels && self.channels() == channels_before {
            self.warn_if_ignored(!reads_outside, "--background", ALL_INSIDE);
            let is_hidden = reads_outside && view.edge != Edge::Border;
            self.warn_if_ignored(is_hidden, "--background", "it lies outside the image only with --edge border");
        }
    }

    /// [`Self::view`], with advice on `--edge` and `--background`.
    pub(super) fn surrounded_view(&mut self, step: &Step, default_edge: Edge, surroundings: Surroundings) -> View {
        let (channels_before, view) = (self.channels(), self.view(step, default_edge, surroundings.pads));
        self.advise_on_edges(step, view, surroundings, channels_before);
        view
    }

    /// [`Self::surrounded_view`] for work that pads nothing.
    pub(super) fn advised_view(&mut self, step: &Step, default_edge: Edge, reads_outside: bool) -> View {
        self.surrounded_view(step, default_edge, Surroundings { reads_outside, pads: false })
    }

    /// The view of work that only moves pixels, and whose edge is by default the background.
    pub(super) fn copying_view(&mut self, step: &Step, reads_outside: bool) -> View {
        // A background that cannot show must not grow a palette.
        let hidden = !reads_outside && (step.background.is_none() || self.palette.is_some());
        let edge = if hidden || step.edge == Some(Edge::Extrapolate) { Some(Edge::Clamp) } else { step.edge };
        let (channels_before, view) = (self.channels(), self.view(&Step { edge, ..step.clone() }, Edge::Border, false));
        self.advise_on_edges(step, view, Surroundings { reads_outside, pads: false }, channels_before);
        self.advise_on_copying(step);
        view
    }
}
