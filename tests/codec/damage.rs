//! Files that end early, promise too much or are damaged.

use crate::*;
use texresample::Error;

fn sample(format: Format) -> Vec<u8> {
    encoded(&noise(Layout::new(19, 11, 3, Depth::U8)), format)
}

#[test]
fn a_file_cut_anywhere_is_an_error() {
    for format in Format::ALL {
        let file = sample(format);
        // These lack only their end marker.
        let whole = match format {
            Format::Jpeg => file.len() - 2,
            Format::Gif => file.len() - 1,
            _ => file.len(),
        };
        for len in 0..whole {
            assert!(decode(&file[..len]).is_err(), "{format} cut to {len} of {}", file.len());
        }
        let error = decode(&file[..file.len() * 9 / 10]).unwrap_err().to_string();
        assert!(error.contains("truncated"), "{format}: {error}");
    }
}

#[test]
fn a_jpeg_cut_short_and_closed_again_is_an_error() {
    let file = encoded(&coffee(), Format::Jpeg);
    assert!(decode(&[&file[..file.len() / 2], b"\xff\xd9"].concat()).is_err());
}

#[test]
fn harmless_extras_in_a_jpeg_are_passed_over() {
    let file = sample(Format::Jpeg);
    let tables = find(&file, b"\xff\xdb").unwrap();
    let padded = [&file[..tables], b"stray bytes", &file[tables..], b"trailer"].concat();
    assert_eq!(decode(&padded).unwrap().image, decode(&file).unwrap().image);
}

#[test]
fn max_pixels_bounds_every_format() {
    for format in Format::ALL {
        let open = |max_pixels| Decoder::from_bytes(sample(format), &DecodeOptions { max_pixels, auto_orient: true });
        assert!(open(19 * 11).is_ok());
        assert!(matches!(open(19 * 11 - 1), Err(Error::Limit(reason)) if reason.contains("--max-pixels")), "{format}");
    }
}

#[test]
fn a_header_that_promises_more_than_its_file_holds_is_refused_unread() {
    const SIDE: u16 = 40_000;
    let patched = |format, marker: &[u8], skip: usize, bytes: &[u8]| {
        let mut file = sample(format);
        let start = find(&file, marker).unwrap() + skip;
        file[start..start + bytes.len()].copy_from_slice(bytes);
        file
    };
    let long = u32::from(SIDE);
    let ihdr = [&long.to_be_bytes()[..], &long.to_be_bytes(), &[8, 2, 0, 0, 0]].concat();
    let mut tiff = sample(Format::Tiff);
    for tag in [256_u16, 257, 278] {
        let entry = find(&tiff, &[&tag.to_le_bytes()[..], b"\x04\0\x01\0\0\0"].concat()).unwrap();
        tiff[entry + 8..][..4].copy_from_slice(&long.to_le_bytes());
    }
    let files = [
        b"P6\n40000 40000\n255\nabc".to_vec(),
        b"P3\n40000 40000\n255\n1 2 3".to_vec(),
        b"P4\n40000 40000\nabc".to_vec(),
        b"PF\n40000 40000\n-1\nabcd".to_vec(),
        patched(Format::Png, b"\0\0\0\x0dIHDR", 0, &chunk(b"IHDR", &ihdr)),
        patched(Format::Jpeg, b"\xff\xc0", 5, &SIDE.to_be_bytes().repeat(2)),
        patched(Format::Bmp, b"BM", 18, &long.to_le_bytes().repeat(2)),
        patched(Format::Tga, b"\0", 12, &SIDE.to_le_bytes().repeat(2)),
        tiff,
    ];
    for file in files {
        let error = Decoder::from_bytes(file, &Default::default()).err().unwrap().to_string();
        assert!(error.contains("promises 40000x40000"), "{error}");
    }
}

#[test]
fn random_damage_never_makes_a_decoder_panic() {
    let mut next = random(7);
    for format in Format::ALL {
        let file = sample(format);
        for _ in 0..1500 {
            let mut damaged = file.clone();
            for reach in [file.len(), file.len().min(200)] {
                damaged[next() as usize % reach] = next() as u8;
            }
            let options = DecodeOptions { max_pixels: 1 << 16, auto_orient: true };
            if let Err(error) = Decoder::from_bytes(damaged, &options).and_then(Decoder::decode) {
                assert!(!error.to_string().contains("gave up"), "{format}");
            }
        }
    }
}
