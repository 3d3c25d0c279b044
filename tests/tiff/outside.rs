//! Files that others wrote.

use crate::builder::{numbers_in, text_in};
use crate::common::{Run, outside_data};
use crate::*;
use std::process::Command;

/// The columns of each row of a folder's index that names a TIFF or DNG.
fn indexed(folder: &str) -> Vec<Vec<String>> {
    let index = std::fs::read_to_string(outside_data(&format!("{folder}/index.tsv"))).unwrap();
    let rows = index.lines().map(|row| row.split('\t').map(String::from).collect::<Vec<_>>());
    rows.filter(|row| [".tif", ".tiff", ".dng"].iter().any(|extension| row[0].ends_with(extension))).collect()
}

#[test]
#[ignore = "needs the test data"]
fn ordinary_files_give_their_pixels() {
    let rows = indexed("ordinary");
    assert!(rows.len() >= 16);
    for row in rows {
        let (name, tolerance) = (&row[0], row[2].parse::<f32>().unwrap());
        let path = outside_data(&format!("ordinary/{name}"));
        let decoded = decode(&std::fs::read(&path).unwrap()).unwrap_or_else(|error| panic!("{name}: {error}"));
        assert!(decoded.findings.damage.is_empty(), "{name}");
        let expected = ["png", "tif"].map(|extension| path.with_file_name(format!("{name}.expected.{extension}")));
        let expected = Image::open(expected.iter().find(|path| path.exists()).unwrap()).unwrap();
        let (ours, theirs) = (decoded.image.layout(), expected.layout());
        assert_eq!((ours.width, ours.height, ours.depth), (theirs.width, theirs.height, theirs.depth), "{name}");
        assert_eq!(ours.color_channels(), theirs.color_channels(), "{name}");
        for (pixel, wanted) in
            levels(&decoded.image).chunks(ours.channels).zip(levels(&expected).chunks(theirs.channels))
        {
            // The answers leave out an opaque alpha, and the colour under a transparent one.
            let alpha = |pixel: &[f32]| pixel.get(ours.color_channels()).copied().unwrap_or(ours.maxval.into());
            let is_close = pixel.iter().zip(wanted).all(|(level, wanted)| (level - wanted).abs() <= tolerance);
            assert!(
                alpha(pixel) == alpha(wanted) && (is_close || alpha(pixel) == 0.0),
                "{name}: {pixel:?}, {wanted:?}"
            );
        }
    }
}

#[test]
#[ignore = "needs the test data"]
fn faulty_files_give_what_their_index_says() {
    let (rows, scratch) = (indexed("faults"), Scratch::empty());
    assert!(rows.len() >= 23);
    for row in rows {
        let name = &row[0];
        scratch.copy(outside_data(&format!("faults/{name}")), name);
        let original = scratch.read(name);
        let assert_expected = |result: &str| {
            let expected = Image::open(outside_data(&format!("faults/{name}.expected.tif"))).unwrap();
            assert!(
                Image::open(scratch.path(result)).unwrap().pixels().unwrap() == expected.pixels().unwrap(),
                "{name}"
            );
        };
        match row[1].as_str() {
            "pixels" => assert_expected(name),
            "halved" => {
                scratch.ok(&format!("scale --factor 0.5 --filter area {name} -o halved.tif"));
                assert_expected("halved.tif");
            }
            "damaged" => {
                assert!(decode(&original).map_or(true, |decoded| !decoded.findings.damage.is_empty()), "{name}")
            }
            "precious" => {
                let run = scratch.run(&format!("scale --size 10x10 --in-place {name}"));
                if run.code == Some(0) {
                    assert_still_true(&original, &scratch.read(name));
                } else {
                    assert!(run.exits(2).stdout.is_empty() && scratch.read(name) == original, "{name}");
                }
            }
            other => panic!("{name}: {other}"),
        }
    }
}

/// Only georeferencing and calibration can outlive a scale to 10x10.
fn assert_still_true(before: &[u8], after: &[u8]) {
    let layout = open(before).unwrap().layout();
    let shrunk = [layout.width, layout.height].map(|side| f64::from(side) / 10.0);
    let assert_near = |found: f64, wanted: f64| assert!((found / wanted - 1.0).abs() < 1e-8, "{found}, not {wanted}");
    if numbers_in(before, 33550).is_empty() {
        assert!(text_in(before, 270).contains("images=1\n") && text_in(after, 270).contains("unit=micron"));
        for (tag, shrunk) in [282, 283].into_iter().zip(shrunk) {
            assert_near(numbers_in(after, tag)[0] * shrunk, numbers_in(before, tag)[0]);
        }
    } else {
        (0..2).for_each(|axis| {
            assert_near(numbers_in(after, 33550)[axis], numbers_in(before, 33550)[axis] * shrunk[axis])
        });
        assert_eq!([33922, 34735].map(|tag| numbers_in(after, tag)), [33922, 34735].map(|tag| numbers_in(before, tag)));
    }
}

#[test]
#[ignore = "needs libtiff's tools"]
fn what_libtiff_writes_reads_back() {
    let scratch = Scratch::empty();
    let lossless = "none packbits lzw lzw:2 zip zip:2 zstd zstd:2 lzma lzma:2";
    let kinds = [
        (1, 1, 1, "none packbits lzw g3:1d g3:2d g3:1d:fill g3:2d:fill g4"),
        (1, 4, 1, "lzw zip"),
        (3, 8, 1, lossless),
        (4, 16, 1, lossless),
        (2, 32, 3, "lzw:2 lzw:3 zip:3 zstd:3 lzma:3"),
    ];
    for (samples, bits, format, compressions) in kinds {
        let recipe = Recipe { width: 301, height: 45, samples, bits, format, ..Recipe::GREY };
        scratch.write("in.tif", recipe.build().shorts(317, &[]).bytes());
        for compression in compressions.split(' ') {
            // libtiff 4.5 swaps the bytes of floats once too often when it predicts them.
            let order = if compression.ends_with(":3") { "-L" } else { "-B" };
            let planes = if bits == 8 { "-p separate" } else { "" };
            for options in ["-r 7".into(), format!("-8 {order} -f lsb2msb -r 99"), format!("-t -w 64 -l 32 {planes}")] {
                let arguments = format!("-c {compression} {options} in.tif out.tif");
                Run::of(Command::new("tiffcp").args(arguments.split_whitespace()).current_dir(scratch.path("")))
                    .exits(0);
                let decoded = decode(&scratch.read("out.tif")).unwrap_or_else(|error| panic!("{arguments}: {error}"));
                assert!(levels(&decoded.image) == recipe.expected(), "{bits} bits: {arguments}");
                assert!(decoded.findings.objection_to_replacing(false).is_none(), "{arguments}");
            }
        }
    }
}
