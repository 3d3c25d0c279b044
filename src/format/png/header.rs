//! Everything in a PNG but its pixels.

use super::chunks::{self, Name};
use super::{COLOR_TYPES, INDEXED, SIGNATURE, damaged};
use crate::error::Result;
use crate::format::decode::Header;
use crate::format::source::{Source, check_holds};
use crate::format::truncated;
use crate::image::Palette;
use crate::image::metadata::exif::Exif;
use crate::image::metadata::{Density, Metadata};
use crate::image::{Depth, Layout};
use std::io::{Seek, SeekFrom};

/// The largest profile or EXIF block that is kept.
const MAX_METADATA: usize = 16 << 20;

/// Deflate makes no more than this of one byte.
const MAX_EXPANSION: u64 = 1032;

/// How the rows are stored.
#[derive(Clone, Debug)]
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
}

impl PngStorage {
    /// The bytes of so many pixels.
    pub fn bytes(&self, pixels: usize) -> usize {
        (pixels as u64 * self.channels as u64 * u64::from(self.bits)).div_ceil(8) as usize
    }
}

/// Walks all chunks, since EXIF may follow the pixels, and leaves `source` at the first IDAT.
pub(super) fn read(source: &mut Source, max_pixels: u64) -> Result<(Header, PngStorage)> {
    if source.array()? != SIGNATURE {
        return Err(damaged("wrong signature, as after a transfer in text mode"));
    }
    let (layout, storage) = read_ihdr(source)?;
    layout.check(max_pixels)?;
    let mut parts = Parts { header: layout.into(), storage, exif: None, frames: 0, pixels_are_a_frame: false };
    let (mut position, mut data_start, mut data_bytes) = (source.stream_position()?, None, 0);
    loop {
        let (len, name) = chunks::read_start(source)?;
        let end = position + 12 + u64::from(len);
        if end > source.len() {
            return Err(truncated());
        }
        let is_wanted = match &name {
            b"IEND" => break,
            b"IDAT" => {
                data_start.get_or_insert(position);
                data_bytes += u64::from(len);
                false
            }
            b"PLTE" | b"tRNS" | b"acTL" | b"fcTL" => data_start.is_none(),
            b"gAMA" | b"cHRM" | b"sRGB" | b"cICP" | b"iCCP" | b"pHYs" | b"eXIf" => true,
            [b'a'..=b'z', ..] => false,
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
            source.seek_relative(i64::from(len) + 4)?;
        }
        position = end;
    }
    let Parts { mut header, mut storage, exif, frames, pixels_are_a_frame } = parts;
    source.seek(SeekFrom::Start(data_start.ok_or_else(|| damaged("no IDAT chunk"))?))?;
    if storage.colors == Some(0) {
        return Err(damaged("no palette"));
    }
    let stored_bytes = storage.bytes(layout.width as usize) as u64 * u64::from(layout.height);
    check_holds(layout, stored_bytes / MAX_EXPANSION, data_bytes)?;
    header.layout.channels += usize::from(storage.transparent.is_some());
    header.metadata.adopt_exif(exif);
    storage.has_later_frames = frames > u32::from(pixels_are_a_frame);
    Ok((header, storage))
}

fn read_ihdr(source: &mut Source) -> Result<(Layout, PngStorage)> {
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
    Ok((layout, PngStorage { bits, channels, interlaced, colors, transparent: None, has_later_frames: false }))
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
}

impl Parts {
    fn take(&mut self, name: Name, data: Vec<u8>) -> Result<()> {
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
            (b"gAMA", 4) | (b"cHRM", 32) | (b"sRGB", 1) | (b"cICP", 4) => {
                metadata.color_chunks.retain(|(other, _)| *other != name);
                metadata.color_chunks.push((name, data));
            }
            (b"eXIf", _) => self.exif = Exif::parse(&data),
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

/// Writes all that precedes the pixels.
pub(super) fn write(
    layout: Layout,
    palette: Option<&Palette>,
    metadata: &Metadata,
    out: &mut dyn std::io::Write,
) -> Result<()> {
    out.write_all(&SIGNATURE)?;
    let color_type = if palette.is_some() { INDEXED } else { COLOR_TYPES[layout.channels - 1] };
    let methods = [8 * layout.depth.bytes() as u8, color_type, 0, 0, 0];
    chunks::write(out, *b"IHDR", &[&layout.width.to_be_bytes()[..], &layout.height.to_be_bytes(), &methods].concat())?;
    if let Some(profile) = &metadata.icc_profile {
        let mut buffer = vec![0; zlib_rs::compress_bound(profile.len())];
        let (compressed, _) = zlib_rs::compress_slice(&mut buffer, profile, zlib_rs::DeflateConfig::default());
        chunks::write(out, *b"iCCP", &[b"ICC profile\0\0", &*compressed].concat())?;
    }
    // A file may not have both a profile and the sRGB chunk.
    for (name, data) in
        metadata.color_chunks.iter().filter(|(name, _)| name != b"sRGB" || metadata.icc_profile.is_none())
    {
        chunks::write(out, *name, data)?;
    }
    if let Some(density) = metadata.density {
        let [x, y] = density.per_metre.map(|count| (count.round() as i32).max(1).to_be_bytes());
        chunks::write(out, *b"pHYs", &[&x[..], &y, &[u8::from(!density.ratio_only)]].concat())?;
    }
    if let Some(exif) = metadata.exif.as_ref().and_then(Exif::to_bytes) {
        chunks::write(out, *b"eXIf", &exif)?;
    }
    if let Some(Palette { colors, has_alpha }) = palette {
        chunks::write(out, *b"PLTE", &colors.iter().flat_map(|color| &color[..3]).copied().collect::<Vec<_>>())?;
        if *has_alpha {
            let len = colors.iter().rposition(|color| color[3] != 255).map_or(1, |last| last + 1);
            chunks::write(out, *b"tRNS", &colors[..len].iter().map(|color| color[3]).collect::<Vec<_>>())?;
        }
    }
    Ok(())
}
