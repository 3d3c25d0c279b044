//! One directory's picture: how it is stored, whether the file can hold it, and a stream for each chunk.

use super::chunk::{ChunkBytes, ChunkStream, SharedFile};
use super::coding::ChunkCoding;
use super::fax::FaxStream;
use super::grid::{ChunkGrid, ChunkPlace};
use super::pictures::{ChromaBlocks, ChunkPicture, ChunkShape};
use super::predictor::RowPredictor;
use super::storage::{Photometric, Storage};
use super::{broken, streams, tag, unsupported};
use crate::error::{Error, Result};
use crate::format::file_bytes::check_holds;
use crate::format::{Findings, truncated};
use crate::image::metadata::ifd::Directory;
use crate::image::{Layout, check_size};
use std::ops::Range;

/// With overhanging tiles and bands that are not read, a page may take this many bytes for each of `--max-pixels`.
const MAX_BYTES_PER_PIXEL: u64 = 64;

/// How far past the image a chunk is followed: to its checksum, or in a picture of its own.
const MAX_PADDING: usize = 16 << 20;

pub(super) struct TiffPage {
    pub layout: Layout,
    pub storage: Storage,
    pub grid: ChunkGrid,
    pub coding: ChunkCoding,
    pub predictor: RowPredictor,
    /// The size of a chunk's row, as its stream gives it.
    pub row_bytes: usize,
    /// The level of sparse chunks.
    pub no_data: Option<f64>,
    /// The pixels that share one colour, across and down, unless that is one.
    chroma_block: Option<[usize; 2]>,
    reversed: bool,
    jpeg_tables: Vec<u8>,
    file_len: u64,
}

impl TiffPage {
    pub fn read(tags: &Directory, big_endian: bool, max_pixels: u64, file_len: u64) -> Result<Self> {
        let (Some(width), Some(height)) = (tags.integer(tag::WIDTH), tags.integer(tag::HEIGHT)) else {
            return Err(broken("it names no width or height"));
        };
        check_size(width, height, max_pixels)?;
        let coding = ChunkCoding::read(tags)?;
        let storage = Storage::read(tags, coding == ChunkCoding::Jpeg)?;
        let layout = storage.layout(width as u32, height as u32);
        layout.check(max_pixels)?;
        match (coding, storage.bits, storage.interleaved()) {
            (ChunkCoding::Fax(_), 1, 1) | (ChunkCoding::Jpeg, 8, 1..=4) | (ChunkCoding::WebP, 8, 3 | 4) => {}
            (ChunkCoding::Fax(_), ..) => return Err(broken("fax compression holds only one bit to a pixel")),
            (ChunkCoding::Jpeg | ChunkCoding::WebP, bits, samples) => {
                return Err(unsupported(format!("JPEG or WebP compression of {samples} {bits}-bit samples")));
            }
            _ => {}
        }
        let predictor = tags.integer(tag::PREDICTOR).filter(|_| coding.takes_predictor()).unwrap_or(1);
        let predictor = RowPredictor::new(predictor, &storage, big_endian)?;
        let grid = ChunkGrid::read(tags, layout, &storage, max_pixels, file_len)?;
        let row_bytes = (grid.width as u64 * (storage.interleaved() * storage.bits) as u64).div_ceil(8);
        let mut page = Self {
            layout,
            chroma_block: chroma_block(tags, &storage, coding, predictor)?,
            storage,
            grid,
            coding,
            predictor,
            row_bytes: row_bytes as usize,
            no_data: None,
            reversed: tags.integer(tag::FILL_ORDER) == Some(2) && coding != ChunkCoding::Jpeg,
            jpeg_tables: tags.bytes(tag::JPEG_TABLES).unwrap_or_default().to_vec(),
            file_len,
        };
        if row_bytes > 1 << 31 || page.plain_bytes() / MAX_BYTES_PER_PIXEL > max_pixels.max(1 << 20) {
            return Err(Error::Limit(format!(
                "its tiles or bands are too large for {max_pixels} pixels (--max-pixels)"
            )));
        }
        if coding == ChunkCoding::None && page.chroma_block.is_none() {
            page.grid.join_strips(page.chunk_bytes(page.shelf_rows(0)));
        }
        page.check_length()?;
        Ok(page)
    }

    /// The planes that are read.
    pub fn planes(&self) -> usize {
        if self.storage.planar { self.storage.used_samples() } else { 1 }
    }

    /// The rows of a shelf that lie in the image.
    pub fn shelf_rows(&self, shelf: usize) -> usize {
        self.grid.height.min(self.layout.height as usize - shelf * self.grid.height)
    }

    /// The size of so many rows of a chunk, before compression.
    fn chunk_bytes(&self, rows: usize) -> u64 {
        match self.chroma_block {
            Some(block) => ChromaBlocks::row_bytes(block, self.grid.width) as u64 * rows.div_ceil(block[1]) as u64,
            None => self.row_bytes as u64 * rows as u64,
        }
    }

    /// The size of all that is read, before compression.
    fn plain_bytes(&self) -> u64 {
        let columns = (self.grid.across * self.planes()) as u64;
        (self.row_bytes as u64).saturating_mul(self.layout.height.into()).saturating_mul(columns)
    }

    /// The chunks that the file holds, each with the size of its part in the image, before compression.
    fn chunks(&self) -> impl Iterator<Item = (ChunkPlace, u64)> {
        let needed = |index| self.chunk_bytes(self.shelf_rows(index / self.grid.across % self.grid.down));
        let places = self.grid.places.iter().enumerate();
        places.filter(|(_, place)| !place.is_sparse()).map(move |(index, place)| (*place, needed(index)))
    }

    fn span(&self, place: ChunkPlace, needed: u64) -> Range<u64> {
        let len = match (self.coding, place.len) {
            (ChunkCoding::None, len) => len.unwrap_or(0).min(self.chunk_bytes(self.grid.height)).max(needed),
            (_, Some(len)) => len,
            (_, None) => place.bound.saturating_sub(place.offset),
        };
        place.offset..place.offset.saturating_add(len)
    }

    /// The parts of the file that hold the picture.
    pub fn spans(&self) -> impl Iterator<Item = Range<u64>> {
        self.chunks().map(|(place, needed)| self.span(place, needed))
    }

    /// Refuses chunks that lie past the file's end, or are too few bytes for the image.
    fn check_length(&self) -> Result<()> {
        // Writers may store equal chunks once.
        let mut distinct: Vec<_> = self.chunks().map(|(place, needed)| (place.offset, needed)).collect();
        distinct.sort_unstable();
        distinct.dedup();
        let needed = distinct.iter().fold(0, |sum: u64, (_, needed)| sum.saturating_add(*needed));
        check_holds(self.layout, needed / self.coding.max_expansion(self.row_bytes as u64), self.file_len)?;
        let least = |needed| if self.coding == ChunkCoding::None { needed } else { 1 };
        let overruns = distinct.iter().any(|&(offset, needed)| offset.saturating_add(least(needed)) > self.file_len);
        if overruns { Err(truncated()) } else { Ok(()) }
    }

    pub fn report(&self, findings: &mut Findings) {
        self.storage.report(findings);
        if self.chunks().next().is_none() {
            findings.note("all its strips or tiles are left out, so the image is blank");
        }
        let is_short = |(place, needed): (ChunkPlace, u64)| match place.len {
            Some(len) => len < needed,
            None => place.bound - place.offset < needed,
        };
        if self.coding == ChunkCoding::None && self.chunks().any(is_short) {
            findings.damaged("a strip or tile is shorter than its pixels; the bytes after it were read as well");
        }
    }

    /// More bytes than the chunks of any honest file take, even where they are read twice.
    pub fn reading_budget(&self) -> u64 {
        let overheads = 2 * self.file_len + 512 * self.grid.places.len() as u64;
        self.plain_bytes().saturating_mul(16).saturating_add(overheads)
    }

    /// The memory that the largest chunk's stream takes.
    pub fn stream_bytes(&self) -> u64 {
        let stored = self.spans().map(|span| span.end.min(self.file_len) - span.start).max().unwrap_or(0);
        self.coding.stream_bytes(self.chunk_bytes(self.shelf_rows(0)), self.row_bytes as u64, stored)
    }

    /// The rows that a chunk may have below the image.
    pub fn padding_rows(&self, shelf: usize) -> usize {
        (self.grid.height - self.shelf_rows(shelf)).min(MAX_PADDING / self.row_bytes)
    }

    /// Starts to read a chunk, unless it is sparse.
    pub fn open_chunk(
        &self,
        file: &SharedFile,
        plane: usize,
        shelf: usize,
        column: usize,
    ) -> Result<Option<Box<dyn ChunkStream>>> {
        let (place, rows, width) = (self.grid.place(plane, shelf, column), self.shelf_rows(shelf), self.grid.width);
        if place.is_sparse() {
            return Ok(None);
        }
        let input =
            ChunkBytes::new(file.clone(), self.span(place, self.chunk_bytes(rows)), self.file_len, self.reversed);
        let shape = ChunkShape {
            least: [width.min(self.layout.width as usize - column * width), rows],
            width,
            most_rows: rows + self.padding_rows(shelf),
            samples: self.storage.interleaved(),
        };
        let stream: Box<dyn ChunkStream> = match self.coding {
            ChunkCoding::None => Box::new(input),
            ChunkCoding::PackBits => streams::pack_bits(input),
            ChunkCoding::Lzw => streams::lzw(input),
            ChunkCoding::Deflate => streams::deflate(input, place.bound),
            ChunkCoding::Zstandard => streams::zstandard(input)?,
            ChunkCoding::Lzma => streams::lzma(input),
            ChunkCoding::Fax(kind) => Box::new(FaxStream::new(input, kind, width as u32)),
            ChunkCoding::Jpeg => Box::new(ChunkPicture::jpeg(input, &self.jpeg_tables, shape)?),
            ChunkCoding::WebP => Box::new(ChunkPicture::webp(input, shape)?),
        };
        Ok(Some(match self.chroma_block {
            Some(block) => Box::new(ChromaBlocks::new(stream, block, width)?),
            None => stream,
        }))
    }
}

fn chroma_block(
    tags: &Directory,
    storage: &Storage,
    coding: ChunkCoding,
    predictor: RowPredictor,
) -> Result<Option<[usize; 2]>> {
    let is_picture = matches!(coding, ChunkCoding::Jpeg | ChunkCoding::WebP);
    if !matches!(storage.photometric, Photometric::YCbCr(_)) || is_picture && !storage.planar {
        return Ok(None);
    }
    let mut sides = tags.integers(tag::SUBSAMPLING);
    let is_plain = (storage.samples, storage.bits) == (3, 8) && !storage.planar && predictor.does_nothing();
    match [sides.next(), sides.next()].map(|side| side.unwrap_or(2)) {
        [1, 1] => Ok(None),
        block @ [1 | 2 | 4, 1 | 2 | 4] if is_plain => Ok(Some(block.map(|side| side as usize))),
        [1 | 2 | 4, 1 | 2 | 4] => Err(unsupported("subsampled YCbCr and planes, 16 bits, alpha or a predictor")),
        [across, down] => Err(broken(format!("its colour is subsampled by {across}x{down}"))),
    }
}
