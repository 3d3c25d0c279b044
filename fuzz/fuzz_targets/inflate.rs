//! Any bytes, as the end of a PNG's deflate stream, give what zlib-rs gives.
#![no_main]

use texresample::internal::format::{DecodeOptions, Decoder};
use zlib_rs::{Inflate, InflateFlush, Status};

/// A stored block fills the window first, since the fast loop starts only then.
const STORED: usize = 32_700;
const MOST: usize = 1 << 18;

fn chunk(name: &[u8; 4], data: &[u8]) -> Vec<u8> {
    let body = [name, data].concat();
    [&(data.len() as u32).to_be_bytes()[..], &body, &crc32fast::hash(&body).to_be_bytes()].concat()
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let mut stream = [&[0x78, 1, 0][..], &(STORED as u16).to_le_bytes(), &(!(STORED as u16)).to_le_bytes()].concat();
    stream.extend((0..STORED).map(|index| (index * index / 7) as u8).chain(data.iter().copied()));
    let (mut zlib, mut expected) = (Inflate::new(false, 15), vec![0; MOST]);
    let is_sound = zlib.decompress(&stream[2..], &mut expected, InflateFlush::NoFlush) == Ok(Status::StreamEnd);
    let len = zlib.total_out() as usize;

    let header = [&(len as u32 - 1).to_be_bytes()[..], &[0, 0, 0, 1, 8, 0, 0, 0, 0]].concat();
    let chunks = [chunk(b"IHDR", &header), chunk(b"IDAT", &stream), chunk(b"IEND", &[])].concat();
    let file = [&b"\x89PNG\r\n\x1a\n"[..], &chunks].concat();
    match Decoder::from_bytes(file, &DecodeOptions::default()).and_then(Decoder::decode) {
        Ok(decoded) => {
            assert!(is_sound || len == MOST);
            assert!(decoded.image.pixels().unwrap().bytes() == &expected[1..len]);
        }
        Err(error) => assert!(!is_sound, "{error}"),
    }
});
