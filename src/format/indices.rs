//! Indices past the end of a palette, which stand for black.

use super::Findings;
use super::cuda::{CodecCost, GpuSource};
use super::decode::RowReader;
use crate::error::Result;
use crate::image::Palette;

pub(super) fn report_overrun(largest: u8, colors: usize, findings: &mut Findings) {
    if usize::from(largest) >= colors {
        findings.damaged(format!("index {largest} is past the palette of {colors} colours: such pixels are black"));
    }
}

/// A reader of indices that also reports those past `palette`.
pub(super) fn checked(body: impl RowReader + 'static, palette: Option<&Palette>) -> Box<dyn RowReader> {
    match palette.map(|palette| palette.colors.len()) {
        Some(colors @ ..256) => Box::new(CheckedIndices { body, colors, largest: 0 }),
        _ => Box::new(body),
    }
}

struct CheckedIndices<R> {
    body: R,
    colors: usize,
    largest: u8,
}

impl<R: RowReader> RowReader for CheckedIndices<R> {
    fn gives_bands(&self) -> bool {
        self.body.gives_bands()
    }

    fn read_rows(&mut self, rows: &mut [u8]) -> Result<()> {
        self.body.read_rows(rows)?;
        self.largest = rows.iter().copied().fold(self.largest, u8::max);
        Ok(())
    }

    fn working_bytes(&self) -> u64 {
        self.body.working_bytes()
    }

    fn gpu_cost(&self) -> Option<CodecCost> {
        self.body.gpu_cost()
    }

    /// The GPU doubts a file with such an index.
    fn gpu_source(&mut self) -> Result<Option<GpuSource<'_>>> {
        self.body.gpu_source()
    }

    fn skip_rows(&mut self, coded_end: u64) -> Result<()> {
        self.body.skip_rows(coded_end)
    }

    fn finish(&mut self, findings: &mut Findings) -> Result<()> {
        report_overrun(self.largest, self.colors, findings);
        self.body.finish(findings)
    }
}

impl Palette {
    /// Adds black until `index` has a colour.
    pub(super) fn pad_to_hold(&mut self, index: u8) {
        self.colors.resize(self.colors.len().max(usize::from(index) + 1), [0, 0, 0, 255]);
    }
}
