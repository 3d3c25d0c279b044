//! JPEG, with libjpeg-turbo's arithmetic both ways.
//!
//! `parse` reads a file's headers and `head` writes them, for every device. `decode` and `encode` each have a reference,
//! which defines the result, and tuned code that matches it.

mod basis;
pub(crate) mod cuda;
mod decode;
mod encode;
pub(crate) mod frame;
pub(crate) mod head;
#[cfg(target_arch = "x86_64")]
mod lanes;
pub(crate) mod marker;
mod metadata;
mod parse;
mod reader;
mod reduce;
pub(crate) mod tables;

pub(crate) use encode::start_on;
pub(crate) use reader::JpegReader;
pub(super) use reader::{decode_embedded, open};

use super::{EncodeOptions, Format, damaged, write_all};
use crate::backend::cpu::Level;
use crate::error::{Error, Result};
use crate::image::metadata::Metadata;
use crate::image::{Depth, Outline, Raster};
use std::io::Cursor;

/// Encodes 8-bit grey or RGB, with the code for `level` or else the reference.
pub fn encode_on(level: Option<Level>, raster: &Raster, options: &EncodeOptions) -> Result<Vec<u8>> {
    let (layout, mut file) = (raster.layout(), Cursor::new(Vec::new()));
    assert!(layout.depth == Depth::U8 && !layout.has_alpha());
    let outline = Outline { layout, palette: None, metadata: Metadata::default() };
    write_all(&outline, raster.bytes(), Format::Jpeg, options, level, &mut file)?;
    Ok(file.into_inner())
}

fn broken(what: &str) -> Error {
    damaged(Format::Jpeg, what)
}
