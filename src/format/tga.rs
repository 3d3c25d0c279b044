//! TGA, through the `image` crate.

use super::decode::{Opened, RowReader};
use super::encode::check_sides;
use super::source::{Source, check_holds};
use super::{Format, image_error};
use crate::error::Result;
use crate::image::{Depth, Layout, Outline};
use image::codecs::tga::{TgaDecoder, TgaEncoder};
use image::{ExtendedColorType, ImageDecoder};
use std::io::Write;

const LONGEST_RUN: u64 = 128;

/// The comments go in the header's ID field, a line each.
pub(super) fn holds_comments(comments: &[Vec<u8>]) -> bool {
    comments.join(&b'\n').len() <= u8::MAX.into()
}

pub(super) fn open(mut source: Source, max_pixels: u64) -> Result<Opened> {
    let start = source.peek(Format::SNIFF_LEN)?;
    let (has_runs, pixel_bytes) = (start[2] > 8, u64::from(start[16].div_ceil(8)));
    let available = source.len() - start.len() as u64;
    let decoder = TgaDecoder::new(source).map_err(|error| image_error(Format::Tga, error))?;
    let (width, height) = decoder.dimensions();
    let layout = Layout::new(width, height, decoder.color_type().channel_count().into(), Depth::U8);
    layout.check(max_pixels)?;
    let needed =
        if has_runs { layout.pixels() / LONGEST_RUN * (1 + pixel_bytes) } else { layout.pixels() * pixel_bytes };
    check_holds(layout, needed, available)?;
    Ok((layout.into(), Box::new(TgaReader(Some(decoder)))))
}

struct TgaReader(Option<TgaDecoder<Source>>);

impl RowReader for TgaReader {
    fn read_rows(&mut self, rows: &mut [u8]) -> Result<()> {
        let decoder = self.0.take().expect("all rows are read at once");
        decoder.read_image(rows).map_err(|error| image_error(Format::Tga, error))
    }
}

/// Writes 8-bit samples, run-length encoded.
pub(super) fn write(outline: &Outline, rows: &[u8], out: &mut dyn Write) -> Result<()> {
    use ExtendedColorType::{L8, La8, Rgb8, Rgba8};
    let layout = outline.layout;
    check_sides(layout, Format::Tga, u16::MAX.into())?;
    let color = [L8, La8, Rgb8, Rgba8][layout.channels - 1];
    TgaEncoder::new(out)
        .encode(rows, layout.width, layout.height, color)
        .map_err(|error| image_error(Format::Tga, error))
}
