//! Kinds of image that we can name but not read.

use std::path::Path;

/// How many of a file's first bytes [`foreign_kind`] looks at.
pub(super) const FOREIGN_SNIFF_LEN: usize = 132;

pub(super) const CAMERA_RAW: &str = "camera raw";

const SIGNATURES: [(&[u8], &str); 23] = [
    (b"\xff\x0a", "JPEG XL"),
    (b"\0\0\0\x0cJXL ", "JPEG XL"),
    (b"\0\0\0\x0cjP  ", "JPEG 2000"),
    (b"\xff\x4f\xff\x51", "JPEG 2000"),
    (b"II\xbc\x01", "JPEG XR"),
    (b"FUJIFILMCCD-RAW", CAMERA_RAW),
    (b"II\x1a\0\0\0HEAPCCDR", CAMERA_RAW),
    (b"IIRO\x08\0", CAMERA_RAW),
    (b"IIRS\x08\0", CAMERA_RAW),
    (b"MMOR\0\0", CAMERA_RAW),
    (b"IIU\0", CAMERA_RAW),
    (b"\0MRM", CAMERA_RAW),
    (b"FOVb", CAMERA_RAW),
    (b"8BPS\0", "Photoshop"),
    (b"gimp xcf", "XCF"),
    (b"qoif", "QOI"),
    (b"DDS \x7c\0", "DDS"),
    (b"\xabKTX ", "KTX"),
    (b"#?RADIANCE", "Radiance HDR"),
    (b"#?RGBE", "Radiance HDR"),
    (b"SIMPLE  = ", "FITS"),
    (b"SDPX\0", "DPX"),
    (b"icns\0", "ICNS"),
];

const EXTENSIONS: [(&str, &str); 5] = [
    ("avif", "AVIF"),
    ("heic heif hif", "HEIC"),
    ("jxl", "JPEG XL"),
    ("jp2 j2k jpf jpx", "JPEG 2000"),
    ("3fr arw cr2 cr3 crw dcr dng erf iiq kdc mrw nef nrw orf pef raf rw2 rwl sr2 srf srw x3f", CAMERA_RAW),
];

/// The kind of a file that starts with these bytes. Camera raw in the shape of a TIFF takes more to tell.
pub fn foreign_kind(start: &[u8]) -> Option<&'static str> {
    match *start {
        [0, 0, 0, len, b'f', b't', b'y', b'p', ..] => {
            let brands = start.get(8..start.len().min(len.into()))?.as_chunks::<4>().0;
            let has = |wanted: &[&[u8; 4]]| brands.iter().any(|brand| wanted.contains(&brand));
            let kinds: [(&[_], _); 3] = [
                (&[b"crx "], CAMERA_RAW),
                (&[b"avif", b"avis"], "AVIF"),
                (&[b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1"], "HEIC"),
            ];
            kinds.into_iter().find(|(brands, _)| has(brands)).map(|(_, kind)| kind)
        }
        [0, 0, 1, 0, 1..=255, 0, _, _, _, 0 | 255, 0 | 1, 0, ..] => Some("ICO"),
        _ if start.get(128..132) == Some(b"DICM") => Some("DICOM"),
        _ => SIGNATURES.iter().find(|(signature, _)| start.starts_with(signature)).map(|(_, kind)| *kind),
    }
}

/// The kind that a path's extension names.
pub(super) fn foreign_kind_by_name(path: &Path) -> Option<&'static str> {
    let extension = path.extension()?;
    let is_among = |names: &str| names.split(' ').any(|name| extension.eq_ignore_ascii_case(name));
    EXTENSIONS.iter().find(|(names, _)| is_among(names)).map(|(_, kind)| *kind)
}
