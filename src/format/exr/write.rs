//! Writing OpenEXR: one part, in blocks of 16 rows with its ZIP compression.

use super::{CHANNELS, exr_error};
use crate::error::Result;
use crate::format::encode::{check_sides, deflated};
use crate::format::strips::{CodedStrip, Sink, StripWriter, strip_offsets};
use crate::format::{Compression, Format, little_endian};
use crate::image::{Depth, Layout, Outline};
use exr::compression::Compression as ExrCompression;
use exr::meta::attribute::{
    self, AttributeValue, ChannelDescription, ChannelList, IntegerBounds, LineOrder, SampleType,
};
use std::io::SeekFrom;
use std::sync::{Mutex, PoisonError};

const BLOCK_ROWS: usize = 16;

/// Keeps a block's length inside the 31 bits that the file has for it.
const LONGEST_SIDE: u32 = (1 << 23) - 1;

/// The signature, and version 2 with long names allowed.
const START: &[u8] = b"\x76\x2f\x31\x01\x02\x04\0\0";

struct ExrWriter {
    layout: Layout,
    is_half: bool,
    compression: Compression,
    /// Where the table of blocks lies.
    table: u64,
    /// Of the blocks written so far.
    lengths: Mutex<Vec<u64>>,
}

/// Writes floats.
pub(in crate::format) fn start(
    outline: &Outline,
    compression: Compression,
    out: &mut dyn Sink,
) -> Result<Box<dyn StripWriter>> {
    let (layout, is_half) = (outline.layout, outline.is_half());
    check_sides(layout, Format::Exr, LONGEST_SIDE)?;
    let sample_type = if is_half { SampleType::F16 } else { SampleType::F32 };
    // A file's channels are in alphabetical order, which is the reverse of ours.
    let channels = CHANNELS[layout.channels - 1].iter().rev().map(|&name| ChannelDescription::named(name, sample_type));
    let window = IntegerBounds::from_dimensions((layout.width as usize, layout.height as usize));
    let aspect = outline.metadata.density.map_or(1.0, |density| density.per_metre[1] / density.per_metre[0]);
    let required = [
        ("channels", AttributeValue::ChannelList(ChannelList::new(channels.collect()))),
        ("compression", AttributeValue::Compression(ExrCompression::ZIP16)),
        ("dataWindow", AttributeValue::IntegerBounds(window)),
        ("displayWindow", AttributeValue::IntegerBounds(window)),
        ("lineOrder", AttributeValue::LineOrder(LineOrder::Increasing)),
        ("pixelAspectRatio", AttributeValue::F32(aspect.abs().clamp(1e-5, 1e5) as f32)),
        ("screenWindowCenter", AttributeValue::FloatVec2((0.0, 0.0).into())),
        ("screenWindowWidth", AttributeValue::F32(1.0)),
    ];
    let mut head = START.to_vec();
    required
        .iter()
        .try_for_each(|(name, value)| attribute::write(name.as_bytes(), value, &mut head))
        .map_err(exr_error)?;
    head.extend(outline.metadata.exr_attributes.iter().chain(&[0]));
    let table = head.len();
    head.resize(table + 8 * (layout.height as usize).div_ceil(BLOCK_ROWS), 0);
    out.write_all(&head)?;
    Ok(Box::new(ExrWriter { layout, is_half, compression, table: table as u64, lengths: Mutex::default() }))
}

impl StripWriter for ExrWriter {
    fn strip_rows(&self) -> usize {
        BLOCK_ROWS
    }

    fn code<'a>(&'a self, _: &[u8], rows: &'a [u8]) -> Result<CodedStrip<'a>> {
        let (mut lines, channels) = (Vec::<[u8; 4]>::with_capacity(rows.len() / 4), self.layout.channels);
        for row in rows.as_chunks().0.chunks(self.layout.row_len()) {
            (0..channels).rev().for_each(|channel| lines.extend(row[channel..].iter().step_by(channels)));
        }
        let plain = little_endian(lines.into_flattened().into(), Depth::F32, self.is_half);
        let packed = deflated(&predicted(&plain), self.compression)?;
        // Readers tell by its length whether a block is compressed.
        let block = if packed.len() < plain.len() { packed } else { plain.into_owned() };
        Ok(Box::new(move |out| {
            let mut lengths = self.lengths.lock().unwrap_or_else(PoisonError::into_inner);
            let top = lengths.len() * BLOCK_ROWS;
            lengths.push(8 + block.len() as u64);
            out.write_all([top, block.len()].map(|number| (number as u32).to_le_bytes()).as_flattened())?;
            Ok(out.write_all(&block)?)
        }))
    }

    fn finish(&self, out: &mut dyn Sink) -> Result<Vec<String>> {
        let lengths = self.lengths.lock().unwrap_or_else(PoisonError::into_inner);
        let offsets = strip_offsets(&lengths, self.table + 8 * lengths.len() as u64);
        out.seek(SeekFrom::Start(self.table))?;
        out.write_all(&Vec::from_iter(offsets.flat_map(u64::to_le_bytes)))?;
        out.seek(SeekFrom::End(0))?;
        Ok(Vec::new())
    }
}

/// What ZIP deflates: the even bytes and then the odd ones, each but the first as its step from the one before.
fn predicted(plain: &[u8]) -> Vec<u8> {
    let pairs = plain.as_chunks::<2>().0;
    let split: Vec<u8> = pairs.iter().map(|pair| pair[0]).chain(pairs.iter().map(|pair| pair[1])).collect();
    let steps = split.iter().zip(&split[1..]).map(|(before, byte)| byte.wrapping_sub(*before) ^ 0x80);
    [split[0]].into_iter().chain(steps).collect()
}
