//! Warnings about flags that have no effect, and about filters that may spoil a mask.

use crate::common::Scratch;
use crate::{fill, tile};

fn scratch() -> Scratch {
    let scratch = Scratch::empty();
    scratch.write("grey.pgm", tile(1));
    let header = b"P7\nWIDTH 9\nHEIGHT 7\nDEPTH 4\nMAXVAL 255\nTUPLTYPE RGB_ALPHA\nENDHDR\n";
    scratch.write("alpha.pam", [header.to_vec(), (0..9 * 7 * 4).map(|index| (index * 37) as u8).collect()].concat());
    let mut mask = Vec::new();
    let mut encoder = png::Encoder::new(&mut mask, 9, 7);
    encoder.set_color(png::ColorType::Indexed);
    encoder.set_palette(vec![0, 0, 0, 128, 0, 0, 0, 128, 0]);
    let indices: Vec<u8> = (0..63).map(|index| index / 2 % 3).collect();
    encoder.write_header().unwrap().write_image_data(&indices).unwrap();
    scratch.write("mask.png", mask);
    scratch
}

#[test]
fn an_ignored_flag_is_named_once_and_changes_no_byte() {
    let scratch = scratch();
    for (command, flag) in [
        ("rotate grey.pgm", "--alpha independent"),
        ("rotate grey.pgm --edge wrap", "--background white"),
        ("rotate grey.pgm --like cuda-samples", "--background white"),
        ("rotate grey.pgm --filter nearest", "--precision exact"),
        ("rotate grey.pgm --filter nearest", "--linear-light"),
        ("rotate grey.pgm --angle 180", "--expand"),
        ("rotate grey.pgm --angle 180", "--edge mirror"),
        ("rotate grey.pgm --angle 90 --expand", "--filter cubic"),
        ("rotate mask.png --angle 180", "--background transparent"),
        ("rotate alpha.pam --filter nearest", "--alpha weighted"),
        ("scale grey.pgm --factor 2", "--no-antialias"),
        ("scale grey.pgm --factor 0.5 --filter area", "--no-antialias"),
        ("scale grey.pgm --factor 0.5 --filter area", "--edge wrap"),
        ("scale grey.pgm --factor 0.5", "--no-enlarge"),
        ("scale grey.pgm --factor 0.5", "--background white"),
        ("scale grey.pgm --width 9", "--filter lanczos3"),
        ("scale mask.png --width 4", "--alpha independent"),
        ("crop grey.pgm --size 4x4", "--edge wrap"),
        ("crop mask.png --size 4x4", "--background white"),
        ("flip alpha.pam --vertical", "--background white"),
        ("flip grey.pgm --vertical", "--linear-light"),
        ("pixelize grey.pgm", "--edge wrap"),
        ("pixelize grey.pgm", "--background white"),
        ("sobel alpha.pam", "--alpha weighted"),
        ("sobel grey.pgm --axis x", "--norm l2"),
        ("sobel grey.pgm --depth f32", "--like cuda-samples"),
        ("blur grey.pgm", "--background white"),
        ("blur grey.pgm --radius 0", "--edge wrap"),
        ("sample grey.pgm --at -1,2 --precision texture", "--edge wrap"),
        ("sample grey.pgm --at -1,2", "--background white"),
        ("sample grey.pgm --at 1,2", "--alpha weighted"),
        ("sample grey.pgm --at 1,2 --filter nearest", "--linear-light"),
        ("sample grey.pgm --at 1,2", "--device cpu"),
        ("compare grey.pgm grey.pgm", "--recursive"),
    ] {
        let output = if command.starts_with("sample") || command.starts_with("compare") { "" } else { "-o - -q" };
        let [without, with] = ["", flag].map(|flag| scratch.ok(&format!("{command} {output} {flag}")));
        assert!(without.stdout == with.stdout && !without.stderr.contains("no effect"), "{command} {flag}");
        let with = with.says(&format!("{} has no effect: ", flag.split(' ').next().unwrap()));
        assert_eq!(with.stderr.matches("no effect").count(), 1, "{command} {flag}: {}", with.stderr);
    }
}

#[test]
fn no_flag_that_changes_pixels_is_called_ignored() {
    use texresample::internal::Plan;
    use texresample::ops::{Alpha, Color, Fit, MovingAverage, Pixelize, Rotate, Scale, Shape, Size, Sobel, Step};
    use texresample::{Device, Edge, Filter, Image};

    let mut round = Pixelize::default();
    (round.shape, round.block) = (Shape::Round, [4; 2]);
    let mut operations: Vec<Step> =
        vec![round.into(), Pixelize::default().into(), Sobel::default().into(), MovingAverage::default().into()];
    for filter in [Filter::Nearest, Filter::Linear, Filter::Bspline, Filter::Area] {
        for size in [Size::Width(9), Size::Width(4), Size::Width(20), Size::Frame(9, 9, Fit::Pad)] {
            let mut scale = Scale::new(size);
            scale.filter = filter;
            operations.push(scale.into());
        }
        for degrees in [0.0, 30.0, 90.0, 180.0].into_iter().filter(|_| filter != Filter::Area) {
            let mut rotate = Rotate::new(degrees);
            rotate.filter = filter;
            operations.push(rotate.into());
        }
    }
    type Setter = fn(&mut Step);
    let flags: [(&str, Setter); 5] = [
        ("--edge", |step| step.edge = Some(Edge::Wrap)),
        ("--edge", |step| step.edge = Some(Edge::Border)),
        ("--background", |step| step.background = Some(Color([200, 0, 0, 99]))),
        ("--alpha", |step| step.alpha = Some(Alpha::Independent)),
        ("--linear-light", |step| step.linear_light = Some(true)),
    ];
    let (scratch, mut warned) = (scratch(), 0);
    for image in ["grey.pgm", "alpha.pam", "mask.png"].map(|name| Image::open(scratch.path(name)).unwrap()) {
        let pixels = |step: &Step| {
            Device::reference().apply(&image, std::slice::from_ref(step)).unwrap().pixels().unwrap().into_owned()
        };
        for (operation, (flag, set)) in operations.iter().flat_map(|step| flags.map(|flag| (step, flag))) {
            for (_, set_other) in flags.iter().filter(|(other, _)| *other != flag) {
                let mut without = operation.clone();
                set_other(&mut without);
                let mut with = without.clone();
                set(&mut with);
                let plan = Plan::new(std::slice::from_ref(&with), &image, u64::MAX).unwrap();
                if plan.warnings.iter().any(|warning| warning.starts_with(&format!("{flag} has no effect"))) {
                    assert!(pixels(&with) == pixels(&without), "{flag} in {with:?}");
                    warned += 1;
                }
            }
        }
    }
    assert!(warned > 500, "{warned}");
}

#[test]
fn a_batch_says_it_once_and_only_of_the_files_concerned() {
    let scratch = scratch();
    fill(&scratch, "in", 3);
    let run =
        scratch.ok("chain --step 'blur --alpha independent' --step 'blur --alpha weighted' alpha.pam in -o out --json");
    assert_eq!(run.stderr.matches("--alpha has no effect: this image has no alpha").count(), 1);
    for record in run.records() {
        assert_eq!(record["warnings"].as_array().map_or(0, Vec::len), usize::from(record["input"] != "alpha.pam"));
    }
}

#[test]
fn a_value_that_a_later_one_replaces_is_named() {
    let scratch = scratch();
    scratch.ok("rotate --angle=1 --angle -2 grey.pgm").says("an earlier --angle has no effect");
    scratch.ok("rotate --centre 1,1 --center 2,2 grey.pgm").says("an earlier --center has no effect");
    scratch.ok("sobel -qoa.pgm --output b.pgm grey.pgm").says("an earlier --output has no effect");
    scratch.ok("chain --step 'blur --radius 1 --radius 2' grey.pgm").says("an earlier --radius has no effect");
    scratch.copy("grey.pgm", "-o.pgm");
    assert_eq!(
        scratch.ok("chain -q -q --step 'blur --radius 1' --step 'blur --radius 2' -o c.pgm -- -o.pgm").stderr,
        ""
    );
}

#[test]
fn blending_a_palette_image_names_the_nearest_filter() {
    let scratch = scratch();
    for command in
        ["rotate", "scale --width 4", "scale --width 4 --filter area", "chain --step rotate", "sample --at 1,1"]
    {
        scratch.ok(&format!("{command} mask.png")).says("if it is a mask, use --filter nearest");
    }
    for arguments in
        ["rotate --filter nearest mask.png", "rotate --angle 180 mask.png", "blur mask.png", "rotate grey.pgm"]
    {
        assert_eq!(scratch.ok(&format!("{arguments} --quiet")).stderr, "", "{arguments}");
    }
}
