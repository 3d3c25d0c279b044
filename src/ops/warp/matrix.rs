//! 3x3 matrices from output to source: where they come from, and how far they shrink.

use crate::error::{Error, Result};

const MAX_SAMPLES: f64 = 16.0;
/// A sum that is this small beside its terms is zero but for rounding.
const NEGLIGIBLE: f64 = 1e-13;

/// By rows, from a point of the output to homogeneous x, y and w. In front of the horizon w is positive.
#[derive(Clone, Copy)]
pub(super) struct ToSource(pub [[f64; 3]; 3]);

impl ToSource {
    /// From a user's matrix, which leads from source to output unless it `is_inverse`.
    pub fn from_matrix(entries: [f64; 9], is_inverse: bool) -> Result<Self> {
        if !entries.iter().all(|entry| entry.is_finite()) {
            return Err(Error::option("--matrix", "its entries must be finite numbers"));
        }
        let rows = in_range([0, 3, 6].map(|first| [entries[first], entries[first + 1], entries[first + 2]]));
        let products = |row: usize, column: usize| {
            let entry = |down: usize, across: usize| rows[(row + down) % 3][(column + across) % 3];
            [entry(1, 1) * entry(2, 2), entry(1, 2) * entry(2, 1)]
        };
        let (mut determinant, mut magnitude) = (0.0, 0.0);
        for (column, entry) in rows[2].into_iter().enumerate() {
            let [plus, minus] = products(2, column);
            determinant += entry * (plus - minus);
            magnitude += entry.abs() * (plus.abs() + minus.abs());
        }
        let inverse = [0, 1, 2].map(|row| {
            [0, 1, 2].map(|column| products(column, row)).map(|[plus, minus]| (plus - minus) * determinant.signum())
        });
        let matrix = Self::new(if is_inverse { rows } else { in_range(inverse) });
        if determinant.abs() <= NEGLIGIBLE * magnitude || !matrix.0.as_flattened().iter().all(|entry| entry.is_finite())
        {
            return Err(Error::option("--matrix", "it is singular: it flattens the image to a line or a point"));
        }
        Ok(matrix)
    }

    /// Leads a canvas's outer corners, clockwise from the top left, to `corners`.
    pub fn from_corners(corners: [[f64; 2]; 4], [width, height]: [i64; 2]) -> Result<Self> {
        let refuse = |reason: &str| Err(Error::option("--corners", reason));
        if !corners.as_flattened().iter().all(|coordinate| coordinate.abs() <= 1e12) {
            return refuse("each must be a finite number, at most 1e12 from 0");
        }
        // Twice the signed area of the triangle at each corner.
        let turns = [0, 1, 2, 3].map(|corner| {
            let [before, here, after] = [3, 0, 1].map(|step| corners[(corner + step) % 4]);
            let [plus, minus] = [0, 1].map(|axis| (here[axis] - before[axis]) * (after[1 - axis] - here[1 - axis]));
            if (plus - minus).abs() <= NEGLIGIBLE * (plus.abs() + minus.abs()) { 0.0 } else { plus - minus }
        });
        match turns.iter().filter(|&&turn| turn > 0.0).count() {
            _ if turns.contains(&0.0) => return refuse("three of them lie on one line"),
            2 => return refuse("their sides cross; give top left, top right, bottom right, bottom left in that order"),
            1 | 3 => return refuse("one lies inside the triangle of the others, which no view of a rectangle does"),
            _ => {}
        }
        // A corner's w is in proportion to the triangle at the opposite one.
        let lifted = |corner: usize| {
            [corners[corner][0], corners[corner][1], 1.0].map(|value| value * (turns[(corner + 2) % 4] / turns[2]))
        };
        let (first, right, below) = (lifted(0), lifted(1), lifted(3));
        let row = |axis: usize| {
            [(right[axis] - first[axis]) / width as f64, (below[axis] - first[axis]) / height as f64, first[axis]]
        };
        Ok(Self::new([0, 1, 2].map(row)))
    }

    /// An affine matrix comes to end with 0, 0, 1.
    fn new(rows: [[f64; 3]; 3]) -> Self {
        let [g, h, i] = rows[2];
        Self(if [g, h] == [0.0; 2] { rows.map(|row| row.map(|entry| entry / i)) } else { rows })
    }

    /// A matrix and its negative pair the same points. If this one would show nothing, the other is meant.
    pub fn facing(self, canvas: [i64; 2]) -> Self {
        let shows = corners_of(canvas).iter().any(|&corner| self.homogeneous(corner)[2] > 0.0);
        if shows { self } else { Self(self.0.map(|row| row.map(|entry| -entry))) }
    }

    pub fn as_affine(&self) -> Option<[f64; 6]> {
        let [[a, b, c], [d, e, f], last] = self.0;
        (last == [0.0, 0.0, 1.0]).then_some([a, b, c, d, e, f])
    }

    fn homogeneous(&self, [x, y]: [f64; 2]) -> [f64; 3] {
        self.0.map(|[a, b, c]| a * x + b * y + c)
    }

    /// How many samples a pixel needs across and down, so that they lie no more than a source pixel apart.
    pub fn samples(&self, canvas: [i64; 2]) -> [i64; 2] {
        [0, 1].map(|axis| {
            let step_at = |corner| {
                let ([x, y, w], [dx, dy, dw]) = (self.homogeneous(corner), self.0.map(|row| row[axis]));
                if w > 0.0 { libm::hypot(dx - x / w * dw, dy - y / w * dw) / w } else { MAX_SAMPLES }
            };
            let longest = corners_of(canvas).map(step_at).into_iter().fold(0.0, f64::max);
            (longest - 0.01).ceil().clamp(1.0, MAX_SAMPLES) as i64
        })
    }
}

fn corners_of(canvas: [i64; 2]) -> [[f64; 2]; 4] {
    let [width, height] = canvas.map(|len| len as f64);
    [[0.0, 0.0], [width, 0.0], [0.0, height], [width, height]]
}

/// Scaled by a power of two, which is exact, so that products of entries cannot overflow.
fn in_range(rows: [[f64; 3]; 3]) -> [[f64; 3]; 3] {
    let largest = rows.as_flattened().iter().fold(0.0, |largest: f64, entry| largest.max(entry.abs()));
    rows.map(|row| row.map(|entry| libm::scalbn(entry, -libm::frexp(largest).1)))
}
