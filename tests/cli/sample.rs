//! The `sample` command.

use crate::common::Scratch;

fn scratch() -> Scratch {
    let scratch = Scratch::empty();
    scratch.write("row.pgm", "P2 3 1 255 0 51 255\n");
    scratch.write("dot.ppm", "P3 1 1 255 255 51 0\n");
    scratch
}

#[test]
fn values_print_one_point_a_line_from_0_to_1() {
    let scratch = scratch();
    assert_eq!(scratch.ok("sample row.pgm --at 0.5,0.5 --at 1.5,0.5 --at 1,0.5").text(), "0\n0.2\n0.1\n");
    assert_eq!(scratch.ok("sample dot.ppm --at 0.5,0.5").text(), "1 0.2 0\n");
    assert_eq!(scratch.ok("sample row.pgm --at 0.5,0.5 --normalized").text(), "0.2\n");
    assert_eq!(scratch.ok("sample row.pgm --at -0.5,2 --edge wrap --filter nearest").text(), "1\n");
}

#[test]
fn texture_precision_keeps_the_hardwares_quirks() {
    let scratch = scratch();
    // A weight of 0.3 becomes 77/256, and the sum is rounded to 16 bits.
    let expected = ((77 * 51 * 257 + 128) >> 8) as f32 / 65535.0;
    assert_eq!(scratch.ok("sample row.pgm --at 0.8,0.5 --precision texture").text(), format!("{expected}\n"));
    // Without normalised coordinates, wrap acts as clamp.
    assert_eq!(scratch.ok("sample row.pgm --at -0.5,0.5 --edge wrap --precision texture").text(), "0\n");
}

#[test]
fn points_come_from_a_file_or_stdin() {
    let scratch = scratch();
    let points = "\u{feff}x,y\r\n0.5,0.5\r\n\r\n1.5\t0.5\r\n2.5 0.5";
    scratch.write("points.csv", points);
    assert_eq!(scratch.ok("sample row.pgm --points points.csv").text(), "0\n0.2\n1\n");
    assert_eq!(scratch.pipe("sample row.pgm --points -", points.as_bytes()).exits(0).text(), "0\n0.2\n1\n");
    assert_eq!(scratch.pipe("sample - --at 9,9", &scratch.read("row.pgm")).exits(0).text(), "1\n");
}

#[test]
fn points_follow_their_header() {
    let table = b"id,y,x,label\n7,0.5,1.5,\"a, b\"\n8,0.5,2.5,c\n";
    assert_eq!(scratch().pipe("sample row.pgm --points -", table).exits(0).text(), "0.2\n1\n");
}

#[test]
fn bad_requests_print_no_values() {
    let scratch = scratch();
    assert_eq!(scratch.pipe("sample row.pgm --points -", b"1 1\n1,5;2\n").exits(2).says("line 2").text(), "");
    scratch.pipe("sample row.pgm --points -", b"x,y\n").exits(2).says("no points");
    scratch.run("sample row.pgm").exits(2).says("--at");
    scratch.run("sample row.pgm --at nan,0").exits(2).says("--at");
    scratch.run("sample row.pgm --at 1,1 --filter area").exits(2).says("area");
    scratch.run("sample gone.pgm --at 1,1").exits(2).says("gone.pgm");
}
