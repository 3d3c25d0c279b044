//! Reading WebP, lossy and lossless, through `image-webp`.

use crate::error::{Error, Result};
use crate::format::decode::{Header, Opened, RowReader, check_memory};
use crate::format::file_bytes::{FileBytes, check_holds, read_error};
use crate::format::leftovers::{CREDENTIALS_DROPPED, Leftovers};
use crate::format::notes::MAX_METADATA;
use crate::format::{Format, Worth, damaged, truncated};
use crate::image::metadata::exif::Exif;
use crate::image::{Depth, Layout};
use image_webp::{DecodingError, WebPDecoder};
use std::io::{Seek, SeekFrom};

/// A lossy 16x16 block cannot do without its prediction modes, which take about a bit even in a flat image.
const MAX_LOSSY_PIXELS_PER_BYTE: u64 = 256 * 16;

pub(in crate::format) fn open(mut source: FileBytes, max_pixels: u64) -> Result<Opened> {
    let len = source.len();
    let end = u64::from(u32::from_le_bytes(source.peek(8)?.as_chunks().0[1])) + 8;
    if end > len {
        return Err(truncated());
    }
    let mut header = Header::from(Layout::new(1, 1, 1, Depth::U8));
    account_for_chunks(&mut source, end, &mut header)?;
    source.rewind()?;
    let mut decoder = WebPDecoder::new(source).map_err(decoding_error)?;
    decoder.set_memory_limit(len as usize);
    let (width, height) = decoder.dimensions();
    let layout = Layout::new(width, height, 3 + usize::from(decoder.has_alpha()), Depth::U8);
    layout.check(max_pixels)?;
    if decoder.is_lossy() && !decoder.is_animated() {
        check_holds(layout, layout.pixels() / MAX_LOSSY_PIXELS_PER_BYTE, len)?;
    }
    header.layout = layout;
    header.metadata.icc_profile = decoder.icc_profile().map_err(decoding_error)?.map(Into::into);
    header.metadata.adopt_exif(decoder.exif_metadata().map_err(decoding_error)?.and_then(|block| Exif::parse(&block)));
    Ok((header, Box::new(decoder)))
}

/// Takes the XMP, and reports what the chunks up to `end`, and the bytes after them, hold that is not kept.
fn account_for_chunks(source: &mut FileBytes, end: u64, header: &mut Header) -> Result<()> {
    let (mut leftovers, mut next, mut is_extended, mut has_picture) = (Leftovers::default(), 12, false, false);
    while next + 8 <= end {
        source.seek(SeekFrom::Start(next))?;
        let (name, len) = (source.array::<4>()?, u64::from(u32::from_le_bytes(source.array()?)));
        let data = next + 8..next + 8 + len;
        if data.end > source.len() {
            header.findings.damaged(format!("the WebP's {} chunk goes past the end of the file", name.escape_ascii()));
            break;
        }
        next = data.end + len % 2;
        match &name {
            b"VP8X" => is_extended = true,
            b"VP8 " | b"VP8L" | b"ANMF" => header.findings.later_images(std::mem::replace(&mut has_picture, true)),
            b"ALPH" | b"ANIM" => {}
            b"ICCP" | b"EXIF" if is_extended => {}
            b"ICCP" | b"EXIF" => header.findings.leave_behind("its misplaced EXIF or profile", Worth::Metadata),
            b"XMP " if len <= MAX_METADATA as u64 => header.take_xmp(&source.read_range(data)?),
            b"C2PA" => header.findings.note(CREDENTIALS_DROPPED),
            _ => leftovers.add_range(source, data)?,
        }
    }
    leftovers.add_range(source, next..u64::MAX)?;
    leftovers.report(source.len(), &mut header.findings);
    Ok(())
}

fn decoding_error(error: DecodingError) -> Error {
    match error {
        DecodingError::IoError(error) => read_error(error),
        other => damaged(Format::WebP, other),
    }
}

impl RowReader for WebPDecoder<FileBytes> {
    fn read_rows(&mut self, rows: &mut [u8]) -> Result<()> {
        check_memory(self.working_bytes())?;
        self.read_image(rows).map_err(decoding_error)
    }

    fn working_bytes(&self) -> u64 {
        let (width, height) = self.dimensions();
        u64::from(width) * u64::from(height) * if self.is_animated() { 8 } else { 4 }
    }
}
