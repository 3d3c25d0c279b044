//! The samples of an array, in whatever type and order they lie.

use crate::error::Result;
use crate::format::Findings;
use crate::format::decode::{Header, RowReader};
use crate::format::file_bytes::FileBytes;
use crate::format::leftovers::Leftovers;
use crate::image::{Depth, Layout, StoredDepth};
use crate::memory;
use std::io::Seek;

/// Samples that are converted at a time.
const PIECE: usize = 1 << 14;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct ArrayElement {
    pub depth: Depth,
    pub bytes: usize,
    pub is_big_endian: bool,
}

impl ArrayElement {
    pub fn header(self, layout: Layout) -> Header {
        let mut header = Header::from(layout);
        header.metadata.storage.depth = (self.bytes < self.depth.bytes()).then_some(StoredDepth::Half);
        header
    }

    /// From a sample in this machine's byte order.
    fn convert(self, stored: &[u8], sample: &mut [u8]) {
        use bytemuck::pod_read_unaligned as read;
        match (self.depth, self.bytes) {
            (Depth::F32, 2) => sample.copy_from_slice(&half::f16::from_bits(read(stored)).to_f32().to_ne_bytes()),
            (Depth::F32, 8) => sample.copy_from_slice(&(read::<f64>(stored) as f32).to_ne_bytes()),
            _ => sample.copy_from_slice(stored),
        }
    }
}

pub(super) struct ArrayReader {
    pub source: FileBytes,
    pub element: ArrayElement,
    /// If the file's order is not the image's: for each axis, the fastest first, its length and its step in the image.
    pub scattered: Option<[(usize, usize); 3]>,
    /// If bytes lie between the rows: the size of a row in memory, and how many follow it in the file.
    pub padding: Option<(usize, i64)>,
}

impl RowReader for ArrayReader {
    fn gives_bands(&self) -> bool {
        self.scattered.is_none()
    }

    fn read_rows(&mut self, rows: &mut [u8]) -> Result<()> {
        let Some((row_bytes, padding)) = self.padding else { return self.read_samples(rows) };
        for row in rows.chunks_mut(row_bytes) {
            self.read_samples(row)?;
            self.source.seek_relative(padding)?;
        }
        Ok(())
    }

    fn finish(&mut self, findings: &mut Findings) -> Result<()> {
        let (mut leftovers, end) = (Leftovers::default(), self.source.stream_position()?);
        leftovers.add_range(&mut self.source, end..u64::MAX)?;
        leftovers.report(self.source.len(), findings);
        Ok(())
    }
}

impl ArrayReader {
    fn read_samples(&mut self, rows: &mut [u8]) -> Result<()> {
        let (element, size) = (self.element, self.element.depth.bytes());
        let swaps = element.bytes > 1 && element.is_big_endian != cfg!(target_endian = "big");
        if self.scattered.is_none() && !swaps && size == element.bytes {
            return self.source.fill(rows);
        }
        let count = rows.len() / size;
        let [fast, middle, slow] = self.scattered.unwrap_or([(count, 1), (1, 0), (1, 0)]);
        let along = |(len, step): (usize, usize), start: usize| (0..len).map(move |index| start + index * step);
        let mut places = along(slow, 0).flat_map(|start| along(middle, start)).flat_map(|start| along(fast, start));
        let mut piece: Vec<u8> = memory::zeroed(PIECE.min(count) * element.bytes)?;
        for first in (0..count).step_by(PIECE) {
            let piece = &mut piece[..PIECE.min(count - first) * element.bytes];
            self.source.fill(piece)?;
            for (stored, place) in piece.chunks_exact_mut(element.bytes).zip(&mut places) {
                if swaps {
                    stored.reverse();
                }
                element.convert(stored, &mut rows[place * size..][..size]);
            }
        }
        Ok(())
    }
}
