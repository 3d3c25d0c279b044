//! Each band's source rows, read in turn.

use super::cut::Band;
use crate::backend::cpu::Rows;
use crate::error::Result;
use crate::image::{Layout, Raster};
use std::marker::PhantomData;

/// Fills whole rows, the next of an image.
pub(crate) type ReadRows<'a> = &'a mut (dyn FnMut(&mut [u8]) -> Result<()> + Send);

pub(super) enum Held<'a> {
    /// The rows that the next band shares with the last.
    Shared(Vec<u8>),
    /// All rows so far.
    All(Growing<'a>),
}

pub(super) struct Supply<'a> {
    pub read: ReadRows<'a>,
    pub layout: Layout,
    pub held: Held<'a>,
}

impl<'a> Supply<'a> {
    /// The source of `band`, which follows the last one asked for. It may be put in `buffer`.
    pub fn rows_for<'b>(&mut self, band: &Band, next: Option<&Band>, buffer: &'b mut RowBuffer) -> Result<Rows<'b>>
    where
        'a: 'b,
    {
        let (row_bytes, rows) = (self.layout.row_bytes(), &band.rows[0]);
        match &mut self.held {
            Held::All(all) => Ok(Rows { top: 0, bytes: all.grow_to(rows.end as usize * row_bytes, &mut self.read)? }),
            Held::Shared(shared) => {
                let bytes = buffer.rows(self.layout, rows.len())?;
                let (old, new) = bytes.split_at_mut(shared.len());
                old.copy_from_slice(shared);
                // Rows that no band reads pass through the buffer, so that it stays small.
                let mut unused = band.skipped as usize * row_bytes;
                while unused > 0 {
                    let piece = unused.min(new.len());
                    (self.read)(&mut new[..piece])?;
                    unused -= piece;
                }
                (self.read)(new)?;
                let next_top = next.map_or(rows.end, |next| next.rows[0].start.min(rows.end));
                bytes[(next_top - rows.start) as usize * row_bytes..].clone_into(shared);
                Ok(Rows { top: rows.start, bytes })
            }
        }
    }

    /// Reads the last `count` rows, which no band needs, so that damage anywhere is found.
    pub fn discard(&mut self, count: usize) -> Result<()> {
        const PIECE_BYTES: usize = 256 << 10;
        let (mut buffer, piece) = (RowBuffer::default(), PIECE_BYTES.div_ceil(self.layout.row_bytes()));
        (0..count).step_by(piece).try_for_each(|done| (self.read)(buffer.rows(self.layout, piece.min(count - done))?))
    }
}

/// Room for some rows, aligned for their samples, that one thread uses for band after band.
#[derive(Default)]
pub(super) struct RowBuffer(Option<Raster>);

impl RowBuffer {
    pub fn rows(&mut self, layout: Layout, rows: usize) -> Result<&mut [u8]> {
        let kept = self.0.take().filter(|kept| kept.layout().height as usize >= rows);
        // With some to spare, since bands differ by a few rows. Pages that are never touched cost nothing.
        let fresh = || Raster::zeroed(layout.resized(layout.width, layout.height.min(rows as u32 * 3 / 2)));
        Ok(&mut self.0.insert(kept.map_or_else(fresh, Ok)?).bytes_mut()[..rows * layout.row_bytes()])
    }
}

/// A buffer whose start other threads read while its end is being filled.
pub(super) struct Growing<'a> {
    whole: *mut [u8],
    filled: usize,
    borrow: PhantomData<&'a mut [u8]>,
}

// SAFETY: it stands for a `&mut [u8]`.
unsafe impl Send for Growing<'_> {}

impl<'a> Growing<'a> {
    pub fn new(whole: &'a mut [u8]) -> Self {
        Self { whole, filled: 0, borrow: PhantomData }
    }

    /// Lets `fill` write the bytes up to `len` that are not yet filled, and returns all up to there.
    pub fn grow_to(&mut self, len: usize, fill: impl FnOnce(&mut [u8]) -> Result<()>) -> Result<&'a [u8]> {
        assert!(self.filled <= len && len <= self.whole.len());
        let (start, old_len) = (self.whole.cast::<u8>(), std::mem::replace(&mut self.filled, len));
        // SAFETY: both slices lie in `whole`. Earlier calls gave out only bytes before `old_len`, and later ones write
        // only from `len` on.
        unsafe {
            fill(std::slice::from_raw_parts_mut(start.add(old_len), len - old_len))?;
            Ok(std::slice::from_raw_parts(start, len))
        }
    }
}
