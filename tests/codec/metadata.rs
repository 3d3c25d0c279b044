//! Orientation, profiles, gamma, density and EXIF.

use crate::*;

const HOLDERS: [Format; 4] = [Format::Png, Format::Jpeg, Format::Tiff, Format::WebP];

/// Big-endian EXIF with an orientation, an artist, and a thumbnail in its second directory.
pub fn exif(orientation: u8) -> Vec<u8> {
    let parts: [&[u8]; 6] = [
        b"MM\0*\0\0\0\x08\0\x02",
        &[0x01, 0x12, 0, 3, 0, 0, 0, 1, 0, orientation, 0, 0],
        b"\x01\x3b\0\x02\0\0\0\x08\0\0\0\x26\0\0\0\x2eARTIST!\0",
        b"\0\x02\x02\x01\0\x04\0\0\0\x01\0\0\0\x4c",
        b"\x02\x02\0\x04\0\0\0\x01\0\0\0\x09\0\0\0\0",
        b"THUMBNAIL",
    ];
    parts.concat()
}

fn profile(color_space: &[u8; 4]) -> Vec<u8> {
    let bytes = [&[0, 0, 0, 132][..], &[0; 12], color_space, &[7; 112]].concat();
    chunk(b"iCCP", &[&b"name\0\0"[..], &fdeflate::compress_to_vec(&bytes)].concat())
}

fn density(x: u32, y: u32) -> Vec<u8> {
    chunk(b"pHYs", &[&x.to_be_bytes()[..], &y.to_be_bytes(), &[1]].concat())
}

/// A 3x2 image of the values 1 to 6, with these chunks.
fn tagged(chunks: &[Vec<u8>]) -> Vec<u8> {
    with_chunks(&encoded(&from_levels(Layout::new(3, 2, 1, Depth::U8), [1., 2., 3., 4., 5., 6.]), Format::Png), chunks)
}

/// The image after a stay in `format`, as a PNG.
fn through(format: Format, file: &[u8]) -> Vec<u8> {
    encoded(&decode(&encoded(&decode(file).unwrap().image, format)).unwrap().image, Format::Png)
}

#[test]
fn each_orientation_is_applied_once() {
    let upright = ["123456", "321654", "654321", "456123", "142536", "415263", "635241", "362514"];
    for (orientation, expected) in (1..).zip(upright) {
        let file = tagged(&[chunk(b"eXIf", &exif(orientation))]);
        for file in [through(Format::Tiff, &file), through(Format::Png, &file), file] {
            let image = decode(&file).unwrap().image;
            assert_eq!(levels(&image).iter().map(f32::to_string).collect::<String>(), expected);
            assert_eq!(image.layout().width, if orientation < 5 { 3 } else { 2 });
        }
    }
}

#[test]
fn without_auto_orient_the_tag_travels_on() {
    let options = DecodeOptions { auto_orient: false, ..Default::default() };
    let image = Decoder::from_bytes(tagged(&[chunk(b"eXIf", &exif(6))]), &options).unwrap().decode().unwrap().image;
    assert_eq!(image.layout().width, 3);
    for format in HOLDERS {
        assert_eq!(decode(&encoded(&image, format)).unwrap().image.layout().width, 2, "{format}");
    }
}

#[test]
fn exif_after_the_pixels_counts() {
    let file = tagged(&[]);
    let (pixels, end) = file.split_at(file.len() - 12);
    let decoder = Decoder::from_bytes([pixels, &chunk(b"eXIf", &exif(6)), end].concat(), &Default::default());
    assert_eq!(decoder.unwrap().decode().unwrap().image.layout().width, 2);
}

#[test]
fn exif_is_kept_but_never_its_thumbnail() {
    let image = decode(&tagged(&[chunk(b"eXIf", &exif(1))])).unwrap().image;
    for format in HOLDERS {
        let file = encoded(&image, format);
        assert!(find(&file, b"THUMBNAIL").is_none(), "{format}");
        assert!(find(&through(format, &file), b"ARTIST!").is_some(), "{format}");
    }
}

#[test]
fn a_profile_is_kept_while_it_fits_the_channels() {
    let color = with_chunks(&encoded(&noise(Layout::new(3, 2, 3, Depth::U8)), Format::Png), &[profile(b"RGB ")]);
    let kept = through(Format::Png, &color);
    let start = find(&kept, b"iCCP").unwrap();
    let whole_chunk = &kept[start..find(&kept, b"IDAT").unwrap() - 4];
    for format in HOLDERS.into_iter().chain([Format::Bmp]) {
        assert!(find(&through(format, &color), whole_chunk).is_some(), "{format}");
    }
    let grey = decode(&tagged(&[profile(b"GRAY")])).unwrap().image;
    assert!(find(&encoded(&grey, Format::Png), b"iCCP").is_some());
    assert!(find(&encoded(&grey, Format::WebP), b"ICCP").is_none());
}

#[test]
fn density_survives_and_turns_with_the_image() {
    let file = tagged(&[density(5000, 10_000)]);
    for format in [Format::Png, Format::Jpeg, Format::Tiff, Format::Bmp] {
        assert!(find(&through(format, &file), &density(5000, 10_000)).is_some(), "{format}");
    }
    let turned = tagged(&[density(5000, 10_000), chunk(b"eXIf", &exif(6))]);
    assert!(find(&through(Format::Png, &turned), &density(10_000, 5000)).is_some());
}

#[test]
fn gamma_is_kept_and_strip_drops_everything() {
    let gamma = chunk(b"gAMA", &35_000_u32.to_be_bytes());
    let image =
        decode(&tagged(&[gamma.clone(), profile(b"GRAY"), density(9, 9), chunk(b"eXIf", &exif(1))])).unwrap().image;
    assert!(find(&encoded(&image, Format::Png), &gamma).is_some());
    for format in Format::ALL {
        let stripped = encoded_with(&image, format, &encoding! { strip: true }).0;
        assert_eq!(stripped, encoded(&pixels(&image).into(), format), "{format}");
    }
}

#[test]
fn strip_can_keep_the_profile_alone() {
    let color = |chunks: &[Vec<u8>]| decode(&with_chunks(&small(Format::Png), chunks)).unwrap().image;
    let (profiled, noted) =
        (color(&[profile(b"RGB ")]), color(&[profile(b"RGB "), density(9, 9), chunk(b"eXIf", &exif(1))]));
    for (format, lossy) in HOLDERS.map(|format| (format, false)).into_iter().chain([(Format::WebP, true)]) {
        let kept = encoded_with(&noted, format, &encoding! { strip: true, keep_icc: true, lossy }).0;
        assert_eq!(kept, encoded_with(&profiled, format, &encoding! { lossy }).0, "{format}");
        assert!(find(&encoded(&decode(&kept).unwrap().image, Format::Png), b"iCCP").is_some(), "{format}");
    }
}
