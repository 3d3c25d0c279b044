//! The segments around the coded data. Every decoder, on every device, relies on what is checked here.

use super::frame::{JpegColour, JpegComponent, JpegFrame, JpegHeader, JpegTables, ScanComponent, ScanHeader};
use super::tables::{HuffmanSpec, ZIGZAG};
use super::{broken, marker};
use crate::error::Result;
use crate::format::file_bytes::FileBytes;
use crate::format::{invalid, truncated};
use std::io::{BufRead, Seek};

const MAX_BLOCKS_IN_MCU: usize = 10;

/// Takes the marker and the contents of each segment that is not the codec's, and stray bytes as if of marker 0.
pub(super) type SegmentListener<'a> = &'a mut dyn FnMut(u8, &[u8]);

/// Where a walk over the segments stops.
pub(super) enum Landmark {
    /// The contents of a scan's header. Its coded data is next.
    Scan(Vec<u8>),
    EndOfImage,
    /// The end of the file, or another image's start, which is next.
    NoEndMarker,
}

/// What the segments so far have set.
#[derive(Default)]
pub(super) struct SegmentParser {
    pub tables: JpegTables,
    frame: Option<JpegFrame>,
    is_jfif: bool,
    adobe_transform: Option<u8>,
}

impl SegmentParser {
    /// Goes on from the first scan.
    pub fn after(header: &JpegHeader) -> Self {
        Self { tables: header.tables.clone(), frame: Some(header.frame.clone()), is_jfif: false, adobe_transform: None }
    }

    /// Reads up to the first coded byte.
    pub fn header(mut self, source: &mut FileBytes, listener: SegmentListener) -> Result<JpegHeader> {
        let scan = match self.walk(source, listener)? {
            Landmark::Scan(data) => self.scan(&data)?,
            Landmark::EndOfImage if self.frame.is_none() => return Err(broken("no frame header")),
            Landmark::EndOfImage => return Err(broken("no scan")),
            Landmark::NoEndMarker => return Err(truncated()),
        };
        let frame = self.frame.expect("a scan has a frame");
        let colour = match (frame.components.len(), self.adobe_transform) {
            (3, _) if self.is_jfif => JpegColour::YCbCr,
            (3, None) if frame.components.iter().map(|component| component.id).eq(*b"RGB") => JpegColour::AsStored,
            (3, None | Some(1..)) => JpegColour::YCbCr,
            (4, None | Some(0)) => JpegColour::Cmyk,
            (4, _) => JpegColour::Ycck,
            _ => JpegColour::AsStored,
        };
        Ok(JpegHeader { frame, colour, tables: self.tables, scan, coded_start: source.stream_position()? })
    }

    /// Takes in segments, and passes over any stray bytes between them.
    pub fn walk(&mut self, source: &mut FileBytes, listener: SegmentListener) -> Result<Landmark> {
        let mut data = Vec::new();
        loop {
            pass_stray_bytes(source, listener)?;
            let marker = match source.peek_byte()? {
                None => return Ok(Landmark::NoEndMarker),
                Some(marker::END_OF_IMAGE) => {
                    source.consume(1);
                    return Ok(Landmark::EndOfImage);
                }
                Some(marker::START_OF_IMAGE) if self.frame.is_some() => {
                    source.seek_relative(-1)?;
                    return Ok(Landmark::NoEndMarker);
                }
                Some(0 | 1 | marker::FIRST_RESTART..=marker::START_OF_IMAGE | 0xff) => continue,
                Some(marker) => marker,
            };
            let [_, len @ ..] = source.array::<3>()?;
            data.resize(u16::from_be_bytes(len).saturating_sub(2).into(), 0);
            source.fill(&mut data)?;
            match marker {
                marker::START_OF_SCAN => return Ok(Landmark::Scan(data)),
                marker::BASELINE_FRAME..marker::FIRST_APPLICATION => {}
                _ => listener(marker, &data),
            }
            self.take(marker, &data)?;
        }
    }

    fn take(&mut self, marker: u8, data: &[u8]) -> Result<()> {
        match (marker, data) {
            (marker::BASELINE_FRAME | marker::EXTENDED_FRAME | marker::PROGRESSIVE_FRAME, _) => {
                if self.frame.is_some() {
                    return Err(broken("two frame headers"));
                }
                self.frame = Some(frame(data, marker == marker::PROGRESSIVE_FRAME)?);
            }
            (0xc3 | 0xcb, _) => return Err(unsupported("lossless")),
            (0xc9 | 0xca, _) => return Err(unsupported("arithmetic-coded")),
            (0xc5..=0xc7 | 0xcd..=0xcf | 0xde, _) => return Err(unsupported("hierarchical")),
            (marker::HUFFMAN_TABLES, _) => self.take_huffman(data).ok_or_else(|| broken("a bad Huffman table"))?,
            (marker::QUANTISERS, _) => self.take_quantisers(data).ok_or_else(|| broken("a bad quantisation table"))?,
            (marker::RESTART_INTERVAL, &[high, low]) => self.tables.restart_interval = word(high, low),
            (marker::RESTART_INTERVAL, _) => return Err(broken("a bad restart interval")),
            (marker::FIRST_APPLICATION, [b'J', b'F', b'I', b'F', 0, ..]) => self.is_jfif = true,
            (marker::ADOBE, [b'A', b'd', b'o', b'b', b'e', rest @ ..]) => self.adobe_transform = rest.get(6).copied(),
            _ => {}
        }
        Ok(())
    }

    fn take_huffman(&mut self, mut data: &[u8]) -> Option<()> {
        while let Some(&slot) = data.split_off_first() {
            let counts: [u8; 16] = data.split_off(..16)?.try_into().ok()?;
            let len = counts.iter().map(|&count| usize::from(count)).sum();
            let symbols = data.split_off(..len).filter(|_| len <= 256)?;
            let [class, index] = nibbles(slot);
            *[&mut self.tables.dc, &mut self.tables.ac].get_mut(class)?.get_mut(index)? =
                Some(HuffmanSpec::new(counts, symbols));
        }
        Some(())
    }

    fn take_quantisers(&mut self, mut data: &[u8]) -> Option<()> {
        while let Some(&slot) = data.split_off_first() {
            let [is_wide @ (0 | 1), index] = nibbles(slot) else { return None };
            let table = self.tables.quantisers.get_mut(index)?.insert([0; 64]);
            for (step, place) in data.split_off(..64 << is_wide)?.chunks_exact(1 << is_wide).zip(ZIGZAG) {
                table[usize::from(place)] = step.iter().fold(0, |value, &byte| value << 8 | u16::from(byte));
            }
        }
        Some(())
    }

    /// Reads a scan's header, and checks that its tables are there and sound.
    pub fn scan(&self, data: &[u8]) -> Result<ScanHeader> {
        let frame = self.frame.as_ref().ok_or_else(|| broken("no frame header"))?;
        let scan = scan(data, frame).ok_or_else(|| broken("a bad scan header"))?;
        let check = |slots: &[Option<HuffmanSpec>], index: usize, largest: u8| match slots.get(index) {
            Some(Some(spec)) if spec.is_possible() && spec.symbols.into_iter().max() <= Some(largest) => Ok(()),
            Some(Some(_)) => Err(broken("a bad Huffman table")),
            _ => Err(broken("a Huffman table is missing")),
        };
        for component in &scan.components {
            if self.tables.quantisers[frame.components[component.index].quantiser].is_none() {
                return Err(broken("a quantisation table is missing"));
            }
            if scan.uses_dc_tables() {
                check(&self.tables.dc, component.dc, 15)?;
            }
            if scan.uses_ac_tables() {
                check(&self.tables.ac, component.ac, u8::MAX)?;
            }
        }
        Ok(scan)
    }
}

/// Reads past the next 0xff.
fn pass_stray_bytes(source: &mut FileBytes, listener: SegmentListener) -> Result<()> {
    loop {
        let bytes = source.fill_buf()?;
        let escape = memchr::memchr(0xff, bytes);
        let len = escape.unwrap_or(bytes.len());
        if len > 0 {
            listener(0, &bytes[..len]);
        }
        source.consume(len + usize::from(escape.is_some()));
        if escape.is_some() || len == 0 {
            return Ok(());
        }
    }
}

fn frame(data: &[u8], progressive: bool) -> Result<JpegFrame> {
    let bad = || broken("a bad frame header");
    let &[bits, h0, h1, w0, w1, count, ref list @ ..] = data else { return Err(bad()) };
    if bits != 8 {
        return Err(unsupported(&format!("{bits}-bit")));
    }
    if !(1..=4).contains(&count) || list.len() != 3 * usize::from(count) {
        return Err(bad());
    }
    let component = |&[id, sampling, quantiser]: &[u8; 3]| match nibbles(sampling) {
        sampling @ [1..=4, 1..=4] if quantiser < 4 => {
            Ok(JpegComponent { id, sampling: if count == 1 { [1, 1] } else { sampling }, quantiser: quantiser.into() })
        }
        _ => Err(bad()),
    };
    let components = list.as_chunks().0.iter().map(component).collect::<Result<_>>()?;
    let frame = JpegFrame { size: [word(w0, w1), word(h0, h1)], progressive, components };
    let max = frame.max_sampling();
    if frame.components.iter().any(|component| (0..2).any(|axis| !max[axis].is_multiple_of(component.sampling[axis]))) {
        return Err(invalid("JPEG whose sampling factors do not divide each other is not supported"));
    }
    Ok(frame)
}

fn scan(data: &[u8], frame: &JpegFrame) -> Option<ScanHeader> {
    let &[count @ 1..=4, ref list @ .., first, last, bits] = data else { return None };
    let mut components = Vec::<ScanComponent>::new();
    for &[id, tables] in list.as_chunks().0 {
        // Some writers give all components one id.
        let is_free = |index| components.iter().all(|taken| taken.index != index);
        let index = (0..frame.components.len()).find(|&index| frame.components[index].id == id && is_free(index))?;
        let [dc, ac] = nibbles(tables);
        components.push(ScanComponent { index, dc, ac });
    }
    let blocks = components.iter().map(|component| frame.components[component.index].sampling).map(|[h, v]| h * v);
    if list.len() != 2 * usize::from(count) || count > 1 && blocks.sum::<usize>() > MAX_BLOCKS_IN_MCU {
        return None;
    }
    if !frame.progressive {
        return Some(ScanHeader { components, band: [0, 63], refines: false, low_bit: 0 });
    }
    let [earlier_bit, low_bit] = nibbles(bits);
    let is_band = if first == 0 { last == 0 } else { first <= last && last < 64 && count == 1 };
    let (band, refines) = ([first.into(), last.into()], earlier_bit != 0);
    (is_band && low_bit <= 13 && (!refines || earlier_bit == low_bit + 1)).then_some(ScanHeader {
        components,
        band,
        refines,
        low_bit: low_bit as u8,
    })
}

fn unsupported(kind: &str) -> crate::error::Error {
    invalid(format!(
        "{kind} JPEG is not supported: only baseline and progressive JPEG of 8 bits, with Huffman codes, is"
    ))
}

fn word(high: u8, low: u8) -> usize {
    u16::from_be_bytes([high, low]).into()
}

fn nibbles(byte: u8) -> [usize; 2] {
    [byte >> 4, byte & 15].map(usize::from)
}
