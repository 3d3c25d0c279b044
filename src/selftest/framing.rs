//! Cases for cropping, flipping, turning about a point, and changing channels and colour spaces.

use super::cases::{PassCase, draws_for, layout};
use crate::image::metadata::bands::Bands;
use crate::image::random::Random;
use crate::image::{Depth, Layout};
use crate::ops::*;
use crate::sampling::{Edge, Filter};
use clap::ValueEnum;

/// Fills in a case that has no steps yet.
type Filler = fn(&mut Random, &mut PassCase);

pub(super) fn cases() -> Vec<PassCase> {
    let kinds: [(&str, Filler); 6] = [
        ("crop", |random, case| case.steps = vec![crop(random, case.subject.layout)]),
        ("scale and crop", scale_and_crop),
        ("flip", |random, case| case.steps = vec![random.pick(&[Flip::Horizontal, Flip::Vertical, Flip::Both]).into()]),
        ("rotate about a point", rotate),
        ("channels", channels),
        ("to sRGB", to_srgb),
    ];
    let mut cases = Vec::new();
    for (group, fill) in kinds {
        let random = &mut draws_for(group);
        for depth in [Depth::U8, Depth::U16, Depth::F32] {
            for channels in [1, 2, 3, 4].repeat(3) {
                let mut case = PassCase::new(group, Vec::new(), layout(random, channels, depth), random.next());
                fill(random, &mut case);
                cases.push(case);
            }
        }
    }
    cases
}

fn any_edge(random: &mut Random) -> Option<Edge> {
    Some(random.pick(&[Edge::Clamp, Edge::Wrap, Edge::Mirror, Edge::Mirror101, Edge::Border]))
}

/// A place in or near the image, and now and then one far from it.
fn place(random: &mut Random, layout: Layout) -> [i32; 2] {
    [layout.width, layout.height]
        .map(|len| random.below(len as usize + 8) as i32 - 4 + random.pick(&[0, 0, 0, 0, -9000]))
}

fn crop(random: &mut Random, layout: Layout) -> Step {
    let size = [layout.width, layout.height].map(|len| 1 + random.below(len as usize + 20) as u32);
    let crops = [Crop::Region(Region { origin: place(random, layout), size }), Crop::Centered(size[0], size[1])];
    Step { edge: any_edge(random), background: Some(Color([90; 4])), ..random.pick(&crops).into() }
}

fn scale_and_crop(random: &mut Random, case: &mut PassCase) {
    let filter = random.pick(Filter::value_variants());
    let scale = Scale { filter, ..Scale::new(Size::LongSide(random.pick(&[16, 75, 200]))) };
    case.steps = vec![scale.into(), Crop::Centered(random.pick(&[1, 9, 70]), random.pick(&[1, 4, 9])).into()];
}

fn rotate(random: &mut Random, case: &mut PassCase) {
    let center = Some(place(random, case.subject.layout).map(|place| f64::from(place) * 0.75));
    let filter = random.pick(&[Filter::Nearest, Filter::Linear, Filter::Spline]);
    let rotate = Rotate { center, filter, ..Rotate::new(random.pick(&[7.0, 90.0, 180.0, -100.0])) };
    case.steps = vec![Step { edge: any_edge(random), ..rotate.into() }];
}

fn channels(random: &mut Random, case: &mut PassCase) {
    let step = Step {
        channels: Some(random.pick(Channels::value_variants())),
        background: Some(random.pick(&[Color::WHITE, Color([250, 0, 130, 255])])),
        depth: random.pick(&[None, None, Some(Depth::U8), Some(Depth::F32)]),
        edge: Some(Edge::Clamp),
        ..Flip::Vertical.into()
    };
    case.steps = vec![step];
}

fn to_srgb(random: &mut Random, case: &mut PassCase) {
    let subject = &mut case.subject;
    let mut colors = subject.layout.color_channels();
    match (subject.layout.channels, random.below(3)) {
        (4, 0 | 1) => (subject.has_inks, colors) = (true, 4),
        (3, 0) => (subject.bands, colors) = (Some(Bands { colors: 1, marks: [0; 3] }), 1),
        _ => {}
    }
    subject.profile = Some(profile(random, colors).into());
    case.steps = vec![Step { to_srgb: true, ..Flip::Horizontal.into() }];
}

/// An ICC profile whose one tag is a table of noise, between straight curves.
fn profile(random: &mut Random, colors: usize) -> Vec<u8> {
    let nodes = 2 + random.below(5) as u8;
    let mut table = [b"mft2\0\0\0\0".as_slice(), &[colors as u8, 3, nodes, 0], &[0; 36], &[0, 2, 0, 2]].concat();
    table.extend([0, 0, 255, 255].repeat(colors));
    table.extend((0..6 * usize::from(nodes).pow(colors as u32)).map(|_| 64 + random.below(128) as u8));
    table.extend([0, 0, 255, 255].repeat(3));

    let mut file = vec![0; 128];
    let space = [b"GRAY", b"RGB ", b"CMYK"][colors.saturating_sub(2)];
    let connection = random.pick(&[b"Lab ", b"Lab ", b"XYZ "]);
    for (at, field) in [(8, &[2, 0x10, 0, 0]), (12, b"scnr"), (16, space), (20, connection), (36, b"acsp")] {
        file[at..at + 4].copy_from_slice(field);
    }
    file.extend([1, u32::from_be_bytes(*b"A2B0"), 144, table.len() as u32].map(u32::to_be_bytes).as_flattened());
    [file, table].concat()
}
