//! Opening a request's source: one of its pages, or all of them.

use super::task::Pixels;
use super::worker::contained;
use super::{PageChoice, Source};
use crate::error::{Error, Result};
use crate::format::{DecodeOptions, Decoder, ImageInput, PageReader, RawLayout};

/// One page of a file that is open. [`Engine::pages`](super::Engine::pages) gives them.
pub struct OpenPage {
    number: u32,
    decoder: Result<Box<Decoder>>,
}

/// How a source is read.
#[derive(Clone, Copy)]
pub(super) struct SourceReading {
    pub options: DecodeOptions,
    pub raw: Option<RawLayout>,
}

/// The pages of a source, each as a source of its own.
pub(super) struct PageSources {
    /// `None` for a source that is one image already.
    pub file: Option<PageReader>,
    only: Option<Source>,
    given: usize,
}

impl Source {
    /// The number of the first page that `choice` takes.
    pub(super) fn first_page(&self, choice: PageChoice) -> u32 {
        match (self, choice) {
            (Self::Page(page), _) => page.number,
            (_, PageChoice::One(number)) => number,
            (_, PageChoice::All) => 1,
        }
    }

    /// Lets `open` have a source that is a whole file, and gives any other back.
    fn with_input<T>(self, open: impl FnOnce(ImageInput) -> T) -> Result<T, Self> {
        match self {
            Self::File(path) => Ok(open(ImageInput::Path(&path))),
            Self::Bytes(bytes) => Ok(open(ImageInput::Bytes(bytes))),
            Self::Reader(mut reader) => Ok(open(ImageInput::Stream(&mut reader))),
            other => Err(other),
        }
    }
}

impl Pixels {
    pub(super) fn into_first_page(self) -> Source {
        match self {
            Self::Coded(decoder) => Source::Page(OpenPage { number: 1, decoder: Ok(decoder) }),
            Self::Decoded(image) => Source::Image(image),
        }
    }
}

impl SourceReading {
    /// Reads the header of page `number`, from 1.
    pub fn page(&self, source: Source, number: u32) -> Result<Pixels> {
        if number == 0 {
            return Err(Error::option("--pages", "pages count from 1"));
        }
        match source.with_input(|input| Decoder::of_page(input, number as usize, &self.options, self.raw)) {
            Ok(decoder) => Ok(Pixels::Coded(Box::new(decoder?))),
            Err(Source::Page(page)) => page.decoder.map(Pixels::Coded),
            Err(Source::Image(image)) if number == 1 => Ok(Pixels::Decoded(image)),
            Err(_) => Err(Error::option("--pages", "a decoded image has one page")),
        }
    }

    pub fn pages(&self, source: Source) -> Result<PageSources> {
        Ok(match source.with_input(|input| PageReader::open(input, &self.options, self.raw)) {
            Ok(file) => PageSources { file: Some(file?), only: None, given: 0 },
            Err(only) => PageSources { file: None, only: Some(only), given: 0 },
        })
    }
}

impl Iterator for PageSources {
    type Item = Source;

    fn next(&mut self) -> Option<Source> {
        self.nth(0)
    }

    fn nth(&mut self, skipped: usize) -> Option<Source> {
        let left = self.len();
        let Some(file) = &mut self.file else { return self.only.take().filter(|_| skipped == 0) };
        self.given += left.min(skipped.saturating_add(1));
        (skipped < left).then(|| {
            let decoder = contained(|| file.nth(skipped).unwrap_or(Err(Error::Internal))).map(Box::new);
            Source::Page(OpenPage { number: self.given as u32, decoder })
        })
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let left = self.file.as_ref().map_or(self.only.is_some().into(), |file| file.total() - self.given);
        (left, Some(left))
    }
}

impl ExactSizeIterator for PageSources {}
