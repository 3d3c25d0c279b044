//! Any bytes after a `P` are refused, or give an image that survives being written and read again.
#![no_main]

use texresample::Raster;
use texresample::internal::format::{DecodeOptions, Decoder, encode};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let read = |file| Decoder::from_bytes(file, &DecodeOptions::default()).and_then(Decoder::decode);
    let Ok(first) = read([b"P", data].concat()) else { return };
    let pixels = first.image.pixels().unwrap();
    Raster::new(pixels.layout(), pixels.samples().clone()).expect("no sample is above maxval");

    let mut file = Vec::new();
    assert!(encode(&first.image, first.format, &Default::default(), &mut file).unwrap().is_empty());
    let second = read(file).unwrap().image;
    assert_eq!(second.layout(), pixels.layout());
    assert_eq!(second.pixels().unwrap().bytes(), pixels.bytes());
});
