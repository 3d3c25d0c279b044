//! libjpeg-turbo as the oracle, through Pillow and cjpeg.

use crate::common::{Run, Scratch, outside_data, testdata};
use crate::synthetic::Recipe;
use crate::*;
use std::process::Command;

fn peers(command: &str, scratch: &Scratch) -> Run {
    let mut python = Command::new("python3");
    Run::of(python.args(["tests/jpeg/libjpeg.py", command]).arg(scratch.path("")).arg(testdata("coffee.png"))).exits(0)
}

fn assert_pillow_sees_the_same(scratch: &Scratch, at_least: usize) {
    let names = scratch.files("");
    assert!(names.len() >= at_least);
    peers("decode", scratch);
    for name in names {
        let (file, theirs) = (scratch.read(&name), scratch.read(format!("{name}.raw")));
        let ours = REDUCTIONS.map(|reduction| {
            let (raster, findings) = decoded(&file, reduction).unwrap_or_else(|error| panic!("{name}: {error}"));
            assert!(findings.damage.is_empty(), "{name}: {findings:?}");
            raster.bytes().to_vec()
        });
        assert!(ours.concat() == theirs, "{name}");
    }
}

#[test]
#[ignore = "needs Pillow and cjpeg"]
fn files_by_pillow_and_cjpeg_decode_as_in_pillow() {
    let scratch = Scratch::empty();
    peers("write", &scratch);
    assert_pillow_sees_the_same(&scratch, 2000);
}

#[test]
#[ignore = "needs Pillow"]
fn files_of_every_shape_decode_as_in_pillow() {
    let (scratch, random) = (Scratch::empty(), &mut Random(8));
    (0..300).for_each(|index| scratch.write(format!("{index}.jpg"), Recipe::random(random).file()));
    assert_pillow_sees_the_same(&scratch, 300);
}

#[test]
#[ignore = "needs Pillow and the outside test data"]
fn photographs_decode_as_in_pillow() {
    let scratch = Scratch::empty();
    scratch.copy(outside_data("exif-orientation/Portrait_6.jpg"), "portrait.jpg");
    scratch.copy(outside_data("photo/seeding.jpg"), "photo.jpg");
    assert_pillow_sees_the_same(&scratch, 2);
}

#[test]
#[ignore = "needs Pillow"]
fn what_we_encode_decodes_to_the_pixels_of_what_pillow_encodes() {
    let (scratch, random) = (Scratch::empty(), &mut Random(9));
    for quality in 1..=100 {
        for (index, subsampling) in SUBSAMPLINGS.into_iter().enumerate() {
            for (channels, progressive) in [(3, false), (3, true), (1, quality % 2 == 0)] {
                let (name, size) = (format!("{quality}-{index}-{channels}-{progressive}"), random.size());
                let source = random.picture(size, channels);
                scratch.write(format!("{name}.raw"), source.bytes());
                scratch.write(format!("{name}.jpg"), encoded(&source, quality, subsampling, progressive));
            }
        }
    }
    assert_eq!(peers("encode", &scratch).text().trim(), "900 of 900 equal");
}
