//! Each band's output rows, written in turn.

use crate::error::Result;
use crate::format::{netpbm, png};
use crate::image::Layout;
use std::io::Write;

pub(super) struct Writer<'a> {
    pub out: &'a mut (dyn Write + Send),
    pub layout: Layout,
    /// Else the format is Netpbm.
    pub png: Option<png::Writer>,
}

impl Writer<'_> {
    /// Takes a band's `strips` if it has compressed them, else its `rows`.
    pub fn write(&mut self, rows: &[u8], strips: Option<&[png::Compressed]>) -> Result<()> {
        match (&mut self.png, strips) {
            (Some(png), Some(strips)) => png.write_strips(strips, self.out),
            (Some(png), None) => png.gather_rows(rows, self.out),
            (None, _) => netpbm::write_rows(self.layout, rows, self.out),
        }
    }

    pub fn finish(self) -> Result<()> {
        self.png.map_or(Ok(()), |png| png.finish(self.out))?;
        Ok(self.out.flush()?)
    }
}
