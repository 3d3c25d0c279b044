//! The kinds of work that `gaussian` and the blurs' regions add.

use super::cases::{Maker, moving_average};
use crate::image::Layout;
use crate::image::random::Random;
use crate::ops::{Gaussian, MovingAverage, Operation, Region};

/// At both ends of each GPU kernel's radii.
const SHORT: &[f64] = &[0.0, 0.125, 0.6, 1.0, 1.0, 1.2, 3.0, 3.2, 5.0, 5.2, 8.0];
const LONG: &[f64] = &[0.0, 1.0, 8.2, 20.0];

fn gaussian(sigmas: &'static [f64]) -> Maker {
    Box::new(move |random, _| {
        let across = random.pick(sigmas);
        let down = if random.below(2) == 0 { across } else { random.pick(sigmas) };
        Gaussian { sigma: [across, down], regions: Vec::new() }.into()
    })
}

/// It may overhang any side of the image, or miss it.
fn region(random: &mut Random, layout: Layout) -> Region {
    let sides = [layout.width as usize, layout.height as usize];
    let origin = sides.map(|len| random.below(len + 2) as i32 - 2);
    Region { origin, size: sides.map(|len| 3 + random.below(len.div_ceil(2)) as u32) }
}

fn in_regions(blur: Maker) -> Maker {
    Box::new(move |random, layout| {
        let mut step = blur(random, layout);
        if let Operation::Gaussian(Gaussian { regions, .. }) | Operation::MovingAverage(MovingAverage { regions, .. }) =
            &mut step.operation
        {
            regions.extend((0..=random.below(2)).map(|_| region(random, layout)));
        }
        step
    })
}

pub(super) fn kinds() -> Vec<(String, Maker, bool)> {
    [
        ("gaussian", gaussian(SHORT)),
        ("gaussian of large sigma", gaussian(LONG)),
        ("gaussian in regions", in_regions(gaussian(&[0.0, 0.6, 1.0, 2.0, 5.0, 9.0]))),
        ("moving-average in regions", in_regions(moving_average(&[0, 1, 1, 1, 2, 5, 13, 777]))),
    ]
    .map(|(name, maker)| (name.into(), maker, false))
    .into()
}
