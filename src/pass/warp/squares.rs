//! One linear fetch of plain bytes in AVX-512, for a square of 4x4 pixels at a time.
//!
//! Positions that do not shrink the image keep a square's texels within seven rows of seven pixels. Those are loaded
//! once, and byte shuffles pick each pixel's four. The weighted sum is that of `bytes_avx`.

use super::bytes::ByteSource;
use super::bytes_avx::MIRROR;
use super::gather::{RUN, RunPlaces};
use super::{FRACTION_BITS, SUBTEXEL_SHIFT};
use crate::backend::cpu::avx::Avx512;
use crate::backend::cpu::{CpuJob, Lines};
use crate::pass::{Rect, len};
use bytemuck::{cast, cast_ref};
use std::arch::x86_64::*;
use std::array::from_fn;

const SIDE: usize = 4;
const SQUARES: usize = RUN / SIDE;

/// What a square loads, from its top left texel on.
const ROWS: usize = 7;
const ROW_BYTES: usize = 32;

/// A square's row is stored with a surplus, which the next overwrites.
type SquareRuns = [[u8; 4 * RUN + 16]; SIDE];

/// How far past a texel's offset a square may read.
fn reach(stride: usize) -> usize {
    (ROWS - 1) * stride + ROW_BYTES
}

/// One tile, to be made square by square.
pub(super) struct SquareTile<'a> {
    proof: Avx512,
    texels: &'a [u8],
    stride: usize,
    steps: &'a RunPlaces,
    /// The least step in each square.
    corners: [[u32; SQUARES]; 2],
}

impl<'a> SquareTile<'a> {
    /// If the level has the instructions, and the `source` has room past the `footprint`. `steps` are monotonic.
    pub fn new(job: &CpuJob, source: &'a ByteSource, footprint: &Rect, steps: &'a RunPlaces) -> Option<Self> {
        let (proof, texels, stride) = (job.level.avx512()?, source.texels(), source.stride as usize);
        let farthest = (len(&footprint[1]) - 2) * stride + (len(&footprint[0]) - 2) * job.frame.input.layout.channels;
        let least = |steps: &[u32]| steps[0].cast_signed().min(steps[SIDE - 1].cast_signed()).cast_unsigned();
        let corners = steps.each_ref().map(|steps| from_fn(|square| least(&steps[SIDE * square..])));
        (farthest + reach(stride) <= texels.len()).then_some(Self { proof, texels, stride, steps, corners })
    }

    /// Fills each of the tile's `runs`, whose positions are its start plus each step, and meanwhile asks for `upcoming`.
    pub fn fill<'r, const C: usize>(
        &self,
        mut runs: impl Iterator<Item = ([u32; 2], &'r mut [u8])>,
        mut upcoming: Lines,
    ) {
        let (mut made, lines) = ([[0; _]; SIDE], upcoming.count().div_ceil(SQUARES * SQUARES));
        loop {
            let (mut starts, mut outputs) = ([[0; 2]; SIDE], [const { None }; SIDE]);
            for (row, (start, run)) in runs.by_ref().take(SIDE).enumerate() {
                // The last row stands in for any that are missing.
                starts[row..].fill(start);
                outputs[row] = Some(run);
            }
            if outputs[0].is_none() {
                return;
            }
            self.make::<C>(&starts, &mut upcoming, lines, &mut made);
            for (run, made) in outputs.into_iter().flatten().zip(&made) {
                run.copy_from_slice(&made[..run.len()]);
            }
        }
    }

    /// Makes four runs. Each square asks for so many `lines` of `upcoming`.
    fn make<const C: usize>(
        &self,
        starts: &[[u32; 2]; SIDE],
        upcoming: &mut Lines,
        lines: usize,
        runs: &mut SquareRuns,
    ) {
        self.proof.run(
            #[inline(always)]
            |proof| {
                let (offsets, origins) = self.origins::<C>(starts);
                let [[a, b], [c, d], [e, f], [g, h]] = *starts;
                let starts =
                    cast([[[a; SIDE], [c; SIDE], [e; SIDE], [g; SIDE]], [[b; SIDE], [d; SIDE], [f; SIDE], [h; SIDE]]]);
                let steps: &[[[u32; SIDE]; SQUARES]; 2] = cast_ref(self.steps);
                for square in 0..SQUARES {
                    upcoming.prefetch(lines);
                    let (loaded, steps) =
                        (self.load(proof, offsets[square] as usize), [steps[0][square], steps[1][square]]);
                    // SAFETY: the token proves the instructions.
                    let rows = unsafe { blend::<C>(loaded, picks::<C>(origins[square], starts, cast(steps))) };
                    for (run, row) in runs.iter_mut().zip(cast::<_, [__m128i; SIDE]>(rows)) {
                        run[square * SIDE * C..][..16].copy_from_slice(bytemuck::bytes_of(&row));
                    }
                }
            },
        );
    }

    /// Of each square's first texel: its offset, and its index in all four bytes.
    #[inline(always)]
    fn origins<const C: usize>(&self, &[first, .., last]: &[[u32; 2]; SIDE]) -> ([u32; SQUARES], [u32; SQUARES]) {
        let (mut offsets, mut origins) = ([0; SQUARES], [0; SQUARES]);
        for square in 0..SQUARES {
            let x = (first[0].min(last[0]).wrapping_add(self.corners[0][square]) >> FRACTION_BITS) * C as u32;
            let y = first[1].min(last[1]).wrapping_add(self.corners[1][square]) >> FRACTION_BITS;
            offsets[square] = y * self.stride as u32 + x;
            origins[square] = (y * ROW_BYTES as u32 + x) % 256 * 0x0101_0101;
        }
        (offsets, origins)
    }

    /// Two rows in each vector.
    #[inline(always)]
    fn load(&self, _: Avx512, offset: usize) -> [__m512i; 4] {
        let first = self.texels[offset..][..reach(self.stride)].as_ptr();
        // SAFETY: the token proves the instructions, and the slice holds all seven rows.
        unsafe {
            let mut pairs = [_mm512_setzero_si512(); 4];
            for y in 0..ROWS {
                let row = _mm256_loadu_si256(first.add(y * self.stride).cast());
                pairs[y / 2] =
                    if y % 2 == 0 { _mm512_castsi256_si512(row) } else { _mm512_inserti64x4::<1>(pairs[y / 2], row) };
            }
            pairs
        }
    }
}

/// The indices and the weights of each pixel's four texels. A row takes [`ROW_BYTES`] indices, modulo 256, and each
/// byte of `origin` is that of the first texel loaded.
#[inline]
#[target_feature(enable = "avx512bw,avx512vnni")]
fn picks<const C: usize>(origin: u32, starts: [__m512i; 2], steps: [__m128i; 2]) -> [__m512i; 2] {
    const { assert!(SUBTEXEL_SHIFT == 16) };
    let in_each_pixel = |bytes: [u8; 4]| _mm512_set1_epi32(cast(bytes));
    let firsts = _mm512_broadcast_i32x4(cast([[0_u8; 4], [4; 4], [8; 4], [12; 4]]));
    let within_pixels = |order: [u8; 4]| _mm512_add_epi8(firsts, in_each_pixel(order));
    let position = |axis: usize| _mm512_add_epi32(starts[axis], _mm512_broadcast_i32x4(steps[axis]));
    // The fraction and the texel across, then down.
    let places = _mm512_mask_shuffle_epi8(position(1), 0x3333_3333_3333_3333, position(0), within_pixels([2, 3, 0, 0]));
    let weights = weights(_mm512_and_si512(places, in_each_pixel([255, 0, 255, 0])));
    let (right, below) = (C as u8, ROW_BYTES as u8);
    let top_left = _mm512_dpbusd_epi32(_mm512_set1_epi32(0), places, in_each_pixel([0, right, 0, below]));
    let corners = _mm512_sub_epi8(in_each_pixel([right, 0, below, below + right]), in_each_pixel(cast(origin)));
    [_mm512_add_epi8(_mm512_shuffle_epi8(top_left, within_pixels([0; 4])), corners), weights]
}

/// A row of the square in each 16-byte lane.
#[inline]
#[target_feature(enable = "avx512bw,avx512vbmi,avx512vnni")]
fn blend<const C: usize>(loaded: [__m512i; 4], [indices, weights]: [__m512i; 2]) -> __m512i {
    let is_past_half = _mm512_movepi8_mask(indices);
    let mut inverted = _mm512_setzero_si512();
    for channel in 0..C {
        let indices = _mm512_add_epi8(indices, _mm512_set1_epi8(channel as i8));
        // The first shuffle leaves the indices that the second needs.
        let some = _mm512_mask2_permutex2var_epi8(loaded[0], indices, !is_past_half, loaded[1]);
        let texels = _mm512_mask2_permutex2var_epi8(loaded[2], some, is_past_half, loaded[3]);
        let signed = _mm512_xor_si512(texels, _mm512_set1_epi8(127));
        let sums = _mm512_dpbusd_epi32(_mm512_set1_epi32(!i32::from(MIRROR)), weights, signed);
        let (order, first_channel) = const { packing(C) };
        inverted = _mm512_mask_shuffle_epi8(inverted, first_channel << channel, sums, cast(order));
    }
    _mm512_xor_si512(inverted, _mm512_set1_epi8(-1))
}

/// The shuffle that takes the second byte of each pixel's sum to all its channels, and a bit for each first channel.
const fn packing(channels: usize) -> ([u8; 64], u64) {
    let (mut order, mut firsts, mut byte) = ([0; 64], 0, 0);
    while byte < 64 {
        let (pixel, channel) = (byte % 16 / channels, byte % 16 % channels);
        order[byte] = 4 * pixel as u8 + 1;
        firsts |= ((pixel < SIDE && channel == 0) as u64) << byte;
        byte += 1;
    }
    (order, firsts)
}

/// From 16-bit fractions across and down, those of `texture::weights`: top right, top left, bottom left, bottom right.
#[inline]
#[target_feature(enable = "avx512bw")]
fn weights(fractions: __m512i) -> __m512i {
    let swapped = _mm512_rol_epi32::<16>(fractions);
    let both = _mm512_mulhrs_epi16(_mm512_slli_epi16::<7>(fractions), swapped);
    let either = _mm512_sub_epi16(fractions, both);
    let own = _mm512_sub_epi16(_mm512_sub_epi16(_mm512_set1_epi16(256), swapped), either);
    let own_and_both = _mm512_mask_min_epi16(both, 0x5555_5555, own, _mm512_set1_epi16(255));
    _mm512_or_si512(either, _mm512_slli_epi16::<8>(own_and_both))
}
