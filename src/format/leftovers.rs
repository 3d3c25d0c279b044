//! The bytes of a file that are neither its picture nor known metadata, and whether they count as content.

use super::file_bytes::FileBytes;
use super::{Findings, Worth};
use crate::error::Result;
use std::io::{Seek, SeekFrom};
use std::ops::Range;

/// More unknown bytes than this are content in a file of any size.
pub(super) const ALWAYS_LARGE: u64 = 32 << 10;

/// From here on they are content if they are over an eighth of the file.
const NEVER_LARGE: u64 = 2 << 10;

pub(super) const GAIN_MAP_DROPPED: &str = "its HDR gain map is dropped";
pub(super) const DEPTH_MAP_DROPPED: &str = "its depth map is dropped";
pub(super) const CREDENTIALS_DROPPED: &str = "its content credentials, which hold for the original only, are dropped";

pub(super) const VIDEO: &str = "an appended video";

/// What is content however small, by how it starts.
const SIGNATURES: [(&[u8], &str); 10] = [
    (b"\x1a\x45\xdf\xa3", VIDEO),
    (b"RIFF", "an appended picture, sound or video"),
    (b"PK\x03\x04", "an appended archive"),
    (b"Rar!", "an appended archive"),
    (b"7z\xbc\xaf", "an appended archive"),
    (b"\x1f\x8b\x08", "an appended archive"),
    (b"%PDF", "an appended document"),
    (b"\x89PNG", "an appended picture"),
    (b"\xff\xd8\xff", "an appended picture"),
    (b"GIF8", "an appended picture"),
];

#[derive(Clone, Debug, Default)]
pub(super) struct Leftovers {
    bytes: u64,
    recognised: Option<&'static str>,
    /// A gap between known parts that is no longer than this does not count.
    slack: u64,
}

fn is_padding(byte: &u8) -> bool {
    matches!(byte, 0 | 0xff | b' ' | b'\n' | b'\r')
}

impl Leftovers {
    pub fn with_slack(slack: u64) -> Self {
        Self { slack, ..Self::default() }
    }

    /// Counts bytes unseen.
    pub fn count(&mut self, len: u64) {
        self.bytes = self.bytes.saturating_add(len);
    }

    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// Counts a part, less the padding at its ends.
    pub fn count_unpadded(&mut self, part: &[u8]) {
        let len = part.iter().rposition(|byte| !is_padding(byte)).map_or(0, |last| last + 1);
        self.count(part[..len].iter().skip_while(|byte| is_padding(byte)).count() as u64);
    }

    /// Counts a part, and looks for a video, an archive or the like in it.
    pub fn add(&mut self, part: &[u8]) {
        let Some(first) = part.iter().position(|byte| !is_padding(byte)) else { return };
        self.count_unpadded(part);
        // A JPEG starts with a byte that may also pad.
        let starts_with =
            |start: &[u8]| [first, first.saturating_sub(1)].iter().any(|&at| part[at..].starts_with(start));
        // An MP4 file starts with a short box of this name, which vendors put behind headers of their own.
        let has_video = || part.windows(8).any(|start| matches!(start, [0, 0, 0, 8..=255, b'f', b't', b'y', b'p']));
        let signed = || SIGNATURES.iter().find(|(start, _)| starts_with(start)).map(|(_, kind)| *kind);
        self.recognised = self.recognised.or_else(signed).or_else(|| has_video().then_some(VIDEO));
    }

    /// Counts a part of the file, reading no more than it takes to judge it. The file's position stays.
    pub fn add_range(&mut self, source: &mut FileBytes, range: Range<u64>) -> Result<()> {
        const PIECE: u64 = 64 << 10;
        let (mut next, end) = (range.start, range.end.min(source.len()));
        if next >= end {
            return Ok(());
        }
        let position = source.stream_position()?;
        while next < end && self.bytes <= ALWAYS_LARGE {
            let piece = source.read_range(next..end.min(next + PIECE))?;
            self.add(&piece);
            next += piece.len() as u64;
        }
        self.count(end - next);
        source.seek(SeekFrom::Start(position))?;
        Ok(())
    }

    /// Counts all of the file that lies outside the `known` parts.
    pub fn add_all_but(&mut self, source: &mut FileBytes, known: &mut [Range<u64>]) -> Result<()> {
        known.sort_by_key(|part| part.start);
        let (len, mut next) = (source.len(), 0);
        for part in known.iter().chain([&(len..len)]) {
            if part.start.min(len).saturating_sub(next) > self.slack {
                self.add_range(source, next..part.start)?;
            }
            next = next.max(part.end);
        }
        Ok(())
    }

    pub fn report(self, file_len: u64, findings: &mut Findings) {
        if let Some(kind) = self.recognised {
            findings.leave_behind(kind, Worth::Content);
        } else if self.bytes > (file_len / 8).clamp(NEVER_LARGE, ALWAYS_LARGE) {
            findings.leave_behind("a large part that is neither the picture nor known metadata", Worth::Content);
        }
    }
}
