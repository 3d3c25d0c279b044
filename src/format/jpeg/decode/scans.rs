//! A file's scans in turn, and what counts as damage. The reference and the tuned decoder judge by the same rules.

use crate::error::{Error, Result};
use crate::format::file_bytes::FileBytes;
use crate::format::jpeg::frame::{JpegHeader, JpegTables, ScanHeader};
use crate::format::jpeg::parse::{Landmark, SegmentListener, SegmentParser};
use crate::format::jpeg::tables::Quantiser;
use crate::format::jpeg::{broken, marker};
use crate::format::{Findings, truncated};
use std::io::Seek;

#[derive(Clone, Copy, Debug)]
pub(super) enum BlockFault {
    UnknownCode,
    /// A coefficient outside the scan's band, or a refinement of more than one bit.
    Misplaced,
}

impl From<BlockFault> for Error {
    fn from(fault: BlockFault) -> Self {
        broken(match fault {
            BlockFault::UnknownCode => "a scan holds a code that is not in its Huffman table",
            BlockFault::Misplaced => "a scan holds a coefficient that has no place in its block",
        })
    }
}

/// What ends a run of coded bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum CodedEnd {
    Marker(u8),
    EndOfFile,
}

impl CodedEnd {
    /// The error for blocks that need more bits than came before this.
    pub fn too_soon(self) -> Error {
        if self == Self::EndOfFile { truncated() } else { broken("a scan ends before its last block") }
    }

    /// Checks that this is the marker that follows `earlier` others in its scan.
    pub fn check_restart(self, earlier: usize) -> Result<()> {
        match self {
            Self::Marker(marker) if marker == marker::FIRST_RESTART + (earlier % 8) as u8 => Ok(()),
            Self::Marker(marker::FIRST_RESTART..=marker::LAST_RESTART) => {
                Err(broken("a restart marker is out of order"))
            }
            _ => Err(self.too_soon()),
        }
    }
}

/// Whether a byte after the last block may be a writer's padding.
pub(super) fn is_padding(byte: u8) -> bool {
    matches!(byte, 0 | 0xff)
}

pub(in crate::format::jpeg) struct ScanSequence {
    parser: SegmentParser,
    pub(super) scan: ScanHeader,
    /// Each component's table, as it was at its first scan.
    pub(super) quantisers: [Quantiser; 4],
    /// For each component and coefficient, the lowest bit that scans have given.
    pub(super) low_bits: Vec<[Option<u8>; 64]>,
    has_spare_bytes: bool,
    has_ended: bool,
}

impl ScanSequence {
    pub fn new(header: &JpegHeader) -> Result<Self> {
        let mut scans = Self {
            parser: SegmentParser::after(header),
            scan: header.scan.clone(),
            quantisers: [[0; 64]; 4],
            low_bits: vec![[None; 64]; header.frame.components.len()],
            has_spare_bytes: false,
            has_ended: false,
        };
        scans.admit(header)?;
        Ok(scans)
    }

    pub(super) fn tables(&self) -> &JpegTables {
        &self.parser.tables
    }

    /// Each scan must give bits that none has given, which also bounds their number.
    fn admit(&mut self, header: &JpegHeader) -> Result<()> {
        let ScanHeader { ref components, band: [first, last], refines, low_bit } = self.scan;
        for index in components.iter().map(|component| component.index) {
            let low_bits = &mut self.low_bits[index];
            let follows = low_bits[first..=last].iter().all(|&earlier| earlier == refines.then_some(low_bit + 1));
            if !follows || first > 0 && low_bits[0].is_none() {
                return Err(broken("its scans are out of order"));
            }
            if low_bits[0].is_none() {
                let table = self.parser.tables.quantisers[header.frame.components[index].quantiser];
                self.quantisers[index] = table.expect("the parser has checked");
            }
            low_bits[first..=last].fill(Some(low_bit));
        }
        Ok(())
    }

    fn is_complete(&self) -> bool {
        self.low_bits.as_flattened().iter().all(|&low_bit| low_bit == Some(0))
    }

    /// Takes the count of the bytes, other than padding, between a block and the `end` that should have followed it.
    pub(super) fn found_spare_bytes(&mut self, count: usize, end: CodedEnd) {
        let replaced_end_marker = if end == CodedEnd::EndOfFile { 2 } else { 0 };
        self.has_spare_bytes |= count > replaced_end_marker;
    }

    /// Goes from the end of a scan to the next one's coded data, if the image has another.
    pub(super) fn advance(
        &mut self,
        header: &JpegHeader,
        source: &mut FileBytes,
        listener: SegmentListener,
    ) -> Result<bool> {
        if self.is_complete() {
            return Ok(false);
        }
        match self.parser.walk(source, listener)? {
            Landmark::Scan(data) => {
                self.scan = self.parser.scan(&data)?;
                self.admit(header)?;
            }
            Landmark::EndOfImage if self.low_bits.iter().all(|low_bits| low_bits[0].is_some()) => self.has_ended = true,
            Landmark::EndOfImage => return Err(broken("a component has no scan")),
            Landmark::NoEndMarker => return Err(truncated()),
        }
        Ok(!self.has_ended)
    }

    /// Reads on from the last scan. Returns the offset at which the image ends.
    pub fn finish(
        &mut self,
        source: &mut FileBytes,
        listener: SegmentListener,
        findings: &mut Findings,
    ) -> Result<u64> {
        if self.has_spare_bytes {
            findings.damaged("a JPEG scan holds more data than its blocks take, so part of the picture may be wrong");
        }
        if !self.is_complete() {
            findings.damaged("the JPEG's last scans are missing, so the picture lacks detail");
        }
        let scans_end = source.stream_position()?;
        while !self.has_ended {
            match self.parser.walk(source, listener) {
                Ok(Landmark::EndOfImage) => self.has_ended = true,
                Ok(Landmark::Scan(_)) => findings.damaged("the JPEG has more scans than its picture takes"),
                Ok(Landmark::NoEndMarker) | Err(Error::InvalidImage(_)) => {
                    findings.note("the JPEG's end marker is missing, but its picture is whole");
                    return Ok(scans_end);
                }
                Err(error) => return Err(error),
            }
        }
        Ok(source.stream_position()?)
    }
}
