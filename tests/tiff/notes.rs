//! Georeferencing, calibration and other metadata, through a job.

use crate::builder::{numbers_in, text_in};
use crate::*;

const WIDTH: usize = 12;

/// Each pixel's level is its number, from 1.
fn numbered() -> Tiff {
    Tiff::plain(WIDTH as u16, 6, 1, 1, &Vec::from_iter(1..=72))
}

fn doubles(values: &[f64]) -> Field {
    Field::Doubles(values.to_vec())
}

fn georeferenced(raster_type: u16) -> Tiff {
    let keys = [1, 1, 0, 2, 1025, 0, 1, raster_type, 3072, 0, 1, 32633];
    numbered()
        .with(33550, doubles(&[30., 20., 0.]))
        .with(33922, doubles(&[2., 1., 0., 5e5, 4e6, 0.]))
        .shorts(34735, &keys)
}

fn in_place(file: &Tiff, job: &str) -> Vec<u8> {
    let scratch = Scratch::empty();
    scratch.write("a.tif", file.bytes());
    scratch.ok(&format!("{job} --in-place a.tif"));
    scratch.read("a.tif")
}

fn assert_refused_in_place(file: &Tiff, job: &str, cause: &str) {
    let scratch = Scratch::empty();
    scratch.write("a.tif", file.bytes());
    scratch.run(&format!("{job} --in-place a.tif")).exits(2).says(cause).says("--strip");
    assert_eq!(scratch.read("a.tif"), file.bytes());
}

/// Where on the earth the centre of a file's pixel lies.
fn place(file: &[u8], index: usize, width: usize) -> [f64; 2] {
    let centre = if numbers_in(file, 34735)[7] == 2.0 { 0.0 } else { 0.5 };
    let (x, y) = ((index % width) as f64 + centre, (index / width) as f64 + centre);
    let [scale, tie, matrix] = [33550, 33922, 34264].map(|tag| numbers_in(file, tag));
    assert_ne!(scale.is_empty(), matrix.is_empty());
    if scale.is_empty() {
        return [0, 4].map(|row| matrix[row] * x + matrix[row + 1] * y + matrix[row + 3]);
    }
    [tie[3] + (x - tie[0]) * scale[0], tie[4] - (y - tie[1]) * scale[1]]
}

#[test]
fn every_pixel_keeps_its_place_on_the_earth() {
    let matrix = doubles(&[30., 4., 0., 5e5, 3., -20., 0., 4e6, 0., 0., 0., 0., 0., 0., 0., 1.]);
    let files = [
        georeferenced(1),
        georeferenced(2),
        georeferenced(1).shorts(274, &[6]),
        georeferenced(2).shorts(33550, &[]).shorts(33922, &[]).with(34264, matrix),
    ];
    // Each leaves the centres of the pixels that it keeps where they were.
    let jobs = [
        "pixelize --block 1",
        "rotate --angle 90 --expand",
        "rotate --angle 180",
        "rotate --angle 90 --center 2,3",
        "crop --region -1,2,5x9",
        "flip --horizontal",
        "flip --vertical",
        "chain --step 'scale --factor 0.33333333 --filter nearest' --step 'crop --region 1,1,1x1'",
        "scale --factor 0.33333333 --filter nearest",
        "scale --size 6x6 --fit cover --filter nearest",
        "scale --size 14x14 --fit pad --no-enlarge --filter nearest",
        "chain --step 'rotate --angle -90 --expand' --step 'scale --factor 0.33333333 --filter nearest'",
    ];
    for (file, job) in files.iter().flat_map(|file| jobs.map(|job| (file, job))) {
        let (before, after) = (file.bytes(), in_place(file, job));
        let image = decode(&after).unwrap().image;
        for (index, number) in levels(&image).into_iter().enumerate().filter(|(_, number)| *number > 0.0) {
            let (was, is) =
                (place(&before, number as usize - 1, WIDTH), place(&after, index, image.layout().width as usize));
            assert!((was[0] - is[0]).hypot(was[1] - is[1]) < 1e-6, "{job}: {was:?} became {is:?}");
        }
    }
}

#[test]
fn ground_control_points_move_with_the_image() {
    let file =
        georeferenced(1).shorts(33550, &[]).with(33922, doubles(&[0., 0., 0., 7., 8., 0., 12., 6., 0., 9., 5., 0.]));
    let points = numbers_in(&in_place(&file, "scale --factor 0.5"), 33922);
    assert_eq!(points, [0., 0., 0., 7., 8., 0., 6., 3., 0., 9., 5., 0.]);
}

#[test]
fn other_formats_warn_of_georeferencing_and_strip_drops_it() {
    let scratch = Scratch::empty();
    scratch.write("a.tif", georeferenced(1).bytes());
    scratch.ok("scale --factor 2 a.tif -o a.png").says("georeferencing");
    assert!(numbers_in(&in_place(&georeferenced(1), "scale --factor 2 --strip"), 34735).is_empty());
}

#[test]
fn gdal_notes_stay_while_the_levels_mean_the_same() {
    let scale = r#"<Item name="SCALE" sample="0" role="scale">0.1</Item>"#;
    let notes = format!(r#"<GDALMetadata>{scale} <Item name="STATISTICS_MEAN" sample="0">36</Item></GDALMetadata>"#);
    let file = georeferenced(1).text(42112, &notes).text(42113, "7");
    let after = in_place(&file, "scale --factor 0.5 --filter nearest");
    assert_eq!(text_in(&after, 42112), format!("<GDALMetadata>{scale}</GDALMetadata>"));
    assert_eq!(text_in(&after, 42113), "7");
    assert_refused_in_place(&file, "scale --factor 0.5", "no-data");
    assert_refused_in_place(&file, "sobel", "GDAL");
    assert_refused_in_place(&file, "scale --factor 1 --filter nearest --depth 16", "GDAL");
}

fn calibrated(lines: &str) -> Tiff {
    let file = numbered().text(270, &format!("ImageJ=1.54\nimages=1\nunit=micron\n{lines}")).shorts(296, &[1]);
    file.with(282, Field::Fractions(vec![[1, 800]])).with(283, Field::Fractions(vec![[1, 400]]))
}

#[test]
fn imagej_pixels_keep_their_size() {
    let resolution = |file: &[u8]| [282, 283, 296].map(|tag| numbers_in(file, tag)[0]);
    let halved = in_place(&calibrated("xorigin=4.0\n"), "scale --factor 0.5");
    assert_eq!(resolution(&halved), [1. / 1600., 1. / 800., 1.]);
    assert_eq!(text_in(&halved, 270), "ImageJ=1.54\nunit=micron\nxorigin=2\nyorigin=0\n");
    assert_eq!(resolution(&in_place(&calibrated(""), "rotate --angle 90 --expand")), [1. / 400., 1. / 800., 1.]);

    assert_refused_in_place(&calibrated(""), "rotate --angle 30", "ImageJ");
    assert_refused_in_place(&calibrated("xorigin=4.0\n"), "rotate --angle 180", "ImageJ");
    assert_refused_in_place(&calibrated("cf=0\nc0=5\nc1=2\n"), "sobel", "ImageJ");
}

#[test]
fn xmp_and_iptc_are_kept() {
    let rdf = r#"<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/" dc:source="In XMP"/></rdf:RDF>"#;
    let xmp = format!(r#"<x:xmpmeta xmlns:x="adobe:ns:meta/">{rdf}</x:xmpmeta>"#);
    let caption = b"\x1c\x02\x78\0\x07In IPTC";
    let wrapped = [&b"8BIM\x04\x04\0\0\0\0\0\x0c"[..], caption].concat();
    for (tag, block) in [(33723, caption.to_vec()), (34377, wrapped)] {
        let file = numbered().with(700, Field::Bytes(xmp.clone().into())).with(tag, Field::Bytes(block));
        let after = in_place(&Tiff { big_endian: true, ..file }, "scale --factor 2");
        assert!(text_in(&after, 700).contains("In XMP") && text_in(&after, 33723).contains("In IPTC"), "{tag}");
    }
}

#[test]
fn an_exif_comment_keeps_its_byte_order() {
    let comment = |order: fn(u16) -> [u8; 2]| {
        b"UNICODE\0".iter().copied().chain("Grüße".encode_utf16().flat_map(order)).collect::<Vec<u8>>()
    };
    for (big_endian, stored) in [(true, comment(u16::to_be_bytes)), (false, comment(u16::to_le_bytes))] {
        let exif = Field::Directory(Box::new(Tiff::default().with(37510, Field::Bytes(stored))));
        let after = in_place(&Tiff { big_endian, ..numbered().with(34665, exif) }, "scale --factor 2");
        assert!(after.starts_with(b"II") && holds(&after, &comment(u16::to_le_bytes)));
    }
}
