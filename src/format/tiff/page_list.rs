//! All pages of a TIFF: its chain of directories, less previews and masks.

use super::coding::ChunkCoding;
use super::read::{description, read_page};
use super::rows::TiffRows;
use super::survey::{Subfile, Survey, report_gaps, report_page};
use crate::error::Result;
use crate::format::decode::Opened;
use crate::format::file_bytes::FileBytes;
use crate::format::file_part::FilePart;
use crate::format::pages::PageList;
use crate::format::{Findings, StackShape, truncated};
use crate::image::metadata::ifd::IfdReader;
use crate::image::metadata::stack::imagej_lines;
use std::collections::HashSet;
use std::ops::Range;

#[derive(Default)]
struct TiffPageList {
    /// For each page: where its directory lies, and how far past the place named there its pixels do.
    pages: Vec<(u64, u64)>,
    /// ImageJ describes all pages in the first.
    imagej_description: Option<Vec<u8>>,
    /// Of the file as a whole. The first page brings them.
    findings: Findings,
}

pub(in crate::format) fn list_pages(mut source: FileBytes) -> Result<Box<dyn PageList>> {
    let len = source.len();
    let (mut reader, first) = IfdReader::new(&mut source).ok_or_else(truncated)?;
    let mut picture = Survey::of_picture(&mut reader, first)?.first;
    // One budget for all keeps the time linear, even where directories overlap.
    reader.budget += 8 * len;
    let imagej_description = description(&mut reader, &picture.table).filter(|text| imagej_lines(text).is_some());
    let mut list = TiffPageList { imagej_description, ..Default::default() };
    let (mut seen, mut known, mut offset) = (HashSet::from([0]), Vec::new(), first);
    while seen.insert(offset) {
        let Some(subfile) = Subfile::read(&mut reader, offset) else {
            list.findings.damaged("its list of pages is cut short");
            break;
        };
        known.extend(subfile.spans(&mut reader));
        let (children, next) = (Vec::from_iter(subfile.children()), subfile.table.next);
        if offset == first || subfile.is_page_after(&picture) {
            list.pages.push((offset, 0));
            picture = subfile;
        } else {
            subfile.report_beside(&picture, &mut list.findings);
        }
        for child in children {
            let Some(child) = Subfile::read(&mut reader, child) else { continue };
            child.report_beside(&picture, &mut list.findings);
            known.extend(child.spans(&mut reader));
        }
        offset = next;
    }
    if let Some(stack) = list.stack_shape().filter(|stack| stack.images > list.pages.len()) {
        known.extend(list.add_unlisted(&mut reader, &picture, stack.images));
        if list.pages.len() < stack.images {
            list.findings.damaged(format!("it holds {} of its {} images", list.pages.len(), stack.images));
        }
    }
    report_gaps(reader.file, known, &mut list.findings)?;
    Ok(Box::new(list))
}

impl TiffPageList {
    /// Of a stack of over 4 GiB, ImageJ lists only the first page, and the others follow its pixels. Returns where.
    fn add_unlisted(
        &mut self,
        reader: &mut IfdReader<FileBytes>,
        first: &Subfile,
        images: usize,
    ) -> Option<Range<u64>> {
        let (page, _) = read_page(reader, &first.table, None, u64::MAX).ok()?;
        let ([(directory, _)], [pixels], ChunkCoding::None) =
            (&self.pages[..], &Vec::from_iter(page.spans())[..], page.coding)
        else {
            return None;
        };
        let (directory, size) = (*directory, pixels.end - pixels.start);
        let count = ((reader.file.len() - pixels.start) / size).min(images as u64);
        self.pages.extend((1..count).map(|index| (directory, index * size)));
        Some(pixels.start..pixels.start + count * size)
    }
}

impl PageList for TiffPageList {
    fn total(&self) -> usize {
        self.pages.len()
    }

    fn open(&mut self, file: &FilePart, index: usize, max_pixels: u64) -> Result<Opened> {
        let ((directory, shift), mut source) = (self.pages[index], file.reopen());
        let (mut reader, _) = IfdReader::new(&mut source).ok_or_else(truncated)?;
        reader.budget += file.len();
        let table = reader.table(directory).ok_or_else(truncated)?;
        let (mut page, mut header) = read_page(&mut reader, &table, self.imagej_description.as_deref(), max_pixels)?;
        page.grid.places.iter_mut().for_each(|place| place.offset += shift);
        report_page(&mut reader, &table, &mut header.findings);
        if index == 0 {
            header.findings.add(&self.findings);
        }
        Ok((header, Box::new(TiffRows::new(page, source))))
    }

    fn stack_shape(&self) -> Option<StackShape> {
        StackShape::read(self.imagej_description.as_ref()?)
    }
}
