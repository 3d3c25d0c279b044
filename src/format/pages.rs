//! The pages of a TIFF, and the frames of a GIF or a Netpbm stream. Any other file has one.

use super::decode::{Opened, contain_panic};
use super::file_part::FilePart;
use super::{DecodeOptions, Decoder, Format, ImageInput, RawLayout, StackShape, Worth, gif, invalid, netpbm, tiff};
use crate::error::Result;

/// What a format has learnt of a file's pages, without decoding any.
pub(super) trait PageList: Send {
    fn total(&self) -> usize;

    /// `index` is greater at each call.
    fn open(&mut self, file: &FilePart, index: usize, max_pixels: u64) -> Result<Opened>;

    fn stack_shape(&self) -> Option<StackShape> {
        None
    }
}

/// A decoder for each page. They may be read in any order and on any thread. What the file holds beside its pages is
/// among the findings of one of them.
pub struct PageReader {
    file: FilePart,
    format: Format,
    options: DecodeOptions,
    raw: Option<RawLayout>,
    /// `None` if there is only one.
    list: Option<Box<dyn PageList>>,
    next: usize,
}

impl PageReader {
    pub fn open(input: ImageInput, options: &DecodeOptions, raw: Option<RawLayout>) -> Result<Self> {
        let (source, format) = input.identify(options, raw)?;
        let file = FilePart::whole(source);
        let list = contain_panic(format, || match format {
            Format::Tiff => tiff::list_pages(file.reopen()).map(Some),
            Format::Gif => gif::list_frames(file.reopen(), options.max_pixels).map(Some),
            _ => Ok(format.is_netpbm().then(|| netpbm::list_frames(&file))),
        })?;
        Ok(Self { file, format, options: *options, raw, list: list.filter(|list| list.total() > 1), next: 0 })
    }

    pub fn format(&self) -> Format {
        self.format
    }

    /// At least 1.
    pub fn total(&self) -> usize {
        self.list.as_ref().map_or(1, |list| list.total())
    }

    /// What a file of all these pages needs to be the same stack in ImageJ.
    pub fn stack_shape(&self) -> Option<StackShape> {
        self.list.as_ref()?.stack_shape()
    }
}

impl Iterator for PageReader {
    type Item = Result<Decoder>;

    fn next(&mut self) -> Option<Self::Item> {
        self.nth(0)
    }

    fn nth(&mut self, skipped: usize) -> Option<Self::Item> {
        let index = self.next.saturating_add(skipped).min(self.total());
        self.next = index + 1;
        let (format, options) = (self.format, self.options);
        (index < self.total()).then(|| match &mut self.list {
            Some(list) => Decoder::of_opened(format, &options, || list.open(&self.file, index, options.max_pixels)),
            None => Decoder::new(self.file.reopen(), format, &options, self.raw),
        })
    }
}

impl Decoder {
    /// Of one page, counted from 1. The others are among its findings.
    pub fn of_page(input: ImageInput, number: usize, options: &DecodeOptions, raw: Option<RawLayout>) -> Result<Self> {
        if number == 1 {
            let (source, format) = input.identify(options, raw)?;
            return Self::new(source, format, options, raw);
        }
        let mut pages = PageReader::open(input, options, raw)?;
        let page = number.checked_sub(1).and_then(|index| pages.nth(index));
        let mut page = page.ok_or_else(|| {
            invalid(match pages.format {
                Format::Png | Format::Jpeg | Format::WebP | Format::Exr => {
                    format!("there is no page {number}: only the first picture of {} files is read", pages.format)
                }
                _ => format!("there is no page {number}: the file has {}", pages.total()),
            })
        })??;
        page.header.findings.leave_behind("its other pages or frames", Worth::LaterImages);
        Ok(page)
    }
}
