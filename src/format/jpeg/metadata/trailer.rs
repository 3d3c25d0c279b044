//! What follows a JPEG's image: previews, gain and depth maps, more pictures, a video, or a vendor's notes.

use crate::format::leftovers::{DEPTH_MAP_DROPPED, GAIN_MAP_DROPPED, Leftovers, VIDEO};
use crate::format::notes::mentions;
use crate::format::{Findings, Worth};
use std::ops::Range;

/// Kinds of image in a multi-picture index.
const PREVIEW: u8 = 1;
const FRAME: u8 = 2;
const PRIMARY: u8 = 3;
const GAIN_MAP: u8 = 5;

/// No phone appends more pictures or blocks. The bound keeps a search among false starts short.
const MAX_PARTS: usize = 64;

/// The longest block of Samsung's that is taken for a note, such as the time zone or the steps of an edit.
const MAX_VENDOR_NOTE: usize = 8 << 10;

/// What the first image's segments say of those that follow.
#[derive(Default)]
pub(super) struct Announced {
    /// The kind of each later image in the multi-picture index.
    pub kinds: Vec<u8>,
    pub gain_map: bool,
    /// A depth map, which comes with a confidence map and the picture before it was blurred.
    pub depth_map: bool,
    /// The first image's pixels, if a camera made it. Cameras append previews unannounced.
    pub camera_pixels: Option<u64>,
}

impl Announced {
    pub fn account_for(&self, trailer: &[u8], leftovers: &mut Leftovers, findings: &mut Findings) {
        let (mut start, mut images) = (0, ImageTally::default());
        for block in samsung_blocks(trailer, findings).into_iter().chain(Some(trailer.len()..trailer.len())) {
            self.account_for_images(&trailer[start..block.start.max(start)], &mut images, leftovers, findings);
            start = block.end.max(start);
        }
    }

    fn account_for_images(&self, mut rest: &[u8], images: &mut ImageTally, left: &mut Leftovers, found: &mut Findings) {
        while images.tried < MAX_PARTS
            && let Some(start) = self.next_image(rest)
        {
            images.tried += 1;
            let (before, from) = rest.split_at(start);
            let Some(image) = AppendedImage::parse(from) else {
                left.add(&rest[..start + 3]);
                rest = &from[3..];
                continue;
            };
            left.add(before);
            self.report(&image, images, found);
            rest = &from[image.len..];
        }
        left.add(rest);
    }

    fn next_image(&self, bytes: &[u8]) -> Option<usize> {
        /// Past this many bytes that are no padding, the file holds content whatever follows.
        const REACH: usize = 64 << 10;
        let padding = bytes.iter().take_while(|&&byte| byte == 0 || byte == 0xff).count();
        bytes.windows(4).take(padding + REACH).position(|start| match start {
            [0xff, 0xd8, 0xff, 0xc0..=0xfe] => true,
            _ => self.depth_map && start == b"\x89PNG",
        })
    }

    fn report(&self, image: &AppendedImage, images: &mut ImageTally, findings: &mut Findings) {
        let kind = self.kinds.get(images.found).copied();
        images.found += 1;
        let says = |signs: &[&str]| signs.iter().any(|sign| mentions(image.head, sign));
        let is_gain_map = says(&["hdr-gain-map", "HDRGainMap", "hdrgainmap", "urn:iso:std:iso:ts:21496"]);
        let is_depth_map = says(&["ns.apple.com/pixeldatainfo", "ns.apple.com/depthData", "photos/1.0/depthmap"]);
        match kind {
            Some(PREVIEW) => {}
            Some(FRAME | PRIMARY) => findings.later_images(true),
            _ if !images.has_gain_map && (kind == Some(GAIN_MAP) || is_gain_map || self.gain_map && !is_depth_map) => {
                images.has_gain_map = true;
                findings.note(GAIN_MAP_DROPPED);
            }
            _ if is_depth_map || self.depth_map => findings.note(DEPTH_MAP_DROPPED),
            None if self.camera_pixels.is_some_and(|pixels| 2 * image.pixels <= pixels) => {}
            _ => findings.later_images(true),
        }
    }
}

#[derive(Default)]
struct ImageTally {
    tried: usize,
    found: usize,
    has_gain_map: bool,
}

struct AppendedImage<'a> {
    len: usize,
    pixels: u64,
    /// All before the first scan.
    head: &'a [u8],
}

impl<'a> AppendedImage<'a> {
    /// The JPEG or PNG with which `bytes` start, if it is whole.
    fn parse(bytes: &'a [u8]) -> Option<Self> {
        let number = |at: usize| bytes.get(at..)?.first_chunk().map(|&pair| usize::from(u16::from_be_bytes(pair)));
        if bytes[0] != 0xff {
            let len = memchr::memmem::find(bytes, b"IEND\xae\x42\x60\x82")? + 8;
            return Some(Self { len, pixels: 0, head: &[] });
        }
        let (mut at, mut pixels, mut head) = (2, None, None);
        loop {
            at += memchr::memchr(0xff, bytes.get(at..)?)? + 1;
            match *bytes.get(at)? {
                0 | 1 | 0xd0..=0xd7 | 0xff => continue,
                0xd9 => return Some(Self { len: at + 1, pixels: pixels?, head: head? }),
                0xd8 | ..0xc0 => return None,
                0xc0..=0xc3 | 0xc9..=0xcb => pixels = Some((number(at + 4)? * number(at + 6)?) as u64),
                0xda => head = head.or(Some(&bytes[..at])),
                _ => {}
            }
            at += 1 + number(at + 1)?;
        }
    }
}

/// Reports the blocks of Samsung's trailer that are small or known by their names, and returns where they lie, in order.
fn samsung_blocks(trailer: &[u8], findings: &mut Findings) -> Vec<Range<usize>> {
    let word = |at: usize| trailer.get(at..)?.first_chunk().map(|&word| u32::from_le_bytes(word) as usize);
    let directory = || {
        let end = trailer.strip_suffix(b"SEFT")?.len().checked_sub(4)?;
        end.checked_sub(word(end)?).filter(|&start| trailer[start..].starts_with(b"SEFH"))
    };
    let Some(directory) = directory() else { return Vec::new() };
    let known_block = |index: usize| {
        let entry = directory + 12 + 12 * index;
        let start = directory.checked_sub(word(entry + 4)?)?;
        let block = trailer[start..directory].get(..word(entry + 8)?)?;
        let name = block.get(8..)?.get(..word(start + 4)?.min(64))?;
        if name.starts_with(b"MotionPhoto_Data") {
            findings.leave_behind(VIDEO, Worth::Content);
        } else if name.starts_with(b"SoundShot") {
            findings.leave_behind("a sound recording", Worth::Content);
        } else if name.starts_with(b"DualShot") || mentions(name, "Depth") {
            findings.note(DEPTH_MAP_DROPPED);
        } else if block.len() > MAX_VENDOR_NOTE || mentions(block, "ftyp") {
            return None;
        }
        Some(start..start + block.len())
    };
    let mut blocks: Vec<_> = (0..word(directory + 8).unwrap_or(0).min(MAX_PARTS)).filter_map(known_block).collect();
    blocks.sort_by_key(|block| block.start);
    blocks
}
