//! From the bytes that a compression gives back to samples: byte order, and differences between neighbours.

use super::storage::{SampleFormat, Storage};
use super::unsupported;
use crate::error::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Prediction {
    None,
    /// Each sample is stored less the one to its left.
    Samples,
    /// A row is stored as all its samples' highest bytes, then the next, each less the one to its left.
    FloatBytes,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct RowPredictor {
    prediction: Prediction,
    sample_bytes: usize,
    interleaved: usize,
    swaps: bool,
}

impl RowPredictor {
    pub fn new(code: u64, storage: &Storage, big_endian: bool) -> Result<Self> {
        let prediction = match (code, storage.bits) {
            (0 | 1, _) => Prediction::None,
            (2, 8 | 16 | 32 | 64) => Prediction::Samples,
            (3, _) if storage.format == SampleFormat::Float => Prediction::FloatBytes,
            (_, bits) => return Err(unsupported(format!("predictor {code} for these {bits}-bit samples"))),
        };
        let swaps = match storage.bits {
            16 | 32 | 64 => big_endian != cfg!(target_endian = "big"),
            24 => !big_endian,
            _ => false,
        };
        Ok(Self { prediction, sample_bytes: storage.bits / 8, interleaved: storage.interleaved(), swaps })
    }

    pub fn does_nothing(&self) -> bool {
        self.prediction == Prediction::None && !self.swaps
    }

    /// Makes whole rows of `row_bytes` ready for [`Storage::convert`].
    pub fn undo(&self, rows: &mut [u8], row_bytes: usize) {
        macro_rules! words {
            ($word:ty) => {
                self.undo_words(
                    rows,
                    row_bytes,
                    |bytes| <$word>::from_ne_bytes(bytes).swap_bytes().to_ne_bytes(),
                    |left, bytes| {
                        <$word>::from_ne_bytes(left).wrapping_add(<$word>::from_ne_bytes(bytes)).to_ne_bytes()
                    },
                )
            };
        }
        match (self.prediction, self.sample_bytes) {
            _ if self.does_nothing() => {}
            (Prediction::FloatBytes, 2) => self.undo_float_bytes::<2>(rows, row_bytes),
            (Prediction::FloatBytes, 4) => self.undo_float_bytes::<4>(rows, row_bytes),
            (Prediction::FloatBytes, _) => self.undo_float_bytes::<8>(rows, row_bytes),
            (_, 1) => words!(u8),
            (_, 2) => words!(u16),
            (_, 3) => rows.chunks_exact_mut(3).for_each(<[u8]>::reverse),
            (_, 4) => words!(u32),
            _ => words!(u64),
        }
    }

    fn undo_words<const N: usize>(
        &self,
        rows: &mut [u8],
        row_bytes: usize,
        swapped: impl Fn([u8; N]) -> [u8; N],
        add: impl Fn([u8; N], [u8; N]) -> [u8; N],
    ) {
        let samples = rows.as_chunks_mut().0;
        if self.swaps {
            samples.iter_mut().for_each(|sample| *sample = swapped(*sample));
        }
        if self.prediction == Prediction::Samples {
            samples.chunks_mut(row_bytes / N).for_each(|row| add_left(row, self.interleaved, &add));
        }
    }

    fn undo_float_bytes<const N: usize>(&self, rows: &mut [u8], row_bytes: usize) {
        let mut stored = vec![0; row_bytes];
        for row in rows.chunks_mut(row_bytes) {
            stored.copy_from_slice(row);
            add_left(&mut stored, self.interleaved, u8::wrapping_add);
            let samples = row.as_chunks_mut::<N>().0;
            let places: [&[u8]; N] = std::array::from_fn(|place| {
                let rank = if cfg!(target_endian = "big") { place } else { N - 1 - place };
                &stored[rank * samples.len()..][..samples.len()]
            });
            samples.iter_mut().enumerate().for_each(|(index, sample)| *sample = places.map(|bytes| bytes[index]));
        }
    }
}

fn add_left<T: Copy>(row: &mut [T], step: usize, add: impl Fn(T, T) -> T) {
    /// Keeps the sums in registers.
    fn running<T: Copy, const STEP: usize>(row: &mut [T], add: impl Fn(T, T) -> T) {
        let [first, rest @ ..] = row.as_chunks_mut::<STEP>().0 else { return };
        let mut sums = *first;
        for pixel in rest {
            for (sum, sample) in sums.iter_mut().zip(pixel) {
                *sum = add(*sum, *sample);
                *sample = *sum;
            }
        }
    }
    match step {
        1 => running::<T, 1>(row, add),
        2 => running::<T, 2>(row, add),
        3 => running::<T, 3>(row, add),
        4 => running::<T, 4>(row, add),
        _ => (step..row.len()).for_each(|index| row[index] = add(row[index - step], row[index])),
    }
}
