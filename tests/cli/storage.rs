//! The flags that say how samples are read and stored.

use crate::common::{Scratch, pgm};
use crate::tile;

const COPY: &str = "rotate --angle 0";

#[test]
fn arrays_count_when_named_or_listed_but_not_in_a_folder() {
    let scratch = Scratch::empty();
    scratch.write("in/a.pgm", tile(1));
    for format in ["npy", "raw"] {
        scratch.ok(&format!("{COPY} in/a.pgm --format {format} -o in/"));
    }
    assert!(tile(1).ends_with(&scratch.read("in/a.raw")) && scratch.read("in/a.raw").len() == 63);
    scratch.ok(&format!("{COPY} in --raw 9x7x1:u8 -o found")).says("2 non-image files skipped");
    assert_eq!(scratch.files("found"), ["a.pgm"]);

    let listed = format!("{COPY} --files-from - --raw 9x7x1:u8 -o 'listed/{{ext}}.pgm'");
    scratch.pipe(&listed, b"in/a.npy\nin/a.raw\n").exits(0);
    assert!(["listed/npy.pgm", "listed/raw.pgm"].iter().all(|name| scratch.read(name) == tile(1)));
    scratch.run(&format!("{COPY} in/a.raw --raw 9x8x1:u8 -o x.pgm")).exits(2).says("63").says("72");
    scratch.run(&format!("{COPY} in/a.raw --raw 9x7 -o x.pgm")).exits(2).says("--raw");
}

#[test]
fn depth_also_says_how_samples_are_stored() {
    let scratch = Scratch::empty();
    scratch.write("ramp.pgm", pgm(4, 1, |x, _| [0, 127, 128, 255][x]));
    let stored = |depth| scratch.ok(&format!("{COPY} ramp.pgm --depth {depth} --format raw -o -")).stdout;
    assert_eq!(stored("f16"), [0u16, 0x37f8, 0x3804, 0x3c00].map(u16::to_le_bytes).concat());
    scratch.ok(&format!("{COPY} ramp.pgm --depth 1 -o bits.tif"));
    assert!(scratch.ok(&format!("{COPY} bits.tif --format pgm -o -")).stdout == pgm(4, 1, |x, _| [0, 255][x / 2]));
}

#[test]
fn an_exr_from_a_folder_gives_way_in_a_clash() {
    let scratch = Scratch::empty();
    scratch.write("in/a.pgm", tile(1));
    scratch.ok("sobel in/a.pgm -o in/a.exr");
    scratch.ok(&format!("{COPY} in --format pgm -o out")).says("a.exr: skipped");
    assert!(scratch.read("out/a.pgm") == tile(1));
    scratch.run(&format!("{COPY} in/a.exr in/a.pgm --format pgm -o out")).exits(2).says("would both be written");
}

#[test]
fn webp_is_lossy_only_on_request() {
    let scratch = Scratch::new();
    let webp = |flags| scratch.ok(&format!("scale --width 64 coffee.png --format webp -o - {flags}"));
    let (plain, lossy) = (webp("--quality 50").says("without --lossy"), webp("--quality 50 --lossy"));
    assert!(lossy.stdout.len() < plain.stdout.len() / 3 && !lossy.stderr.contains("warning"));
    scratch.ok("scale --width 64 coffee.png --lossy").says("--lossy has no effect");
}

#[test]
fn compression_is_called_idle_only_where_it_is() {
    let scratch = Scratch::new();
    for format in ["png", "tif", "exr", "jpg", "webp", "gif", "bmp", "tga", "ppm", "npy"] {
        let job = |effort| format!("scale --width 64 coffee.png --format {format} -o - --compression {effort}");
        let [fast, best] = ["fast", "best"].map(|effort| scratch.ok(&job(effort)));
        assert_eq!(best.stderr.contains("--compression has no effect"), fast.stdout == best.stdout, "{format}");
    }
}

#[test]
fn strip_may_keep_the_profile() {
    let scratch = Scratch::new();
    scratch.ok("scale --width 16 coffee.png --strip -o bare.jpg");
    let segment =
        |marker: u8, body: &[u8]| [&[0xff, marker][..], &(body.len() as u16 + 2).to_be_bytes(), body].concat();
    let profile = [&b"ICC_PROFILE\0\x01\x01"[..], &[0; 16], b"RGB ", &[0; 112]].concat();
    let bare = scratch.read("bare.jpg");
    scratch.write("rich.jpg", [&bare[..2], &segment(0xe2, &profile), &segment(0xfe, b"a remark"), &bare[2..]].concat());
    for (flags, kept) in [("", [true, true]), ("--strip --keep icc", [true, false]), ("--strip", [false, false])] {
        let file = scratch.ok(&format!("{COPY} rich.jpg -o - {flags}")).stdout;
        let holds = |part: &[u8]| file.windows(part.len()).any(|window| window == part);
        assert_eq!([holds(b"ICC_PROFILE"), holds(b"a remark")], kept, "{flags}");
    }
    scratch.run("sobel rich.jpg --keep icc").exits(2).says("--strip");
}
