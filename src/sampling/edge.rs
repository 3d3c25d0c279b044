//! What lies outside an image, one axis at a time.

use super::{Pixel, multiply_add};
use std::ops::Range;

/// What lies outside the image. The examples show what is left of the row `a b c`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
#[non_exhaustive]
pub enum Edge {
    /// The nearest pixel: a a a
    Clamp,
    /// The image again: a b c
    Wrap,
    /// Its mirror image: c b a
    Mirror,
    /// Its mirror image, without repeating the edge: b c b
    Mirror101,
    /// The background colour
    Border,
    /// Its point reflection, which gives the natural spline (with the spline filter only)
    Extrapolate,
}

impl Edge {
    /// The pixel that `index` shows on an axis of `len` pixels; `None` for the background.
    ///
    /// `Extrapolate` gives the reflected pixel; [`Self::extrapolate`] has the whole value.
    #[inline]
    pub(crate) fn fold(self, index: i64, len: i64) -> Option<i64> {
        if (0..len).contains(&index) {
            return Some(index);
        }
        let Some(period) = self.period(len) else {
            return (self == Self::Clamp).then(|| index.clamp(0, len - 1));
        };
        let phase = index.rem_euclid(period);
        Some(match self {
            _ if phase < len => phase,
            Self::Mirror => period - 1 - phase,
            _ => period - phase,
        })
    }

    /// From `index` on: the pixel shown first, the step to the next one, and for how many pixels that holds.
    #[inline(always)]
    pub(crate) fn run(self, index: i64, len: i64) -> (Option<i64>, i64, i64) {
        const ENDLESS: i64 = 1 << 40;
        if (0..len).contains(&index) {
            return (Some(index), 1, len - index);
        }
        let first = self.fold(index, len);
        match (self.period(len), first) {
            (Some(period), Some(pixel)) if index.rem_euclid(period) < len => (first, 1, len - pixel),
            (Some(_), Some(pixel)) => (first, -1, pixel + 1),
            _ => (first, 0, if index < 0 { -index } else { ENDLESS }),
        }
    }

    /// After how many pixels [`Self::fold`] repeats itself, if it does.
    #[inline]
    pub(crate) fn period(self, len: i64) -> Option<i64> {
        match self {
            Self::Clamp | Self::Border => None,
            Self::Wrap => Some(len),
            Self::Mirror => Some(2 * len),
            Self::Mirror101 | Self::Extrapolate => Some((2 * len - 2).max(1)),
        }
    }

    /// `P[-k] = 2 P[0] - P[k]`, repeated at both ends, as weights of the reflected, first and last pixels.
    pub(crate) fn reflection(index: i64, len: i64) -> impl Iterator<Item = (i64, f32)> + Clone {
        // Each period of two reflections adds 2 (P[last] - P[0]). A single pixel just repeats.
        let last = len - 1;
        let (index, period) = if last == 0 { (0, 1) } else { (index, 2 * last) };
        let (turns, phase) = (index.div_euclid(period), index.rem_euclid(period));
        let (pixel, sign, ends) = if phase <= last { (phase, 1.0, turns) } else { (period - phase, -1.0, turns + 1) };
        [(pixel, sign), (0, (-2 * turns) as f32), (last, (2 * ends) as f32)].into_iter().filter(|term| term.1 != 0.0)
    }

    /// The value at `position`, outside an image of `size` whose pixels `inside` gives.
    pub(crate) fn extrapolate(position: [i64; 2], size: [i64; 2], inside: impl Fn(i64, i64) -> Pixel) -> Pixel {
        fn along(index: i64, len: i64, value: impl Fn(i64) -> Pixel) -> Pixel {
            Edge::reflection(index, len).fold([0.0; 4], |sum, (pixel, weight)| multiply_add(weight, value(pixel), sum))
        }
        along(position[1], size[1], |y| along(position[0], size[0], |x| inside(x, y)))
    }

    /// The fewest adjacent pixels that hold all that `indices` show, and at least one.
    ///
    /// Under `Wrap` the result may run past `len`, and then goes on from pixel 0.
    pub(crate) fn span(self, indices: Range<i64>, len: i64) -> Range<i64> {
        let (first, last, count) = (indices.start, indices.end - 1, indices.end - indices.start);
        let Some(period) = self.period(len) else {
            return first.clamp(0, len - 1)..last.clamp(0, len - 1) + 1;
        };
        let far_outside = first <= -len || last >= 2 * len - 1;
        if count >= period || (self == Self::Extrapolate && far_outside) {
            return 0..len;
        }
        if self == Self::Wrap {
            return first.rem_euclid(len)..first.rem_euclid(len) + count;
        }
        let passes = |turn: i64| (turn - first).rem_euclid(period) < count;
        let ends = [first, last].map(|index| self.fold(index, len).unwrap_or(0));
        let extrapolates = self == Self::Extrapolate;
        let low = if passes(0) || (extrapolates && first < 0) { 0 } else { ends[0].min(ends[1]) };
        let high = if passes(len - 1) || (extrapolates && last >= len) { len - 1 } else { ends[0].max(ends[1]) };
        low..high + 1
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use clap::ValueEnum;

    #[test]
    fn each_mode_shows_its_pixels_left_of_a_row() {
        let left = |edge: Edge| [-3, -2, -1].map(|index| edge.fold(index, 3));
        assert_eq!(left(Edge::Clamp), [0, 0, 0].map(Some));
        assert_eq!(left(Edge::Wrap), [0, 1, 2].map(Some));
        assert_eq!(left(Edge::Mirror), [2, 1, 0].map(Some));
        assert_eq!(left(Edge::Mirror101), [1, 2, 1].map(Some));
        assert_eq!(left(Edge::Border), [None; 3]);
    }

    #[test]
    fn extrapolation_is_a_point_reflection_at_both_ends() {
        let row = [3.0, 10.0, 4.0, 8.0];
        let at = |index| Edge::reflection(index, 4).map(|(i, weight)| weight * row[i as usize]).sum::<f32>();
        assert_eq!([0, 1, 2, 3].map(at), row);
        for k in 0..20 {
            assert_eq!(at(-k), 2.0 * at(0) - at(k));
            assert_eq!(at(3 + k), 2.0 * at(3) - at(3 - k));
        }
    }

    #[test]
    fn a_span_holds_every_pixel_that_its_indices_show() {
        for &edge in Edge::value_variants() {
            for (len, first, count) in
                (1..7).flat_map(|len| (-20..20).flat_map(move |first| (1..15).map(move |count| (len, first, count))))
            {
                let span = edge.span(first..first + count, len);
                assert!((1..=len).contains(&(span.end - span.start)) && (0..len).contains(&span.start));
                for index in first..first + count {
                    let mut shown: Vec<i64> = edge.fold(index, len).into_iter().collect();
                    if edge == Edge::Extrapolate && !(0..len).contains(&index) {
                        shown.extend(Edge::reflection(index, len).map(|term| term.0));
                    }
                    for pixel in shown {
                        assert!(
                            span.contains(&pixel) || span.contains(&(pixel + len)),
                            "{edge:?} {len} {first} {count}"
                        );
                    }
                }
            }
        }
    }
}
