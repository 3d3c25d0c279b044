//! Reading a TGA, and accounting for what lies around its pixels.

use super::{EXTENSION_LEN, HEADER, LONGEST_RUN, SIGNATURE, TABLE_OFFSETS};
use crate::error::Result;
use crate::format::decode::{Header, Opened, RowReader};
use crate::format::file_bytes::{FileBytes, check_holds};
use crate::format::leftovers::Leftovers;
use crate::format::{Findings, Format, Worth, image_error};
use crate::image::{Depth, Layout};
use image::ImageDecoder;
use image::codecs::tga::TgaDecoder;
use std::io::{Seek, SeekFrom};
use std::ops::Range;

pub(in crate::format) fn open(mut source: FileBytes, max_pixels: u64) -> Result<Opened> {
    let start: [u8; HEADER] = source.array()?;
    let (has_runs, pixel_bytes) = (start[2] > 8, u64::from(start[16].div_ceil(8)));
    let decoder = pixel_decoder(&mut source)?;
    let (width, height) = decoder.dimensions();
    let layout = Layout::new(width, height, decoder.color_type().channel_count().into(), Depth::U8);
    layout.check(max_pixels)?;
    let (pixels, data_start) = (layout.pixels(), source.stream_position()?);
    let needed = if has_runs { pixels / LONGEST_RUN as u64 * (1 + pixel_bytes) } else { pixels * pixel_bytes };
    check_holds(layout, needed, source.len() - HEADER as u64)?;

    let mut header = Header::from(layout);
    header.take_comment(&source.read_range(HEADER as u64..HEADER as u64 + u64::from(start[0]))?);
    let known = read_footer(&mut source, pixel_bytes, &mut header)?;
    // An index may give a colour that is wider than itself.
    let working_bytes = if start[1] == 1 { pixels * pixel_bytes } else { 0 };
    Ok((header, Box::new(TgaReader { source, has_runs, pixels, pixel_bytes, data_start, known, working_bytes })))
}

fn pixel_decoder(source: &mut FileBytes) -> Result<TgaDecoder<&mut FileBytes>> {
    source.rewind()?;
    TgaDecoder::new(source).map_err(|error| image_error(Format::Tga, error))
}

/// Takes the extension area, if there is one, and returns where it, its tables and the footer lie.
fn read_footer(source: &mut FileBytes, pixel_bytes: u64, header: &mut Header) -> Result<Vec<Range<u64>>> {
    let (len, offset) = (source.len(), |bytes: &[u8; 4]| u64::from(u32::from_le_bytes(*bytes)));
    let footer = len.saturating_sub(8 + SIGNATURE.len() as u64)..len;
    let bytes = source.read_range(footer.clone())?;
    let Some(&[extension, developer]) = bytes.strip_suffix(SIGNATURE).map(|offsets| offsets.as_chunks().0) else {
        return Ok(Vec::new());
    };
    if offset(&developer) != 0 {
        header.findings.leave_behind("its TGA developer area", Worth::Metadata);
    }
    let area = offset(&extension)..offset(&extension) + EXTENSION_LEN as u64;
    if area.start == 0 || area.end > len {
        return Ok(vec![footer]);
    }
    let mut bytes = source.read_range(area.clone())?;
    let [correction, thumbnail, rows] = [0, 1, 2].map(|index| offset(&bytes[TABLE_OFFSETS].as_chunks().0[index]));
    let mut known = vec![footer, area];
    if correction != 0 {
        header.findings.leave_behind("its colour correction table", Worth::Metadata);
        known.push(correction..correction + 2048);
    }
    if thumbnail != 0 && thumbnail + 2 <= len {
        let pixels: u64 = source.read_range(thumbnail..thumbnail + 2)?.into_iter().map(u64::from).product();
        known.push(thumbnail..thumbnail + 2 + pixels * pixel_bytes);
    }
    known.extend((rows != 0).then(|| rows..rows + 4 * u64::from(header.layout.height)));
    // The author and comments, the job, and the program.
    if [2..367, 379..420, 426..467].into_iter().any(|text| bytes[text].iter().any(|&byte| byte > b' ')) {
        bytes[TABLE_OFFSETS].fill(0);
        header.metadata.tga_extension = Some(bytes);
    }
    Ok(known)
}

struct TgaReader {
    source: FileBytes,
    has_runs: bool,
    pixels: u64,
    pixel_bytes: u64,
    data_start: u64,
    known: Vec<Range<u64>>,
    working_bytes: u64,
}

impl RowReader for TgaReader {
    fn read_rows(&mut self, rows: &mut [u8]) -> Result<()> {
        pixel_decoder(&mut self.source)?.read_image(rows).map_err(|error| image_error(Format::Tga, error))
    }

    fn working_bytes(&self) -> u64 {
        self.working_bytes
    }

    fn finish(&mut self, findings: &mut Findings) -> Result<()> {
        let end = self.source.stream_position()?;
        if self.has_runs && self.pixels_in_runs()? > self.pixels {
            findings.damaged("the TGA's last run goes past the end of the image");
        }
        if self.known.iter().any(|part| (self.data_start..end).contains(&part.start)) {
            findings.damaged("the TGA's data ends before its image is full");
        }
        self.known.push(0..end);
        let mut leftovers = Leftovers::default();
        leftovers.add_all_but(&mut self.source, &mut self.known)?;
        leftovers.report(self.source.len(), findings);
        Ok(())
    }
}

impl TgaReader {
    fn pixels_in_runs(&mut self) -> Result<u64> {
        self.source.seek(SeekFrom::Start(self.data_start))?;
        let mut total = 0;
        while total < self.pixels {
            let [packet] = self.source.array()?;
            let count = u64::from(packet & 0x7f) + 1;
            self.source.seek_relative((self.pixel_bytes * if packet < 0x80 { count } else { 1 }) as i64)?;
            total += count;
        }
        Ok(total)
    }
}
