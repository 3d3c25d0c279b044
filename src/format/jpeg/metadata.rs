//! A JPEG's application and comment segments, and what follows its image.

use crate::error::Result;
use crate::format::Findings;
use crate::format::decode::Header;
use crate::format::source::Source;
use crate::image::metadata::exif::Exif;
use crate::image::metadata::ifd::{Directory, Value};
use crate::image::metadata::{Density, Metadata};
use std::collections::BTreeMap;
use std::io::Cursor;

/// The most that one segment holds.
const MAX_SEGMENT: usize = 65533;
const PROFILE_PREFIX: &[u8] = b"ICC_PROFILE\0";

/// What the segments so far have said.
#[derive(Default)]
pub(super) struct Segments {
    density: Option<Density>,
    exif: Option<Exif>,
    profile_parts: BTreeMap<u8, Vec<u8>>,
    has_later_images: bool,
}

impl Segments {
    /// Takes an APPn or COM segment. The codec passes on all of them, those between scans too.
    pub fn take(&mut self, marker: u8, data: &[u8]) {
        match (marker, data) {
            (0xe0, &[b'J', b'F', b'I', b'F', 0, _, _, unit, x0, x1, y0, y1, ..]) => {
                let unit = [Density::INCH, Density::CENTIMETRE].get(usize::from(unit).wrapping_sub(1)).copied();
                self.density = Density::new([[x0, x1], [y0, y1]].map(|count| u16::from_be_bytes(count).into()), unit);
            }
            (0xe1, [b'E', b'x', b'i', b'f', 0, _, block @ ..]) if self.exif.is_none() => self.exif = Exif::parse(block),
            (0xe2, [b'M', b'P', b'F', 0, index @ ..]) => self.has_later_images = lists_later_images(index),
            (0xe2, _) => {
                if let Some([number, _, part @ ..]) = data.strip_prefix(PROFILE_PREFIX) {
                    self.profile_parts.insert(*number, part.to_vec());
                }
            }
            _ => {}
        }
    }

    /// Hands over what came before the first scan.
    pub fn describe(&mut self, header: &mut Header) {
        let parts = std::mem::take(&mut self.profile_parts);
        header.metadata.density = self.density;
        header.metadata.adopt_exif(self.exif.take());
        header.metadata.icc_profile = (!parts.is_empty()).then(|| parts.into_values().flatten().collect());
    }

    /// Reports what lies from `end_of_image`, the offset past the end marker, to the end of the file.
    pub fn account_for_trailer(&self, _source: &mut Source, _end_of_image: u64, findings: &mut Findings) -> Result<()> {
        findings.later_images(self.has_later_images);
        Ok(())
    }
}

/// Whether a multi-picture index lists more than this image and previews of it.
fn lists_later_images(index: &[u8]) -> bool {
    const ENTRIES: u16 = 0xb002;
    const PREVIEW: u8 = 1;
    let class_at = if index.starts_with(b"MM") { 1 } else { 2 };
    let directory = Directory::read(&mut Cursor::new(index), |tag| tag == ENTRIES).unwrap_or_default();
    matches!(directory.0.get(&ENTRIES), Some(Value::Array { bytes, .. })
        if bytes.chunks_exact(16).skip(1).any(|entry| entry[class_at] != PREVIEW))
}

/// The segments that follow a file's start marker, and a warning for each thing that is too large for them.
pub(super) fn segments(metadata: &Metadata) -> (Vec<u8>, Vec<String>) {
    let (mut bytes, mut warnings) = (Vec::new(), Vec::new());
    let mut add = |marker: u8, parts: &[&[u8]]| {
        let data = parts.concat();
        bytes.extend([&[0xff, marker][..], &(data.len() as u16 + 2).to_be_bytes(), &data].concat());
    };
    let unit = metadata.density.is_some_and(|density| !density.ratio_only);
    let counts = metadata.density.map_or([1.0; 2], Density::per_inch);
    let [x, y] = counts.map(|count| (count.round() as u16).max(1).to_be_bytes());
    add(0xe0, &[b"JFIF\0\x01\x02", &[unit.into()], &x, &y, &[0, 0]]);
    match metadata.exif.as_ref().and_then(Exif::to_bytes) {
        Some(exif) if exif.len() + 6 > MAX_SEGMENT => warnings.push("JPEG cannot hold so much EXIF: left out".into()),
        Some(exif) => add(0xe1, &[b"Exif\0\0", &exif]),
        None => {}
    }
    let parts = metadata.icc_profile.as_deref().unwrap_or_default().chunks(MAX_SEGMENT - PROFILE_PREFIX.len() - 2);
    match u8::try_from(parts.len()) {
        Ok(count) => {
            parts.zip(1..=count).for_each(|(part, number)| add(0xe2, &[PROFILE_PREFIX, &[number, count], part]))
        }
        Err(_) => warnings.push("JPEG cannot hold so large an ICC profile: left out".into()),
    }
    (bytes, warnings)
}
