//! JPEG, with libjpeg-turbo's arithmetic both ways.
//!
//! `parse` reads a file's headers and `head` writes them, for every device. `decode` and `encode` each have a reference,
//! which defines the result, and tuned code that matches it.

mod basis;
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

use super::strips::{StripWriter, Strips};
use super::{DecodeOptions, Decoded, Decoder, EncodeOptions, Format, damaged, invalid};
use crate::backend::cpu::Level;
use crate::error::{Error, Result};
use crate::image::metadata::Metadata;
use crate::image::{Depth, Outline, Raster};
use std::io::Cursor;

/// Starts a file of 8-bit grey or RGB.
pub(super) fn start(outline: &Outline, options: &EncodeOptions) -> Result<Box<dyn StripWriter>> {
    start_on(Some(Level::best()), outline, options)
}

/// Decodes a JPEG as it is stored, at 1/`reduction`, with the code for `level` or else the reference.
pub fn decode_on(level: Option<Level>, file: Vec<u8>, reduction: usize) -> Result<Decoded> {
    let mut decoder = Decoder::from_bytes(file, &DecodeOptions { auto_orient: false, ..Default::default() })?;
    let reader = decoder.body.as_jpeg().ok_or_else(|| invalid("not a JPEG"))?;
    reader.run_on(level);
    decoder.header.layout = reader.reduce(reduction);
    decoder.decode()
}

/// Encodes 8-bit grey or RGB, with the code for `level` or else the reference.
pub fn encode_on(level: Option<Level>, raster: &Raster, options: &EncodeOptions) -> Result<Vec<u8>> {
    let (layout, mut file) = (raster.layout(), Cursor::new(Vec::new()));
    assert!(layout.depth == Depth::U8 && !layout.has_alpha());
    let writer = start_on(level, &Outline { layout, palette: None, metadata: Metadata::default() }, options)?;
    Strips { writer: &*writer, row_bytes: layout.row_bytes(), above: &[], rows: raster.bytes() }.write(&mut file)?;
    writer.finish(&mut file)?;
    Ok(file.into_inner())
}

fn broken(what: &str) -> Error {
    damaged(Format::Jpeg, what)
}
