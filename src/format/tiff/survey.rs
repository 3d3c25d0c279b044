//! What a TIFF holds beside its picture: other images, tags that are not carried over, and unaccounted bytes.

use super::{grid, tag};
use crate::error::Result;
use crate::format::file_bytes::FileBytes;
use crate::format::leftovers::{ALWAYS_LARGE, Leftovers};
use crate::format::{Findings, Worth, invalid, truncated};
use crate::image::metadata::calibration::TiffNotes;
use crate::image::metadata::exif::is_descriptive;
use crate::image::metadata::ifd::{Directory, IfdReader, IfdTable, SUBDIRECTORIES};
use std::collections::BTreeSet;
use std::io::{Read, Seek};
use std::ops::Range;

/// More than any pyramid of previews or any camera has. A file with more is taken to have pages.
const MAX_DIRECTORIES: usize = 64;

/// A directory, with the tags that say what kind of image it has and where that lies.
pub(super) struct Subfile {
    pub table: IfdTable,
    tags: Directory,
}

impl Subfile {
    pub fn read(reader: &mut IfdReader<impl Read + Seek>, offset: u64) -> Option<Self> {
        let table = reader.table(offset)?;
        let tags = reader.values(&table, |tag| matches!(tag, tag::SUBFILE_TYPE..=tag::PHOTOMETRIC | tag::SUB_IMAGES));
        Some(Self { table, tags })
    }

    /// Where the directories below it lie.
    pub fn children(&self) -> impl Iterator<Item = u64> {
        self.tags.integers(tag::SUB_IMAGES).take(MAX_DIRECTORIES)
    }

    /// Whether it is a page that follows `picture`, rather than a preview or a mask of that.
    pub fn is_page_after(&self, picture: &Self) -> bool {
        !self.is_preview_of(picture) && !self.is_mask()
    }

    /// Reports it as left behind, unless it is a preview of `picture`.
    pub fn report_beside(&self, picture: &Self, findings: &mut Findings) {
        findings.later_images(self.is_page_after(picture));
        if self.is_mask() && !self.is_preview_of(picture) {
            findings.leave_behind("its transparency mask", Worth::Content);
        }
    }

    /// The parts of the file that it takes: directories, values and pixels.
    pub fn spans(&self, reader: &mut IfdReader<FileBytes>) -> Vec<Range<u64>> {
        let described = with_subdirectories(reader, &self.table);
        described.iter().chain([&self.table]).flat_map(spans).chain(image_spans(reader, &self.table)).collect()
    }

    fn kind(&self) -> u64 {
        self.tags.integer(tag::SUBFILE_TYPE).unwrap_or(0)
    }

    fn is_reduced(&self) -> bool {
        self.kind() & 1 != 0 || self.tags.integer(tag::OLD_SUBFILE_TYPE) == Some(2)
    }

    fn is_mask(&self) -> bool {
        self.kind() & 4 != 0
    }

    fn pixels(&self) -> u64 {
        let [width, height] = [tag::WIDTH, tag::HEIGHT].map(|side| self.tags.integer(side).unwrap_or(0));
        width.saturating_mul(height)
    }

    /// An overview, or a thumbnail as in EXIF, which names no size.
    fn is_preview_of(&self, picture: &Self) -> bool {
        self.pixels() == 0 || self.is_reduced() && self.pixels() < picture.pixels()
    }

    fn is_sensor_data(&self) -> bool {
        const MOSAIC: u64 = 32803;
        const LINEAR_RAW: u64 = 34892;
        // The compressions of Kodak, Sony, Epson, Samsung, Nikon and Pentax.
        matches!(self.tags.integer(tag::COMPRESSION), Some(262 | 32767 | 32769..=32770 | 32772 | 34713 | 65000 | 65535))
            || matches!(self.tags.integer(tag::PHOTOMETRIC), Some(MOSAIC | LINEAR_RAW))
    }
}

/// The directories of a file.
pub(super) struct Survey {
    pub first: Subfile,
    others: Vec<Subfile>,
    /// Whether some were left unread.
    has_more: bool,
    is_camera_raw: bool,
}

/// Whether a file that starts as a TIFF does is a camera's, whose first image is at best a preview.
pub(in crate::format) fn is_camera_raw(file: &mut (impl Read + Seek)) -> bool {
    let survey = IfdReader::new(file).and_then(|(mut reader, first)| Survey::take(&mut reader, first));
    survey.is_some_and(|survey| survey.is_camera_raw)
}

impl Survey {
    /// Refuses a camera's file.
    pub fn of_picture(reader: &mut IfdReader<FileBytes>, first: u64) -> Result<Self> {
        let survey = Self::take(reader, first).ok_or_else(truncated)?;
        if survey.is_camera_raw {
            return Err(invalid("a camera raw file is not supported; develop it to TIFF, PNG or JPEG first"));
        }
        Ok(survey)
    }

    fn take(reader: &mut IfdReader<impl Read + Seek>, first: u64) -> Option<Self> {
        let (mut offsets, mut subfiles, mut has_more) = (vec![first], Vec::new(), false);
        for index in 0..MAX_DIRECTORIES {
            let Some(&offset) = offsets.get(index) else { break };
            let Some(subfile) = Subfile::read(reader, offset) else {
                has_more = true;
                continue;
            };
            for offset in subfile.children().chain([subfile.table.next]) {
                if offset != 0 && !offsets.contains(&offset) {
                    offsets.push(offset);
                }
            }
            subfiles.push(subfile);
        }
        let has_sensor_data = subfiles.iter().any(Subfile::is_sensor_data);
        let mut subfiles = subfiles.into_iter();
        let (first, others) = (subfiles.next()?, subfiles.collect());

        let has = |tag| first.table.find(tag).is_some();
        // Canon and Phase One sign their files between the header and the directory.
        let signature = reader.bytes(8, 4).filter(|_| first.table.span.start >= 12);
        let is_camera_raw = has_sensor_data
            || has(tag::DNG_VERSION)
            || matches!(signature.as_deref(), Some(b"CR\x02\0" | b"IIII" | b"MMMM")) && has(tag::MAKE)
            || first.is_reduced() && has(tag::MAKE) && has(tag::SUB_IMAGES);
        Some(Self { first, others, has_more: has_more || offsets.len() > MAX_DIRECTORIES, is_camera_raw })
    }

    /// Reports all that a result will lack. `known` are the parts of the file that hold the picture.
    pub fn report(
        &self,
        reader: &mut IfdReader<FileBytes>,
        mut known: Vec<Range<u64>>,
        findings: &mut Findings,
    ) -> Result<()> {
        let table = &self.first.table;
        findings.later_images(self.has_more);
        self.others.iter().for_each(|other| other.report_beside(&self.first, findings));
        let described = report_page(reader, table, findings);
        if findings.has_later_images() {
            return Ok(());
        }
        known.extend(described.iter().chain([table]).flat_map(spans));
        known.extend(self.others.iter().flat_map(|other| other.spans(reader)));
        known.extend(thumbnail_span(reader, table));
        report_gaps(reader.file, known, findings)
    }
}

/// Reports what a result will lack of one page's tags. Returns the directories below it.
pub(super) fn report_page(
    reader: &mut IfdReader<FileBytes>,
    table: &IfdTable,
    findings: &mut Findings,
) -> Vec<IfdTable> {
    const METAMORPH_PLANES: u16 = 33629;
    let depth = reader.values(table, |tag| tag == tag::VOLUME_DEPTH).integer(tag::VOLUME_DEPTH);
    findings.later_images(table.find(METAMORPH_PLANES).is_some_and(|planes| planes.len() > 8) || depth > Some(1));
    let described = with_subdirectories(reader, table);
    report_tags(reader, described.iter().chain([table]).collect(), table, findings);
    described
}

/// The EXIF, GPS and interoperability directories below a table.
fn with_subdirectories(reader: &mut IfdReader<FileBytes>, table: &IfdTable) -> Vec<IfdTable> {
    let mut below = |table: &IfdTable| -> Vec<_> {
        SUBDIRECTORIES.iter().filter_map(|&tag| reader.subdirectory(table.find(tag)?)).collect()
    };
    let mut tables = below(table);
    let deeper: Vec<_> = tables.iter().flat_map(below).collect();
    tables.extend(deeper);
    tables
}

fn spans(table: &IfdTable) -> impl Iterator<Item = Range<u64>> {
    table.entries.iter().map(|entry| entry.span.clone()).chain([table.span.clone()])
}

fn image_spans(reader: &mut IfdReader<FileBytes>, table: &IfdTable) -> impl Iterator<Item = Range<u64>> + use<> {
    let (offsets, lengths) = grid::listed(&reader.values(table, tag::is_structural));
    let chunks = offsets.into_iter().zip(lengths).map(|(offset, len)| offset..offset.saturating_add(len));
    chunks.chain(thumbnail_span(reader, table))
}

fn thumbnail_span(reader: &mut IfdReader<FileBytes>, table: &IfdTable) -> Option<Range<u64>> {
    let tags = reader.values(table, |tag| matches!(tag, tag::THUMBNAIL_OFFSET | tag::THUMBNAIL_LENGTH));
    let offset = tags.integer(tag::THUMBNAIL_OFFSET)?;
    Some(offset..offset.saturating_add(tags.integer(tag::THUMBNAIL_LENGTH)?))
}

fn report_tags(reader: &mut IfdReader<FileBytes>, tables: Vec<&IfdTable>, first: &IfdTable, findings: &mut Findings) {
    const LISTED: usize = 8;
    let position = reader.values(first, |tag| matches!(tag, tag::X_POSITION | tag::Y_POSITION));
    let is_carried = |tag| is_descriptive(tag) || TiffNotes::takes(tag) || tag::is_block_of_metadata(tag);
    let (mut unknown, mut unknown_bytes) = (BTreeSet::new(), 0_u64);
    for entry in tables.into_iter().flat_map(|table| &table.entries) {
        let is_cut = entry.span.end > reader.file.len();
        match entry.tag {
            tag if tag::is_structural(tag) || tag::is_expendable(tag) || position.number(tag) == Some(0.0) => {}
            _ if is_cut => findings.damaged("some of its tags lie past its end"),
            tag if is_carried(tag) => {}
            tag::PHOTOSHOP_LAYERS => findings.leave_behind("its Photoshop layers", Worth::Content),
            tag => {
                unknown.insert(tag);
                unknown_bytes += entry.len();
            }
        }
    }
    if !unknown.is_empty() {
        let listed: Vec<String> = unknown.iter().take(LISTED).map(u16::to_string).collect();
        let plural = if unknown.len() > 1 { "s" } else { "" };
        let more = if unknown.len() > LISTED { ", ..." } else { "" };
        let worth = if unknown_bytes > ALWAYS_LARGE { Worth::Content } else { Worth::Metadata };
        findings.leave_behind(format!("its TIFF tag{plural} {}{more}", listed.join(", ")), worth);
    }
}

pub(super) fn report_gaps(file: &mut FileBytes, mut known: Vec<Range<u64>>, findings: &mut Findings) -> Result<()> {
    /// The header, alignment, and the eight bytes with which GDAL frames a tile.
    const SLACK: u64 = 16;
    let mut leftovers = Leftovers::with_slack(SLACK);
    leftovers.add_all_but(file, &mut known)?;
    leftovers.report(file.len(), findings);
    Ok(())
}
