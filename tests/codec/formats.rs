//! What each format holds, and what happens to the rest.

use crate::*;
use texresample::internal::format::Compression;

#[test]
fn lossless_formats_give_back_what_they_hold() {
    for layout in layouts(13, 7) {
        let (integer, bytes) = (layout.depth != Depth::F32, layout.depth == Depth::U8);
        let holders = [
            (Format::Pgm, integer && layout.channels == 1),
            (Format::Ppm, integer && layout.channels == 3),
            (Format::Pnm, integer),
            (Format::Pam, integer),
            (Format::Pfm, !integer && !layout.has_alpha()),
            (Format::Png, integer),
            (Format::Tiff, true),
            (Format::Npy, true),
            (Format::Exr, !integer),
            (Format::WebP, bytes && layout.channels >= 3),
            (Format::Bmp, bytes && layout.channels != 2),
            (Format::Tga, bytes),
        ];
        let image = noise(layout);
        for (format, _) in holders.into_iter().filter(|(_, holds)| *holds) {
            for compression in [Compression::Fast, Compression::Default, Compression::Best] {
                let (file, warnings) = encoded_with(&image, format, &encoding! { compression });
                let decoded = decode(&file).unwrap();
                assert_eq!(pixels(&decoded.image), pixels(&image), "{format} {compression:?}");
                assert!(warnings.is_empty() && decoded.findings.warnings(false).is_empty(), "{format} {layout:?}");
            }
        }
    }
}

#[test]
fn every_layout_goes_to_every_format_and_is_told_by_content() {
    for (layout, format) in layouts(9, 5).flat_map(|layout| Format::ALL.map(|format| (layout, format))) {
        let decoder = Decoder::from_bytes(encoded(&noise(layout), format), &Default::default()).unwrap();
        assert!(decoder.format() == format || format == Format::Pnm);
        let promised = decoder.layout();
        assert_eq!((promised.width, promised.height), (9, 5));
        assert_eq!(decoder.decode().unwrap().image.layout(), promised);
    }
}

#[test]
fn conversions_have_the_right_values_and_warn_once() {
    let pixel = |channels, depth| Layout::new(1, 1, channels, depth);
    let ten_bits = Layout { maxval: 1023, ..pixel(1, Depth::U16) };
    type Case = (Layout, &'static [f32], Format, &'static [f32], &'static str);
    let cases: [Case; 8] = [
        (pixel(3, Depth::U8), &[255., 0., 0.], Format::Pgm, &[76.], "colour"),
        (pixel(4, Depth::U8), &[200., 100., 50., 51.], Format::Ppm, &[40., 20., 10.], "alpha"),
        (pixel(1, Depth::U16), &[386.], Format::Tga, &[2.], "16 bits"),
        (pixel(3, Depth::F32), &[-1., 0.5, 7.], Format::Png, &[0., 32768., 65535.], "floats"),
        (pixel(1, Depth::F32), &[f32::NAN], Format::Pgm, &[0.], "floats"),
        (ten_bits, &[512.], Format::Png, &[32800.], "maxval 1023"),
        (pixel(1, Depth::U8), &[128.], Format::Pbm, &[255.], "greys"),
        (pixel(4, Depth::U16), &[65535.; 4], Format::Jpeg, &[255.; 3], "alpha or 16 bits"),
    ];
    for (layout, given, format, expected, loss) in cases {
        let (file, warnings) = encoded_with(&from_levels(layout, given.to_vec()), format, &Default::default());
        assert_eq!(levels(&decode(&file).unwrap().image), expected, "{loss}");
        assert!(matches!(&warnings[..], [warning] if warning.contains(loss)), "{warnings:?}");
    }
}

#[test]
fn jpeg_quality_trades_size_for_error() {
    let image = coffee();
    let [low, high] = [30, 95].map(|quality| {
        let (file, _) = encoded_with(&image, Format::Jpeg, &encoding! { quality });
        let (before, after) = (levels(&image), levels(&decode(&file).unwrap().image));
        (file.len(), before.iter().zip(&after).map(|(a, b)| (a - b).abs()).sum::<f32>() / before.len() as f32)
    });
    assert!(low.0 < high.0 / 2 && high.1 < 3.0 && low.1 > high.1, "{low:?} {high:?}");
}

#[test]
fn a_side_too_long_for_a_format_is_refused_by_name() {
    let image = noise(Layout::new(70_000, 1, 1, Depth::U8));
    for format in [Format::Jpeg, Format::WebP, Format::Tga] {
        let error = encode(&image, format, &Default::default(), &mut Vec::new()).unwrap_err().to_string();
        assert!(error.contains(&format!("{format}'s limit")), "{error}");
    }
}

#[test]
fn names_and_contents_are_recognised() {
    assert_eq!(Format::from_extension("JPEG"), Some(Format::Jpeg));
    assert_eq!(Format::from_extension("txt"), None);
    for other in [&b""[..], b"P5", b"Plain words, long enough", b"BMW is no bitmap at all", &[0; 32], b"GIF89a"] {
        assert_eq!(Format::sniff(other), None, "{other:?}");
    }
}
