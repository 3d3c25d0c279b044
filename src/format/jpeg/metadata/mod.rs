//! A JPEG's application and comment segments, in and out.

mod trailer;

use super::head::put_segment;
use crate::error::Result;
use crate::format::decode::Header;
use crate::format::file_bytes::FileBytes;
use crate::format::leftovers::{CREDENTIALS_DROPPED, Leftovers};
use crate::format::notes::{MAX_METADATA, mentions};
use crate::format::{Findings, Worth};
use crate::image::metadata::exif::Exif;
use crate::image::metadata::ifd::{Directory, Value};
use crate::image::metadata::{Density, Metadata};
use std::collections::BTreeMap;
use std::io::Cursor;
use trailer::Announced;

/// The most that one segment holds.
const MAX_SEGMENT: usize = 65533;

/// A longer trailer is content whatever it holds.
const MAX_TRAILER: u64 = 64 << 20;

const COMMENT: u8 = 0xfe;
const PROFILE_PREFIX: &[u8] = b"ICC_PROFILE\0";
const XMP_PREFIX: &[u8] = b"http://ns.adobe.com/xap/1.0/\0";
const EXTENDED_XMP_PREFIX: &[u8] = b"http://ns.adobe.com/xmp/extension/\0";
const PHOTOSHOP_PREFIX: &[u8] = b"Photoshop 3.0\0";

/// A part of extended XMP starts with the digest of the whole, the length of the whole and its own offset.
const EXTENDED_XMP_HEAD: usize = 32 + 4 + 4;

/// What the segments so far have said.
#[derive(Default)]
pub(super) struct Segments {
    density: Option<Density>,
    exif: Option<Exif>,
    profile_parts: BTreeMap<u8, Vec<u8>>,
    notes: SegmentNotes,
    announced: Announced,
    /// The marker of the segments that go on with a preview, or with content credentials.
    continued: Option<u8>,
    unknown: Leftovers,
    findings: Findings,
}

#[derive(Default, PartialEq)]
struct SegmentNotes {
    xmp: Vec<Vec<u8>>,
    /// By their heads, which sort them.
    extended_xmp: BTreeMap<[u8; EXTENDED_XMP_HEAD], Vec<u8>>,
    photoshop: Vec<u8>,
    comments: Vec<Vec<u8>>,
    bytes: usize,
}

impl Segments {
    /// Takes an APPn or COM segment. The codec passes on all of them, those between scans too.
    pub fn take(&mut self, marker: u8, data: &[u8]) {
        let continued = self.continued.take();
        match (marker, data) {
            (0xe0, &[b'J', b'F', b'I', b'F', 0, _, _, unit, x0, x1, y0, y1, ..]) => {
                let unit = [Density::INCH, Density::CENTIMETRE].get(usize::from(unit).wrapping_sub(1)).copied();
                self.density = Density::new([[x0, x1], [y0, y1]].map(|count| u16::from_be_bytes(count).into()), unit);
            }
            // Later ones go on with the maker notes.
            (0xe1, [b'E', b'x', b'i', b'f', 0, _, block @ ..]) => {
                self.exif = self.exif.take().or_else(|| Exif::parse(block));
            }
            (0xe1, [b'F', b'L', b'I', b'R', 0, ..]) => self.findings.leave_behind("raw thermal data", Worth::Content),
            (0xe2, [b'M', b'P', b'F', 0, index @ ..]) => self.announced.kinds = later_kinds(index),
            (0xe2, _) if data.starts_with(PROFILE_PREFIX) => {
                if let [number, _, part @ ..] = &data[PROFILE_PREFIX.len()..] {
                    self.profile_parts.insert(*number, part.to_vec());
                }
            }
            (0xe2, _) if data.starts_with(b"urn:iso:std:iso:ts:21496") => self.announced.gain_map = true,
            (0xeb, [b'J', b'P', ..]) if mentions(&data[..data.len().min(64)], "c2pa") => {
                self.findings.note(CREDENTIALS_DROPPED);
                self.continued = Some(marker);
            }
            _ if self.notes.take(marker, data).is_some() => {}
            // Thumbnails and previews.
            (0xe0, [b'J', b'F', b'X', b'X', 0, ..]) | (0xe2, [b'F', b'P', b'X', b'R', 0, ..]) => {}
            _ if continued == Some(marker) || data.starts_with(b"\xff\xd8\xff") => self.continued = Some(marker),
            _ => self.unknown.count_unpadded(data),
        }
    }

    /// Hands over what came before the first scan.
    pub fn describe(&mut self, header: &mut Header) {
        const MAKE: u16 = 271;
        let is_from_camera = self.exif.as_ref().is_some_and(|exif| exif.0.0.contains_key(&MAKE));
        self.announced.camera_pixels = is_from_camera.then(|| header.layout.pixels());
        let parts = std::mem::take(&mut self.profile_parts);
        header.metadata.density = self.density;
        header.metadata.adopt_exif(self.exif.take());
        header.metadata.icc_profile = (!parts.is_empty()).then(|| parts.into_values().flatten().collect());
        std::mem::take(&mut self.notes).describe(header, &mut self.announced);
    }

    /// Reports what lies from `end_of_image`, the offset past the end marker, to the end of the file, and what the
    /// segments held that is not kept.
    pub fn account_for_trailer(
        &self,
        source: &mut FileBytes,
        end_of_image: u64,
        findings: &mut Findings,
    ) -> Result<()> {
        findings.add(&self.findings);
        if self.notes != SegmentNotes::default() || self.exif.is_some() || !self.profile_parts.is_empty() {
            findings.leave_behind("the notes between its scans", Worth::Metadata);
        }
        // Cameras fill segments of their own with maker notes.
        let are_maker_notes = self.announced.camera_pixels.is_some() && self.unknown.bytes() <= source.len() / 4;
        let mut leftovers = if are_maker_notes { Leftovers::default() } else { self.unknown.clone() };
        match source.len().saturating_sub(end_of_image) {
            0 => {}
            1..=MAX_TRAILER => {
                self.announced.account_for(&source.read_range(end_of_image..source.len())?, &mut leftovers, findings);
            }
            _ => leftovers.add_range(source, end_of_image..u64::MAX)?,
        }
        leftovers.report(source.len(), findings);
        Ok(())
    }
}

impl SegmentNotes {
    /// `None` if the segment is no note, or one too many.
    fn take(&mut self, marker: u8, data: &[u8]) -> Option<()> {
        // Extended XMP may hold pictures, which go.
        let bytes = Some(self.bytes + data.len() + 64).filter(|&bytes| bytes <= 4 * MAX_METADATA)?;
        match (marker, data.strip_prefix(XMP_PREFIX)) {
            (COMMENT, _) => self.comments.push(data.to_vec()),
            (0xe1, Some(packet)) => self.xmp.push(packet.to_vec()),
            (0xe1, None) => {
                let (head, part) = data.strip_prefix(EXTENDED_XMP_PREFIX)?.split_first_chunk()?;
                self.extended_xmp.insert(*head, part.to_vec());
            }
            (0xed, _) => self.photoshop.extend(data.strip_prefix(PHOTOSHOP_PREFIX)?),
            _ => return None,
        }
        self.bytes = bytes;
        Some(())
    }

    fn describe(self, header: &mut Header, announced: &mut Announced) {
        // A part that the packet does not name is left over from an earlier edit.
        let is_named = |digest: &[u8]| {
            str::from_utf8(digest).is_ok_and(|digest| self.xmp.first().is_some_and(|packet| mentions(packet, digest)))
        };
        let mut digests: Vec<&[u8]> = self.extended_xmp.keys().map(|head| &head[..32]).collect();
        digests.dedup();
        let digest = digests.iter().take(16).find(|digest| is_named(digest)).or(digests.first());
        let parts = self.extended_xmp.iter().filter(|(head, _)| Some(&&head[..32]) == digest);
        let extended: Vec<u8> = parts.flat_map(|(_, part)| part).copied().collect();

        self.xmp.iter().for_each(|packet| header.take_xmp(packet));
        if !extended.is_empty() {
            header.take_extended_xmp(&extended);
        }
        for packet in self.xmp.iter().chain([&extended]) {
            let says = |signs: &[&str]| signs.iter().any(|sign| mentions(packet, sign));
            announced.gain_map |= says(&["hdr-gain-map", "\"GainMap\"", ">GainMap<"]);
            announced.depth_map |= says(&["ns.google.com/photos/dd/", "Semantic=\"Depth\"", "Semantic>Depth<"]);
        }
        header.take_iptc(&self.photoshop);
        self.comments.iter().for_each(|comment| header.take_comment(comment));
    }
}

/// The kind of each image after the first in a multi-picture index.
fn later_kinds(index: &[u8]) -> Vec<u8> {
    const ENTRIES: u16 = 0xb002;
    let kind_at = if index.starts_with(b"MM") { 1 } else { 2 };
    let directory = Directory::read(&mut Cursor::new(index), |tag| tag == ENTRIES).unwrap_or_default();
    let Some(Value::Array { bytes, .. }) = directory.0.get(&ENTRIES) else { return Vec::new() };
    bytes.chunks_exact(16).skip(1).map(|entry| entry[kind_at]).collect()
}

/// The segments that follow a file's start marker, and a warning for each thing that is too large for them.
pub(super) fn segments(metadata: &Metadata) -> (Vec<u8>, Vec<String>) {
    let (mut bytes, mut warnings) = (Vec::new(), Vec::new());
    let mut add = |marker: u8, parts: &[&[u8]]| put_segment(&mut bytes, marker, parts);
    let unit = metadata.density.is_some_and(|density| !density.ratio_only);
    let counts = metadata.density.map_or([1.0; 2], Density::per_inch);
    let [x, y] = counts.map(|count| (count.round() as u16).max(1).to_be_bytes());
    add(0xe0, &[b"JFIF\0\x01\x02", &[unit.into()], &x, &y, &[0, 0]]);
    match metadata.exif.as_ref().and_then(Exif::to_bytes) {
        Some(exif) if exif.len() + 6 > MAX_SEGMENT => warnings.push("JPEG cannot hold so much EXIF: left out".into()),
        Some(exif) => add(0xe1, &[b"Exif\0\0", &exif]),
        None => {}
    }
    match metadata.xmp.as_ref().map(|xmp| xmp.split(MAX_SEGMENT - XMP_PREFIX.len())) {
        Some(Some((packet, rest))) => {
            add(0xe1, &[XMP_PREFIX, &packet]);
            let (digest, rest) = rest.unwrap_or_default();
            let step = MAX_SEGMENT - EXTENDED_XMP_PREFIX.len() - EXTENDED_XMP_HEAD;
            for (index, part) in rest.chunks(step).enumerate() {
                let [len, offset] = [rest.len(), index * step].map(|number| (number as u32).to_be_bytes());
                add(0xe1, &[EXTENDED_XMP_PREFIX, digest.as_bytes(), &len, &offset, part]);
            }
        }
        Some(None) => warnings.push("JPEG cannot hold so much malformed XMP: left out".into()),
        None => {}
    }
    let parts = metadata.icc_profile.as_deref().unwrap_or_default().chunks(MAX_SEGMENT - PROFILE_PREFIX.len() - 2);
    match u8::try_from(parts.len()) {
        Ok(count) => {
            parts.zip(1..=count).for_each(|(part, number)| add(0xe2, &[PROFILE_PREFIX, &[number, count], part]))
        }
        Err(_) => warnings.push("JPEG cannot hold so large an ICC profile: left out".into()),
    }
    let resources = metadata.iptc.as_ref().map(|iptc| iptc.to_resources()).unwrap_or_default();
    resources.chunks(MAX_SEGMENT - PHOTOSHOP_PREFIX.len()).for_each(|part| add(0xed, &[PHOTOSHOP_PREFIX, part]));
    metadata.comments.iter().flat_map(|comment| comment.chunks(MAX_SEGMENT)).for_each(|part| add(COMMENT, &[part]));
    (bytes, warnings)
}
