//! Where samples lie in the source, in f64 operations that IEEE 754 defines to the last bit.
//!
//! The last operation adds an anchor near [`ANCHOR`], where an f64 counts in steps of 2^-24. That rounds the point to
//! a position in fixed point, which the result's low bits hold. `kernels/warp_remap.cu` does the same.

use super::PointMap;
use crate::pass::Rect;
use crate::pass::warp::FRACTION_BITS;

/// Points farther than this from the source's corner show the background.
pub(super) const REACH: i64 = 1 << (51 - FRACTION_BITS);
pub(super) const ANCHOR: f64 = 3.0 * REACH as f64;

/// The position in the bits of an anchored point. NaN and what is out of reach have another exponent, and no position.
#[inline(always)]
pub(super) fn position([x, y]: [u64; 2]) -> Option<[i64; 2]> {
    let origin = ANCHOR.to_bits();
    (((x ^ origin) | (y ^ origin)) >> 52 == 0).then_some([x.wrapping_sub(origin) as i64, y.wrapping_sub(origin) as i64])
}

#[derive(Debug)]
pub(crate) enum Points {
    Matrix(Homography),
    Map(PointMap),
}

/// Where the samples of an area lie.
pub(super) enum Extent {
    /// All show the background.
    Nowhere,
    /// In these pixels, but for those in gaps, which show the background.
    Within {
        pixels: Rect,
        has_gaps: bool,
    },
    Anywhere,
}

impl Extent {
    /// The box round some anchored points, and `slack` pixels more.
    pub fn round(corners: &[[u64; 2]], slack: i64, has_gaps: bool) -> Self {
        let (mut low, mut high) = ([i64::MAX; 2], [i64::MIN; 2]);
        for &corner in corners {
            let Some(position) = position(corner) else { return Self::Anywhere };
            low = [0, 1].map(|axis| low[axis].min(position[axis] >> FRACTION_BITS));
            high = [0, 1].map(|axis| high[axis].max(position[axis] >> FRACTION_BITS));
        }
        let has_gaps = has_gaps || low.iter().chain(&high).any(|pixel| pixel.abs() + slack + 1 >= REACH);
        Self::Within { pixels: [0, 1].map(|axis| low[axis] - slack..high[axis] + slack + 1), has_gaps }
    }
}

impl Points {
    /// The bits of a sample's anchored point.
    pub(super) fn at(&self, x: i64, y: i64, anchor: f64) -> [u64; 2] {
        match self {
            Self::Matrix(homography) => homography.at(x as f64, y as f64, [anchor; 2]),
            Self::Map(map) => PointMap::anchored(map.row(y)[x as usize], [anchor; 2]),
        }
    }

    pub(super) fn extent(&self, samples: &Rect, anchor: f64) -> Extent {
        match self {
            Self::Matrix(homography) => homography.extent(samples, anchor),
            Self::Map(map) => map.extent(samples, anchor),
        }
    }

    /// Whether some of `samples` across and down may show the background whatever the edge is.
    pub fn has_gaps(&self, samples: [i64; 2]) -> bool {
        !matches!(self.extent(&samples.map(|len| 0..len), ANCHOR), Extent::Within { has_gaps: false, .. })
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Homography {
    /// From a sample's column and row to homogeneous x, y and w.
    pub(super) rows: [[f64; 3]; 3],
    /// A w up to this counts as 0: rounding could move such a point by a pixel, and so out of its neighbours' box.
    pub(super) horizon: f64,
}

impl Homography {
    /// For a matrix from output to source, with `samples` evenly placed in each pixel of a `canvas`.
    pub fn new(to_source: [[f64; 3]; 3], canvas: [i64; 2], samples: [i64; 2]) -> Self {
        let rows = to_source.map(|[a, b, c]| {
            let (a, b) = (a / samples[0] as f64, b / samples[1] as f64);
            [a, b, c + (a + b) / 2.0]
        });
        // The GPU's last tiles overhang the canvas.
        let [width, height] = canvas.map(|len| len as f64 + 64.0);
        let [x, y, w] = to_source.map(|[a, b, c]| a.abs() * width + b.abs() * height + c.abs());
        let flat = Self { rows, horizon: 0.0 };
        if flat.is_affine() {
            flat
        } else {
            Self { rows, horizon: (w / f64::from(1 << 21)).max(x.max(y) / (1u64 << 48) as f64) }
        }
    }

    pub(super) fn is_affine(&self) -> bool {
        self.rows[2] == [0.0, 0.0, 1.0]
    }

    #[inline(always)]
    fn homogeneous(&self, axis: usize, x: f64, y: f64) -> f64 {
        let [a, b, c] = self.rows[axis];
        a.mul_add(x, b.mul_add(y, c))
    }

    #[inline(always)]
    pub(super) fn at(&self, x: f64, y: f64, anchors: [f64; 2]) -> [u64; 2] {
        let w = self.homogeneous(2, x, y);
        let across = self.homogeneous(0, x, y).mul_add(1.0 / w, anchors[0]).to_bits();
        let down = self.homogeneous(1, x, y).mul_add(1.0 / w, anchors[1]).to_bits();
        [if w > self.horizon { across } else { 0 }, down]
    }

    /// In front of the horizon a rectangle stays convex, so its corners bound it.
    fn extent(&self, [columns, rows]: &Rect, anchor: f64) -> Extent {
        let [left, right, top, bottom] =
            [columns.start, columns.end - 1, rows.start, rows.end - 1].map(|end| end as f64);
        let corners = [(left, top), (right, top), (left, bottom), (right, bottom)];
        let depths = corners.map(|(x, y)| self.homogeneous(2, x, y));
        if depths.iter().all(|&w| w > 2.0 * self.horizon) {
            Extent::round(&corners.map(|(x, y)| self.at(x, y, [anchor; 2])), 1, false)
        } else if depths.iter().all(|&w| w < self.horizon / 2.0) {
            Extent::Nowhere
        } else {
            Extent::Anywhere
        }
    }
}
