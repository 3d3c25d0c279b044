//! What a file holds beside its picture, and whether it may be replaced.

use crate::*;
use texresample::internal::format::Worth;

fn below(directory: Tiff) -> Field {
    Field::Directory(Box::new(directory))
}

/// Why the file must not be replaced, with `--strip` and without.
fn objections(file: &[u8]) -> [String; 2] {
    let findings = decode(file).unwrap().findings;
    [true, false].map(|strip| findings.objection_to_replacing(strip).unwrap_or_default())
}

#[test]
fn content_forbids_replacing_whatever_the_flags() {
    let (picture, large) = (Tiff::grey(90, 90), || Field::Bytes(noise(40_000)));
    let followed_by = |file: Tiff, rest: &[u8]| [&file.bytes(), rest].concat();
    let mut hidden = picture.clone().shorts(279, &[]);
    hidden.chunks[0].extend(noise(8100));
    let cases = [
        (picture.clone().then(Tiff::grey(4, 4)).bytes(), "later pages"),
        (picture.clone().then(Tiff::grey(9, 9).shorts(254, &[1]).then(picture.clone())).bytes(), "later pages"),
        (picture.clone().then(picture.clone().shorts(254, &[1])).bytes(), "later pages"),
        (picture.clone().with(330, below(Tiff::grey(4, 4))).bytes(), "later pages"),
        (followed_by(picture.clone().text(270, "ImageJ=1.54\nimages=2\n"), &[0; 8100]), "later pages"),
        (picture.clone().text(270, r#"{"shape": [2, 90, 90], "truncated": true}"#).bytes(), "later pages"),
        (picture.clone().shorts(32997, &[2]).bytes(), "later pages"),
        (picture.clone().then(picture.clone().shorts(254, &[4])).bytes(), "mask"),
        (picture.clone().with(37724, Field::Bytes(noise(99))).bytes(), "Photoshop layers"),
        (picture.clone().with(65001, large()).bytes(), "tag 65001"),
        (Recipe { samples: 5, ..Recipe::GREY }.build().bytes(), "bands past the first four"),
        (followed_by(picture.clone(), &noise(8100)), "large part"),
        (hidden.bytes(), "large part"),
        (followed_by(picture, b"\0\0\0\x18ftypmp42 and its frames"), "video"),
    ];
    for (file, cause) in cases {
        assert!(
            objections(&file).iter().all(|objection| objection.contains(cause)),
            "{cause}: {:?}",
            objections(&file)
        );
        assert_eq!(decode(&file).unwrap().findings.warnings(false).len(), 1, "{cause}");
    }
}

#[test]
fn samples_that_a_float_would_round_forbid_replacing() {
    let exact = [(1, 24), (2, 16), (2, 24), (3, 16), (3, 32)];
    for (format, bits) in exact.into_iter().chain([(1, 25), (1, 32), (1, 64), (2, 32), (2, 64), (3, 64)]) {
        let file = Recipe { format, bits, ..Recipe::GREY }.build().bytes();
        let refusals = objections(&file).map(|objection| objection.contains("precision"));
        assert_eq!(refusals, [!exact.contains(&(format, bits)); 2], "{bits} bits of format {format}");
    }
}

#[test]
fn notes_that_cannot_be_kept_need_strip() {
    let picture = Tiff::grey(9, 9);
    let cases = [
        (picture.clone().text(34682, "[Beam] HV=5000").shorts(65000, &[1]), "TIFF tags 34682, 65000"),
        (picture.clone().with(34665, below(Tiff::default().text(65002, "private"))), "TIFF tag 65002"),
        (picture.clone().text(270, r#"<?xml version="1.0"?><OME><Pixels PhysicalSizeX="0.2"/></OME>"#), "OME"),
        (picture.text(270, r#"{"shape": [9, 9], "exposure": 3}"#), "description"),
    ];
    for (file, cause) in cases {
        let [stripped, kept] = objections(&file.bytes());
        assert!(stripped.is_empty() && kept.contains(cause), "{cause}: {stripped}; {kept}");
        assert!(file.findings().left_behind.iter().all(|part| part.worth == Worth::Metadata));
    }
}

#[test]
fn previews_maker_notes_and_padding_are_just_dropped() {
    let (picture, overview) = (Tiff::grey(400, 400), Tiff::grey(200, 200).shorts(254, &[1]));
    let mut looped = picture.bytes();
    let (first, len) = (looped[4..8].to_vec(), looped.len());
    looped[len - 4..].copy_from_slice(&first);
    let files = [
        picture.clone().then(overview.clone().then(overview.clone().shorts(254, &[5]))).bytes(),
        picture.clone().with(330, below(overview)).bytes(),
        picture.clone().with(34665, below(Tiff::default().with(37500, Field::Bytes(noise(50_000))))).bytes(),
        picture.clone().text(270, r#"{"shape": [400, 400]}"#).shorts(297, &[0, 1]).bytes(),
        picture.clone().text(270, "ImageJ=1.54\nmin=0.0\nmax=99.0\n").bytes(),
        [picture.bytes(), vec![0; 99_000]].concat(),
        [picture.bytes(), b"a scanner's short trailer".to_vec()].concat(),
        looped,
    ];
    for (index, file) in files.iter().enumerate() {
        assert_eq!(decode(file).unwrap().findings.warnings(false), [""; 0], "{index}");
    }
}

#[test]
fn a_camera_raw_is_refused_and_its_preview_never_given() {
    let (preview, mosaic) = (Tiff::grey(4, 4).text(271, "Maker"), Tiff::grey(8, 8).shorts(262, &[32803]));
    let canon = Tiff { chunks: vec![b"CR\x02\0............".to_vec()], ..preview.clone() };
    let files = [
        preview.clone().with(50706, Field::Bytes(vec![1, 4, 0, 0])),
        preview.clone().with(330, below(mosaic.clone())),
        preview.clone().then(Tiff::grey(8, 8).shorts(259, &[34713])),
        preview.shorts(254, &[1]).with(330, below(Tiff::grey(8, 8))),
        Tiff { big_endian: true, ..mosaic },
        canon,
    ];
    files.iter().for_each(|file| file.assert_refused("camera raw"));
}

#[test]
fn in_place_leaves_such_files_alone() {
    let scratch = Scratch::empty();
    let stack = [Tiff::grey(9, 9).text(270, "ImageJ=1.54\nimages=2\n").bytes(), noise(81)].concat();
    let private = Tiff::grey(9, 9).text(65000, "private").bytes();
    for (file, cause) in [(&stack, "later pages"), (&private, "--strip")] {
        scratch.write("a.tif", file);
        scratch.run("scale --factor 2 --in-place a.tif").exits(2).says(cause);
        assert_eq!(scratch.read("a.tif"), *file);
    }
    scratch.ok("scale --factor 2 a.tif -o b.tif").says("65000");
    scratch.ok("scale --factor 2 --in-place --strip a.tif");
    assert_eq!(open(&scratch.read("a.tif")).unwrap().layout().width, 18);
}
