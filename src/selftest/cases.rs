//! The jobs that every device must get right: each kind of work, crossed with every sample type, channel
//! count and edge mode. Sizes and the remaining options are drawn by seed.

use crate::error::Result;
use crate::format::Format;
use crate::image::metadata::bands::Bands;
use crate::image::random::Random;
use crate::image::{Depth, Layout, Palette, Raster, Samples};
use crate::ops::plan::{Plan, Subject};
use crate::ops::*;
use crate::sampling::{Edge, Filter};
use clap::ValueEnum;

/// Round the widths of vectors, chunks and tiles, and a few that have whole tiles inside.
const SIZES: [(u32, u32); 14] = [
    (1, 1),
    (1, 9),
    (9, 1),
    (2, 2),
    (3, 5),
    (15, 17),
    (16, 8),
    (33, 31),
    (64, 35),
    (67, 18),
    (130, 9),
    (7, 140),
    (150, 97),
    (531, 6),
];
const LARGE_SIZES: [(u32, u32); 3] = [(300, 270), (2200, 21), (19, 700)];

pub(crate) struct PassCase {
    /// The kind of work, such as `rotate Cubic Exact`.
    pub group: String,
    pub steps: Vec<Step>,
    pub subject: Subject,
    /// What the result is fitted to.
    format: Option<Format>,
    seed: u64,
}

impl PassCase {
    pub(super) fn new(group: &str, steps: Vec<Step>, layout: Layout, seed: u64) -> Self {
        Self { group: group.into(), steps, subject: layout.into(), format: None, seed }
    }

    pub fn plan_for(&self, layout: Layout) -> Result<Plan> {
        Plan::for_subject(&Subject { layout, ..self.subject.clone() }, &self.steps, self.format, u64::MAX)
    }

    pub fn raster(&self) -> Raster {
        if self.group == RAMP {
            return Raster::new(self.subject.layout, Samples::F32((0..100u8).map(f32::from).collect()))
                .expect("the ramp has 100 samples");
        }
        Random(self.seed).raster(self.subject.layout, self.seed.is_multiple_of(2))
    }
}

const RAMP: &str = "moving-average of a ramp";

/// Seeded by name, so that a new group leaves the others' recorded hashes alone.
pub(super) fn draws_for(group: &str) -> Random {
    Random(crc32fast::hash(group.as_bytes()).into())
}

/// Makes one step of a kind, for an image of the given layout.
pub(super) type Maker = Box<dyn Fn(&mut Random, Layout) -> Step>;

fn rotate(filter: Filter, precision: Precision) -> Maker {
    Box::new(move |random, layout| {
        let degrees = random.pick(&[-28.647_889_756_541_16, 45.0, 90.0, 180.0, 0.3, 133.7, -100.0, 271.0]);
        Rotate { degrees, filter, precision, expand: layout.width < 200 && random.below(3) == 0, center: None }.into()
    })
}

pub(super) fn scale(filter: Filter) -> Maker {
    Box::new(move |random, layout| {
        let factors = [0.01, 0.13, 0.3, 0.5, 0.77, 1.0, 1.4, 2.0];
        let mut side = |len: u32| 1 + random.below(2 * len.min(100) as usize) as u32;
        let frame = [side(layout.width), side(layout.height)];
        let size = match random.below(4) {
            0 if layout.width.max(layout.height) < 100 => {
                Size::Frame(frame[0], frame[1], random.pick(Fit::value_variants()))
            }
            _ => Size::Factor(random.pick(&factors), random.pick(&factors)),
        };
        Scale { size, filter, antialias: random.below(5) > 0, enlarge: true }.into()
    })
}

pub(super) fn scale_by_whole_ratios(random: &mut Random, layout: Layout) -> Step {
    let mut divisor = |len: u32| random.pick(&(1..=len).filter(|&side| len.is_multiple_of(side)).collect::<Vec<_>>());
    Scale {
        filter: Filter::Area,
        ..Scale::new(Size::Frame(divisor(layout.width), divisor(layout.height), Fit::Stretch))
    }
    .into()
}

fn pixelize(shape: Shape) -> Maker {
    Box::new(move |random, layout| {
        let (sides, offsets, ratios) =
            ([1, 2, 3, 4, 9, 16, 16, 32, 300, 5000], [0, 0, 0, 1, -5, 40], [1.0, 1.0, 0.8, 0.3]);
        let origin = [layout.width, layout.height].map(|len| random.below(len as usize + 3) as i32 - 3);
        let size = [layout.width, layout.height].map(|len| 4 + random.below(len as usize) as u32);
        let options = Pixelize {
            block: [random.pick(&sides), random.pick(&sides)],
            offset: [random.pick(&offsets), random.pick(&offsets)],
            region: (random.below(3) == 0).then_some(Region { origin, size }),
            shape,
            ratio: [random.pick(&ratios); 2],
            ..Pixelize::default()
        };
        Step { like: (random.below(6) == 0).then_some(Like::Gegl), ..options.into() }
    })
}

fn toned(random: &mut Random, layout: Layout, step: impl FnOnce(Tone) -> Step) -> Step {
    let threshold = (random.below(5) == 0).then_some(f64::from(layout.maxval) * 0.4);
    let tone = Tone { gain: random.pick(&[1.0, 1.0, 1.0, 1.0, 0.3, 1.7]), threshold };
    Step { like: (random.below(6) == 0).then_some(Like::CudaSamples), ..step(tone) }
}

fn sobel(variant: Variant, norm: Norm, axes: &'static [Option<Axis>]) -> Maker {
    Box::new(move |random, layout| {
        let axis = random.pick(axes);
        toned(random, layout, |tone| Sobel { norm, axis, variant: Some(variant), tone }.into())
    })
}

pub(super) fn moving_average(radii: &'static [u32]) -> Maker {
    Box::new(move |random, layout| {
        let radius = [random.pick(radii), random.pick(radii)];
        toned(random, layout, |tone| MovingAverage { radius, tone, regions: Vec::new() }.into())
    })
}

/// Each kind's name, its maker, and whether it takes `Edge::Extrapolate`.
fn kinds() -> Vec<(String, Maker, bool)> {
    let mut kinds = Vec::new();
    for &filter in Filter::value_variants() {
        let extrapolates = filter == Filter::Spline;
        kinds.push((format!("scale {filter:?}"), scale(filter), extrapolates));
        for precision in [Precision::Exact, Precision::Texture] {
            if Step::from(Rotate { filter, precision, ..Rotate::default() }).check().is_ok()
                && (filter, precision) != (Filter::Nearest, Precision::Texture)
            {
                kinds.push((format!("rotate {filter:?} {precision:?}"), rotate(filter, precision), extrapolates));
            }
        }
    }
    let imitation: Maker = Box::new(|random, layout| {
        let filter = random.pick(&[Filter::Linear, Filter::Linear, Filter::Nearest, Filter::Cubic, Filter::Bspline]);
        Step { like: Some(Like::CudaSamples), ..rotate(filter, Precision::Auto)(random, layout) }
    });
    let mut others = vec![
        ("rotate like cuda-samples".to_owned(), imitation),
        ("scale by whole ratios".into(), Box::new(scale_by_whole_ratios)),
        ("moving-average 3x3".into(), moving_average(&[1])),
        ("moving-average".into(), moving_average(&[0, 1, 2, 5, 13, 16, 40])),
        ("moving-average of huge radius".into(), moving_average(&[0, 3, 100, 777, 100_000, u32::MAX])),
    ];
    others.extend(Shape::value_variants().iter().map(|&shape| (format!("pixelize {shape:?}"), pixelize(shape))));
    for &variant in Variant::value_variants() {
        others.push((format!("sobel {variant:?} L1"), sobel(variant, Norm::L1, &[None])));
        others.push((
            format!("sobel {variant:?} L2 and axes"),
            sobel(variant, Norm::L2, &[None, Some(Axis::X), Some(Axis::Y)]),
        ));
    }
    kinds.extend(others.into_iter().map(|(name, maker)| (name, maker, false)));
    kinds
}

pub(super) fn with_shared_options(random: &mut Random, step: Step, edge: Edge) -> Step {
    let backgrounds = [None, None, None, Some(Color::WHITE), Some(Color([90; 4])), Some(Color([250, 20, 130, 255]))];
    Step {
        edge: Some(edge),
        background: random.pick(&backgrounds),
        alpha: Some(random.pick(Alpha::value_variants())),
        linear_light: (random.below(6) == 0).then_some(true),
        ..step
    }
}

pub(super) fn layout(random: &mut Random, channels: usize, depth: Depth) -> Layout {
    let (width, height) = if random.below(12) == 0 { random.pick(&LARGE_SIZES) } else { random.pick(&SIZES) };
    let full = depth.full_scale();
    Layout {
        maxval: random.pick(&[full, full, full, (full / 16).max(1)]),
        ..Layout::new(width, height, channels, depth)
    }
}

pub(crate) fn all() -> Vec<PassCase> {
    let (kinds, mut cases) = (kinds(), Vec::new());
    // Bytes have the most kernels of their own, so they get two draws.
    let formats = || {
        [Depth::U8, Depth::U8, Depth::U16, Depth::F32]
            .into_iter()
            .flat_map(|depth| (1..=4).map(move |channels| (depth, channels)))
    };
    let edges = |extrapolates: bool| {
        Edge::value_variants().iter().copied().filter(move |&edge| extrapolates || edge != Edge::Extrapolate)
    };
    for (group, maker, extrapolates) in kinds.iter().chain(&super::gaussians::kinds()) {
        let random = &mut draws_for(group);
        for ((depth, channels), edge) in
            formats().flat_map(|format| edges(*extrapolates).map(move |edge| (format, edge)))
        {
            let layout = layout(random, channels, depth);
            let step = maker(random, layout);
            let steps = vec![with_shared_options(random, step, edge)];
            cases.push(PassCase::new(group, steps, layout, random.next()));
        }
    }
    let random = &mut Random(3);
    for ((depth, channels), &last_depth) in
        formats().flat_map(|format| Depth::value_variants().iter().map(move |last| (format, last)))
    {
        let layout = layout(random, channels, depth);
        let mut steps = [rotate(Filter::Linear, Precision::Auto), scale(Filter::Cubic), moving_average(&[1, 2])]
            .map(|maker| maker(random, layout));
        steps[random.below(3)].depth = Some(last_depth);
        cases.push(PassCase::new("chain with --depth", steps.into(), layout, random.next()));
    }
    for edge in edges(false) {
        let step = Step { edge: Some(edge), ..MovingAverage { radius: [13, 0], ..MovingAverage::default() }.into() };
        cases.push(PassCase::new(RAMP, vec![step], Layout::new(100, 1, 1, Depth::F32), 0));
    }
    cases.extend(of_files());
    cases.extend(of_bands(&kinds));
    cases.extend(super::likes::cases());
    cases.extend(super::framing::cases());
    cases.extend(super::warps::cases());
    cases
}

/// What only a file asks for: its orientation, its palette's colours, and a layout that the output's format holds.
fn of_files() -> Vec<PassCase> {
    let (random, mut cases) = (&mut Random(5), Vec::new());
    for format in [Format::Pgm, Format::Ppm, Format::Jpeg, Format::Pfm] {
        for (depth, channels) in
            Depth::value_variants().iter().flat_map(|&depth| (1..=4).map(move |channels| (depth, channels)))
        {
            for bands in
                [None, (channels > 1).then_some(Bands { colors: if channels == 4 { 3 } else { 1 }, marks: [0; 3] })]
            {
                let mut case =
                    PassCase::new("orientation and format", Vec::new(), layout(random, channels, depth), random.next());
                (case.format, case.subject.bands, case.subject.orientation) =
                    (Some(format), bands, 1 + random.below(8) as u8);
                cases.push(case);
            }
        }
        for (has_alpha, count) in [(false, 256), (true, 256), (false, 7), (true, 200)] {
            let (width, height) = random.pick(&SIZES);
            let mut case =
                PassCase::new("palette", Vec::new(), Layout::new(width, height, 1, Depth::U8), random.next());
            let colors = (0..count)
                .map(|_| (random.next() as u32 | if has_alpha { 0 } else { 255 << 24 }).to_le_bytes())
                .collect();
            (case.format, case.subject.palette) = (Some(format), Some(Palette { colors, has_alpha }));
            cases.push(case);
        }
    }
    cases
}

/// Each kind of work on images whose last channel is data, not alpha.
fn of_bands(kinds: &[(String, Maker, bool)]) -> Vec<PassCase> {
    let mut cases = Vec::new();
    for (group, maker, _) in kinds {
        let random = &mut draws_for(group);
        for (&depth, channels) in Depth::value_variants().iter().flat_map(|depth| [(depth, 2), (depth, 4)]) {
            let (layout, edge) = (layout(random, channels, depth), random.pick(&[Edge::Clamp, Edge::Border]));
            let step = maker(random, layout);
            let step = Step { linear_light: Some(random.below(2) == 0), ..with_shared_options(random, step, edge) };
            let mut case = PassCase::new("bands of data", vec![step], layout, random.next());
            case.subject.bands = Some(Bands { colors: channels - 1, marks: [0; 3] });
            cases.push(case);
        }
    }
    cases
}
