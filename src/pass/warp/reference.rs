use super::{FRACTION_BITS, FetchPair, GridWarp, Interpolation, ONE, SUBTEXEL_SHIFT};
use crate::backend::reference::render;
use crate::error::Result;
use crate::image::Raster;
use crate::pass::Frame;
use crate::sampling::polynomial::{self, MAX_TAPS, Polynomials};
use crate::sampling::{Extended, Pixel, multiply_add, texture};

pub(super) fn run(warp: &GridWarp, frame: &Frame, source: &Raster) -> Result<Raster> {
    let source = frame.extend(source);
    render(frame.output.layout, &|x, y| frame.output.encode(sample(&warp.interpolation, &source, warp.position(x, y))))
}

/// The working values at a position that has its bias.
pub(super) fn sample(interpolation: &Interpolation, source: &Extended, position: [i64; 2]) -> Pixel {
    let subtexel = position.map(|fixed| fixed >> SUBTEXEL_SHIFT);
    match interpolation {
        Interpolation::Nearest => source.stored(position[0] >> FRACTION_BITS, position[1] >> FRACTION_BITS),
        Interpolation::TextureLinear => fetch(source, subtexel),
        Interpolation::TextureCubic(pairs) => fetch_cubic(source, pairs, subtexel),
        Interpolation::Exact { taps, polynomials } => interpolate(source, *taps, polynomials, position),
    }
}

/// One linear fetch, in levels.
fn fetch(source: &Extended, subtexel: [i64; 2]) -> Pixel {
    texture::filter_at(source, subtexel).map(|value| value * f32::from(source.format.layout.depth.full_scale()))
}

fn fetch_cubic(source: &Extended, pairs: &[FetchPair], [x, y]: [i64; 2]) -> Pixel {
    let (across, down) = (pairs[(x & 255) as usize], pairs[(y & 255) as usize]);
    let mut sum = [0.0; 4];
    for row in 0..2 {
        for column in 0..2 {
            let subtexel = [(x & !255) + i64::from(across.offsets[column]), (y & !255) + i64::from(down.offsets[row])];
            sum = multiply_add(across.weights[column] * down.weights[row], fetch(source, subtexel), sum);
        }
    }
    sum
}

fn interpolate(source: &Extended, taps: usize, polynomials: &Polynomials, position: [i64; 2]) -> Pixel {
    let [left, top] = position.map(|fixed| (fixed >> FRACTION_BITS) - (taps as i64 / 2 - 1));
    let [across, down] = position.map(|fixed| {
        let mut weights = [0.0; MAX_TAPS];
        for tap in 0..taps {
            let fraction = (fixed & (ONE - 1)) as f32 / ONE as f32;
            weights[tap] = polynomial::evaluate(&polynomials[tap][..polynomial::terms(taps)], fraction);
        }
        weights
    });
    let mut sum = [0.0; 4];
    for (x, &column_weight) in (left..).zip(&across[..taps]) {
        let mut column = [0.0; 4];
        for (y, &weight) in (top..).zip(&down[..taps]) {
            column = multiply_add(weight, source.working(x, y), column);
        }
        sum = multiply_add(column_weight, column, sum);
    }
    sum
}
