//! Sums of errors. Chunks have a fixed size and are added in order, so threads cannot change the result.

use super::Position;
use super::pair::Pair;
use crate::image::Depth;
use rayon::prelude::*;
use std::ops::Range;

/// Samples in a chunk: whole pixels for any channel count, and few enough that 8-bit squares sum in 32 bits.
pub(super) const CHUNK: usize = 12 << 10;

/// The errors of a run of samples.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct ErrorSums {
    /// The sum of the squares of the finite errors.
    pub squares: f64,
    pub max: f64,
    pub mismatches: u64,
    pub not_finite: u64,
}

impl ErrorSums {
    pub fn plus(self, other: &Self) -> Self {
        Self {
            squares: self.squares + other.squares,
            max: self.max.max(other.max),
            mismatches: self.mismatches + other.mismatches,
            not_finite: self.not_finite + other.not_finite,
        }
    }
}

impl Pair<'_> {
    /// The samples of chunk `index`.
    pub fn chunk(&self, index: usize) -> Range<usize> {
        index * CHUNK..self.len().min((index + 1) * CHUNK)
    }

    pub fn tally_chunks(&self, tolerance: f64) -> Vec<ErrorSums> {
        let chunks = (0..self.len().div_ceil(CHUNK)).into_par_iter().with_min_len(32);
        chunks.map(|index| self.tally_chunk(self.chunk(index), tolerance)).collect()
    }

    /// The largest error among `samples`.
    pub fn max_error(&self, samples: Range<usize>) -> f64 {
        let chunks = samples.clone().step_by(CHUNK).map(|start| start..samples.end.min(start + CHUNK));
        chunks.map(|chunk| self.tally_chunk(chunk, 0.0).max).fold(0.0, f64::max)
    }

    /// Each error in chunk `index`, with the index of its sample.
    pub fn chunk_errors(&self, index: usize) -> impl Iterator<Item = (usize, f64)> {
        let samples = self.chunk(index);
        let mut errors = vec![0.0; samples.len()];
        self.errors(samples.start, &mut errors);
        samples.zip(errors)
    }

    /// The first sample whose error is `max`, unless that is zero.
    pub fn worst(&self, chunks: &[ErrorSums], max: f64) -> Option<Position> {
        let chunk = chunks.iter().position(|chunk| chunk.max == max && max > 0.0)?;
        self.chunk_errors(chunk).find(|&(_, error)| error == max).map(|(index, _)| self.position(index))
    }

    fn tally_chunk(&self, samples: Range<usize>, tolerance: f64) -> ErrorSums {
        let Some(depth) = self.shared_depth() else {
            return self.tally_levels(samples, tolerance);
        };
        let bytes = samples.start * depth.bytes()..samples.end * depth.bytes();
        let (left, right) = (&self.left.raster.bytes()[bytes.clone()], &self.right.raster.bytes()[bytes]);
        match depth {
            _ if left == right => ErrorSums::default(),
            Depth::U8 => tally_u8(left, right, tolerance as u8),
            Depth::U16 => tally_u16(bytemuck::cast_slice(left), bytemuck::cast_slice(right), tolerance as u16),
            Depth::F32 => self.tally_levels(samples, tolerance),
        }
    }

    /// The general path. Float sums keep a fixed order within each lane, which lets them vectorise.
    fn tally_levels(&self, samples: Range<usize>, tolerance: f64) -> ErrorSums {
        const LANES: usize = 4;
        const BLOCK: usize = 256;
        let (mut squares, mut max) = ([0.0; LANES], [0.0; LANES]);
        let (mut mismatches, mut not_finite) = (0, 0);
        for start in samples.clone().step_by(BLOCK) {
            let mut errors = [0.0; BLOCK];
            self.errors(start, &mut errors[..BLOCK.min(samples.end - start)]);
            mismatches += errors.iter().filter(|&&error| error > tolerance).count() as u64;
            not_finite += errors.iter().filter(|&&error| error == f64::INFINITY).count() as u64;
            for group in errors.as_chunks::<LANES>().0 {
                for (lane, &error) in group.iter().enumerate() {
                    squares[lane] += if error < f64::INFINITY { error * error } else { 0.0 };
                    max[lane] = if error > max[lane] { error } else { max[lane] };
                }
            }
        }
        let (squares, max) = (squares.iter().sum(), max.into_iter().fold(0.0, f64::max));
        ErrorSums { squares, max, mismatches: mismatches.max(not_finite), not_finite }
    }
}

/// Each sum has a loop of its own, so that it runs at its own vector width.
macro_rules! integer_tally {
    ($name:ident, $Sample:ty, $Sum:ty) => {
        fn $name(left: &[$Sample], right: &[$Sample], tolerance: $Sample) -> ErrorSums {
            let errors = || left.iter().zip(right).map(|(&a, &b)| a.max(b) - a.min(b));
            ErrorSums {
                squares: errors().map(|error| <$Sum>::from(error).pow(2)).sum::<$Sum>() as f64,
                max: errors().fold(0, <$Sample>::max).into(),
                mismatches: errors().map(|error| u16::from(error > tolerance)).sum::<u16>().into(),
                not_finite: 0,
            }
        }
    };
}
integer_tally!(tally_u8, u8, u32);
integer_tally!(tally_u16, u16, u64);
