//! The definition of a JPEG's pixels: a bit, a block and a sample at a time.

mod coefficients;

use super::{ScanInput, smooth};
use crate::error::Result;
use crate::format::jpeg::basis;
use crate::format::jpeg::frame::{JpegColour, JpegFrame};
use crate::format::jpeg::reduce::ComponentScale;
use crate::format::jpeg::tables::Quantiser;
use crate::memory;
use std::array::from_fn;

/// A component's coefficients, with the blocks that fill its MCUs.
struct BlockPlane {
    across: usize,
    blocks: Vec<[i16; 64]>,
}

pub fn working_bytes(frame: &JpegFrame) -> u64 {
    let [across, down] = frame.mcus();
    (across * down * frame.mcu_blocks().count()) as u64 * 64 * 3
}

pub fn decode(mut input: ScanInput, reduction: usize, pixels: &mut [u8]) -> Result<()> {
    let (frame, colour) = (&input.header.frame, input.header.colour);
    let mut planes = Vec::new();
    for component in &frame.components {
        let [across, down] = [0, 1].map(|axis| frame.mcus()[axis] * component.sampling[axis]);
        planes.push(BlockPlane { across, blocks: memory::zeroed(across * down)? });
    }
    coefficients::read_scan(&mut input, &mut planes)?;
    while input.next_scan()? {
        coefficients::read_scan(&mut input, &mut planes)?;
    }

    let mut components = Vec::new();
    for (index, mut plane) in planes.into_iter().enumerate() {
        smooth::estimate_missing(&input, index, &mut plane.blocks, |x, y| y * plane.across + x, |place| place)?;
        let scale = frame.scale(index, reduction);
        components.push((scale, samples(&plane, &input.scans.quantisers[index], scale)?));
    }
    let (width, channels) = (frame.reduced_size(reduction)[0], input.header.channels());
    for (index, pixel) in pixels.chunks_exact_mut(channels).enumerate() {
        let at = [index % width, index / width];
        let stored =
            from_fn(|index| components.get(index).map_or(0, |(scale, samples)| upsampled(samples, *scale, at)));
        for (channel, level) in pixel.iter_mut().zip(converted(colour, stored)) {
            *channel = level as u8;
        }
    }
    Ok(())
}

fn samples(plane: &BlockPlane, steps: &Quantiser, scale: ComponentScale) -> Result<Vec<u8>> {
    let (side, [width, height]) = (scale.side, scale.samples);
    let mut samples = memory::zeroed(width * height)?;
    for (index, block) in plane.blocks.iter().enumerate() {
        let levels = inverse(from_fn(|place| block[place].wrapping_mul(steps[place] as i16).into()), side);
        let (left, top) = (index % plane.across * side, index / plane.across * side);
        for y in top..height.min(top + side) {
            for x in left..width.min(left + side) {
                samples[y * width + x] = (levels[y - top][x - left] + 128).clamp(0, 255) as u8;
            }
        }
    }
    Ok(samples)
}

/// The first `side` rows and columns hold the result.
fn inverse(block: [i32; 64], side: usize) -> [[i32; 8]; 8] {
    let (basis, bits): (&[[i32; 8]], u32) = match side {
        8 => (&basis::FULL, 13),
        4 => (&basis::HALF, 14),
        2 => (&basis::QUARTER, 15),
        _ => return [[(block[0] + 4) >> 3; 8]; 8],
    };
    let product = |weights: &[i32; 8], values: [i32; 8], shift: u32| {
        (0..8).fold(1 << (shift - 1), |sum: i32, index| sum.wrapping_add(weights[index] * values[index])) >> shift
    };
    let mut levels = [[0; 8]; 8];
    for (row, down) in levels.iter_mut().zip(basis) {
        let column = |x: usize| from_fn(|y| block[8 * y + x]);
        let between = from_fn(|x| product(down, column(x), bits - 2).clamp(i16::MIN.into(), i16::MAX.into()));
        for (level, across) in row.iter_mut().zip(basis) {
            *level = product(across, between, bits + 5);
        }
    }
    levels
}

fn upsampled(samples: &[u8], scale: ComponentScale, pixel: [usize; 2]) -> i32 {
    let at = |x: usize, y: usize| i32::from(samples[y * scale.samples[0] + x]);
    let [x, y] = [0, 1].map(|axis| pixel[axis] / scale.factors[axis]);
    let [odd_x, odd_y] = pixel.map(|place| place as i32 % 2);
    let beside =
        |own: usize, odd, count: usize| if odd == 1 { (own + 1).min(count - 1) } else { own.saturating_sub(1) };
    let (other_x, other_y) = (beside(x, odd_x, scale.samples[0]), beside(y, odd_y, scale.samples[1]));
    match scale.factors {
        _ if !scale.triangle => at(x, y),
        [2, 1] => (3 * at(x, y) + at(other_x, y) + 1 + odd_x) >> 2,
        [1, 2] => (3 * at(x, y) + at(x, other_y) + 1 + odd_y) >> 2,
        _ => (9 * at(x, y) + 3 * at(other_x, y) + 3 * at(x, other_y) + at(other_x, other_y) + 8 - odd_x) >> 4,
    }
}

fn converted(colour: JpegColour, stored: [i32; 4]) -> [i32; 4] {
    let [luma, blue, red, black] = [stored[0], stored[1] - 128, stored[2] - 128, stored[3]];
    let offsets = [91881 * red, -22554 * blue - 46802 * red, 116130 * blue, 0];
    let rgb = offsets.map(|offset| (luma + ((offset + 32768) >> 16)).clamp(0, 255));
    let darkened = |level: i32| (level * black + 127) / 255;
    match colour {
        JpegColour::AsStored => stored,
        JpegColour::YCbCr => rgb,
        JpegColour::Cmyk => stored.map(darkened),
        JpegColour::Ycck => rgb.map(|level| darkened(255 - level)),
        JpegColour::InksOfCmyk => stored.map(|level| 255 - level),
        JpegColour::InksOfYcck => [rgb[0], rgb[1], rgb[2], 255 - black],
    }
}
