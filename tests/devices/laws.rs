//! Laws of the operations. All devices share one plan, so comparing them would not find its mistakes.

use clap::ValueEnum;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use texresample::ops::*;
use texresample::{Depth, Device, Edge, Error, Filter, Layout, Raster, Samples};

fn raster_of(layout: Layout, level: impl Fn(u32, u32, usize) -> f32) -> Raster {
    let pixels = (0..layout.height).flat_map(|y| (0..layout.width).map(move |x| (x, y)));
    let levels = pixels
        .flat_map(|(x, y)| (0..layout.channels).map(move |channel| (x, y, channel)))
        .map(|(x, y, channel)| level(x, y, channel));
    let samples = match layout.depth {
        Depth::U8 => Samples::U8(levels.map(|level| level as u8).collect()),
        Depth::U16 => Samples::U16(levels.map(|level| level as u16).collect()),
        _ => Samples::F32(levels.collect()),
    };
    Raster::new(layout, samples).unwrap()
}

fn apply(raster: &Raster, steps: &[Step]) -> Raster {
    Device::cpu().apply(&raster.clone().into(), steps).unwrap().pixels().unwrap().into_owned()
}

fn any_of<T: ValueEnum + std::fmt::Debug + 'static>(keep: fn(&T) -> bool) -> impl Strategy<Value = T> {
    select(T::value_variants().iter().filter(|value| keep(value)).cloned().collect::<Vec<_>>())
}

fn rasters() -> impl Strategy<Value = Raster> {
    (1..40u32, 1..40u32, 1..=4usize, any_of::<Depth>(|_| true)).prop_map(|(width, height, channels, depth)| {
        texresample::internal::noise(Layout::new(width, height, channels, depth)).unwrap()
    })
}

fn interpolating_filters() -> impl Strategy<Value = Filter> {
    any_of(|filter| !matches!(filter, Filter::Mitchell | Filter::Bspline | Filter::Area))
}

fn rotate(degrees: f64, filter: Filter, expand: bool) -> Rotate {
    let mut rotate = Rotate::new(degrees);
    (rotate.filter, rotate.expand) = (filter, expand);
    rotate
}

fn scale(size: Size, filter: Filter) -> Step {
    let mut scale = Scale::new(size);
    scale.filter = filter;
    scale.into()
}

fn average(radius: [u32; 2]) -> Step {
    let mut average = MovingAverage::default();
    average.radius = radius;
    average.into()
}

fn with_edge(mut step: Step, edge: Edge) -> Step {
    step.edge = Some(edge);
    step
}

/// Steps whose weights sum to one, with no background in sight.
fn averaging_steps() -> impl Strategy<Value = Step> {
    let turns = (-360.0..360.0, any_of(|&filter| filter != Filter::Area), any::<bool>(), any::<bool>()).prop_map(
        |(degrees, filter, expand, texture)| {
            let mut rotate = rotate(degrees, filter, expand);
            if texture && matches!(filter, Filter::Linear | Filter::Bspline | Filter::Spline) {
                rotate.precision = Precision::Texture;
            }
            rotate.into()
        },
    );
    let scales = (0.02..3.0, 0.02..3.0, any_of(|_| true)).prop_map(|(x, y, filter)| scale(Size::Factor(x, y), filter));
    let blocks = (1..50u32, -9..9i32).prop_map(|(block, offset)| {
        let mut pixelize = Pixelize::default();
        (pixelize.block, pixelize.offset) = ([block; 2], [offset; 2]);
        pixelize.into()
    });
    let edges = any_of(|edge| !matches!(edge, Edge::Border | Edge::Extrapolate));
    (
        prop_oneof![turns, scales, blocks, [0..300u32, 0..5].prop_map(average)],
        edges,
        any_of::<Alpha>(|_| true),
        any::<bool>(),
    )
        .prop_map(|(mut step, edge, alpha, linear): (Step, _, _, _)| {
            (step.alpha, step.linear_light) = (Some(alpha), Some(linear));
            with_edge(step, edge)
        })
}

proptest! {
    #![proptest_config(Config { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_constant_stays(shape in rasters(), wide: bool, levels: [u16; 4], step in averaging_steps()) {
        let Layout { width, height, channels, .. } = shape.layout();
        let layout = Layout::new(width, height, channels, if wide { Depth::U16 } else { Depth::U8 });
        // At least 1: weighting erases the colour of what is wholly transparent.
        let level = |_, _, channel: usize| f32::from(levels[channel] % layout.maxval + 1);
        let output = apply(&raster_of(layout, level), &[step]);
        prop_assert_eq!(&output, &raster_of(output.layout(), level));
    }

    #[test]
    fn an_identity_is_exact(raster in rasters(), filter in interpolating_filters(), turns in -2..3) {
        prop_assert_eq!(&apply(&raster, &[rotate(f64::from(360 * turns), filter, false).into()]), &raster);
        prop_assert_eq!(&apply(&raster, &[scale(Size::Factor(1.0, 1.0), filter)]), &raster);
    }

    #[test]
    fn four_quarter_turns_restore(raster in rasters(), filter in interpolating_filters()) {
        let turn = Step::from(rotate(90.0, filter, true));
        let Layout { width, height, .. } = raster.layout();
        let turned = raster_of(Layout { width: height, height: width, ..raster.layout() }, |x, y, channel| raster.get(width - 1 - y, x, channel));
        prop_assert_eq!(&apply(&raster, std::slice::from_ref(&turn)), &turned);
        prop_assert_eq!(&apply(&raster, &vec![turn; 4]), &raster);
    }

    #[test]
    fn wrap_commutes_with_a_cyclic_shift(raster in rasters(), shift in [0..40u32, 0..40], radius in [0..90u32, 0..9], kind in 0..3) {
        prop_assume!(raster.layout().depth != Depth::F32);
        let zoom = if kind == 2 { 2 } else { 1 };
        let step = [average(radius), Sobel::default().into(), scale(Size::Factor(2.0, 2.0), Filter::Cubic)][kind as usize].clone();
        let shifted = |raster: &Raster, zoom: u32| {
            let Layout { width, height, .. } = raster.layout();
            raster_of(raster.layout(), |x, y, channel| raster.get((x + zoom * shift[0]) % width, (y + zoom * shift[1]) % height, channel))
        };
        // Taps that fold onto a tiny image round differently.
        prop_assume!(kind < 2 || raster.layout().width.min(raster.layout().height) > 5);
        let steps = [with_edge(step, Edge::Wrap)];
        prop_assert_eq!(apply(&shifted(&raster, 1), &steps), shifted(&apply(&raster, &steps), zoom));
    }

    #[test]
    fn a_chain_equals_its_steps(raster in rasters(), steps in [averaging_steps(), averaging_steps(), averaging_steps()]) {
        prop_assert_eq!(apply(&raster, &steps), steps.chunks(1).fold(raster.clone(), |raster, step| apply(&raster, step)));
    }

    #[test]
    fn a_window_past_the_image_counts_every_pixel(row: [u8; 5], radius in 0..60i64, edge in any_of(|&edge| edge != Edge::Extrapolate)) {
        let shown = |x: i64| match edge {
            Edge::Clamp => x.clamp(0, 4),
            Edge::Wrap => x.rem_euclid(5),
            Edge::Mirror => x.rem_euclid(10).min(9 - x.rem_euclid(10)),
            Edge::Mirror101 => x.rem_euclid(8).min(8 - x.rem_euclid(8)),
            _ => x,
        };
        let sum = |x: i64| (x - radius..=x + radius).map(|x| row.get(shown(x) as usize).map_or(0, |&level| i64::from(level))).sum::<i64>();
        let layout = Layout::new(5, 1, 1, Depth::U8);
        let expected = raster_of(layout, |x, _, _| ((sum(x.into()) + radius) / (2 * radius + 1)) as f32);
        prop_assert_eq!(apply(&raster_of(layout, |x, _, _| row[x as usize].into()), &[with_edge(average([radius as u32, 0]), edge)]), expected);
    }
}

#[test]
fn a_long_filter_keeps_a_16_bit_constant() {
    let raster = raster_of(Layout::new(300_000, 1, 1, Depth::U16), |_, _, _| 65533.0);
    assert_eq!(apply(&raster, &[scale(Size::Width(7), Filter::Lanczos3)]).samples(), &Samples::U16(vec![65533; 7]));
}

#[test]
fn absurd_outputs_and_tables_are_refused_by_their_limit() {
    let image = raster_of(Layout::new(9, 1, 1, Depth::U8), |_, _, _| 0.0).into();
    let refusal = |size| match Device::cpu().apply(&image, &[scale(size, Filter::Cubic)]) {
        Err(Error::Limit(message)) => message,
        other => panic!("{other:?}"),
    };
    assert!(refusal(Size::Factor(1e300, 1e300)).contains("--max-pixels"));
    assert!(refusal(Size::Width(u32::MAX)).contains("--max-pixels"));
    assert!(refusal(Size::Frame(1 << 30, 1, Fit::Stretch)).contains("on a side"));
    assert!(refusal(Size::Frame(1 << 26, 1, Fit::Stretch)).contains("table"));
}
