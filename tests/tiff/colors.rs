//! Palettes, YCbCr, CMYK, alpha and bands of data.

use crate::builder::numbers_in;
use crate::*;

#[test]
fn a_color_map_may_have_16_bits_or_8() {
    for gain in [257, 1] {
        let map = [10, 20, 30, 40, 50, 60, 70, 80, 90, 100, 110, 255].map(|level| level * gain);
        let file = Tiff::plain(2, 1, 3, 1, &[0b1101_0000]).shorts(258, &[2]).shorts(320, &map);
        assert_eq!(file.levels(), [40., 80., 255., 20., 60., 100.]);
    }
    Tiff::plain(1, 1, 3, 1, &[0]).assert_refused("palette is missing");
}

#[test]
fn a_palette_may_have_alpha_or_16_bit_indices() {
    let map = [0, 0x1111, 0, 0x2222, 0, 0x3344];
    let with_alpha = Tiff::plain(2, 1, 3, 2, &[1, 99, 0, 255]).shorts(320, &map).shorts(338, &[2]);
    assert_eq!(with_alpha.levels(), [17., 34., 51., 99., 0., 0., 0., 255.]);
    let wide = Tiff::plain(1, 1, 3, 1, &[1, 0]).shorts(258, &[16]).shorts(320, &map);
    assert_eq!(wide.levels(), [4369., 8738., 13124.]);
}

#[test]
fn white_may_be_zero() {
    assert_eq!(Tiff::plain(2, 1, 0, 1, &[0, 55]).levels(), [255., 200.]);
    assert_eq!(Tiff::plain(2, 1, 0, 1, &[0x0e]).shorts(258, &[4]).levels(), [255., 17.]);
    assert_eq!(Tiff::plain(1, 1, 0, 1, &[0, 0x10]).shorts(258, &[12]).levels(), [65519.]);
    assert_eq!(Tiff::plain(1, 1, 0, 2, &[55, 9]).shorts(338, &[2]).levels(), [200., 9.]);
}

#[test]
fn ycbcr_follows_its_range_and_weights() {
    let file = Tiff::plain(3, 1, 6, 3, &[16, 128, 128, 235, 128, 128, 100, 90, 200]).shorts(530, &[1, 1]);
    assert_eq!(file.levels(), [16., 16., 16., 235., 235., 235., 201., 62., 33.]);
    let studio = Field::Fractions([16, 235, 128, 240, 128, 240].map(|level| [level, 1]).into());
    assert_eq!(file.clone().with(532, studio).levels(), [0., 0., 0., 255., 255., 255., 211., 54., 21.]);
    let bt709 = Field::Fractions([2126, 7152, 722].map(|weight| [weight, 10_000]).into());
    assert_eq!(file.with(529, bt709).levels()[6..], [213., 73., 29.]);
}

#[test]
fn subsampled_color_covers_its_block() {
    // Blocks of 2x2, the default, which overhang an image of 3x3.
    let blocks = [[1, 2, 4, 5, 128, 128], [3, 0, 6, 0, 128, 128], [7, 8, 0, 0, 128, 128], [90, 0, 0, 0, 128, 138]];
    let levels = Tiff::plain(3, 3, 6, 3, blocks.as_flattened()).levels();
    assert!(levels[..24].iter().copied().eq((1..=8_u8).flat_map(|level| [f32::from(level); 3])));
    assert_eq!(levels[24..], [104., 83., 90.]);
    let wide = Tiff::plain(4, 1, 6, 3, &[1, 2, 3, 4, 128, 128]).shorts(530, &[4, 1]);
    assert_eq!(wide.levels(), [1., 1., 1., 2., 2., 2., 3., 3., 3., 4., 4., 4.]);
}

#[test]
fn cmyk_and_premultiplied_alpha_become_plain() {
    assert_eq!(Tiff::plain(1, 1, 5, 5, &[0, 255, 51, 51, 7]).shorts(338, &[2]).levels(), [204., 0., 163., 7.]);
    assert_eq!(Tiff::plain(1, 1, 2, 4, &[10, 20, 51, 51]).shorts(338, &[1]).levels(), [50., 100., 255., 51.]);
}

#[test]
fn cmyk_is_replaced_by_rgb_only_on_request() {
    let (scratch, inks) = (Scratch::empty(), Tiff::plain(1, 1, 5, 4, &[0, 255, 51, 51]));
    for file in [inks.bytes(), Tiff::grey(1, 1).then(inks).bytes()] {
        scratch.write("a.tif", &file);
        for flags in ["", "--strip", "--to-srgb"] {
            scratch.run(&format!("flip --vertical a.tif --pages all --in-place {flags}")).exits(2).says("CMYK would");
            assert_eq!(scratch.read("a.tif"), file);
        }
        scratch.ok("flip --vertical a.tif --pages all --in-place --channels rgb").says("without colour management");
        assert_eq!(decode(&scratch.read("a.tif")).unwrap().image.layout().channels, 3);
    }
}

#[test]
fn what_is_not_read_is_named() {
    let rgb = Tiff::plain(1, 1, 2, 3, &[0; 6]);
    rgb.clone().shorts(262, &[8]).assert_refused("Lab");
    rgb.clone().shorts(259, &[6]).assert_refused("old-style JPEG");
    rgb.clone().shorts(259, &[34887]).assert_refused("LERC");
    rgb.clone().shorts(258, &[5, 6, 5]).assert_refused("different depths");
    rgb.shorts(339, &[6]).assert_refused("complex");
}

#[test]
fn bands_are_filtered_apart_and_keep_their_marks() {
    let scratch = Scratch::empty();
    for (photometric, marks) in [(2, &[0][..]), (1, &[0, 0, 0]), (1, &[0, 0]), (1, &[0]), (1, &[0, 0, 2])] {
        let samples = marks.len() + if photometric == 2 { 3 } else { 1 };
        let pixels = [vec![0; samples], vec![100; samples]].concat();
        scratch.write("in.tif", Tiff::plain(2, 1, photometric, samples as u16, &pixels).shorts(338, marks).bytes());
        for strip in ["", "--strip"] {
            scratch.ok(&format!("scale --size 1x1 --filter area in.tif -o out.tif {strip}"));
            let file = scratch.read("out.tif");
            assert_eq!(levels(&decode(&file).unwrap().image), vec![50.0; samples], "{marks:?}");
            assert_eq!(numbers_in(&file, 262), [f64::from(photometric)]);
            assert!(numbers_in(&file, 338).into_iter().eq(marks.iter().copied().map(f64::from)));
        }
        scratch.ok("scale --size 1x1 --filter area in.tif -o out.png").says("band");
        assert_eq!(levels(&Image::open(scratch.path("out.png")).unwrap()), vec![50.0; samples - marks.len()]);
    }
}

#[test]
fn a_fourth_channel_of_rgb_is_alpha_unless_it_is_marked_as_data() {
    let scratch = Scratch::empty();
    for marks in [&[2][..], &[]] {
        scratch.write("in.tif", Tiff::plain(2, 1, 2, 4, &[0, 0, 0, 0, 100, 100, 100, 100]).shorts(338, marks).bytes());
        scratch.ok("scale --size 1x1 --filter area in.tif -o out.tif");
        assert_eq!(levels(&Image::open(scratch.path("out.tif")).unwrap()), [100., 100., 100., 50.]);
    }
}
