//! Where results go, and what is never overwritten.

use crate::common::Scratch;
use crate::tile;

const PNG: &[u8] = b"\x89PNG";

#[test]
fn a_result_goes_beside_its_input() {
    let scratch = Scratch::empty();
    scratch.write("dir/a.b.PGM", tile(0));
    for command in ["rotate", "resize --factor 2", "pixelate", "sobel", "blur", "chain --step sobel"] {
        scratch.ok(&format!("{command} dir/a.b.PGM")).says("wrote dir/a.b_");
    }
    let suffixes = ["", "_chain", "_moving-average", "_pixelize", "_rotate", "_scale", "_sobel"];
    assert_eq!(scratch.files("dir"), suffixes.map(|suffix| format!("a.b{suffix}.PGM")));
}

#[test]
fn a_second_run_on_a_glob_skips_the_first_results() {
    let scratch = Scratch::empty();
    scratch.write("a.pgm", tile(0));
    scratch.ok("rotate a.pgm");
    let first = scratch.read("a_rotate.pgm");
    scratch.ok("rotate --angle 5 ./a_rotate.pgm a.pgm").says("a_rotate.pgm: skipped");
    assert_eq!(scratch.files(""), ["a.pgm", "a_rotate.pgm"]);
    assert_ne!(scratch.read("a_rotate.pgm"), first);
}

#[test]
fn the_output_is_a_file_or_a_folder() {
    let scratch = Scratch::empty();
    scratch.write("a.pgm", tile(0));
    scratch.write("b.pgm", tile(1));
    std::fs::create_dir_all(scratch.path("o/there.png")).unwrap();
    for rest in ["o/new/x.png", "o/slash.png/", "o/plain", "o/there.png", "o/two.png b.pgm"] {
        scratch.ok(&format!("sobel a.pgm -o {rest}"));
    }
    let expected = ["new/x.png", "plain/a.pgm", "slash.png/a.pgm", "there.png/a.pgm", "two.png/a.pgm", "two.png/b.pgm"];
    assert_eq!(scratch.files("o"), expected);
    assert!(scratch.read("o/new/x.png").starts_with(PNG));
    scratch.run("sobel a.pgm -o x.xyz").exits(2).says("unknown extension");
    scratch.run("sobel a.pgm b.pgm -o o/new/x.png").exits(2).says("must be a folder");
}

#[test]
fn format_changes_the_content_and_the_extension() {
    let scratch = Scratch::empty();
    scratch.write("a.pgm", tile(0));
    for (output, written) in [("", "a_sobel.png"), ("-o o", "o/a.png"), ("-o x.pgm", "x.png"), ("-o x.dat", "x.dat")] {
        scratch.ok(&format!("sobel a.pgm --format png {output}"));
        assert!(scratch.read(written).starts_with(PNG));
    }
}

#[test]
fn content_tells_the_format_of_an_input() {
    let scratch = Scratch::new();
    scratch.copy("coffee.png", "in/wrong.pgm");
    scratch.copy("coffee.png", "in/nameless");
    scratch.ok("sobel in -o out");
    assert!(scratch.read("out/nameless").starts_with(PNG) && scratch.read("out/wrong.pgm").starts_with(b"P5"));
}

#[test]
fn a_conversion_warns_once() {
    let scratch = Scratch::new();
    scratch.copy("coffee.png", "again.png");
    let run = scratch.ok("sobel coffee.png again.png --format pgm -o out --json");
    assert_eq!(run.stderr.matches("warning").count(), 1, "{}", run.stderr);
    assert!(run.records().iter().all(|record| record["warnings"][0].is_string()));
}

#[test]
fn clashes_are_refused_before_anything_is_written() {
    let scratch = Scratch::empty();
    let names = ["a.pgm", "in/a.pgm", "in/a.pnm", "z.pgm"];
    names.iter().for_each(|name| scratch.write(name, tile(0)));
    for output in ["a.pgm", "./in/../a.pgm", "missing/../a.pgm", ".", "in/..", "in in/a.pgm"] {
        scratch.run(&format!("sobel a.pgm -o {output}")).exits(2);
    }
    scratch.run("sobel z.pgm in/a.pgm -o in").exits(2).says("--in-place");
    scratch.run("sobel z.pgm a.pgm in/a.pgm -o out").exits(2).says("a.pgm and in/a.pgm would both");
    scratch.run("sobel in --format png -o out --shard 0/9").exits(2).says("would both");
    assert_eq!(scratch.files(""), names);
    assert!(names.iter().all(|name| scratch.read(name) == tile(0)));
}

#[cfg(unix)]
#[test]
fn clashes_are_seen_through_links() {
    let scratch = Scratch::empty();
    let link = |target: &str, name: &str| std::os::unix::fs::symlink(target, scratch.path(name)).unwrap();
    ["in/a.pgm", "in/b.pgm", "out/keep"].iter().for_each(|name| scratch.write(name, tile(0)));
    link("in", "alias");
    link("in/a.pgm", "soft.pgm");
    link("b.pgm", "in/a_sobel.pgm");
    link("b.pgm", "out/a.pgm");
    std::fs::hard_link(scratch.path("in/a.pgm"), scratch.path("hard.pgm")).unwrap();
    for rest in ["-o alias", "-o soft.pgm", "-o hard.pgm", "in/b.pgm", "in/a_sobel.pgm in/b.pgm"] {
        scratch.run(&format!("sobel in/a.pgm {rest}")).exits(2).says("would overwrite the input");
    }
    scratch.run("sobel soft.pgm -o in/a.pgm").exits(2).says("would overwrite the input");
    scratch.run("sobel in/a.pgm in/b.pgm -o out").exits(2).says("would both");
    assert_eq!([scratch.read("in/a.pgm"), scratch.read("in/b.pgm")], [tile(0), tile(0)]);
}

#[test]
fn in_place_replaces_each_file_once() {
    let scratch = Scratch::empty();
    scratch.write("in/a.pgm", tile(0));
    let expected = scratch.ok("rotate in/a.pgm -o -").stdout;
    scratch.ok("rotate --in-place in in/a.pgm ./in/../in/a.pgm").says("wrote 1 file in place");
    assert_eq!((scratch.files(""), scratch.read("in/a.pgm")), (vec!["in/a.pgm".into()], expected));
}

#[test]
fn in_place_loses_nothing() {
    let scratch = Scratch::empty();
    let pages = [tile(0), tile(1)].concat();
    scratch.write("pages.pgm", &pages);
    scratch.write("a.pgm", tile(0));
    scratch.write("stored.pgm", tile(1));
    scratch.run("sobel --in-place pages.pgm").exits(2).says("later pages");
    scratch.run("sobel --in-place a.pgm --against stored.pgm").exits(1).says("left as it was");
    scratch.run("sobel --in-place a.pgm --skip-existing").exits(2).says("cannot resume");
    scratch.run("sobel --in-place a.pgm --format png").exits(2).says("--format");
    scratch.run("sobel --in-place a.pgm -o b.pgm").exits(2).says("-o");
    assert_eq!([scratch.read("pages.pgm"), scratch.read("a.pgm")], [pages, tile(0)]);
    scratch.ok("sobel pages.pgm").says("more than one image");
}

#[test]
fn max_pixels_bounds_input_and_output() {
    let scratch = Scratch::new();
    scratch.run("sobel camera.pgm --max-pixels 1000").exits(2).says("camera.pgm").says("--max-pixels");
    scratch.run("scale --factor 2 camera.pgm --max-pixels 3e5").exits(2).says("--max-pixels");
    scratch.run("scale --factor 1e5 camera.pgm").exits(2).says("limit");
    assert_eq!(scratch.files(""), ["camera.pgm", "coffee.png"]);
}

#[cfg(target_os = "linux")]
#[test]
fn any_file_name_works_and_stays_text() {
    use std::os::unix::ffi::OsStrExt;
    let scratch = Scratch::empty();
    let long = format!("{}.pgm", "x".repeat(251));
    let names: [&[u8]; 6] =
        [b"a b.pgm", b"-x.pgm", b"caf\xe9.pgm", b"two\nlines.pgm", "写真.pgm".as_bytes(), long.as_bytes()];
    let names = names.map(std::ffi::OsStr::from_bytes);
    names.iter().for_each(|name| scratch.write(scratch.path("in").join(name), tile(0)));
    scratch.write("in/\x1b[2J.pgm", "not an image");
    let run = scratch.run("sobel in -o out --json").exits(2).says(r"\u{1b}[2J.pgm");
    assert!(!run.stderr.contains('\x1b') && run.records().len() == 7);
    assert!(names.iter().all(|name| scratch.path("out").join(name).is_file()));
}

#[test]
fn a_gif_from_a_folder_gives_way_in_a_clash_and_kinds_that_we_do_not_read_are_counted_apart() {
    let scratch = Scratch::new();
    for name in ["a.gif", "a.tga", "b.bmp", "b.gif", "c.gif"] {
        scratch.ok(&format!("scale camera.pgm --width {} -o in/{name}", if name.ends_with("gif") { 4 } else { 8 }));
    }
    scratch.write("in/d.avif", b"\0\0\0\x14ftypavif\0\0\0\0avif");
    scratch.write("in/notes.txt", "no image");
    let run = scratch.ok("rotate in -o out --format pgm").says("warning: in/a.gif: skipped").says("in/b.gif: skipped");
    run.says("in/d.avif: skipped: AVIF").says("1 unsupported image skipped; 1 non-image file skipped");
    assert_eq!(["a", "b", "c"].map(|name| scratch.read(format!("out/{name}.pgm"))[3]), *b"884");
    scratch.run("rotate in/a.gif in/a.tga -o out --format pgm").exits(2).says("would both be written");
}

#[test]
fn a_gif_that_gives_way_is_not_overwritten() {
    let scratch = Scratch::new();
    scratch.ok("scale camera.pgm --width 4 -o in/a.gif");
    scratch.write("in/a.pgm", tile(0));
    let gif = scratch.read("in/a.gif");
    for output in ["in --format gif", "'in/{stem}.gif'"] {
        scratch.run(&format!("sobel in -o {output}")).exits(2).says("would overwrite the input in/a.gif");
        assert!(scratch.read("in/a.gif") == gif);
    }
}

#[test]
fn replacing_an_input_that_is_taken_for_an_older_output_is_a_warning() {
    let scratch = Scratch::new();
    scratch.copy("camera.pgm", "camera_rotate.pgm");
    let job = "rotate camera.pgm camera_rotate.pgm --quiet";
    assert_eq!(scratch.ok(&format!("{job} --skip-existing")).stderr, "");
    scratch.ok(job).says("warning: camera_rotate.pgm").says("is replaced");
}

#[test]
fn flags_for_other_files_are_named_once() {
    let run = Scratch::new().ok("rotate camera.pgm coffee.png -o out -r --quality 5 --progressive --fast-decode");
    for flag in ["--recursive", "--quality", "--progressive", "--fast-decode"] {
        assert_eq!(run.stderr.matches(&format!("{flag} has no effect")).count(), 1, "{}", run.stderr);
    }
}
