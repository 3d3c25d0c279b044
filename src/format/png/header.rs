//! Everything in a PNG but its pixels.

use super::chunks::{self, Name};
use super::text::{self, TextReader};
use super::{COLOR_TYPES, INDEXED, SIGNATURE, damaged};
use crate::error::Result;
use crate::format::decode::Header;
use crate::format::file_bytes::{FileBytes, check_holds};
use crate::format::leftovers::{CREDENTIALS_DROPPED, GAIN_MAP_DROPPED, Leftovers};
use crate::format::notes::MAX_METADATA;
use crate::format::{Worth, truncated};
use crate::image::Palette;
use crate::image::metadata::Density;
use crate::image::metadata::exif::Exif;
use crate::image::{Depth, Layout};
use std::io::{Seek, SeekFrom};

/// Deflate makes no more than this of one byte.
const MAX_EXPANSION: u64 = 1032;

/// How the rows are stored.
#[derive(Clone, Debug, Default)]
pub(super) struct PngStorage {
    pub bits: u8,
    /// Before any alpha that `transparent` adds.
    pub channels: usize,
    pub interlaced: bool,
    /// The size of the palette, if samples are indices.
    pub colors: Option<usize>,
    /// The one colour that is transparent.
    pub transparent: Option<Vec<u16>>,
    pub has_later_frames: bool,
    /// What the IDAT chunks hold, and where they end in the file.
    pub stream_bytes: u64,
    pub stream_end: u64,
}

impl PngStorage {
    /// The bytes of so many pixels.
    pub fn bytes(&self, pixels: usize) -> usize {
        (pixels as u64 * self.channels as u64 * u64::from(self.bits)).div_ceil(8) as usize
    }
}

/// Walks all chunks, since EXIF may follow the pixels, and leaves `source` at the first IDAT.
pub(super) fn read(source: &mut FileBytes, max_pixels: u64) -> Result<(Header, PngStorage)> {
    if source.array()? != SIGNATURE {
        return Err(damaged("wrong signature, as after a transfer in text mode"));
    }
    let (layout, storage) = read_ihdr(source)?;
    layout.check(max_pixels)?;
    let (texts, leftovers) = Default::default();
    let mut parts =
        Parts { header: layout.into(), storage, exif: None, frames: 0, pixels_are_a_frame: false, texts, leftovers };
    let (mut position, mut data_start, mut data_end, mut data_bytes) = (source.stream_position()?, None, 0, 0);
    loop {
        let (len, name) = chunks::read_start(source)?;
        let end = position + 12 + u64::from(len);
        if end > source.len() {
            return Err(truncated());
        }
        let is_wanted = match &name {
            b"IEND" => {
                parts.leftovers.add_range(source, position + 12..u64::MAX)?;
                break;
            }
            b"IDAT" if data_start.is_none() || position == data_end => {
                data_start.get_or_insert(position);
                (data_bytes, data_end) = (data_bytes + u64::from(len), end);
                false
            }
            b"IDAT" => {
                parts.header.findings.damaged("the PNG holds more image data than its size needs");
                false
            }
            b"PLTE" | b"tRNS" | b"acTL" | b"fcTL" => data_start.is_none(),
            b"gAMA" | b"cHRM" | b"sRGB" | b"cICP" | b"mDCV" | b"cLLI" | b"mDCv" | b"cLLi" | b"sBIT" => true,
            b"iCCP" | b"pHYs" | b"eXIf" | b"tEXt" | b"zTXt" | b"iTXt" => true,
            [b'a'..=b'z', ..] => {
                parts.pass_over(name, len);
                false
            }
            _ => return Err(damaged(format!("unexpected chunk {}", name.escape_ascii()))),
        };
        if is_wanted && len as usize <= MAX_METADATA {
            match chunks::read_data(source, len, name)? {
                Some(data) => parts.take(name, data)?,
                None if matches!(&name, b"PLTE" | b"tRNS") => {
                    return Err(damaged(format!("wrong checksum in {}", name.escape_ascii())));
                }
                None => parts.warn_of(name),
            }
        } else {
            parts.leftovers.count(if is_wanted { len.into() } else { 0 });
            source.seek_relative(i64::from(len) + 4)?;
        }
        position = end;
    }
    let Parts { mut header, mut storage, exif, frames, pixels_are_a_frame, leftovers, .. } = parts;
    leftovers.report(source.len(), &mut header.findings);
    source.seek(SeekFrom::Start(data_start.ok_or_else(|| damaged("no IDAT chunk"))?))?;
    if storage.colors == Some(0) {
        return Err(damaged("no palette"));
    }
    let stored_bytes = storage.bytes(layout.width as usize) as u64 * u64::from(layout.height);
    check_holds(layout, stored_bytes / MAX_EXPANSION, data_bytes)?;
    header.layout.channels += usize::from(storage.transparent.is_some());
    let channels = header.palette.as_ref().map_or(header.layout, |palette| palette.expanded(layout)).channels;
    if let Some((_, bits)) = header.metadata.color_chunks.iter_mut().find(|(name, _)| name == b"sBIT") {
        // Alpha that tRNS adds has all its bits.
        bits.resize(channels, 8 * layout.depth.bytes() as u8);
    }
    header.metadata.text_chunks.retain(|(_, data)| exif.is_none() || !text::holds_exif(data));
    header.metadata.adopt_exif(exif);
    storage.has_later_frames = frames > u32::from(pixels_are_a_frame);
    (storage.stream_bytes, storage.stream_end) = (data_bytes, data_end);
    Ok((header, storage))
}

fn read_ihdr(source: &mut FileBytes) -> Result<(Layout, PngStorage)> {
    if chunks::read_start(source)? != (13, *b"IHDR") {
        return Err(damaged("no IHDR chunk"));
    }
    let data = chunks::read_data(source, 13, *b"IHDR")?.ok_or_else(|| damaged("wrong checksum in IHDR"))?;
    let (bits, color_type) = (data[8], data[9]);
    if !matches!((color_type, bits), (0 | INDEXED, 1 | 2 | 4 | 8) | (0, 16) | (2 | 4 | 6, 8 | 16)) {
        return Err(damaged(format!("there is no colour type {color_type} of {bits} bits")));
    }
    if !matches!(data[10..], [0, 0, 0 | 1]) {
        return Err(damaged("unknown method of compression, filtering or interlacing"));
    }
    let channels = COLOR_TYPES.iter().position(|&known| known == color_type).map_or(1, |index| index + 1);
    let layout = Layout::new(word(&data, 0), word(&data, 1), channels, if bits == 16 { Depth::U16 } else { Depth::U8 });
    let (interlaced, colors) = (data[12] == 1, (color_type == INDEXED).then_some(0));
    Ok((layout, PngStorage { bits, channels, interlaced, colors, ..PngStorage::default() }))
}

fn word(data: &[u8], index: usize) -> u32 {
    u32::from_be_bytes(data.as_chunks().0[index])
}

/// What the chunks so far have said.
struct Parts {
    header: Header,
    storage: PngStorage,
    exif: Option<Exif>,
    frames: u32,
    pixels_are_a_frame: bool,
    texts: TextReader,
    leftovers: Leftovers,
}

impl Parts {
    fn pass_over(&mut self, name: Name, len: u32) {
        let findings = &mut self.header.findings;
        match &name {
            b"bKGD" | b"hIST" | b"sPLT" | b"tIME" | b"iDOT" => {}
            b"fdAT" => findings.later_images(true),
            b"sCAL" | b"pCAL" => findings.leave_behind("its calibration", Worth::Metadata),
            b"gmAP" | b"gdAT" => findings.note(GAIN_MAP_DROPPED),
            b"caBX" => findings.note(CREDENTIALS_DROPPED),
            _ => self.leftovers.count(len.into()),
        }
    }

    fn take(&mut self, name: Name, data: Vec<u8>) -> Result<()> {
        // Drafts of the standard spelled these two with a small last letter.
        let name = match &name {
            b"mDCv" => *b"mDCV",
            b"cLLi" => *b"cLLI",
            _ => name,
        };
        let stored_channels = if self.storage.colors.is_some() { 3 } else { self.storage.channels };
        let metadata = &mut self.header.metadata;
        match (&name, data.len()) {
            (b"PLTE", _) if self.storage.colors.is_none() => {}
            (b"PLTE", len @ 3..=768) if len.is_multiple_of(3) => {
                let colors = data.as_chunks().0.iter().map(|&[red, green, blue]| [red, green, blue, 255]).collect();
                self.header.palette = Some(Palette { colors, has_alpha: false });
                self.storage.colors = Some(len / 3);
            }
            (b"PLTE", len) => return Err(damaged(format!("a palette of {len} bytes"))),
            (b"tRNS", _) => self.take_transparency(&data),
            (b"acTL", 8) => self.frames = word(&data, 0),
            (b"fcTL", _) => self.pixels_are_a_frame = true,
            (b"pHYs", 9) => {
                let pixels = [word(&data, 0), word(&data, 1)].map(f64::from);
                metadata.density = Density::new(pixels, (data[8] == 1).then_some(1.0));
            }
            (b"sBIT", len) if len != stored_channels => {}
            (b"gAMA" | b"cICP", 4) | (b"cHRM", 32) | (b"sRGB", 1) | (b"mDCV", 24) | (b"cLLI", 8) | (b"sBIT", _) => {
                metadata.color_chunks.retain(|(other, _)| *other != name);
                metadata.color_chunks.push((name, data));
            }
            (b"eXIf", _) => self.exif = Exif::parse(&data),
            (b"tEXt" | b"zTXt" | b"iTXt", _) => {
                if self.texts.take(name, &data, &mut self.header, &mut self.leftovers).is_none() {
                    self.header.findings.leave_behind("a malformed text chunk", Worth::Metadata);
                }
            }
            (b"iCCP", _) if metadata.icc_profile.is_some() => {}
            (b"iCCP", _) => match inflate_profile(&data) {
                Some(profile) => metadata.icc_profile = Some(profile.into()),
                None => self.warn_of(name),
            },
            _ => self.warn_of(name),
        }
        Ok(())
    }

    fn take_transparency(&mut self, data: &[u8]) {
        if let Some(palette) = &mut self.header.palette {
            palette.colors.iter_mut().zip(data).for_each(|(color, &alpha)| color[3] = alpha);
            palette.has_alpha = true;
        } else if self.storage.colors.is_none() && matches!((self.storage.channels, data.len()), (1, 2) | (3, 6)) {
            let mask = u16::MAX >> (16 - self.storage.bits);
            let samples = data.as_chunks().0.iter().map(|&sample| u16::from_be_bytes(sample) & mask);
            self.storage.transparent = Some(samples.collect());
        } else {
            self.warn_of(*b"tRNS");
        }
    }

    fn warn_of(&mut self, name: Name) {
        self.header.findings.damaged(format!("the damaged {} chunk is ignored", name.escape_ascii()));
    }
}

/// The chunk holds a name, a zero, the method and the compressed profile.
fn inflate_profile(data: &[u8]) -> Option<Vec<u8>> {
    let compressed = data.get(data.iter().position(|&byte| byte == 0)? + 2..)?;
    fdeflate::decompress_to_vec_bounded(compressed, MAX_METADATA).ok()
}
