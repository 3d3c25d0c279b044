//! How a page is cut into chunks, which are its strips or tiles, and where they lie.

use super::storage::Storage;
use super::{broken, tag};
use crate::error::Result;
use crate::image::metadata::ifd::Directory;
use crate::image::{Layout, check_size};

#[derive(Clone, Copy, Debug)]
pub(super) struct ChunkPlace {
    pub offset: u64,
    /// What the file says, unless it says nothing.
    pub len: Option<u64>,
    /// Where the next chunk starts, or the file ends.
    pub bound: u64,
}

impl ChunkPlace {
    /// GDAL leaves out chunks that hold no data.
    pub fn is_sparse(&self) -> bool {
        self.offset == 0
    }
}

/// The chunks side by side, in all planes, are a shelf.
pub(super) struct ChunkGrid {
    /// Of a chunk, in pixels. Tiles may overhang the image.
    pub width: usize,
    pub height: usize,
    pub across: usize,
    pub down: usize,
    /// By plane, then from the top, then from the left.
    pub places: Vec<ChunkPlace>,
}

/// The offsets and lengths of a directory's chunks. Early writers list tiles under the tags for strips.
pub(super) fn listed(tags: &Directory) -> (Vec<u64>, Vec<u64>) {
    let either = |tile, strip| tags.integers(if tags.0.contains_key(&tile) { tile } else { strip }).collect();
    (either(tag::TILE_OFFSETS, tag::STRIP_OFFSETS), either(tag::TILE_LENGTHS, tag::STRIP_LENGTHS))
}

impl ChunkGrid {
    pub fn read(tags: &Directory, layout: Layout, storage: &Storage, max_pixels: u64, file_len: u64) -> Result<Self> {
        let (offsets, lengths) = listed(tags);
        let planes = storage.samples / storage.interleaved();
        let (image_width, image_height) = (u64::from(layout.width), u64::from(layout.height));
        let (width, height) = match (tags.integer(tag::TILE_WIDTH), tags.integer(tag::TILE_HEIGHT)) {
            (Some(width @ 1..), Some(height @ 1..)) => (width, height),
            _ if tags.0.contains_key(&tag::TILE_OFFSETS) => return Err(broken("its tiles have no size")),
            _ => {
                let rows = tags.integer(tag::STRIP_ROWS).filter(|&rows| rows > 0).unwrap_or(image_height);
                (image_width, if offsets.len() == planes { rows.max(image_height) } else { rows })
            }
        };
        check_size(width, height.min(image_height), max_pixels.max(1 << 24))?;
        let (across, down) = (image_width.div_ceil(width), image_height.div_ceil(height));
        let count = (across * down).saturating_mul(planes as u64);
        if (offsets.len() as u64) < count {
            return Err(broken(format!("it lists {} of its {count} strips or tiles", offsets.len())));
        }

        let mut starts = offsets.clone();
        starts.sort_unstable();
        let place = |(index, &offset): (usize, &u64)| {
            let len = lengths.get(index).copied().filter(|&len| len > 0);
            let next = starts.get(starts.partition_point(|&start| start <= offset));
            match (offset, len) {
                (0, Some(_)) => Err(broken("a strip or tile lies on the file's header")),
                _ => Ok(ChunkPlace { offset, len, bound: next.map_or(file_len, |&next| next.min(file_len)) }),
            }
        };
        let places = offsets[..count as usize].iter().enumerate().map(place).collect::<Result<_>>()?;
        let height = height.min(u32::MAX.into()) as usize;
        Ok(Self { width: width as usize, height, across: across as usize, down: down as usize, places })
    }

    pub fn place(&self, plane: usize, shelf: usize, column: usize) -> ChunkPlace {
        self.places[(plane * self.down + shelf) * self.across + column]
    }

    /// Makes one strip of each plane, if its uncompressed strips of `strip_bytes` lie end to end.
    pub fn join_strips(&mut self, strip_bytes: u64) {
        let adjoin = |pair: &[ChunkPlace]| {
            pair[0].len == Some(strip_bytes) && pair[0].offset.checked_add(strip_bytes) == Some(pair[1].offset)
        };
        let planes = self.places.chunks(self.down);
        if self.across == 1 && self.down > 1 && planes.clone().all(|strips| strips.windows(2).all(adjoin)) {
            let joined = |strips: &[ChunkPlace]| {
                let (offset, last) = (strips[0].offset, strips[self.down - 1]);
                ChunkPlace { offset, len: last.len.map(|len| len.saturating_add(last.offset - offset)), ..last }
            };
            self.places = planes.map(joined).collect();
            (self.down, self.height) = (1, self.down * self.height);
        }
    }
}
