//! A look at a BMP's indices for the faults that the `image` crate fills with black and passes over.

use super::stride;
use crate::error::Result;
use crate::format::file_bytes::FileBytes;
use crate::format::indices::report_overrun;
use crate::format::{Findings, unpack_bits};
use std::io::{Seek, SeekFrom};

/// How the pixels are stored.
#[derive(Clone, Copy)]
pub(super) struct BmpStorage {
    pub size: [u32; 2],
    pub bits: u32,
    pub has_runs: bool,
    /// The size of the palette.
    pub colors: u32,
    pub start: u64,
}

impl BmpStorage {
    /// Reports the faults, and returns where the pixels end.
    pub fn survey(self, source: &mut FileBytes, findings: &mut Findings) -> Result<u64> {
        let ([width, height], stride) = (self.size, stride(self.size[0], self.bits));
        source.seek(SeekFrom::Start(self.start))?;
        if self.has_runs {
            let largest = self.survey_runs(source, findings)?;
            report_overrun(largest, self.colors as usize, findings);
            return Ok(source.stream_position()?);
        }
        if self.bits <= 8 && self.colors < 1 << self.bits {
            let (mut row, mut largest) = (vec![0; stride as usize], 0);
            for _ in 0..height {
                source.fill(&mut row)?;
                largest = self.largest(&row, width).max(largest);
            }
            report_overrun(largest, self.colors as usize, findings);
        }
        Ok(self.start + stride * u64::from(height))
    }

    fn largest(self, packed: &[u8], count: u32) -> u8 {
        unpack_bits(packed, self.bits as u8).take(count as usize).fold(0, u8::max)
    }

    /// Returns the largest index.
    fn survey_runs(self, source: &mut FileBytes, findings: &mut Findings) -> Result<u8> {
        let [width, height] = self.size;
        let (mut x, mut y, mut given, mut largest) = (0_u32, 0, 0, 0);
        while y < height {
            let mut packed = [0; 256];
            let (count, packed) = match source.array()? {
                [0, 0] => {
                    (x, y) = (0, y + 1);
                    continue;
                }
                [0, 1] => break,
                [0, 2] => {
                    let [across, down] = source.array()?.map(u32::from);
                    (x, y) = (x.saturating_add(across), y + down);
                    continue;
                }
                [0, count] => {
                    let packed = &mut packed[..(usize::from(count) * self.bits as usize).div_ceil(16) * 2];
                    source.fill(packed)?;
                    (u32::from(count), &*packed)
                }
                [count, indices] => (count.into(), &[indices][..]),
            };
            let shown = count.min(width.saturating_sub(x));
            (x, given) = (x.saturating_add(count), given + u64::from(shown));
            largest = self.largest(packed, shown).max(largest);
            // Some programs code a row's padding too.
            if x > width.next_multiple_of(32 / self.bits) {
                findings.damaged("a run in the BMP goes past the end of its row");
            }
        }
        if y + u32::from(x >= width) < height {
            findings.damaged("the BMP's runs end before its image is full: the rest is black");
        } else if given < u64::from(width) * u64::from(height) {
            findings.note("the BMP's runs skip some pixels: they are black");
        }
        Ok(largest)
    }
}
