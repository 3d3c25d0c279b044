//! Undoing the filters of 16 rows at once.
//!
//! A byte waits for the pixel on its left, so one row fills no vector. Here each row has a lane, and runs one pixel
//! behind the row above it.

use super::{ROWS, slowness};
use crate::backend::cpu::Level;
use crate::backend::cpu::avx::Avx2;
use bytemuck::cast;
use std::arch::x86_64::*;
use std::ops::Range;

/// Sixteen lanes take as long as four to eight rows of Paeth in turn, or twice as many of Average.
const MIN_SLOWNESS: usize = 14;
/// The rows' ends are slow.
const MIN_PIXELS: usize = 128;

/// A byte of each row.
type ByteColumn = __m128i;

/// What [`restore`] needs, if it runs here and is quicker than taking `lines` of `len` residuals in turn.
pub(super) fn if_it_pays(pixel_bytes: usize, lines: &[u8], len: usize) -> Option<Avx2> {
    Level::best().avx2().filter(|_| len >= MIN_PIXELS * pixel_bytes && slowness(lines, len) >= MIN_SLOWNESS)
}

/// Restores up to [`ROWS`] `rows` from their `lines`, whose filters must all be known.
pub(super) fn restore<const PIXEL: usize>(_: Avx2, lines: &[u8], above: &[u8], rows: &mut [u8]) {
    // SAFETY: the token proves these instructions.
    unsafe { restore_squares::<PIXEL>(lines, above, rows) }
}

#[target_feature(enable = "avx2")]
fn restore_squares<const PIXEL: usize>(lines: &[u8], above: &[u8], rows: &mut [u8]) {
    let (len, zeros) = (above.len(), _mm_setzero_si128());
    let filters = Filters::new(std::array::from_fn(|row| lines.get(row * (1 + len)).copied().unwrap_or(0)));
    // The last pixel's columns, and those above them. Before a row starts, its residuals are 0, and so are its bytes.
    let mut recent = [(zeros, zeros); PIXEL];
    let count = rows.len() / len;
    let lag = (count - 1) * PIXEL;
    for start in (0..len + lag).step_by(ROWS) {
        let is_inside = start >= lag && start + ROWS <= len;
        let (mut square, mut top) = ([[0; ROWS]; ROWS], [0; ROWS]);
        if is_inside {
            top.copy_from_slice(&above[start..start + ROWS]);
            for (row, bytes) in square.iter_mut().take(count).enumerate() {
                bytes.copy_from_slice(&lines[1 + start + row * (1 + len - PIXEL)..][..ROWS]);
            }
        } else {
            top.iter_mut().zip(above.iter().skip(start)).for_each(|(to, from)| *to = *from);
            for (row, (bytes, line)) in square.iter_mut().zip(lines.chunks(1 + len)).enumerate() {
                let (in_square, in_row) = overlap(start, row * PIXEL, len);
                bytes[in_square].copy_from_slice(&line[1..][in_row]);
            }
        }
        let mut square = transpose(cast(square));
        for (column, top) in square.iter_mut().zip(top) {
            let (left, corner) = recent[0];
            let up = _mm_alignr_epi8::<15>(left, _mm_set1_epi8(top as i8));
            *column = _mm_add_epi8(*column, filters.predict(left, up, corner));
            recent = std::array::from_fn(|index| recent.get(index + 1).copied().unwrap_or((*column, up)));
        }
        let square: [[u8; ROWS]; ROWS] = cast(transpose(square));
        if is_inside {
            for (row, bytes) in square.iter().take(count).enumerate() {
                rows[start + row * (len - PIXEL)..][..ROWS].copy_from_slice(bytes);
            }
        } else {
            for (row, (bytes, samples)) in square.iter().zip(rows.chunks_mut(len)).enumerate() {
                let (in_square, in_row) = overlap(start, row * PIXEL, len);
                samples[in_row].copy_from_slice(&bytes[in_square]);
            }
        }
    }
}

/// What the square at `start` shares with a row of `len` bytes that runs `behind` it: as a part of either.
fn overlap(start: usize, behind: usize, len: usize) -> (Range<usize>, Range<usize>) {
    let in_row = start.saturating_sub(behind).min(len)..(start + ROWS).saturating_sub(behind).min(len);
    let first = behind.saturating_sub(start).min(ROWS);
    (first..first + in_row.len(), in_row)
}

/// Masks of the rows that have some filters. With zeros for what they do not use, None, Sub and Up are Paeth.
struct Filters {
    sub_or_paeth: ByteColumn,
    up_or_paeth: ByteColumn,
    paeth: ByteColumn,
    average: ByteColumn,
}

impl Filters {
    fn new(filters: [u8; ROWS]) -> Self {
        let mask = |chosen: &[u8]| cast(filters.map(|filter| if chosen.contains(&filter) { u8::MAX } else { 0 }));
        Self { sub_or_paeth: mask(&[1, 4]), up_or_paeth: mask(&[2, 4]), paeth: mask(&[4]), average: mask(&[3]) }
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    fn predict(&self, left: ByteColumn, up: ByteColumn, corner: ByteColumn) -> ByteColumn {
        let odd = _mm_and_si128(_mm_xor_si128(left, up), _mm_set1_epi8(1));
        let average = _mm_and_si128(_mm_sub_epi8(_mm_avg_epu8(left, up), odd), self.average);
        let (left, up) = (_mm_and_si128(left, self.sub_or_paeth), _mm_and_si128(up, self.up_or_paeth));
        _mm_or_si128(paeth(left, up, _mm_and_si128(corner, self.paeth)), average)
    }
}

/// As `paeth_in_bytes` among the filters.
#[inline]
#[target_feature(enable = "avx2")]
fn paeth(left: ByteColumn, up: ByteColumn, corner: ByteColumn) -> ByteColumn {
    let (low, high) = (_mm_min_epu8(left, up), _mm_max_epu8(left, up));
    let (below, beyond) = (_mm_subs_epu8(corner, low), _mm_subs_epu8(high, corner));
    let is_half_at_most = |part, whole| _mm_cmpeq_epi8(_mm_min_epu8(part, _mm_subs_epu8(whole, part)), part);
    let lower = _mm_blendv_epi8(corner, low, is_half_at_most(beyond, below));
    _mm_blendv_epi8(lower, high, is_half_at_most(below, beyond))
}

#[inline]
#[target_feature(enable = "avx2")]
fn transpose(square: [__m128i; ROWS]) -> [__m128i; ROWS] {
    let interleave = |old: [__m128i; ROWS]| {
        let mut new = old;
        for index in 0..ROWS / 2 {
            new[2 * index] = _mm_unpacklo_epi8(old[index], old[index + ROWS / 2]);
            new[2 * index + 1] = _mm_unpackhi_epi8(old[index], old[index + ROWS / 2]);
        }
        new
    };
    interleave(interleave(interleave(interleave(square))))
}
