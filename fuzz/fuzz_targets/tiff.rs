//! Any bytes after a TIFF's signature are refused, or give an image that is the same band by band, and that survives
//! being written and read again.
#![no_main]

use std::borrow::Cow;
use texresample::internal::format::{DecodeOptions, Decoder, Format, encode};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let options = DecodeOptions { max_pixels: 1 << 14, auto_orient: false };
    let open = |file: &[u8]| Decoder::from_bytes(file.to_vec(), &options);
    if Format::sniff(data) != Some(Format::Tiff) {
        return;
    }
    let Ok(first) = open(data).and_then(Decoder::decode) else { return };
    let pixels = first.image.pixels().unwrap();

    let mut decoder = open(data).unwrap();
    // A palette's rows are indices, which the whole image does not show.
    if matches!(pixels, Cow::Borrowed(_)) {
        let mut rows = vec![0xa5; pixels.bytes().len()];
        let band = 3 * rows.len() / pixels.layout().height as usize;
        rows.chunks_mut(band).for_each(|band| decoder.read_rows(band).unwrap());
        assert!(rows == pixels.bytes());
    }

    let mut file = Vec::new();
    encode(&first.image, Format::Tiff, &Default::default(), &mut file).unwrap();
    let second = open(&file).unwrap().decode().unwrap();
    assert!(second.image.pixels().unwrap().bytes() == pixels.bytes());
    assert!(second.findings.damage.is_empty());
});
