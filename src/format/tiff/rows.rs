//! A page's rows, in order. Memory follows the width: a strip is read bit by bit, and tiles a shelf at a time.

use super::chunk::{ChunkStream, SharedFile};
use super::coding::ChunkCoding;
use super::page::TiffPage;
use super::samples::MOST_SAMPLES;
use super::storage::Photometric;
use crate::error::Result;
use crate::format::Findings;
use crate::format::decode::RowReader;
use crate::format::file_bytes::FileBytes;
use crate::memory;
use rayon::prelude::*;

/// How much is decompressed before it is converted.
const SLAB_BYTES: usize = 1 << 20;

/// The least work that is worth another thread.
const TASK_BYTES: usize = 64 << 10;

pub(super) struct TiffRows {
    page: TiffPage,
    file: SharedFile,
    next_row: usize,
    /// Whether a shelf that is asked for in parts is decoded whole, since its streams would take more memory.
    holds_shelf: bool,
    shelf: Vec<u8>,
    /// Otherwise, the streams of such a shelf.
    columns: Vec<ChunkColumn>,
    working_bytes: u64,
}

/// The chunks, one in each plane, that cover one rectangle of the image.
struct ChunkColumn {
    shelf: usize,
    index: usize,
    streams: Vec<Option<Box<dyn ChunkStream>>>,
    rows_left: usize,
}

impl TiffRows {
    pub fn new(page: TiffPage, source: FileBytes) -> Self {
        let (grid, planes) = (&page.grid, page.planes() as u64);
        let streams = planes * page.stream_bytes();
        let (all_streams, shelf) =
            (streams.saturating_mul(grid.across as u64), page.shelf_rows(0) * page.layout.row_bytes());
        let slab = slab_rows(&page).min(page.shelf_rows(0)) as u64 * page.row_bytes as u64 * planes;
        let each_thread = streams + if is_direct(&page) { 0 } else { slab };
        let working_bytes = all_streams.min(shelf as u64)
            + each_thread * grid.down.min(rayon::current_num_threads()) as u64
            + size_of_val(&grid.places[..]) as u64;
        let (file, holds_shelf) = (SharedFile::new(source, page.reading_budget()), (shelf as u64) < all_streams);
        Self { page, file, next_row: 0, holds_shelf, shelf: Vec::new(), columns: Vec::new(), working_bytes }
    }

    /// Fills whole shelves, side by side.
    fn read_shelves(&self, first: usize, rows: &mut [u8]) -> Result<()> {
        let (page, file) = (&self.page, &self.file);
        let shelf_bytes = page.shelf_rows(0) * page.layout.row_bytes();
        let read = |(index, rows): (usize, &mut [u8])| {
            let mut slab = Vec::new();
            let mut read_column =
                |column| ChunkColumn::open(page, file, first + index, column)?.read(page, rows, &mut slab);
            (0..page.grid.across).find_map(|column| read_column(column).err())
        };
        let shelves = rows.par_chunks_mut(shelf_bytes).with_min_len(TASK_BYTES.div_ceil(shelf_bytes));
        shelves.enumerate().find_map_first(read).map_or(Ok(()), Err)
    }

    /// Fills rows of one shelf, of which `done` rows have been given.
    fn read_part(&mut self, shelf: usize, done: usize, rows: &mut [u8]) -> Result<()> {
        let (page, row_bytes) = (&self.page, self.page.layout.row_bytes());
        if self.holds_shelf {
            if self.shelf.is_empty() {
                self.shelf = memory::zeroed(page.shelf_rows(0) * row_bytes)?;
            }
            if done == 0 {
                let mut held = std::mem::take(&mut self.shelf);
                self.read_shelves(shelf, &mut held[..page.shelf_rows(shelf) * row_bytes])?;
                self.shelf = held;
            }
            rows.copy_from_slice(&self.shelf[done * row_bytes..][..rows.len()]);
            return Ok(());
        }
        if done == 0 {
            let columns = (0..page.grid.across).map(|column| ChunkColumn::open(page, &self.file, shelf, column));
            self.columns = columns.collect::<Result<_>>()?;
        }
        let mut slab = Vec::new();
        self.columns.iter_mut().try_for_each(|column| column.read(page, rows, &mut slab))
    }
}

impl RowReader for TiffRows {
    fn gives_bands(&self) -> bool {
        true
    }

    fn read_rows(&mut self, mut rows: &mut [u8]) -> Result<()> {
        let (row_bytes, shelf_height) = (self.page.layout.row_bytes(), self.page.shelf_rows(0));
        while !rows.is_empty() {
            let (shelf, done) = (self.next_row / shelf_height, self.next_row % shelf_height);
            let (wanted, left) = (rows.len() / row_bytes, self.page.shelf_rows(shelf) - done);
            let are_whole = done == 0 && wanted >= left;
            let count = match are_whole {
                true if self.next_row + wanted == self.page.layout.height as usize => wanted,
                true => wanted - wanted % shelf_height,
                false => wanted.min(left),
            };
            let part;
            (part, rows) = rows.split_at_mut(count * row_bytes);
            if are_whole { self.read_shelves(shelf, part) } else { self.read_part(shelf, done, part) }?;
            self.next_row += count;
        }
        Ok(())
    }

    fn working_bytes(&self) -> u64 {
        self.working_bytes
    }

    fn keep_inks(&mut self) -> bool {
        let TiffPage { storage, layout, .. } = &mut self.page;
        let fits = storage.photometric == Photometric::Cmyk && storage.extras.is_empty();
        if fits {
            (storage.photometric, layout.channels) = (Photometric::Inks, 4);
        }
        fits
    }

    fn finish(&mut self, findings: &mut Findings) -> Result<()> {
        self.file.lock().damage.iter().for_each(|fault| findings.damaged(fault));
        Ok(())
    }
}

/// Whether streams write straight into the image's rows.
fn is_direct(page: &TiffPage) -> bool {
    page.storage.is_like_ours() && page.grid.width == page.layout.width as usize
}

fn slab_rows(page: &TiffPage) -> usize {
    if is_direct(page) && page.coding == ChunkCoding::None && page.predictor.does_nothing() {
        return page.shelf_rows(0);
    }
    (SLAB_BYTES / (page.row_bytes * page.planes())).max(1)
}

impl ChunkColumn {
    fn open(page: &TiffPage, file: &SharedFile, shelf: usize, index: usize) -> Result<Self> {
        let streams = (0..page.planes()).map(|plane| page.open_chunk(file, plane, shelf, index));
        Ok(Self { shelf, index, streams: streams.collect::<Result<_>>()?, rows_left: page.shelf_rows(shelf) })
    }

    /// Fills this column's part of the next rows.
    fn read(&mut self, page: &TiffPage, rows: &mut [u8], slab: &mut Vec<u8>) -> Result<()> {
        let (row_bytes, width) = (page.layout.row_bytes(), page.grid.width * page.layout.pixel_bytes());
        let part = self.index * width..row_bytes.min((self.index + 1) * width);
        for rows in rows.chunks_mut(slab_rows(page).saturating_mul(row_bytes)) {
            let count = rows.len() / row_bytes;
            self.rows_left -= count;
            if is_direct(page) {
                self.fill(page, 0, rows)?;
                page.storage.invert(rows);
                continue;
            }
            let (plane_bytes, planes) = (count * page.row_bytes, self.streams.len());
            if slab.len() < planes * plane_bytes {
                *slab = memory::zeroed(planes * plane_bytes)?;
            }
            for (plane, stored) in slab.chunks_mut(plane_bytes).take(planes).enumerate() {
                self.fill(page, plane, stored)?;
            }
            let rows = rows.par_chunks_mut(row_bytes).with_min_len(TASK_BYTES.div_ceil(part.len()));
            rows.enumerate().for_each(|(y, row)| {
                let stored: [_; MOST_SAMPLES] = std::array::from_fn(|plane| {
                    &slab[plane.min(planes - 1) * plane_bytes + y * page.row_bytes..][..page.row_bytes]
                });
                page.storage.convert(&stored, &mut row[part.clone()]);
            });
        }
        if self.rows_left == 0 {
            let padding = (page.padding_rows(self.shelf) * page.row_bytes) as u64;
            self.streams.drain(..).flatten().try_for_each(|mut stream| stream.finish(padding))?;
        }
        Ok(())
    }

    fn fill(&mut self, page: &TiffPage, plane: usize, stored: &mut [u8]) -> Result<()> {
        if let Some(stream) = &mut self.streams[plane] {
            stream.fill(stored)?;
            page.predictor.undo(stored, page.row_bytes);
            return Ok(());
        }
        let blank = page.storage.blank(page.no_data, plane);
        if blank.iter().all(|&byte| byte == blank[0]) {
            stored.fill(blank[0]);
        } else {
            stored.chunks_exact_mut(blank.len()).for_each(|pixel| pixel.copy_from_slice(&blank));
        }
        Ok(())
    }
}
