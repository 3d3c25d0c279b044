//! Pillow's filter in AVX2, on 32 samples that share their weights.
//!
//! Going down, those lie side by side. Going across, they are a column of the band, which is transposed for that.

use super::pillow::{BAND_ROWS, FilteredBand};
use crate::backend::cpu::avx::Avx2;
use crate::error::Result;
use crate::memory;
use crate::pass::len;
use crate::pass::replica::PILLOW_BITS;
use crate::sampling::weights::Weights;
use bytemuck::{cast, cast_slice, pod_read_unaligned};
use std::arch::x86_64::*;
use std::ops::Range;

const LOW_BITS: i32 = 11;
/// A transposition takes this many samples of each row.
const SQUARE: usize = 16;
/// Fewer rows do not repay it.
const FEWEST_ROWS: usize = 4;

/// The high parts of two taps' weights, and their low parts: the processor multiplies pairs of 16 bits.
type WeightPair = [[i16; 2]; 2];

pub(super) struct SplitWeights {
    _proof: Avx2,
    /// `stride` for each output, from `first_output` on.
    pairs: Vec<WeightPair>,
    stride: usize,
    first_output: usize,
    /// The source pixels that those outputs read.
    read: Range<i64>,
}

impl SplitWeights {
    pub fn new(proof: Avx2, weights: &Weights, outputs: Range<i64>) -> Result<Self> {
        let (stride, first_output) = (weights.stride.div_ceil(2), outputs.start as usize);
        let mut pairs: Vec<WeightPair> = memory::zeroed(len(&outputs) * stride)?;
        for (output, pairs) in (first_output..).zip(pairs.chunks_mut(stride)) {
            for (tap, &weight) in weights.of(output).1.iter().enumerate() {
                let ([high, low], weight) = (&mut pairs[tap / 2], weight as i32);
                (high[tap % 2], low[tap % 2]) = ((weight >> LOW_BITS) as i16, (weight & ((1 << LOW_BITS) - 1)) as i16);
            }
        }
        Ok(Self { _proof: proof, pairs, stride, first_output, read: weights.footprint(outputs) })
    }

    /// Computes the band, unless it is too small. Says whether it did.
    pub fn filter(&self, axis: usize, band: &FilteredBand, output: &mut [u8]) -> Result<bool> {
        if axis == 0 && band.rows.len() >= FEWEST_ROWS && band.source_len.min(band.output_len) >= SQUARE {
            let mut columns = memory::zeroed(band.source_len + band.output_len)?;
            // SAFETY: the token proves AVX2.
            unsafe { self.across(band, &mut columns, output) };
        } else if axis == 1 && band.output_len >= 32 {
            // SAFETY: the token proves AVX2.
            unsafe { self.down(band, output) };
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// The first source pixel of `output`, the number of its taps, and their weights.
    #[inline(always)]
    fn of(&self, band: &FilteredBand, output: usize) -> (usize, usize, &[WeightPair]) {
        let taps = band.weights.taps[output];
        let count = taps.count as usize;
        (taps.first as usize, count, &self.pairs[(output - self.first_output) * self.stride..][..count.div_ceil(2)])
    }

    #[target_feature(enable = "avx2")]
    fn down(&self, band: &FilteredBand, output: &mut [u8]) {
        for (y, output) in band.rows.clone().zip(output.chunks_mut(band.output_len)) {
            let (first, count, pairs) = self.of(band, y);
            let source = &band.source[(first - band.top as usize) * band.source_len..];
            for x in starts(band.output_len, 32) {
                let levels = weigh(&source[x..], band.source_len, count, pairs);
                output[x..][..32].copy_from_slice(&cast::<_, [u8; 32]>(levels));
            }
        }
    }

    #[target_feature(enable = "avx2")]
    fn across(&self, band: &FilteredBand, columns: &mut [__m256i], output: &mut [u8]) {
        let (source, filtered) = columns.split_at_mut(band.source_len);
        let last_row = band.rows.len() - 1;
        let rows: [&[u8]; BAND_ROWS] = std::array::from_fn(|row| &band.source[row.min(last_row) * band.source_len..]);
        let [left, right] = [self.read.start, self.read.end].map(|pixel| pixel as usize * band.channels);
        for x in (left..right).step_by(SQUARE).map(|x| x.min(band.source_len - SQUARE)) {
            let mut square = [_mm256_setzero_si256(); SQUARE];
            for (row, vector) in square.iter_mut().enumerate() {
                let half = |row: usize| pod_read_unaligned(&rows[row][x..x + SQUARE]);
                *vector = _mm256_set_m128i(half(row + SQUARE), half(row));
            }
            source[x..][..SQUARE].copy_from_slice(&transpose(square));
        }
        for (x, pixel) in filtered.chunks_exact_mut(band.channels).enumerate() {
            let (first, count, pairs) = self.of(band, x);
            for (sample, column) in (first * band.channels..).zip(pixel) {
                *column = weigh(cast_slice(&source[sample..]), 32 * band.channels, count, pairs);
            }
        }
        for x in starts(band.output_len, SQUARE) {
            let square = transpose(*filtered[x..].first_chunk().expect("the square starts early enough"));
            let halves: [[[u8; SQUARE]; 2]; SQUARE] = cast(square);
            for row in 0..band.rows.len() {
                let start = row * band.output_len + x;
                output[start..start + SQUARE].copy_from_slice(&halves[row % SQUARE][row / SQUARE % 2]);
            }
        }
    }
}

/// Where runs of `run` start that cover `len`. The last overlaps the one before.
#[inline(always)]
fn starts(len: usize, run: usize) -> impl Iterator<Item = usize> {
    (0..len.div_ceil(run)).map(move |index| (index * run).min(len - run))
}

/// The filtered levels of 32 samples, whose `count` taps lie `step` bytes apart.
#[inline]
#[target_feature(enable = "avx2")]
fn weigh(source: &[u8], step: usize, count: usize, pairs: &[WeightPair]) -> __m256i {
    let (zero, last) = (_mm256_setzero_si256(), (count - 1) * step);
    let source = &source[..last + 32];
    // SAFETY: 32 bytes follow `last`, and no load starts later.
    let load = |start: usize| unsafe { _mm256_loadu_si256(source.as_ptr().add(start.min(last)).cast()) };
    let (mut highs, mut lows) = ([zero; 4], [_mm256_set1_epi32(1 << (PILLOW_BITS - 1)); 4]);
    for (index, &[high, low]) in pairs.iter().enumerate() {
        let (high, low) = (_mm256_set1_epi32(cast(high)), _mm256_set1_epi32(cast(low)));
        let (even, odd) = (load(2 * index * step), load((2 * index + 1) * step));
        let (left, right) = (_mm256_unpacklo_epi8(even, odd), _mm256_unpackhi_epi8(even, odd));
        let words = [
            _mm256_unpacklo_epi8(left, zero),
            _mm256_unpackhi_epi8(left, zero),
            _mm256_unpacklo_epi8(right, zero),
            _mm256_unpackhi_epi8(right, zero),
        ];
        for quarter in 0..4 {
            highs[quarter] = _mm256_add_epi32(highs[quarter], _mm256_madd_epi16(words[quarter], high));
            lows[quarter] = _mm256_add_epi32(lows[quarter], _mm256_madd_epi16(words[quarter], low));
        }
    }
    let levels = |quarter: usize| {
        let sums = _mm256_add_epi32(_mm256_slli_epi32::<LOW_BITS>(highs[quarter]), lows[quarter]);
        _mm256_srai_epi32::<{ PILLOW_BITS as i32 }>(sums)
    };
    _mm256_packus_epi16(_mm256_packs_epi32(levels(0), levels(1)), _mm256_packs_epi32(levels(2), levels(3)))
}

/// Transposes the bytes in the low halves, and those in the high halves.
#[inline]
#[target_feature(enable = "avx2")]
fn transpose(rows: [__m256i; SQUARE]) -> [__m256i; SQUARE] {
    interleave(interleave(interleave(interleave(rows))))
}

#[inline]
#[target_feature(enable = "avx2")]
fn interleave(rows: [__m256i; SQUARE]) -> [__m256i; SQUARE] {
    let mut mixed = rows;
    for row in 0..SQUARE / 2 {
        mixed[2 * row] = _mm256_unpacklo_epi8(rows[row], rows[row + SQUARE / 2]);
        mixed[2 * row + 1] = _mm256_unpackhi_epi8(rows[row], rows[row + SQUARE / 2]);
    }
    mixed
}
