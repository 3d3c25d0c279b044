//! Netpbm as programs really write it.

use crate::*;

#[test]
fn odd_headers_give_the_right_pixels() {
    let cases: &[(&[u8], [f32; 2])] = &[
        (b"P5 2 1 255 ab", [97., 98.]),
        (b"P5#a\n2#b\n#c\n 1\t# d\r255#e\nab", [97., 98.]),
        (b"P5\n2 1\n255\n# late\nab", [97., 98.]),
        (b"P5\n2 1\n255 \nab", [97., 98.]),
        (b"P5\n2 1\n255 # note\nab", [97., 98.]),
        (b"P5\r\n2 1\r\n255\r\nab", [97., 98.]),
        (b"P5\r\n2 1\r\n255\r\nab\r\n", [97., 98.]),
        (b"P5\r\n2 1\r\n255\r\n#b\r\n", [35., 98.]),
        (b"P5\r\n2 1\r\n255\r\n\n\r", [10., 13.]),
        (b"P5\n2 1\n255\r\nab", [97., 98.]),
        (b"P5\r2 1\r255\r\nb", [10., 98.]),
        (b"P5\n2 1\n255\n\n ", [10., 32.]),
        (b"P5\n2 1\n255\n\nb\n", [10., 98.]),
        (b"P5 2 1 255 \nb\n", [10., 98.]),
        (b"P5\n2 1\n255\n#\n", [35., 10.]),
        (b"P5\n2 1\n1023\n\x01\x02\x03\xff", [258., 1023.]),
        (b"P2\r\n2 1\r\n15\r\n007 # between\r\n15", [7., 15.]),
        (b"P1\n2 1\n10", [0., 255.]),
        (b"P4\n2 1\n\x7f", [255., 0.]),
        (b"P7\r\n# c\r\nHEIGHT 1\r\nWIDTH 2\r\nDEPTH 1\r\nMAXVAL 255\r\nTUPLTYPE A B\r\nENDHDR\r\nab", [97., 98.]),
        (b"Pf\n1 2\n1.0\n\x3f\x80\0\0\x40\0\0\0", [2., 1.]),
        (b"Pf\n1 2\n-2.5\n\0\0\x80\x3f\0\0\0\x40", [2., 1.]),
    ];
    for (file, expected) in cases {
        let decoded = decode(file).unwrap_or_else(|error| panic!("{}: {error}", file.escape_ascii()));
        assert_eq!(levels(&decoded.image), expected, "{}", file.escape_ascii());
        assert!(!decoded.findings.has_later_images());
    }
}

#[test]
fn bad_files_are_refused_with_their_cause() {
    let cases: &[(&[u8], &str)] = &[
        (b"P5\n0 1\n255\n", "no pixels"),
        (b"P5\n-2 1\n255\nab", "width"),
        (b"P5\n2 1\n0\nab", "maxval 0"),
        (b"P5\n2 1\n65536\nabcd", "maxval 65536"),
        (b"P5\n2 1\n255xab", "white space"),
        (b"P5\n2 1\n15\n\x01\x10", "above the file's maxval"),
        (b"P5\n1 1\n1023\n\x04\0", "above the file's maxval"),
        (b"P2\n2 1\n255\n1 256", "above the file's maxval"),
        (b"P2\n2 1\n255\n1    ", "truncated"),
        (b"P1\n2 1\n12", "0 or 1"),
        (b"P5\n99999999999999999999999 1\n255\n", "--max-pixels"),
        (b"P7\nWIDTH 1\nHEIGHT 1\nMAXVAL 255\nENDHDR\na", "no DEPTH"),
        (b"P7\nWIDTH 1\nHEIGHT 1\nDEPTH 5\nMAXVAL 255\nENDHDR\nabcde", "5 channels"),
        (b"P7\nWIDTH 1\nHEIGHT 1\nDEPTH 4\nMAXVAL 255\nTUPLTYPE CMYK\nENDHDR\nabcd", "CMYK"),
        (b"P7\nWIDTH 1\nHEIGHT 1\nDEPTH 4\nMAXVAL 255\nTUPLTYPE\t CMYK\nENDHDR\nabcd", "CMYK"),
        (b"Pf\n1 1\nnan\nabcd", "scale"),
    ];
    for (file, cause) in cases {
        let error = decode(file).unwrap_err().to_string();
        assert!(error.contains(cause), "{}: {error}", file.escape_ascii());
    }
}

#[test]
fn files_are_written_back_byte_for_byte() {
    let files: [&[u8]; 4] = [
        b"P5\n2 1\n15\n\x01\x0f",
        b"P6\n1 1\n1023\n\0\x01\x02\x03\x03\xff",
        b"P4\n9 1\n\xa5\x80",
        b"Pf\n1 2\n-1.0\nabcdefgh",
    ];
    for file in files {
        let decoded = decode(file).unwrap();
        assert_eq!(encoded(&decoded.image, decoded.format), file);
    }
}

#[test]
fn wide_samples_with_a_small_maxval_are_written_as_bytes() {
    let image = from_levels(Layout { maxval: 100, ..Layout::new(2, 1, 1, Depth::U16) }, [1., 100.]);
    assert_eq!(encoded(&image, Format::Pgm), b"P5\n2 1\n100\n\x01\x64");
}

#[test]
fn a_second_image_is_reported() {
    for file in [&b"P5\n1 1\n255\naP5\n1 1\n255\nb"[..], b"P2 1 1 255 97\n\nP2 1 1 255 98\n"] {
        let decoded = decode(file).unwrap();
        assert_eq!(
            (levels(&decoded.image), decoded.findings.has_later_images(), decoded.findings.warnings(false).len()),
            (vec![97.], true, 1)
        );
    }
}
