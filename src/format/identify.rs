//! Telling what a file is, without reading its image.

use super::foreign::{CAMERA_RAW, FOREIGN_SNIFF_LEN, foreign_kind, foreign_kind_by_name};
use super::{Format, tiff};
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// What a file is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FileKind {
    /// An image that we read.
    Image(Format),
    /// An image of a kind that we do not read, such as `"AVIF"`.
    Unsupported(&'static str),
    /// No image that we know of.
    Other,
}

impl FileKind {
    /// Goes by a path's extension. An array's counts for nothing, since few arrays are images.
    pub fn of_name(path: &Path) -> Self {
        Self::either(Format::from_path(path).filter(|format| !format.is_array()), foreign_kind_by_name(path))
    }

    /// Goes by content. Only as much of `file` as that takes is read, and those bytes are returned too.
    pub fn of_start(file: impl Read) -> io::Result<(Self, Vec<u8>)> {
        let mut start = Vec::with_capacity(FOREIGN_SNIFF_LEN);
        file.take(FOREIGN_SNIFF_LEN as u64).read_to_end(&mut start)?;
        Ok((Self::either(Format::sniff(&start), foreign_kind(&start)), start))
    }

    /// Goes by content, and also by name for camera raw, most of which has the shape of a TIFF.
    pub fn of_file(path: &Path) -> io::Result<Self> {
        let mut file = File::open(path)?;
        Ok(match (Self::of_start(&mut file)?.0, Self::of_name(path)) {
            (Self::Image(Format::Tiff), by_name @ Self::Unsupported(_)) => by_name,
            (Self::Image(Format::Tiff), _) if tiff::is_camera_raw(&mut file) => Self::Unsupported(CAMERA_RAW),
            (by_content, _) => by_content,
        })
    }

    fn either(format: Option<Format>, foreign: Option<&'static str>) -> Self {
        format.map(Self::Image).or(foreign.map(Self::Unsupported)).unwrap_or(Self::Other)
    }
}
