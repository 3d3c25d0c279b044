//! Where each output pixel samples the source, in fixed point, counted from the first pixel's centre.

use crate::error::Result;
use crate::memory;
use crate::sampling::texture;

/// A position's fraction converts to f32 exactly, and a tile's positions fit 32 bits.
pub(crate) const FRACTION_BITS: u32 = 24;
/// One pixel.
pub(crate) const ONE: i64 = 1 << FRACTION_BITS;

#[derive(Debug)]
pub(crate) enum Positions {
    /// The sum of the column's and the row's entries. Both tables are monotonic on each axis.
    Tables { columns: Vec<[i64; 2]>, rows: Vec<[i64; 2]> },
    /// The f32 arithmetic of NVIDIA's simpleTexture, then the texture unit's rule for normalised coordinates.
    Normalized { cos: f32, sin: f32, half_output: [f32; 2], source_size: [i64; 2] },
}

impl Positions {
    /// Tables for an output of `size`, from each column's and each row's share in pixels.
    pub fn tables(size: [i64; 2], column: impl Fn(i64) -> [f64; 2], row: impl Fn(i64) -> [f64; 2]) -> Result<Self> {
        fn table(len: i64, share: impl Fn(i64) -> [f64; 2]) -> Result<Vec<[i64; 2]>> {
            let mut entries: Vec<[i64; 2]> = memory::zeroed(len as usize)?;
            for (index, entry) in (0..).zip(&mut entries) {
                *entry = share(index).map(|pixels| (pixels * ONE as f64).round() as i64);
            }
            Ok(entries)
        }
        memory::check_table(16 * (size[0] + size[1]) as u64)?;
        Ok(Self::Tables { columns: table(size[0], column)?, rows: table(size[1], row)? })
    }

    /// Whether an affine map from output to source is fit for filtering: a tile's source must be no wider or
    /// taller than the tile's diagonal, as under a rotation.
    pub fn can_filter([a, b, _, d, e, _]: [f64; 6]) -> bool {
        libm::hypot(a, b).max(libm::hypot(d, e)) <= 1.0 + 1e-5
    }

    /// Tables for such a map, into a source that has gained `rim` pixels on each side.
    pub fn affine([a, b, c, d, e, f]: [f64; 6], size: [i64; 2], rim: i64) -> Result<Self> {
        let (centre, shift) = (|pixel: i64| pixel as f64 + 0.5, rim as f64 - 0.5);
        Self::tables(
            size,
            |x| [a * centre(x), d * centre(x)],
            |y| [b * centre(y) + c + shift, e * centre(y) + f + shift],
        )
    }

    #[inline(always)]
    pub fn at(&self, x: i64, y: i64) -> [i64; 2] {
        match self {
            Self::Tables { columns, rows } => {
                let (column, row) = (columns[x as usize], rows[y as usize]);
                [column[0] + row[0], column[1] + row[1]]
            }
            &Self::Normalized { cos, sin, half_output, source_size } => {
                let (u, v) = (x as f32 - half_output[0], y as f32 - half_output[1]);
                let bits = texture::normalized_bits(source_size);
                let fixed = |turned: f32, len: i64| {
                    let steps = ((turned / len as f32 + 0.5) * (1 << bits) as f32).floor() as i64;
                    ((steps * len) << (FRACTION_BITS - bits)) - ONE / 2
                };
                [fixed(u * cos - v * sin, source_size[0]), fixed(v * cos + u * sin, source_size[1])]
            }
        }
    }

    /// By how many pixels an area's positions can stray from the box round its corners' positions.
    pub(super) fn slack(&self) -> i64 {
        matches!(self, Self::Normalized { .. }).into()
    }
}
