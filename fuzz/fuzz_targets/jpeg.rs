//! Any bytes after a start marker give the same pixels, warnings or error on every SIMD level as on the reference.
//! The pixels then encode to the same file on all of them.
#![no_main]

use texresample::internal::Level;
use texresample::internal::format::jpeg::{decode_on, encode_on};
use texresample::internal::format::{DecodeOptions, Decoder, EncodeOptions, Subsampling};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let [choice, quality, rest @ ..] = data else { return };
    let file = [b"\xff\xd8", rest].concat();
    if Decoder::from_bytes(file.clone(), &DecodeOptions { max_pixels: 1 << 13, ..Default::default() }).is_err() {
        return;
    }
    let decode = |level| match decode_on(level, file.clone(), 1 << (choice % 4)) {
        Ok(decoded) => Ok((decoded.image.pixels().unwrap().into_owned(), decoded.findings.warnings(false))),
        Err(error) => Err(error.to_string()),
    };
    let expected = decode(None);
    assert!(!expected.as_ref().is_err_and(|error| error.contains("gave up")));
    assert!(Level::available().into_iter().all(|level| decode(Some(level)) == expected));

    let Ok((pixels, _)) = expected else { return };
    let Some(&subsampling) = [Subsampling::S444, Subsampling::S422, Subsampling::S420].get(usize::from(choice / 8))
    else {
        return;
    };
    let (quality, progressive) = (1 + quality % 100, choice & 4 != 0);
    let mut options = EncodeOptions::default();
    (options.quality, options.subsampling, options.progressive) = (quality, Some(subsampling), progressive);
    let file = encode_on(None, &pixels, &options).unwrap();
    assert!(Level::available().into_iter().all(|level| encode_on(Some(level), &pixels, &options).unwrap() == file));
    assert!(decode_on(None, file, 8).unwrap().findings.damage.is_empty());
});
