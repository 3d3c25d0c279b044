//! The first part of an OpenEXR file, at its full resolution: colour and alpha, as the numbers that are stored.

use super::{CHANNELS, attributes, exr_error, unsupported};
use crate::error::{Error, Result};
use crate::format::decode::{Header, Opened, RowReader, check_memory};
use crate::format::file_bytes::{FileBytes, check_holds};
use crate::format::leftovers::Leftovers;
use crate::format::{Findings, Format, Worth, damaged, truncated};
use crate::image::{Depth, Layout, StoredDepth, check_size};
use exr::block::UncompressedBlock;
use exr::block::chunk::{Chunk, CompressedBlock};
use exr::compression::Compression as ExrCompression;
use exr::meta::MetaData;
use exr::meta::attribute::{ChannelDescription, SampleType};
use exr::meta::header::Header as ExrHeader;
use rayon::prelude::*;
use std::io::{Seek, SeekFrom};
use std::sync::{Mutex, PoisonError};

/// With the channels that are not read, a part may take this many bytes for each of `--max-pixels`.
const MAX_BYTES_PER_PIXEL: u64 = 256;

/// What zlib can make of one byte.
const MAX_DEFLATE_RATIO: u64 = 1032;

pub(in crate::format) fn open(mut source: FileBytes, max_pixels: u64) -> Result<Opened> {
    let meta = MetaData::read_from_buffered(&mut source, false).map_err(exr_error)?;
    MetaData::validate(&meta.headers, false).map_err(exr_error)?;
    let part = &meta.headers[0];
    if part.deep {
        return Err(unsupported("it holds deep data"));
    }
    let (size, all) = (part.layer_size, &part.channels.list[..]);
    check_size(size.width() as u64, size.height() as u64, max_pixels)?;
    let (channels, has_our_names) = choose_channels(all);
    let layout = Layout::new(size.width() as u32, size.height() as u32, channels.len(), Depth::F32);
    layout.check(max_pixels)?;

    let plain_bytes = layout.pixels().saturating_mul(part.channels.bytes_per_pixel as u64);
    if plain_bytes.max(part.max_block_byte_size() as u64) / MAX_BYTES_PER_PIXEL > max_pixels.max(1 << 16) {
        return Err(Error::Limit(format!(
            "its channels or tiles are too large for {max_pixels} pixels (--max-pixels)"
        )));
    }
    let least = match part.compression {
        ExrCompression::Uncompressed => plain_bytes,
        ExrCompression::RLE | ExrCompression::ZIP1 | ExrCompression::ZIP16 => plain_bytes / MAX_DEFLATE_RATIO,
        _ => 0,
    };
    let block = part.max_block_pixel_size();
    let blocks = [size.width().div_ceil(block.width()), size.height().div_ceil(block.height())];
    let (table_len, start) = (8 * (blocks[0] * blocks[1]) as u64, source.stream_position()?);
    check_holds(layout, least + table_len, source.remaining()?)?;
    let table = source.read_range(start..start + table_len)?;
    let offsets: Vec<u64> = table.as_chunks().0.iter().map(|&offset| u64::from_le_bytes(offset)).collect();
    if offsets.iter().any(|&offset| offset < start || offset >= source.len()) {
        return Err(truncated());
    }

    let mut header = Header::from(layout);
    let has_type = |wanted| channels.iter().any(|&channel| all[channel].sample_type == wanted);
    let is_half = !has_type(SampleType::F32) && !has_type(SampleType::U32);
    header.metadata.storage.depth = is_half.then_some(StoredDepth::Half);
    let losses = [
        (meta.headers.len() > 1, "its other parts", Worth::Content),
        (all.len() > channels.len(), "its other channels and layers", Worth::Content),
        (part.chunk_count > offsets.len(), "its smaller levels", Worth::Content),
        (has_type(SampleType::U32), "the precision of its 32-bit integers", Worth::Content),
        (!has_our_names, "the names of its channels", Worth::Metadata),
    ];
    losses
        .into_iter()
        .filter(|(is_lost, ..)| *is_lost)
        .for_each(|(_, what, worth)| header.findings.leave_behind(what, worth));
    attributes::take(part, &mut header)?;
    let is_all_read = meta.headers.len() == 1 && part.chunk_count <= offsets.len();
    let source = Mutex::new((source, 0));
    Ok((header, Box::new(ExrReader { source, meta, layout, channels, offsets, across: blocks[0], is_all_read })))
}

/// The channels to read, by their place in the file, and whether they have the names that we write.
/// Those outside any layer come first, and then the first layer that has a picture.
fn choose_channels(all: &[ChannelDescription]) -> (Vec<usize>, bool) {
    let names: Vec<String> = all.iter().map(|channel| channel.name.to_string()).collect();
    let in_layer = |layer: &str, wanted: &[&str]| -> Option<Vec<usize>> {
        wanted.iter().map(|end| names.iter().position(|name| name.strip_prefix(layer) == Some(end))).collect()
    };
    let picture_in = |layer| CHANNELS.iter().rev().find_map(|wanted| in_layer(layer, wanted));
    if let Some(channels) = picture_in("") {
        return (channels, true);
    }
    let layers = names.iter().filter_map(|name| name.strip_suffix(['R', 'Y']).filter(|layer| layer.ends_with('.')));
    let layered = layers.take(64).find_map(picture_in);
    (layered.or_else(|| in_layer("", &["R", "G"])).unwrap_or_else(|| (0..all.len().min(4)).collect()), false)
}

struct ExrReader {
    /// With the end of the furthest block read.
    source: Mutex<(FileBytes, u64)>,
    meta: MetaData,
    layout: Layout,
    channels: Vec<usize>,
    /// Of the blocks, from the top and then from the left.
    offsets: Vec<u64>,
    across: usize,
    /// Whether the file has no other blocks.
    is_all_read: bool,
}

impl ExrReader {
    /// Decodes the block with this `index` into the `rows` that it and its neighbours cover.
    fn read_block(&self, index: usize, rows: &mut [u8]) -> Result<()> {
        let part = &self.meta.headers[0];
        check_memory(self.block_bytes())?;
        let chunk = {
            let (source, end) = &mut *self.source.lock().unwrap_or_else(PoisonError::into_inner);
            source.seek(SeekFrom::Start(self.offsets[index]))?;
            let chunk = Chunk::read(source, &self.meta).map_err(exr_error)?;
            *end = source.stream_position()?.max(*end);
            chunk
        };
        let place =
            (chunk.layer_index == 0).then(|| part.get_block_data_indices(&chunk.compressed_block).ok()).flatten();
        let expected = (index % self.across, index / self.across).into();
        if !place.is_some_and(|place| place.tile_index == expected && place.is_largest_resolution_level()) {
            return Err(damaged(Format::Exr, "a block is not where its table says"));
        }
        if matches!(part.compression, ExrCompression::DWAA(_) | ExrCompression::DWAB(_)) {
            check_dwa_counts(part, &chunk.compressed_block)?;
        }
        let block = UncompressedBlock::decompress_chunk(chunk, &self.meta, false).map_err(exr_error)?;
        if block.data.len() != block.index.pixel_size.area() * part.channels.bytes_per_pixel {
            return Err(damaged(Format::Exr, "a block has the wrong size"));
        }
        let (corner, count) = (block.index.pixel_position, self.channels.len());
        for line in block.lines(&part.channels) {
            let Some(channel) = self.channels.iter().position(|&wanted| wanted == line.location.channel) else {
                continue;
            };
            let row = &mut rows[(line.location.position.y() - corner.y()) * self.layout.row_bytes()..];
            let samples = row.as_chunks_mut().0[corner.x() * count + channel..].iter_mut().step_by(count);
            match part.channels.list[line.location.channel].sample_type {
                SampleType::F16 => scatter(line.value, samples, |bytes| half::f16::from_ne_bytes(bytes).to_f32()),
                SampleType::F32 => scatter(line.value, samples, f32::from_ne_bytes),
                SampleType::U32 => scatter(line.value, samples, |bytes| u32::from_ne_bytes(bytes) as f32),
            }
        }
        Ok(())
    }

    /// A block goes through a few buffers.
    fn block_bytes(&self) -> u64 {
        let part = &self.meta.headers[0];
        4 * (part.max_block_byte_size() as u64).min(self.layout.pixels() * part.channels.bytes_per_pixel as u64)
    }
}

/// A block of DWA starts with eleven counts, by which the crate allocates unchecked.
fn check_dwa_counts(part: &ExrHeader, block: &CompressedBlock) -> Result<()> {
    let stored = match block {
        CompressedBlock::ScanLine(block) => &block.compressed_pixels_le,
        CompressedBlock::Tile(block) => &block.compressed_pixels_le,
        _ => return Ok(()),
    };
    let place = part.get_block_data_indices(block).and_then(|place| part.get_absolute_block_pixel_coordinates(place));
    let (size, pixel_bytes) = (place.map_err(exr_error)?.size, part.channels.bytes_per_pixel);
    let most = 2 * (size.width().next_multiple_of(8) * size.height().next_multiple_of(8) * pixel_bytes) as u64;
    let is_plain = stored.len() == size.area() * pixel_bytes;
    if is_plain || stored.as_chunks().0.iter().take(11).all(|&count| u64::from_le_bytes(count) <= most) {
        return Ok(());
    }
    Err(damaged(Format::Exr, "a block counts more samples than it has"))
}

fn scatter<'a, const N: usize>(
    line: &[u8],
    samples: impl Iterator<Item = &'a mut [u8; 4]>,
    value: impl Fn([u8; N]) -> f32,
) {
    line.as_chunks().0.iter().zip(samples).for_each(|(&stored, sample)| *sample = value(stored).to_ne_bytes());
}

impl RowReader for ExrReader {
    fn read_rows(&mut self, rows: &mut [u8]) -> Result<()> {
        let shelf_rows = self.meta.headers[0].max_block_pixel_size().height().min(self.layout.height as usize);
        let read = |(shelf, rows): (usize, &mut [u8])| {
            let mut blocks = shelf * self.across..(shelf + 1) * self.across;
            blocks.find_map(|index| self.read_block(index, rows).err())
        };
        rows.par_chunks_mut(shelf_rows * self.layout.row_bytes()).enumerate().find_map_first(read).map_or(Ok(()), Err)
    }

    fn working_bytes(&self) -> u64 {
        self.block_bytes() * rayon::current_num_threads().min(self.offsets.len()) as u64
    }

    fn finish(&mut self, findings: &mut Findings) -> Result<()> {
        let (source, end) = self.source.get_mut().unwrap_or_else(PoisonError::into_inner);
        if self.is_all_read {
            let mut leftovers = Leftovers::default();
            leftovers.add_range(source, *end..u64::MAX)?;
            leftovers.report(source.len(), findings);
        }
        Ok(())
    }
}
