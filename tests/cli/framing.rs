//! Crops, flips and channels, where they meet other steps, palettes and formats.

use crate::common::{Scratch, pgm};
use texresample::Image;

/// With a corner that is transparent.
fn with_alpha(scratch: &Scratch) {
    scratch.write("grey.pgm", pgm(16, 16, |x, y| (x * 9 + y) as u8));
    scratch.ok("crop --region -16,-16,32x32 --channels grey-alpha grey.pgm -o alpha.png");
}

#[test]
fn a_crop_after_a_scale_gives_the_bytes_of_both_run_apart() {
    let scratch = Scratch::new();
    scratch.ok("scale --size 90x60 coffee.png -o in.png");
    let scales = [
        "--short-side 37",
        "--long-side 131 --filter spline --edge wrap",
        "--width 30 --filter area",
        "--width 41 --filter nearest",
        "--factor 1",
        "--size 40x40 --fit cover --channels grey",
        "--size 40x40 --fit pad",
    ];
    let crops = ["--size 17x12", "--region 3,5,9x9 --depth 16 --background transparent", "--region -2,1,20x9"];
    for (scale, crop) in scales.iter().flat_map(|scale| crops.map(|crop| (scale, crop))) {
        scratch.ok(&format!("scale {scale} in.png -o scaled.pam"));
        scratch.ok(&format!("crop {crop} scaled.pam -o apart.pam"));
        scratch.ok(&format!("chain --step 'scale {scale}' --step 'crop {crop}' in.png -o chained.pam"));
        assert!(scratch.read("apart.pam") == scratch.read("chained.pam"), "{scale}, {crop}");
    }
}

#[test]
fn a_format_without_alpha_flattens_onto_the_background() {
    let scratch = Scratch::empty();
    with_alpha(&scratch);
    let corner = |name: &str| {
        let image = Image::open(scratch.path(name)).unwrap();
        (0..image.layout().channels).map(|channel| image.pixels().unwrap().get(0, 0, channel)).collect::<Vec<_>>()
    };
    scratch.ok("pixelize alpha.png -o black.pgm").says("flattened onto black");
    assert_eq!(corner("black.pgm"), [0.0]);
    for (background, name, expected) in
        [("white", "a.jpg", &[255.0][..]), ("#0f0", "a.pgm", &[150.0]), ("#0f0", "a.pfm", &[0.0, 1.0, 0.0])]
    {
        for job in ["pixelize", "scale --factor 1", "blur"] {
            let run = scratch.ok(&format!("{job} --background '{background}' alpha.png -o {name}"));
            assert!(!run.says("flattened onto --background").stderr.contains("no effect"), "{job}");
            assert_eq!(corner(name), expected, "{job} {name}");
        }
    }
}

#[test]
fn moving_pixels_keeps_a_palette_and_channels_expand_it() {
    let scratch = Scratch::empty();
    with_alpha(&scratch);
    scratch.ok("flip --vertical grey.pgm -o mask.gif");
    for (job, is_indexed) in [
        ("crop --size 9x9", true),
        ("flip --horizontal", true),
        ("rotate --angle 90 --center 4,4", true),
        ("flip --horizontal --channels rgb", false),
    ] {
        scratch.ok(&format!("{job} mask.gif -o out.png"));
        let reader = png::Decoder::new(std::io::Cursor::new(scratch.read("out.png"))).read_info().unwrap();
        assert_eq!(reader.info().color_type == png::ColorType::Indexed, is_indexed, "{job}");
    }
}

#[test]
fn a_region_that_misses_the_image_is_named() {
    Scratch::new().ok("crop --region 600,0,4x4 camera.pgm").says("outside the 512x512 image");
}
