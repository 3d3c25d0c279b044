//! A picture as luma, and two planes of colour at half the size, in the limited range of BT.601.

use super::transform::Pels;
use std::array::from_fn;

/// What decoders take to lie above the picture, and left of it.
const ABOVE: u8 = 127;
const LEFT: u8 = 129;

/// Small blocks are predicted from this many pixels past their right edge.
const OVERHANG: usize = 4;

/// Whole macroblocks, with a border. Each is replaced by what a decoder will see, as soon as it is coded.
pub struct YuvPlane {
    samples: Vec<u8>,
    stride: usize,
}

impl YuvPlane {
    /// `fill` makes the part of each row that lies in the picture, of this `size`. The rest repeats its edges.
    fn new([width, height]: [usize; 2], block: usize, mut fill: impl FnMut(usize, &mut [u8])) -> Self {
        let stride = 1 + width.next_multiple_of(block) + OVERHANG;
        let mut samples = vec![ABOVE; stride * (1 + height.next_multiple_of(block))];
        for (y, row) in samples.chunks_mut(stride).skip(1).enumerate() {
            fill(y.min(height - 1), &mut row[1..=width]);
            let last = row[width];
            row[width..].fill(last);
            row[0] = LEFT;
        }
        Self { samples, stride }
    }

    /// Y, U and V of 8-bit RGB or RGBA.
    pub fn split<const CHANNELS: usize>(pixels: &[[u8; CHANNELS]], width: usize) -> [Self; 3] {
        let height = pixels.len() / width;
        let row = |y: usize| &pixels[y.min(height - 1) * width..][..width];
        let mix = |pixel: &[u8; CHANNELS], [red, green, blue]: [i32; 3]| {
            red * i32::from(pixel[0]) + green * i32::from(pixel[1]) + blue * i32::from(pixel[2])
        };
        let luma = Self::new([width, height], 16, |y, lumas| {
            for (luma, pixel) in lumas.iter_mut().zip(row(y)) {
                *luma = ((mix(pixel, [16839, 33059, 6420]) + (33 << 15)) >> 16) as u8;
            }
        });
        let [u, v] = [[-9719, -19081, 28800], [28800, -24116, -4684]].map(|shares| {
            Self::new([width.div_ceil(2), height.div_ceil(2)], 8, |y, colors| {
                for (color, (upper, lower)) in colors.iter_mut().zip(row(2 * y).chunks(2).zip(row(2 * y + 1).chunks(2)))
                {
                    let four = [&upper[0], &upper[upper.len() - 1], &lower[0], &lower[lower.len() - 1]];
                    // Hidden colour must not bleed, yet it stays where all four are hidden.
                    let weights = four.map(|pixel| pixel.get(3).map_or(1, |&alpha| u32::from(alpha) + 1));
                    let terms = (0..4).map(|at| ((mix(four[at], shares) + (257 << 15)) >> 8) as u32 * weights[at]);
                    *color = ((terms.sum::<u32>() / weights.iter().sum::<u32>()) >> 8) as u8;
                }
            })
        });
        [luma, u, v]
    }

    /// The pixels over `[x, y]`, from there on.
    pub fn above(&self, [x, y]: [usize; 2]) -> &[u8] {
        &self.samples[y * self.stride + x + 1..]
    }

    /// The pixel over the left neighbour of `[x, y]`, and then `N` pixels down from that neighbour.
    pub fn left<const N: usize>(&self, [x, y]: [usize; 2]) -> (u8, [u8; N]) {
        let column = &self.samples[y * self.stride + x..];
        (column[0], from_fn(|down| column[(down + 1) * self.stride]))
    }

    pub fn block(&self, [x, y]: [usize; 2]) -> Pels {
        let rows: [[u8; 4]; 4] = from_fn(|down| from_fn(|across| self.above([x, y + down + 1])[..4][across]));
        bytemuck::cast(rows)
    }

    pub fn set_block(&mut self, [x, y]: [usize; 2], pels: &Pels) {
        for (down, row) in pels.as_chunks::<4>().0.iter().enumerate() {
            self.samples[(y + down + 1) * self.stride + x + 1..][..4].copy_from_slice(row);
        }
    }

    /// Past the right edge, decoders repeat the last pixel of the row over `y`.
    pub fn extend_above(&mut self, y: usize) {
        let end = &mut self.samples[(y + 1) * self.stride - OVERHANG - 1..][..=OVERHANG];
        end.fill(end[0]);
    }
}
