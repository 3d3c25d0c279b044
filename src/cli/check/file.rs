//! Reading a file for a check: its pages one at a time, and its bytes where those are not all.

use crate::cli::images::ImageReader;
use crate::cli::streams::is_standard;
use crate::cli::terminal::shown;
use anyhow::{Context, Result};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};
use texresample::Image;
use texresample::engine::{FileKind, Format, Outcome, Source};

type PageSequence = Box<dyn ExactSizeIterator<Item = Source> + Send>;

pub(super) struct CheckedFile {
    path: PathBuf,
    /// The bytes of a pipe, which cannot be read again.
    piped: Option<Vec<u8>>,
    /// Those that are still to be read. Or the kind of image, as a plural noun, if it is one that we do not read.
    pages: Result<PageSequence, String>,
    pub page_count: u32,
}

pub(super) struct CheckedPage {
    /// Or the kind of image, as for a file.
    decoded: Result<(Image, Outcome), String>,
    /// Each names the file.
    pub warnings: Vec<String>,
}

impl CheckedPage {
    pub fn image(&self) -> Option<&Image> {
        self.decoded.as_ref().ok().map(|(image, _)| image)
    }

    pub fn format(&self) -> Option<Format> {
        self.decoded.as_ref().ok().and_then(|(_, found)| found.source_format)
    }

    /// Whether it is of an OpenEXR file with more numbers than were read, such as a depth channel.
    pub fn is_part_of_exr(&self) -> bool {
        self.format() == Some(Format::Exr)
            && self.decoded.as_ref().is_ok_and(|(_, found)| !found.left_behind.is_empty())
    }

    /// What the file holds that no comparison of pixels sees, as a plural noun.
    pub fn unread(&self) -> Option<String> {
        match &self.decoded {
            Ok((_, found)) => found.has_later_images.then(|| "later pages or frames".into()),
            Err(kind) => Some(kind.clone()),
        }
    }
}

/// Tells a sound file of a kind that we do not read from a damaged one.
fn unless_unsupported<T>(result: texresample::Result<T>) -> texresample::Result<Result<T, String>> {
    result.map(Ok).or_else(|error| error.unsupported_part().map(|part| Err(format!("TIFFs with {part}"))).ok_or(error))
}

impl CheckedFile {
    /// Opens a file, or stdin for `-`. `None` if there is no such file.
    pub fn open(path: &Path, reader: &ImageReader) -> Result<Option<Self>> {
        if !is_standard(path) && matches!(path.try_exists(), Ok(false)) {
            return Ok(None);
        }
        Self::list_pages(path, reader).map(Some).with_context(|| shown(path))
    }

    fn list_pages(path: &Path, reader: &ImageReader) -> Result<Self> {
        let (kind, piped, source) = if !is_standard(path) && path.is_file() {
            let kind = match (FileKind::of_file(path)?, FileKind::of_name(path)) {
                _ if reader.is_raw(path) => FileKind::Image(Format::Raw),
                (FileKind::Other, by_name) => by_name,
                (by_content, _) => by_content,
            };
            (kind, None, Source::File(path.into()))
        } else {
            let mut stream: Box<dyn Read + Send> =
                if is_standard(path) { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
            let (kind, mut bytes) = FileKind::of_start(&mut stream)?;
            // Only an image's bytes may be compared. How much to read of anything else is the engine's business.
            if kind != FileKind::Other {
                stream.read_to_end(&mut bytes)?;
            }
            (kind, Some(bytes.clone()), Source::Reader(Box::new(Cursor::new(bytes).chain(stream))))
        };
        let pages = match kind {
            FileKind::Unsupported(kind) => Err(format!("{kind} images")),
            _ => unless_unsupported(reader.pages(source))?.map(|pages| Box::new(pages) as PageSequence),
        };
        let page_count = pages.as_ref().map_or(1, |pages| pages.len() as u32);
        Ok(Self { path: path.into(), piped, pages, page_count })
    }

    /// Whether its pages can be counted.
    pub fn is_listed(&self) -> bool {
        self.pages.is_ok()
    }

    /// Those that were read or skipped.
    pub fn pages_behind(&self) -> u32 {
        self.pages.as_ref().map_or(0, |pages| self.page_count - pages.len() as u32)
    }

    /// Reads page `number`, from 1, which must come after those read before. `None` if there are fewer.
    pub fn page(&mut self, number: u32, reader: &ImageReader) -> Result<Option<CheckedPage>> {
        let name =
            if self.page_count > 1 { format!("{}, page {number}", shown(&self.path)) } else { shown(&self.path) };
        let skipped = number - 1 - self.pages_behind();
        let decoded = match &mut self.pages {
            Err(kind) => Err(kind.clone()),
            Ok(pages) => {
                let Some(source) = pages.nth(skipped as usize) else { return Ok(None) };
                unless_unsupported(reader.read(source)).with_context(|| name.clone())?
            }
        };
        let warnings = decoded.iter().flat_map(|(_, found)| {
            let left_behind = found.left_behind.iter().map(|what| format!("not compared: {what}"));
            found.warnings.iter().cloned().chain(left_behind).map(|warning| format!("{name}: {warning}"))
        });
        Ok(Some(CheckedPage { warnings: warnings.collect(), decoded }))
    }

    pub fn has_bytes_of(&self, other: &Self) -> Result<bool> {
        let (mut ours, mut theirs) = (self.bytes()?, other.bytes()?);
        loop {
            let left = ours.fill_buf().with_context(|| shown(&self.path))?;
            let right = theirs.fill_buf().with_context(|| shown(&other.path))?;
            let len = left.len().min(right.len());
            if len == 0 || left[..len] != right[..len] {
                return Ok(left.is_empty() && right.is_empty());
            }
            ours.consume(len);
            theirs.consume(len);
        }
    }

    fn bytes(&self) -> Result<Box<dyn BufRead + '_>> {
        Ok(match &self.piped {
            Some(bytes) => Box::new(&bytes[..]),
            None => {
                Box::new(BufReader::with_capacity(1 << 18, File::open(&self.path).with_context(|| shown(&self.path))?))
            }
        })
    }
}
