//! The inner loops of the CPU's warps, eight output pixels at a time.
//!
//! A pixel's taps in one row are adjacent floats. Each half of a vector loads four of them for one
//! pixel, and a transpose then gives one tap of eight pixels. That beats the gather instructions.

use super::{FRACTION_BITS, FetchPair, ONE, SUBTEXEL_SHIFT};
use crate::backend::cpu::{CpuJob, Simd, Vector, dispatch};
use crate::image::with_channels;
use crate::pass::{Rect, len};
use crate::sampling::polynomial::{self, MAX_TAPS, Polynomials};
use crate::sampling::texture;

/// Output pixels in one row of a tile.
pub(super) const RUN: usize = 64;
/// How many floats a vector half may read or write past the last one wanted.
pub(super) const OVERRUN: usize = 4;

/// Positions in a staged source fit 32 bits.
pub(super) const MAX_STAGED_SIDE: usize = 1 << (32 - FRACTION_BITS);

/// The x and y positions of a run, in fixed point from the staged source's corner.
pub(super) type RunPlaces = [[u32; RUN]; 2];

/// The working values under one tile.
#[derive(Default)]
pub(super) struct Staged {
    values: Vec<f32>,
    stride: usize,
}

impl Staged {
    pub fn load(&mut self, job: &CpuJob, area: &Rect) {
        self.make_room(job, area.each_ref().map(len));
        job.read_area(area, &mut self.values);
    }

    /// Stages the square of `taps` round each of a run's `positions`, eight to a row, and gives their `places` there.
    pub fn scatter(
        &mut self,
        job: &CpuJob,
        taps: usize,
        positions: &mut dyn Iterator<Item = Option<[i64; 2]>>,
        places: &mut RunPlaces,
    ) {
        self.make_room(job, [8 * taps, RUN / 8 * taps]);
        let (channels, before) = (job.frame.input.layout.channels, taps as i64 / 2 - 1);
        let mut square = [0.0; 4 * MAX_TAPS * MAX_TAPS];
        for (index, position) in positions.enumerate() {
            let Some(position) = position else { continue };
            let corner = [index % 8 * taps, index / 8 * taps];
            let first = position.map(|fixed| (fixed >> FRACTION_BITS) - before);
            job.read_area(&first.map(|first| first..first + taps as i64), &mut square);
            for (y, row) in (corner[1]..).zip(square.chunks_exact(taps * channels).take(taps)) {
                self.values[y * self.stride + corner[0] * channels..][..row.len()].copy_from_slice(row);
            }
            for axis in 0..2 {
                places[axis][index] = (position[axis] + (corner[axis] as i64 - first[axis]) * ONE) as u32;
            }
        }
    }

    fn make_room(&mut self, job: &CpuJob, [width, height]: [usize; 2]) {
        assert!(width.max(height) <= MAX_STAGED_SIDE, "a tile's source is too large to stage");
        self.stride = width * job.frame.input.layout.channels;
        self.values.resize((self.stride * height + OVERRUN).max(self.values.len()), 0.0);
    }

    /// Where each pixel's square of `TAPS` taps starts.
    #[inline(always)]
    fn squares<const TAPS: usize, const C: usize>(&self, [xs, ys]: &RunPlaces) -> Squares<'_> {
        let extent = (TAPS - 1) * self.stride + (TAPS * C).next_multiple_of(4);
        let last = self.values.len().checked_sub(extent).expect("a footprint holds one square") as u32;
        let (before, stride) = (TAPS as u32 / 2 - 1, self.stride as u32);
        let mut starts = [0; RUN];
        for index in 0..RUN {
            let (x, y) =
                ((xs[index] >> FRACTION_BITS).wrapping_sub(before), (ys[index] >> FRACTION_BITS).wrapping_sub(before));
            starts[index] = y.wrapping_mul(stride).wrapping_add(x.wrapping_mul(C as u32)).min(last);
        }
        Squares { staged: self, starts, extent }
    }
}

struct Squares<'a> {
    staged: &'a Staged,
    /// At least `extent` floats follow each.
    starts: [u32; RUN],
    extent: usize,
}

impl Squares<'_> {
    /// The `quad`th four floats in a `row` of the squares of `pixel` and `pixel + 4`.
    ///
    /// # Safety
    /// `row` and `quad` must lie in the square that [`Staged::squares`] was asked for.
    #[inline(always)]
    unsafe fn load<S: Simd>(&self, simd: S, pixel: usize, row: usize, quad: usize) -> S::Vector {
        let within = row * self.staged.stride + 4 * quad;
        debug_assert!(within + 4 <= self.extent);
        // SAFETY: `within + 4 <= extent` by the caller's promise, and the starts leave that much room.
        unsafe {
            let base = self.staged.values.as_ptr().add(within);
            simd.join(
                &*base.add(self.starts[pixel] as usize).cast(),
                &*base.add(self.starts[pixel + 4] as usize).cast(),
            )
        }
    }

    /// The top left, top right, bottom left and bottom right texels of eight pixels, for each channel.
    ///
    /// # Safety
    /// The squares must have two taps of `C` channels.
    #[inline(always)]
    unsafe fn corners<S: Simd, const C: usize>(&self, simd: S, first: usize) -> [[S::Vector; 4]; C] {
        let mut corners = [[simd.splat(0.0); 4]; C];
        for row in 0..2 {
            for quad in 0..(2 * C).div_ceil(4) {
                let mut loaded = [simd.splat(0.0); 4];
                for (pixel, vector) in loaded.iter_mut().enumerate() {
                    // SAFETY: two rows of 2 C floats.
                    *vector = unsafe { self.load(simd, first + pixel, row, quad) };
                }
                let taps = Vector::transpose(loaded);
                for index in 4 * quad..(4 * quad + 4).min(2 * C) {
                    corners[index % C][2 * row + index / C] = taps[index % 4];
                }
            }
        }
        corners
    }
}

#[inline(always)]
fn group<S: Simd>(simd: S, values: &[f32; RUN], first: usize) -> S::Vector {
    simd.load(&values.as_chunks().0[first / 8])
}

/// Stores eight pixels, given channel by channel.
#[inline(always)]
fn interleave<V: Vector, const C: usize>(channels: [V; C], output: &mut [f32]) {
    if C == 1 {
        return output[..8].copy_from_slice(&channels[0].to_array());
    }
    let output = &mut output[..7 * C + 4];
    let pixels = Vector::transpose([channels[0], channels[1 % C], channels[2 % C], channels[3 % C]]);
    // In order, so that each store overwrites the surplus of the one before.
    for pixel in 0..8 {
        output[pixel * C..pixel * C + 4].copy_from_slice(&pixels[pixel % 4].halves()[pixel / 4]);
    }
}

#[inline(always)]
pub(super) fn exact<S: Simd, const TAPS: usize, const C: usize>(
    simd: S,
    staged: &Staged,
    polynomials: &Polynomials,
    places: &RunPlaces,
    output: &mut [f32],
) {
    let squares = staged.squares::<TAPS, C>(places);
    let mut weights = [[[0.0; RUN]; TAPS]; 2];
    for axis in 0..2 {
        for index in 0..RUN {
            let fraction = (places[axis][index] & (ONE as u32 - 1)) as i32 as f32 * (1.0 / ONE as f32);
            for tap in 0..TAPS {
                weights[axis][tap][index] =
                    polynomial::evaluate(&polynomials[tap][..polynomial::terms(TAPS)], fraction);
            }
        }
    }
    for first in (0..RUN).step_by(8) {
        let mut down = [[simd.splat(0.0); 4]; TAPS];
        for row in 0..TAPS {
            down[row] = group(simd, &weights[1][row], first).spread();
        }
        let mut sums = [simd.splat(0.0); C];
        // Spelled out, since the channel of each column must be known when compiling.
        macro_rules! for_quads {
            ($($quad:literal)*) => {$(if 4 * $quad < TAPS * C {
                let mut columns = [simd.splat(0.0); 4];
                for (row, weights) in down.iter().enumerate() {
                    for pixel in 0..4 {
                        // SAFETY: TAPS rows of TAPS * C floats.
                        let values = unsafe { squares.load(simd, first + pixel, row, $quad) };
                        columns[pixel] = weights[pixel].mul_add(values, columns[pixel]);
                    }
                }
                let columns = Vector::transpose(columns);
                for index in 4 * $quad..(4 * $quad + 4).min(TAPS * C) {
                    sums[index % C] = group(simd, &weights[0][index / C], first).mul_add(columns[index % 4], sums[index % C]);
                }
            })*};
        }
        for_quads!(0usize 1usize 2usize 3usize 4usize 5usize);
        interleave(sums, &mut output[first * C..]);
    }
}

#[inline(always)]
fn fractions(places: &RunPlaces, index: usize) -> [i32; 2] {
    [(places[0][index] >> SUBTEXEL_SHIFT & 255) as i32, (places[1][index] >> SUBTEXEL_SHIFT & 255) as i32]
}

/// One fetch of integer texels. Rounding the exact sum to a level gives what rounding the unit's result does.
#[inline(always)]
pub(super) fn linear<S: Simd, const C: usize>(simd: S, staged: &Staged, places: &RunPlaces, output: &mut [f32]) {
    let squares = staged.squares::<2, C>(places);
    let mut weights = [[0.0; RUN]; 4];
    for index in 0..RUN {
        for (corner, weight) in weights.iter_mut().zip(texture::weights(fractions(places, index))) {
            corner[index] = weight as f32 * (1.0 / 256.0);
        }
    }
    for first in (0..RUN).step_by(8) {
        // SAFETY: the squares have two taps of C channels.
        let corners = unsafe { squares.corners::<_, C>(simd, first) };
        let mut sums = [simd.splat(0.0); C];
        for channel in 0..C {
            for corner in 0..4 {
                sums[channel] = group(simd, &weights[corner], first).mul_add(corners[channel][corner], sums[channel]);
            }
        }
        interleave(sums, &mut output[first * C..]);
    }
}

/// One fetch by the full model, in levels.
pub(super) fn fetch(job: &CpuJob, staged: &Staged, places: &RunPlaces, output: &mut [f32]) {
    let layout = job.frame.input.layout;
    let mut texels = [[[0.0; RUN]; 4]; 4];
    with_channels!(layout.channels, C => dispatch!(job.level, simd => {
        let squares = staged.squares::<2, C>(places);
        for first in (0..RUN).step_by(8) {
            // SAFETY: the squares have two taps of C channels.
            for (channel, corners) in texels.iter_mut().zip(unsafe { squares.corners::<_, C>(simd, first) }) {
                for (corner, values) in channel.iter_mut().zip(corners) {
                    corner[first..first + 8].copy_from_slice(&values.to_array());
                }
            }
        }
    }));
    for (channel, [a, b, c, d]) in texels.iter().enumerate().take(layout.channels) {
        let mut levels = [0.0; RUN];
        dispatch!(job.level, {
            for index in 0..RUN {
                let value =
                    texture::blend(layout.depth, fractions(places, index), [a[index], b[index], c[index], d[index]]);
                levels[index] = value * f32::from(layout.depth.full_scale());
            }
        });
        for (index, level) in levels.into_iter().enumerate() {
            output[index * layout.channels + channel] = level;
        }
    }
}

pub(super) fn fetch_cubic(job: &CpuJob, staged: &Staged, pairs: &[FetchPair], places: &RunPlaces, output: &mut [f32]) {
    let channels = job.frame.input.layout.channels;
    let (mut moved, mut weights, mut fetched) = (*places, [0.0; RUN], [0.0; 4 * RUN]);
    output.fill(0.0);
    for sides in [[0, 0], [1, 0], [0, 1], [1, 1]] {
        weights.fill(1.0);
        for axis in 0..2 {
            for (index, &place) in places[axis].iter().enumerate() {
                let pair = &pairs[(place >> SUBTEXEL_SHIFT & 255) as usize];
                moved[axis][index] =
                    (place & !(ONE as u32 - 1)).wrapping_add_signed(pair.offsets[sides[axis]] << SUBTEXEL_SHIFT);
                weights[index] *= pair.weights[sides[axis]];
            }
        }
        fetch(job, staged, &moved, &mut fetched);
        dispatch!(job.level, {
            for ((sums, values), weight) in
                output.chunks_exact_mut(channels).zip(fetched.chunks_exact(channels)).zip(weights)
            {
                for (sum, &value) in sums.iter_mut().zip(values) {
                    *sum = weight.mul_add(value, *sum);
                }
            }
        });
    }
}
