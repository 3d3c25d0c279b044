//! Each band's source rows, decoded in turn.

use super::bands::Band;
use crate::backend::cpu::Rows;
use crate::error::Result;
use crate::format::decode::RowReader;
use crate::image::{Layout, Raster};
use crate::memory::Growing;

pub(super) enum Held<'a> {
    /// The rows that the next band shares with the last.
    Shared(Vec<u8>),
    /// All rows so far.
    All(Growing<'a>),
}

pub(super) struct Reader<'a> {
    pub body: &'a mut dyn RowReader,
    pub layout: Layout,
    pub held: Held<'a>,
}

impl<'a> Reader<'a> {
    /// The source of `band`, which follows the last one asked for. It may be put in `buffer`.
    pub fn read<'b>(&mut self, band: &Band, next: Option<&Band>, buffer: &'b mut Option<Raster>) -> Result<Rows<'b>>
    where
        'a: 'b,
    {
        let (row_bytes, top) = (self.layout.row_bytes(), band.source.start);
        match &mut self.held {
            Held::All(rows) => {
                let bytes = rows.grow_to(band.source.end as usize * row_bytes, |new| self.body.read_rows(new))?;
                Ok(Rows { top: 0, bytes })
            }
            Held::Shared(shared) => {
                let bytes = super::room_for(buffer, self.layout, band.source.len())?;
                let (old, new) = bytes.split_at_mut(shared.len());
                old.copy_from_slice(shared);
                self.body.read_rows(new)?;
                let next_top = next.map_or(band.source.end, |next| next.source.start);
                bytes[(next_top - top) as usize * row_bytes..].clone_into(shared);
                Ok(Rows { top, bytes })
            }
        }
    }
}
