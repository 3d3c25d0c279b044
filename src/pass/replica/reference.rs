use super::{OpencvAxes, OpencvSums, PillowAxis, Replica, over_alpha, pillow_level, quarters, times_alpha};
use crate::backend::reference::render;
use crate::error::Result;
use crate::image::Raster;
use crate::pass::Frame;
use crate::sampling::Pixel;
use crate::sampling::weights::Weights;
use std::array::from_fn;

pub(super) fn run(replica: &Replica, frame: &Frame, source: &Raster) -> Result<Raster> {
    let (source, layout) = (frame.extend(source), frame.output.layout);
    render(layout, &|x, y| match replica {
        Replica::Pillow(filter) => pillow(filter, [x, y], layout.channels - 1, |[x, y]| source.stored(x, y)),
        Replica::Opencv(axes) => from_fn(|channel| opencv(axes, [x, y], |x, y| source.stored(x, y)[channel])),
    })
}

/// Each source pixel of `output`, and its weight.
fn taps(weights: &Weights, output: i64) -> impl Iterator<Item = (i64, f32)> {
    let (first, values) = weights.of(output as usize);
    (first..).zip(values.iter().copied())
}

fn pillow(filter: &PillowAxis, output: [i64; 2], alpha: usize, stored: impl Fn([i64; 2]) -> Pixel) -> Pixel {
    let with_alpha = |applies: bool, apply: fn(u8, u8) -> u8, pixel: [u8; 4]| -> [u8; 4] {
        from_fn(|lane| if applies && lane < alpha { apply(pixel[lane], pixel[alpha]) } else { pixel[lane] })
    };
    let (mut place, mut sums) = (output.map(|index| index + filter.offset), [0i32; 4]);
    for (index, weight) in taps(&filter.weights, output[filter.axis]) {
        place[filter.axis] = index;
        let pixel = with_alpha(filter.multiplies, times_alpha, stored(place).map(|level| level as u8));
        sums = from_fn(|lane| sums[lane].wrapping_add(weight as i32 * i32::from(pixel[lane])));
    }
    with_alpha(filter.divides, over_alpha, sums.map(pillow_level)).map(f32::from)
}

fn opencv(axes: &OpencvAxes, [x, y]: [i64; 2], stored: impl Fn(i64, i64) -> f32) -> f32 {
    let rows = taps(&axes.down, y);
    let whole_sum =
        |y| taps(&axes.across, x).map(|(x, weight)| weight as i32 * stored(x, y) as i32).fold(0, i32::wrapping_add);
    match axes.sums {
        OpencvSums::Quarters => {
            ((rows.map(|(y, weight)| quarters(weight as i32, whole_sum(y))).sum::<i32>() + 2) >> 2) as f32
        }
        OpencvSums::Whole => {
            let sum = rows.map(|(y, _)| whole_sum(y)).fold(0, i32::wrapping_add);
            (sum as f32 * axes.reciprocal_of_count()).round_ties_even()
        }
        OpencvSums::Floats => {
            let row_sum = |y| taps(&axes.across, x).fold(0.0, |sum, (x, weight)| sum + weight * stored(x, y));
            rows.fold(0.0, |sum: f32, (y, weight)| sum + weight * row_sum(y)).round_ties_even()
        }
    }
}
