//! Both images in grey at several scales, at a cost that does not grow with their size.

use super::evidence::{Evidence, mean};

/// The side of the finest copy that is stored, and of the coarsest, if they were square.
const FINEST_SIDE: f64 = 128.0;
const COARSEST_SIDE: i64 = 44;

/// Both images, with one value for each square of `cell` pixels a side.
pub(super) struct ScaledPair<'a> {
    evidence: &'a Evidence<'a>,
    pub cell: i64,
    /// In cells.
    size: [i64; 2],
    /// Half the images' size, in pixels.
    centre: [f64; 2],
    /// Empty if values are worked out as they are asked for.
    stored: Vec<[f64; 2]>,
}

impl<'a> ScaledPair<'a> {
    /// From the coarsest view to the images themselves.
    pub fn pyramid(evidence: &'a Evidence<'a>) -> Vec<Self> {
        let cell = ((evidence.pair.layout.pixels() as f64).sqrt() / FINEST_SIDE).round().max(1.0) as i64;
        let finest = Self::new(evidence, cell);
        let finest = Self::new(evidence, cell).filled(|side, at| finest.sampled(side, at));
        let mut views: Vec<Self> = std::iter::successors(Some(finest), Self::halved).collect();
        views.reverse();
        let finer = std::iter::successors(Some(cell), |&cell| (cell > 1).then(|| (cell / 4).max(1)));
        views.extend(finer.skip(1).map(|cell| Self::new(evidence, cell)));
        views
    }

    /// Reads one pixel of each cell, as it is asked for.
    pub fn new(evidence: &'a Evidence<'a>, cell: i64) -> Self {
        let (size, centre) =
            (evidence.size().map(|side| (side + cell - 1) / cell), evidence.size().map(|side| side as f64 / 2.0));
        Self { evidence, cell, size, centre, stored: Vec::new() }
    }

    fn filled(self, value: impl Fn(usize, [i64; 2]) -> f64) -> Self {
        let cells = (0..self.size[1]).flat_map(|y| (0..self.size[0]).map(move |x| [x, y]));
        Self { stored: cells.map(|at| [value(0, at), value(1, at)]).collect(), ..self }
    }

    fn halved(&self) -> Option<Self> {
        let [width, height] = self.size;
        let quarters = |side, [x, y]: [i64; 2]| mean(self.square(side, [2 * x, 2 * y]));
        let is_large = width * height > COARSEST_SIDE.pow(2) && width.min(height) >= 16;
        is_large.then(|| Self::new(self.evidence, 2 * self.cell).filled(quarters))
    }

    /// The mean of up to 3x3 of a cell's pixels.
    fn sampled(&self, side: usize, [x, y]: [i64; 2]) -> f64 {
        let (image, taps) = (self.evidence.pair.sides()[side], self.cell.min(3));
        let offsets = [1, 3, 5].map(|half_taps| half_taps * self.cell / (2 * taps));
        let offsets = &offsets[..taps as usize];
        let row = |dy: &i64| offsets.iter().map(|dx| image.grey([x * self.cell + dx, y * self.cell + dy])).sum::<f64>();
        offsets.iter().map(row).sum::<f64>() / (taps * taps) as f64
    }

    /// A cell and those to its right and below, by rows.
    #[inline]
    fn square(&self, side: usize, [x, y]: [i64; 2]) -> [f64; 4] {
        let (right, below) = ((x + 1).min(self.size[0] - 1), (y + 1).min(self.size[1] - 1));
        let cells = [[x, y], [right, y], [x, below], [right, below]];
        if self.stored.is_empty() {
            cells.map(|at| self.evidence.pair.sides()[side].grey(at.map(|index| index * self.cell + self.cell / 2)))
        } else {
            cells.map(|[x, y]| self.stored[(y * self.size[0] + x) as usize][side])
        }
    }

    /// The centres of the cells that hold `pixels`. Points are in pixels, from the images' centre.
    pub fn points(&self, pixels: &[[i64; 2]]) -> Vec<[f64; 2]> {
        let place = |index: i64, axis: usize| ((index / self.cell) as f64 + 0.5) * self.cell as f64 - self.centre[axis];
        pixels.iter().map(|&[x, y]| [place(x, 0), place(y, 1)]).filter(|&point| self.holds(point)).collect()
    }

    /// Whether the cells around `point` lie clear of the images' edges.
    #[inline]
    pub fn holds(&self, [x, y]: [f64; 2]) -> bool {
        let margin = 1.25 * self.cell as f64;
        x.abs() + margin < self.centre[0] && y.abs() + margin < self.centre[1]
    }

    /// The value at a point that it [holds](Self::holds), interpolated.
    pub fn at(&self, side: usize, [x, y]: [f64; 2]) -> f64 {
        let scale = 1.0 / self.cell as f64;
        let (x, y) = ((x + self.centre[0]) * scale - 0.5, (y + self.centre[1]) * scale - 0.5);
        let [a, b, c, d] = self.square(side, [x as i64, y as i64]);
        let mix = |from: f64, to: f64, at: f64| from + (to - from) * (at - at as i64 as f64);
        mix(mix(a, b, x), mix(c, d, x), y)
    }

    /// The change in value for each pixel across and down.
    pub fn slope(&self, side: usize, [x, y]: [f64; 2]) -> [f64; 2] {
        let (cell, half) = (self.cell as f64, self.cell as f64 / 2.0);
        [[half, 0.0], [0.0, half]]
            .map(|[dx, dy]| (self.at(side, [x + dx, y + dy]) - self.at(side, [x - dx, y - dy])) / cell)
    }
}
