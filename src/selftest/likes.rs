//! Scaling like Pillow, torchvision and OpenCV, which take bytes only.

use super::cases::{PassCase, draws_for, layout, scale, scale_by_whole_ratios};
use crate::image::random::Random;
use crate::image::{Depth, Layout};
use crate::ops::{Alpha, Fit, Like, Scale, Size, Step};
use crate::sampling::{Edge, Filter};

/// For each kind and channel count.
const DRAWS: usize = 6;

pub(super) fn cases() -> Vec<PassCase> {
    use Filter::{Area, Cubic, Lanczos3, Linear, Nearest};
    let mut cases = Vec::new();
    let mut add = |group: String, like: Like, make: &dyn Fn(&mut Random, &mut Layout) -> Step| {
        let random = &mut draws_for(&group);
        for channels in (1..=4).flat_map(|channels| [channels; DRAWS]) {
            let mut layout = layout(random, channels, Depth::U8).with_depth(Depth::U8);
            let step = Step { like: Some(like), ..make(random, &mut layout) };
            cases.push(PassCase::new(&group, vec![step], layout, random.next()));
        }
    };
    for (like, filters) in [
        (Like::Pillow, &[Nearest, Linear, Cubic, Lanczos3, Area][..]),
        (Like::Torchvision, &[Linear]),
        (Like::Opencv, &[Nearest, Linear, Area]),
    ] {
        for &filter in filters {
            add(format!("scale like {like:?} {filter:?}"), like, &|random, layout| Step {
                edge: random.pick(&[None, None, None, Some(Edge::Mirror)]).filter(|_| like != Like::Opencv),
                alpha: random.pick(&[None, None, None, Some(Alpha::Independent)]),
                ..scale(filter)(random, *layout)
            });
        }
    }
    add("scale like Pillow on one axis, cropped".into(), Like::Pillow, &|random, layout| {
        // A long side leads, and the other is so short that it rounds to what it was.
        let (long, short) = (200 + random.below(100) as u32, 2 + random.below(40) as u32);
        let [source, frame] = [[long, short], [long + 1, 1 + short / 2]];
        let [across, down] = random.pick(&[[0, 1], [1, 0]]);
        *layout = layout.resized(source[across], source[down]);
        Scale::new(Size::Frame(frame[across], frame[down], Fit::Cover)).into()
    });
    add("scale like Opencv by whole ratios".into(), Like::Opencv, &|random, layout| {
        scale_by_whole_ratios(random, *layout)
    });
    add("scale like Opencv to half".into(), Like::Opencv, &|random, layout| {
        *layout = layout.resized(layout.width.next_multiple_of(2), layout.height.next_multiple_of(2));
        Scale { filter: random.pick(&[Linear, Area]), ..Scale::new(Size::Factor(0.5, 0.5)) }.into()
    });
    cases
}
