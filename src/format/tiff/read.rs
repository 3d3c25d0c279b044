//! Opening a TIFF: a page, and that page's metadata.

use super::coding::ChunkCoding;
use super::page::TiffPage;
use super::rows::TiffRows;
use super::storage::SampleFormat;
use super::survey::Survey;
use super::tag;
use crate::error::Result;
use crate::format::decode::{Header, Opened};
use crate::format::file_bytes::FileBytes;
use crate::format::{StackShape, Worth, truncated};
use crate::image::StoredDepth;
use crate::image::metadata::calibration::TiffNotes;
use crate::image::metadata::exif::{DESCRIPTION, Exif, is_descriptive};
use crate::image::metadata::ifd::{IfdReader, IfdTable, Value};

pub(in crate::format) fn open(mut source: FileBytes, max_pixels: u64) -> Result<Opened> {
    let len = source.len();
    let (mut reader, first) = IfdReader::new(&mut source).ok_or_else(truncated)?;
    let survey = Survey::of_picture(&mut reader, first)?;
    // Tables of strips and tiles may be as large as the file allows.
    reader.budget += len;
    let (page, mut header) = read_page(&mut reader, &survey.first.table, None, max_pixels)?;
    let description = description(&mut reader, &survey.first.table);
    header.findings.later_images(description.and_then(|text| StackShape::read(&text)).is_some());
    survey.report(&mut reader, page.spans().collect(), &mut header.findings)?;
    Ok((header, Box::new(TiffRows::new(page, source))))
}

pub(super) fn description(reader: &mut IfdReader<FileBytes>, table: &IfdTable) -> Option<Vec<u8>> {
    reader.values(table, |tag| tag == DESCRIPTION).text(DESCRIPTION).map(Into::into)
}

/// `description` stands in for the page's own.
pub(super) fn read_page(
    reader: &mut IfdReader<FileBytes>,
    table: &IfdTable,
    description: Option<&[u8]>,
    max_pixels: u64,
) -> Result<(TiffPage, Header)> {
    let (tags, len) = (reader.values(table, tag::is_structural), reader.file.len());
    let is_missed = |tag| tag::is_structural(tag) && !tags.0.contains_key(&tag);
    if table.entries.iter().any(|entry| is_missed(entry.tag)) {
        return Err(truncated());
    }
    let mut page = TiffPage::read(&tags, reader.big_endian, max_pixels, len)?;
    let mut header = Header { palette: page.storage.palette.take(), ..page.layout.into() };
    header.metadata.bands = page.storage.bands();
    header.metadata.storage.is_compressed_tiff = page.coding != ChunkCoding::None;
    let is_half = (page.storage.format, page.storage.bits) == (SampleFormat::Float, 16);
    header.metadata.storage.depth = is_half.then_some(StoredDepth::Half);
    page.report(&mut header.findings);

    let (mut exif, notes) = (Exif(reader.values(table, is_descriptive)), reader.values(table, TiffNotes::takes));
    exif.0.0.extend(description.map(|text| (DESCRIPTION, Value::text(text))));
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
