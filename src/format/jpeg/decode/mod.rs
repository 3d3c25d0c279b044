//! From coded data to pixels. `reference` defines the result, and `simd` matches it.
//!
//! The arithmetic is libjpeg-turbo's. Coefficients that no picture gives have a result too, the same on every device:
//! they and their products with the steps wrap in 16 bits, the transforms' sums wrap in 32 bits, and each pass's
//! results saturate, the first in 16 bits and the second in 8.

mod reference;
mod scans;
mod simd;
mod smooth;

pub(super) use reference::{decode as decode_by_reference, working_bytes as reference_working_bytes};
pub(super) use scans::ScanSequence;
pub(super) use simd::{BandDecoder, working_bytes};

use super::frame::JpegHeader;
use super::parse::SegmentListener;
use crate::error::Result;
use crate::format::file_bytes::FileBytes;

/// A file, at the coded data of the current one of its `scans`.
pub(super) struct ScanInput<'a> {
    pub header: &'a JpegHeader,
    pub scans: &'a mut ScanSequence,
    pub source: &'a mut FileBytes,
    pub listener: SegmentListener<'a>,
}

impl ScanInput<'_> {
    fn next_scan(&mut self) -> Result<bool> {
        self.scans.advance(self.header, self.source, self.listener)
    }
}
