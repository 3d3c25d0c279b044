//! Taking XMP, IPTC and comments from any container, and reporting what could not be kept of them.

use super::decode::Header;
use super::{Worth, leftovers};
use crate::image::metadata::iptc::Unkept;
use crate::image::metadata::xmp::{Excised, Xmp};

/// The largest profile or note that is kept.
pub(super) const MAX_METADATA: usize = 16 << 20;

impl Header {
    pub fn take_xmp(&mut self, packet: &[u8]) {
        let mut excised = Excised::default();
        match (Xmp::parse(packet, &mut excised), &self.metadata.xmp) {
            (Some(xmp), Some(first)) if xmp != *first => {
                self.findings.leave_behind("its second XMP packet", Worth::Metadata);
            }
            (Some(xmp), _) => self.metadata.xmp = Some(xmp),
            (None, _) => self.findings.leave_behind("its malformed XMP", Worth::Metadata),
        }
        self.report_excised(excised);
    }

    /// Takes the rest of a packet that one JPEG segment could not hold.
    pub fn take_extended_xmp(&mut self, packet: &[u8]) {
        let mut excised = Excised::default();
        if self.metadata.xmp.as_mut().and_then(|xmp| xmp.extend(packet, &mut excised)).is_none() {
            self.findings.leave_behind("its malformed XMP", Worth::Metadata);
        }
        self.report_excised(excised);
    }

    fn report_excised(&mut self, excised: Excised) {
        if excised.depth_map {
            self.findings.note(leftovers::DEPTH_MAP_DROPPED);
        }
        if excised.second_picture {
            self.findings.note("the picture embedded in its XMP is dropped");
        }
        if excised.sound {
            self.findings.leave_behind("a sound recording", Worth::Content);
        }
    }

    /// Takes IPTC's datasets, bare or wrapped in Photoshop resources.
    pub fn take_iptc(&mut self, block: &[u8]) {
        let (mut iptc, mut unkept) = (self.metadata.iptc.take().unwrap_or_default(), Unkept::default());
        let is_bare = block.first().is_some_and(|byte| !byte.is_ascii_alphanumeric());
        if if is_bare { iptc.take_records(block) } else { iptc.take_resources(block, &mut unkept) }.is_none() {
            self.findings.leave_behind("part of its IPTC, which is malformed", Worth::Metadata);
        }
        if unkept.paths {
            self.findings.leave_behind("its Photoshop paths", Worth::Metadata);
        }
        if unkept.unknown_bytes > leftovers::ALWAYS_LARGE {
            self.findings.leave_behind("its unknown Photoshop resources", Worth::Content);
        }
        self.metadata.iptc = Some(iptc).filter(|iptc| !iptc.is_empty());
    }

    /// Takes a comment, unless it is blank or a thumbnail.
    pub fn take_comment(&mut self, comment: &[u8]) {
        let is_blank = comment.iter().all(|&byte| byte <= b' ');
        if !is_blank && !is_picture(comment) {
            self.metadata.comments.push(comment.to_vec());
        }
    }
}

/// Whether a note is a picture, as it is or in Base64.
pub(super) fn is_picture(note: &[u8]) -> bool {
    note.starts_with(b"\xff\xd8\xff")
        || note.starts_with(b"\x89PNG")
        || crate::image::metadata::holds_encoded_picture(&String::from_utf8_lossy(note))
}

pub(super) fn mentions(bytes: &[u8], word: &str) -> bool {
    memchr::memmem::find(bytes, word.as_bytes()).is_some()
}
