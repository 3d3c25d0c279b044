//! The rows of the test data's two indexes, but for TIFF and JPEG's pixels.

use crate::common::{Scratch, outside_data};
use crate::*;

/// The first three columns of the rows whose file is no TIFF.
fn rows(folder: &str) -> Vec<[String; 3]> {
    let index = std::fs::read_to_string(outside_data(folder).join("index.tsv")).unwrap();
    let row = |line: &str| std::array::from_fn(|column| line.split('\t').nth(column).unwrap().to_owned());
    let is_tiff = |name: &str| [".tif", ".tiff", ".dng"].iter().any(|extension| name.ends_with(extension));
    index.lines().skip(1).map(row).filter(|[name, ..]: &[String; 3]| !is_tiff(name)).collect()
}

fn assert_pixels(folder: &str, name: &str, extension: &str) {
    let open = |name: &str| Image::open(outside_data(folder).join(name)).unwrap();
    let (ours, expected) = (open(name), open(&format!("{name}.expected.{extension}")));
    assert_eq!(ours.layout().width, expected.layout().width, "{name}");
    assert!(visible(&ours) == visible(&expected), "{name}");
}

#[test]
#[ignore = "needs the test data"]
fn ordinary_files_give_their_pixels() {
    let rows = rows("ordinary");
    assert!(rows.len() >= 6);
    for [name, _, tolerance] in rows {
        assert_eq!(tolerance, "0", "{name}");
        assert_pixels("ordinary", &name, "png");
        let decoded = decode(&std::fs::read(outside_data("ordinary").join(&name)).unwrap()).unwrap();
        assert_eq!(decoded.findings.damage, [""; 0], "{name}");
    }
}

#[test]
#[ignore = "needs the test data"]
fn faults_are_read_right_or_reported_and_never_lost() {
    let mut rows = rows("faults");
    rows.retain(|[name, expectation, _]| !name.ends_with(".jpg") || expectation == "precious");
    assert!(rows.len() >= 8);
    for [name, expectation, _] in rows {
        let scratch = Scratch::empty();
        scratch.copy(outside_data("faults").join(&name), &name);
        let original = scratch.read(&name);
        let elsewhere = scratch.run(&format!("scale --factor 0.5 {name} -o out/"));
        let in_place = scratch.run(&format!("scale --factor 0.5 {name} --in-place"));
        match (expectation.as_str(), name.as_str()) {
            ("pixels", _) => assert_pixels("faults", &name, "tif"),
            ("precious", "xmp-iptc.jpg") => {
                in_place.exits(0);
                let result = scratch.read(&name);
                assert!(result != original);
                for text in [&b"Copyright Example Agency"[..], b"Synthetic picture 5295"] {
                    assert_eq!(result.windows(text.len()).filter(|window| *window == text).count(), 2);
                }
            }
            ("damaged" | "precious", _) => {
                assert!(elsewhere.code == Some(2) || elsewhere.stderr.contains("warning"), "{name}");
                in_place.exits(2);
                assert!(scratch.read(&name) == original, "{name}");
            }
            _ => panic!("{name}: {expectation}"),
        }
    }
}
