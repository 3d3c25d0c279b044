//! Reading a file for a check: its first picture, and its bytes where that is not all.

use crate::cli::streams::is_standard;
use crate::cli::terminal::shown;
use crate::cli::walk;
use anyhow::{Context, Result};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use texresample::Image;
use texresample::internal::format::{
    DecodeOptions, Decoded, Decoder, FOREIGN_SNIFF_LEN, Format, Worth, foreign_kind, foreign_kind_by_name,
};

pub(super) struct CheckedFile<'a> {
    path: &'a Path,
    /// The bytes of a pipe, which cannot be read again.
    piped: Option<Vec<u8>>,
    /// Or the kind of image, if it is one that we do not read.
    decoded: Result<Decoded, &'static str>,
}

impl<'a> CheckedFile<'a> {
    /// Reads a file, or stdin for `-`. `None` if there is no such file.
    pub fn load(path: &'a Path, options: &DecodeOptions) -> Result<Option<Self>> {
        if !is_standard(path) && matches!(path.try_exists(), Ok(false)) {
            return Ok(None);
        }
        Self::read(path, options).map(Some).with_context(|| shown(path))
    }

    fn read(path: &'a Path, options: &DecodeOptions) -> Result<Self> {
        let piped = match is_standard(path) {
            true => Some(read_if_image(io::stdin())?),
            false if path.is_file() => None,
            false => Some(read_if_image(File::open(path)?)?),
        };
        if let Some(kind) = piped.as_deref().map_or_else(|| walk::unsupported_kind(path), unsupported_kind) {
            return Ok(Self { path, piped, decoded: Err(kind) });
        }
        let opened =
            piped.clone().map_or_else(|| Decoder::open(path, options), |bytes| Decoder::from_bytes(bytes, options));
        let decoded = match (opened, foreign_kind_by_name(path)) {
            (Err(texresample::Error::InvalidImage(_)), Some(kind)) if piped.is_none() => Err(kind),
            (opened, _) => Ok(opened?.decode()?),
        };
        Ok(Self { path, piped, decoded })
    }

    pub fn image(&self) -> Option<&Image> {
        self.decoded.as_ref().ok().map(|decoded| &decoded.image)
    }

    pub fn format(&self) -> Option<Format> {
        self.decoded.as_ref().ok().map(|decoded| decoded.format)
    }

    /// What the file holds that no comparison of pixels sees, as a plural noun.
    pub fn unread(&self) -> Option<String> {
        match &self.decoded {
            Ok(decoded) => decoded.findings.has_later_images().then(|| "later pages or frames".into()),
            Err(kind) => Some(format!("{kind} images")),
        }
    }

    /// Each names the file. Later pages need none, since a check accounts for them.
    pub fn warnings(&self) -> Vec<String> {
        let mut findings = self.decoded.as_ref().map(|decoded| decoded.findings.clone()).unwrap_or_default();
        let unseen = std::mem::take(&mut findings.left_behind).into_iter().filter(|part| part.worth == Worth::Content);
        let warnings =
            findings.warnings(true).into_iter().chain(unseen.map(|part| format!("not compared: {}", part.what)));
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

fn unsupported_kind(bytes: &[u8]) -> Option<&'static str> {
    foreign_kind(&bytes[..bytes.len().min(FOREIGN_SNIFF_LEN)]).filter(|_| Format::sniff(bytes).is_none())
}

/// A stream may never end, so its start is looked at first.
fn read_if_image(mut stream: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    stream.by_ref().take(FOREIGN_SNIFF_LEN as u64).read_to_end(&mut bytes)?;
    if Format::sniff(&bytes).is_some() || foreign_kind(&bytes).is_some() {
        stream.read_to_end(&mut bytes)?;
    }
    Ok(bytes)
}
