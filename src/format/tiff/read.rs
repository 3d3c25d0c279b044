//! Opening a TIFF: its first page, and that page's metadata.

use super::page::TiffPage;
use super::rows::TiffRows;
use super::survey::Survey;
use super::tag;
use crate::error::Result;
use crate::format::decode::{Header, Opened};
use crate::format::file_bytes::FileBytes;
use crate::format::{Worth, invalid, truncated};
use crate::image::metadata::calibration::TiffNotes;
use crate::image::metadata::exif::{Exif, is_descriptive};
use crate::image::metadata::ifd::{IfdReader, IfdTable};

pub(in crate::format) fn open(mut source: FileBytes, max_pixels: u64) -> Result<Opened> {
    let len = source.len();
    let (mut reader, first) = IfdReader::new(&mut source).ok_or_else(truncated)?;
    let survey = Survey::take(&mut reader, first).ok_or_else(truncated)?;
    if survey.is_camera_raw {
        return Err(invalid("a camera raw file is not supported; develop it to TIFF, PNG or JPEG first"));
    }
    // Tables of strips and tiles may be as large as the file allows.
    reader.budget += len;
    let (page, mut header) = read_page(&mut reader, &survey.first.table, max_pixels)?;
    survey.report(&mut reader, page.spans().collect(), &mut header.findings)?;
    Ok((header, Box::new(TiffRows::new(page, source))))
}

fn read_page(reader: &mut IfdReader<FileBytes>, table: &IfdTable, max_pixels: u64) -> Result<(TiffPage, Header)> {
    let (tags, len) = (reader.values(table, tag::is_structural), reader.file.len());
    let is_missed = |tag| tag::is_structural(tag) && !tags.0.contains_key(&tag);
    if table.entries.iter().any(|entry| is_missed(entry.tag)) {
        return Err(truncated());
    }
    let mut page = TiffPage::read(&tags, reader.big_endian, max_pixels, len)?;
    let mut header = Header { palette: page.storage.palette.take(), ..page.layout.into() };
    header.metadata.bands = page.storage.bands();
    page.report(&mut header.findings);

    let (mut exif, notes) = (Exif(reader.values(table, is_descriptive)), reader.values(table, TiffNotes::takes));
    let (notes, described) = TiffNotes::read(notes, &mut exif, page.layout);
    page.no_data = notes.as_ref().and_then(TiffNotes::no_data);
    header.findings.later_images(described.has_later_images);
    if let Some(what) = described.lost {
        header.findings.leave_behind(what, Worth::Metadata);
    }
    header.metadata.tiff_notes = notes;
    header.metadata.adopt_exif(Some(exif));

    let mut block = |tag| reader.stored(table.find(tag)?).filter(|block| !block.is_empty());
    header.metadata.icc_profile = block(tag::ICC_PROFILE).map(Into::into);
    if let Some(packet) = block(tag::XMP) {
        header.take_xmp(&packet);
    }
    [tag::IPTC, tag::PHOTOSHOP].into_iter().filter_map(block).for_each(|block| header.take_iptc(&block));
    Ok((page, header))
}
