//! From a filter and a precision to an interpolation, and the passes that it needs first.

use super::lowering::View;
use super::{Lowering, Precision};
use crate::error::Result;
use crate::image::Depth;
use crate::pass::warp::Interpolation;
use crate::sampling::Filter;

impl Lowering {
    /// Whether `Precision::Auto` leaves the filtering to the texture unit.
    pub(super) fn suits_texture(&self, view: View, filter: Filter) -> bool {
        view.coding.is_plain() && self.layout.depth == Depth::U8 && filter == Filter::Linear
    }

    /// Appends the passes that must come before `filter`. Gives the view of their result, and the rim that it gained.
    pub(super) fn prepare_for(&mut self, view: View, filter: Filter, by_texture: bool) -> Result<(View, i64)> {
        let prefilters = filter == Filter::Spline;
        // The texture unit filters what is stored, so it needs the working values stored.
        let exposes = prefilters || (by_texture && !view.coding.is_plain());
        if exposes { self.expose_working_values(view, prefilters) } else { Ok((view, 0)) }
    }

    /// Also gives what [`Self::prepare_for`] does.
    pub(super) fn interpolation(
        &mut self,
        view: View,
        (filter, precision): (Filter, Precision),
        auto_is_texture: bool,
    ) -> Result<(Interpolation, View, i64)> {
        let by_texture = precision == Precision::Texture || (precision == Precision::Auto && auto_is_texture);
        let (view, rim) = self.prepare_for(view, filter, by_texture)?;
        let interpolation = match (by_texture, filter) {
            (false, filter) => Interpolation::exact(filter),
            (true, Filter::Linear) => Interpolation::TextureLinear,
            (true, _) => Interpolation::texture_cubic(),
        };
        Ok((interpolation, view, rim))
    }
}
