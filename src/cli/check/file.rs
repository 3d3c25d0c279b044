//! Reading a file for a check: its first picture, and its bytes where that is not all.

use crate::cli::images::ImageReader;
use crate::cli::streams::is_standard;
use crate::cli::terminal::shown;
use anyhow::{Context, Result};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use texresample::Image;
use texresample::engine::{FileKind, Format, Outcome, Source};

pub(super) struct CheckedFile<'a> {
    path: &'a Path,
    /// The bytes of a pipe, which cannot be read again.
    piped: Option<Vec<u8>>,
    /// Or the kind of image, if it is one that we do not read.
    decoded: Result<(Image, Outcome), &'static str>,
}

impl<'a> CheckedFile<'a> {
    /// Reads a file, or stdin for `-`. `None` if there is no such file.
    pub fn load(path: &'a Path, reader: &ImageReader) -> Result<Option<Self>> {
        if !is_standard(path) && matches!(path.try_exists(), Ok(false)) {
            return Ok(None);
        }
        Self::read(path, reader).map(Some).with_context(|| shown(path))
    }

    fn read(path: &'a Path, reader: &ImageReader) -> Result<Self> {
        let (kind, piped) = match is_standard(path) {
            true => read_if_image(io::stdin())?,
            false if path.is_file() => (FileKind::of_file(path)?, None),
            false => read_if_image(File::open(path)?)?,
        };
        let decoded = match (kind, FileKind::of_name(path)) {
            (FileKind::Unsupported(kind), _) => Err(kind),
            (FileKind::Other, FileKind::Unsupported(kind)) if piped.is_none() => Err(kind),
            _ => Ok(reader.read(piped.clone().map_or_else(|| Source::File(path.into()), Source::Bytes))?),
        };
        Ok(Self { path, piped, decoded })
    }

    pub fn image(&self) -> Option<&Image> {
        self.decoded.as_ref().ok().map(|(image, _)| image)
    }

    pub fn format(&self) -> Option<Format> {
        self.decoded.as_ref().ok().and_then(|(_, found)| found.source_format)
    }

    /// What the file holds that no comparison of pixels sees, as a plural noun.
    pub fn unread(&self) -> Option<String> {
        match &self.decoded {
            Ok((_, found)) => found.has_later_images.then(|| "later pages or frames".into()),
            Err(kind) => Some(format!("{kind} images")),
        }
    }

    /// Each names the file. Later pages need none, since a check accounts for them.
    pub fn warnings(&self) -> Vec<String> {
        let Ok((_, found)) = &self.decoded else { return Vec::new() };
        let warnings =
            found.warnings.iter().cloned().chain(found.left_behind.iter().map(|what| format!("not compared: {what}")));
        warnings.map(|warning| format!("{}: {warning}", shown(self.path))).collect()
    }

    pub fn has_bytes_of(&self, other: &Self) -> Result<bool> {
        let (mut ours, mut theirs) = (self.bytes()?, other.bytes()?);
        loop {
            let left = ours.fill_buf().with_context(|| shown(self.path))?;
            let right = theirs.fill_buf().with_context(|| shown(other.path))?;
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
                Box::new(BufReader::with_capacity(1 << 18, File::open(self.path).with_context(|| shown(self.path))?))
            }
        })
    }
}

/// A stream may never end, so its start is looked at first.
fn read_if_image(mut stream: impl Read) -> io::Result<(FileKind, Option<Vec<u8>>)> {
    let (kind, mut bytes) = FileKind::of_start(&mut stream)?;
    if kind != FileKind::Other {
        stream.read_to_end(&mut bytes)?;
    }
    Ok((kind, Some(bytes)))
}
