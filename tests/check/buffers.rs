//! A kernel's buffers: raw, as arrays and with NaNs.

use crate::common::{Scratch, pgm};
use serde_json::json;
use texresample::Image;

fn level(x: usize, y: usize) -> u8 {
    ((x * x * 7 + y * 31 + x * y * 5) % 251) as u8
}

/// 40x30 floats, in rows of `stride`.
fn floats(stride: usize, value: impl Fn(usize, usize) -> f32) -> Vec<u8> {
    let padded = |index: usize| if index % stride < 40 { value(index % stride, index / stride) } else { 0.0 };
    (0..stride * 30).map(padded).flat_map(f32::to_le_bytes).collect()
}

fn unit(x: usize, y: usize) -> f32 {
    f32::from(level(x, y)) / 255.0
}

#[test]
fn raw_buffers_are_compared_and_sampled() {
    let scratch = Scratch::empty();
    scratch.write("expected.pgm", pgm(40, 30, level));
    scratch.write("pitched.bin", floats(64, unit));
    scratch.ok("compare pitched.bin expected.pgm --raw 40x30x1:f32:256");
    scratch.pipe("compare - expected.pgm --raw 40x30x1:f32:256", &floats(64, unit)).exits(0);
    scratch.run("compare pitched.bin expected.pgm --raw 40x30x1:f32").exits(2).says("7680").says("4800");
    let value = scratch.ok("sample pitched.bin --raw 40x30x1:f32:256 --at 3.5,2.5");
    assert_eq!(value.text(), format!("{}\n", unit(3, 2)));

    scratch.write("copied.raw", &floats(64, unit)[..4800]);
    let run = scratch.run("compare expected.pgm copied.raw --raw 40x30x1:f32 --json").exits(1).says("cudaMemcpy2D");
    assert_eq!(run.records()[0]["verify"]["stride"], json!({ "samples": 64, "bytes": 256 }));
    scratch.ok("flip --horizontal copied.raw --raw 40x30x1:f32 -o flipped.raw");
    scratch.ok("flip --horizontal flipped.raw --raw 40x30x1:f32 -o back.raw --against copied.raw");
}

#[test]
fn folders_give_their_arrays_of_pixels() {
    let scratch = Scratch::empty();
    scratch.write("in.pgm", pgm(40, 30, level));
    for (side, depth) in [("a", "f32"), ("b", "f16")] {
        scratch.ok(&format!("flip --vertical in.pgm --depth {depth} -o {side}/x.npy"));
        scratch.ok(&format!("flip --vertical in.pgm --depth {depth} -o {side}/x.exr"));
        scratch.write(format!("{side}/x.bin"), floats(40, unit));
    }
    let header = "{'descr': '<i8', 'fortran_order': False, 'shape': (1,), }\n";
    scratch
        .write("a/labels.npy", [b"\x93NUMPY\x01\0", &[header.len() as u8, 0][..], header.as_bytes(), &[0; 8]].concat());
    let run = scratch.run("compare a b").exits(1).says("compared 2 files");
    assert_eq!(run.stderr.matches("likely cause: rounding (the errors are those of half floats").count(), 2);
    scratch.ok("compare a b --raw 40x30x1:f32 --tolerance 0.001").says("compared 3 files");
    scratch.ok("flip --vertical in.pgm --depth f16 -o x.exr --against b/x.exr");
    assert_eq!(scratch.ok("sample b/x.npy --at 3.3,2.5").text(), scratch.ok("sample b/x.exr --at 3.3,2.5").text());
}

#[test]
fn a_channel_that_is_not_read_still_tells_two_exrs_apart() {
    let scratch = Scratch::empty();
    for (name, depth) in [("near.exr", 1), ("far.exr", 2)] {
        let mut file = scratch.pipe("flip --vertical - --raw 1x1x4:u8 --format exr", &[9, 8, 7, depth]).exits(0).stdout;
        // The list's first channel is A.
        let list = file.windows(7).position(|bytes| bytes == b"chlist\0").unwrap();
        file[list + 11] = b'0';
        scratch.write(name, file);
    }
    scratch.run("compare near.exr far.exr").exits(1).says("bytes, which differ");
    scratch.ok("compare near.exr near.exr");
    scratch.ok("flip --vertical far.exr -o colours.npy");
    scratch.ok("compare near.exr colours.npy").says("not compared: its other channels");
}

#[test]
fn nans_stand_out_from_the_largest_error() {
    let scratch = Scratch::empty();
    scratch.write("a.raw", floats(40, |x, y| if x == 9 { f32::NAN } else { unit(x, y) }));
    scratch.write("b.raw", floats(40, |x, y| if x == 9 || (x, y) == (5, 6) { f32::NAN } else { unit(x, y) + 1e-6 }));
    scratch.run("compare a.raw b.raw --raw 40x30x1:f32 --diff d.png --report r.html").exits(1);
    let diff = Image::open(scratch.path("d.png")).unwrap();
    let diff = diff.pixels().unwrap();
    let [alone, in_both] = [5, 9].map(|x| [0, 1, 2].map(|channel| diff.get(x, 6, channel)));
    assert_eq!((alone, in_both), ([0.0, 255.0, 0.0], [0.0; 3]));
    assert_eq!(diff.bytes().iter().filter(|&&level| level > 85).count(), 1);
    let page = String::from_utf8(scratch.read("r.html")).unwrap();
    assert!(page.contains("green is NaN") && page.contains(r#"<img class="nan""#));
}
