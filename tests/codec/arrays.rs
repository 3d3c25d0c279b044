//! Buffers without a header. `test_exchange.py` sets arrays against NumPy.

use crate::*;
use texresample::Error;
use texresample::internal::format::{ImageInput, RawLayout};

fn read_as(description: &str, input: ImageInput) -> Result<Decoded> {
    let options = DecodeOptions { max_pixels: 1000, auto_orient: true };
    Decoder::of_page(input, 1, &options, Some(description.parse().unwrap()))?.decode()
}

#[test]
fn a_raw_file_comes_back_with_any_pitch() {
    for layout in layouts(5, 3) {
        let (image, row) = (noise(layout), layout.row_len() * layout.depth.bytes());
        let description = format!("5x3x{}:{}", layout.channels, format!("{:?}", layout.depth).to_lowercase());
        for gap in [0, 1, 64] {
            let rows = encoded(&image, Format::Raw);
            let file: Vec<u8> = rows.chunks(row).flat_map(|row| [row, &vec![0xcd; gap]].concat()).collect();
            let decoded = read_as(&format!("{description}:{}", row + gap), ImageInput::Stream(&mut &file[..])).unwrap();
            assert_eq!((decoded.format, pixels(&decoded.image)), (Format::Raw, pixels(&image)));
        }
    }
}

#[test]
fn half_floats_are_widened_and_stay_half() {
    let file = vec![0x00, 0x3c, 0x00, 0xc1, 0x01, 0x00, 0x00, 0x7c];
    let image = read_as("2x2x1:f16", ImageInput::Bytes(file.clone())).unwrap().image;
    assert_eq!(levels(&image), [1.0, -2.5, 2.0_f32.powi(-24), f32::INFINITY]);
    for format in [Format::Npy, Format::Exr] {
        assert_eq!(encoded(&decode(&encoded(&image, format)).unwrap().image, Format::Raw), file);
    }
}

#[test]
fn the_length_or_a_missing_signature_makes_a_file_raw() {
    let pgm = b"P5 1 1 255 x".to_vec();
    assert_eq!(read_as("4x3x1:u8", ImageInput::Bytes(pgm.clone())).unwrap().format, Format::Raw);
    assert_eq!(read_as("4x4x1:u8", ImageInput::Bytes(pgm)).unwrap().format, Format::Pgm);
    for len in [0, 47, 49, 5000] {
        let error = read_as("4x3x1:f32", ImageInput::Stream(&mut &vec![7; len][..])).unwrap_err().to_string();
        assert!(error.contains(&format!("has {len} bytes")) && error.contains("describes 48"), "{error}");
    }
    assert!(matches!(read_as("40x30x1:u8", ImageInput::Bytes(vec![7; 1200])), Err(Error::Limit(_))));
}

#[test]
fn a_bad_description_is_refused_by_its_fault() {
    let cases = [
        ("4x3:u8", "WxHxC"),
        ("4x3x1", "WxHxC"),
        ("4x3x1:u8:-1", "WxHxC"),
        ("0x3x1:u8", "sides"),
        ("4x3x5:u8", "channels"),
        ("4x3x1:f64", "type"),
        ("4x3x2:u16:15", "takes 16"),
    ];
    for (text, fault) in cases {
        assert!(text.parse::<RawLayout>().unwrap_err().contains(fault), "{text}");
    }
}
