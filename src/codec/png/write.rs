//! Writing a PNG from strips that are compressed on all cores.

use super::{chunks, header, strip};
use crate::codec::Compression;
use crate::error::Result;
use crate::metadata::Metadata;
use crate::picture::Palette;
use crate::raster::Raster;
use rayon::prelude::*;
use std::io::Write;

pub(in crate::codec) fn write(
    raster: &Raster,
    palette: Option<&Palette>,
    metadata: &Metadata,
    compression: Compression,
    out: &mut dyn Write,
) -> Result<()> {
    let layout = raster.layout();
    header::write(layout, palette, metadata, out)?;
    let len = layout.row_len() * layout.depth.bytes();
    let (zeros, strip_len) = (vec![0; len], (256_usize << 10).next_multiple_of(len));
    let strips = raster.bytes().par_chunks(strip_len).enumerate().map(|(index, rows)| {
        let above = if index == 0 { &zeros } else { &raster.bytes()[index * strip_len - len..][..len] };
        strip::compress(layout, above, rows, compression)
    });
    chunks::write(out, *b"IDAT", &[0x78, 0x01])?;
    let mut adler = 1;
    for (bytes, checksum, len) in strips.collect::<Result<Vec<_>>>()? {
        chunks::write(out, *b"IDAT", &bytes)?;
        adler = zlib_rs::adler32::adler32_combine(adler, checksum, len);
    }
    chunks::write(out, *b"IDAT", &[&[3, 0][..], &adler.to_be_bytes()].concat())?;
    Ok(chunks::write(out, *b"IEND", &[])?)
}
