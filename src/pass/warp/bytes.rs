//! The commonest warp of all: one linear fetch of plain bytes, straight from the source in 16-bit lanes.

use super::gather::{RUN, RunPlaces};
use super::{FRACTION_BITS, SUBTEXEL_SHIFT};
use crate::backend::cpu::{CpuJob, Level, dispatch, prefetch};
use crate::pass::{Rect, len};
use bytemuck::{Pod, cast_slice, cast_slice_mut};
use std::num::Wrapping;

/// The most bytes that are read from a texel's offset.
pub(super) const WIDEST_READ: usize = 8;

/// Rows that follow a copied footprint, so that the fastest code may read past any of its texels.
const SPARE_ROWS: usize = 8;

/// The source of a tile of whole runs. Its texels lie in the image, with a pixel to spare on their right.
pub(super) struct ByteSource<'a> {
    #[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
    level: Level,
    source: &'a [u8],
    pub stride: u32,
    /// Where in the source this tile's positions count from, and the next tile's.
    origin: usize,
    next_origin: usize,
}

impl<'a> ByteSource<'a> {
    /// For a tile with this `footprint`, if it can be read so. `next` is that of the tile after it.
    pub fn new(job: &'a CpuJob, footprint: &Rect, next: &Rect) -> Option<Self> {
        let (input, stride) = (job.frame.input, job.frame.input.layout.row_bytes());
        let is_inside = job.holds(footprint) && footprint[0].end < input.layout.width.into();
        // Offsets within the footprint must fit 32 bits, and so must 256ths of a pixel.
        let fits =
            || len(&footprint[1]) * stride <= u32::MAX as usize && footprint.iter().all(|range| len(range) < 1 << 24);
        let corner = |area: &Rect| {
            job.row_start(area[1].start).wrapping_add_signed(area[0].start as isize * input.layout.channels as isize)
        };
        (input.is_plain_bytes() && is_inside && fits()).then(|| Self {
            level: job.level,
            source: job.source.bytes,
            stride: stride as u32,
            origin: corner(footprint),
            next_origin: corner(next),
        })
    }

    /// For a tile of plain bytes at the image's edge: a copy of its `footprint`, in `room`.
    pub fn copied(job: &CpuJob, footprint: &Rect, room: &'a mut Vec<u8>) -> Self {
        let stride = len(&footprint[0]) * job.frame.input.layout.channels;
        room.resize(room.len().max((len(&footprint[1]) + SPARE_ROWS) * stride + WIDEST_READ), 0);
        dispatch!(job.level, {
            for (y, row) in footprint[1].clone().zip(room.chunks_exact_mut(stride)) {
                job.copy_row::<u8, u8>(footprint[0].start, y, row);
            }
        });
        Self { level: job.level, source: room, stride: stride as u32, origin: 0, next_origin: 0 }
    }

    /// The run of `C` channels whose positions are `start` plus each of `steps`.
    #[inline(always)]
    pub fn run<const C: usize>(&self, start: [u32; 2], steps: &RunPlaces, rim: bool, output: &mut [u8]) {
        let (mut offsets, mut fractions) = ([0; RUN], [0; RUN]);
        for index in 0..RUN {
            let (x, y) = (start[0].wrapping_add(steps[0][index]), start[1].wrapping_add(steps[1][index]));
            offsets[index] =
                (y >> FRACTION_BITS).wrapping_mul(self.stride).wrapping_add((x >> FRACTION_BITS) * C as u32);
            fractions[index] = (x >> SUBTEXEL_SHIFT & 0xff) | (y >> (SUBTEXEL_SHIFT - 8) & 0xff00);
        }
        self.fetch::<C>(&offsets, &fractions, rim, output);
    }

    /// A run from its top left texels' `offsets`, and its `fractions` across and down in the two low bytes.
    /// The top and bottom runs are the tile's `rim`.
    #[inline(always)]
    pub fn fetch<const C: usize>(&self, offsets: &[u32; RUN], fractions: &[u32; RUN], rim: bool, output: &mut [u8]) {
        self.prefetch_next::<C>(offsets, rim);
        let below = self.stride as usize;
        #[cfg(target_arch = "x86_64")]
        if let Some(proof) = self.level.avx2()
            && super::bytes_avx::try_fetch::<C>(proof, self.texels(), below, offsets, fractions, output)
        {
            return;
        }
        let mut fractions = *fractions;
        if C == 1 {
            let [tops, bottoms] = self.gather::<u16, 2>(offsets, [0, below]);
            // Narrowing has loops of its own, or the compiler blends half as many lanes at a time.
            let (mut short_fractions, mut levels) = ([0; RUN], [0; RUN]);
            for index in 0..RUN {
                short_fractions[index] = fractions[index] as u16;
            }
            for index in 0..RUN {
                let ([a, b], [c, d]) = (split(tops[index]), split(bottoms[index]));
                levels[index] = blend(short_fractions[index], [a, b, c, d]);
            }
            for index in 0..RUN {
                output[..RUN][index] = levels[index] as u8;
            }
            return;
        }

        // A pixel is four bytes, whatever it has, and so two lanes of two channels each.
        let corners = self.gather::<u32, 4>(offsets, [0, C, below, below + C]);
        let mut pixels = [0u32; RUN];
        for fraction in &mut fractions {
            *fraction |= *fraction << 16;
        }
        let lanes = |words| &cast_slice::<u32, u16>(words)[..2 * RUN];
        let (a, b, c, d, fractions) =
            (lanes(&corners[0]), lanes(&corners[1]), lanes(&corners[2]), lanes(&corners[3]), lanes(&fractions));
        for (index, lane) in cast_slice_mut::<u32, u16>(&mut pixels).iter_mut().enumerate() {
            let (a, b, c, d) = (split(a[index]), split(b[index]), split(c[index]), split(d[index]));
            let (first, second) =
                (blend(fractions[index], [a[0], b[0], c[0], d[0]]), blend(fractions[index], [a[1], b[1], c[1], d[1]]));
            *lane = (first | second << 8).to_le();
        }
        // Each store's surplus is overwritten by the next.
        let output = &mut output[..RUN * C];
        for (index, pixel) in pixels[..RUN - 1].iter().enumerate() {
            output[index * C..][..4].copy_from_slice(&pixel.to_ne_bytes());
        }
        output[(RUN - 1) * C..].copy_from_slice(&pixels[RUN - 1].to_ne_bytes()[..C]);
    }

    /// The next tile's outline and a few lines across it touch every cache line that it adds.
    #[inline(always)]
    fn prefetch_next<const C: usize>(&self, offsets: &[u32; RUN], rim: bool) {
        for &offset in offsets.iter().rev().step_by(if rim { 1 } else { RUN / 2 / C }) {
            self.source.get(self.next_origin.wrapping_add(offset as usize)).into_iter().for_each(prefetch);
        }
    }

    /// The bytes that offsets count in.
    #[inline(always)]
    pub fn texels(&self) -> &[u8] {
        &self.source[self.origin..]
    }

    /// For each of the `distances`, which ascend, the word that far past each offset.
    #[inline(always)]
    fn gather<W: Pod, const N: usize>(&self, offsets: &[u32; RUN], distances: [usize; N]) -> [[W; RUN]; N] {
        let source = self.texels();
        let mut farthest = 0;
        for &offset in offsets {
            farthest = offset.max(farthest);
        }
        assert!(distances.is_sorted() && farthest as usize + distances[N - 1] + size_of::<W>() <= source.len());
        let mut words = [[W::zeroed(); RUN]; N];
        for (index, &offset) in offsets.iter().enumerate() {
            for corner in 0..N {
                // SAFETY: the assertion covers the farthest read, and any bytes are a valid `W`.
                words[corner][index] =
                    unsafe { source.as_ptr().add(offset as usize + distances[corner]).cast::<W>().read_unaligned() };
            }
        }
        words
    }
}

/// The two bytes of a lane, in the order of memory.
#[inline(always)]
fn split(lane: u16) -> [u16; 2] {
    [u16::from_le(lane) & 255, u16::from_le(lane) >> 8]
}

/// The weights of `texture::weights`, from both fractions in one lane. They sum to 256, so the result fits
/// 16 bits, whatever its terms do.
#[inline(always)]
fn blend(fractions: u16, [a, b, c, d]: [u16; 4]) -> u16 {
    let (across, down) = (fractions & 255, fractions >> 8);
    let both = (across * down + 128) >> 8;
    let (a, b, c, d) = (Wrapping(a), Wrapping(b), Wrapping(c), Wrapping(d));
    let slopes = Wrapping(across) * (b - a) + Wrapping(down) * (c - a) + Wrapping(both) * (d - c - (b - a));
    ((a << 8) + Wrapping(128) + slopes).0 >> 8
}
