//! Writing Netpbm, always in its raw forms.

use crate::error::Result;
use crate::format::{Format, copy_big_endian};
use crate::image::{Depth, Layout, Raster};
use std::io::Write;

/// Samples are swapped in pieces that stay in the cache.
const PIECE: usize = 256 << 10;

/// Writes a raster whose layout `format` holds. Returns a warning if PBM lost its greys.
pub(in crate::format) fn write(raster: &Raster, format: Format, out: &mut dyn Write) -> Result<Option<String>> {
    match format {
        Format::Pbm => return write_bits(raster, out),
        Format::Pfm => write_floats(raster, out)?,
        _ => {
            write_header(raster.layout(), format, out)?;
            write_rows(raster.layout(), raster.bytes(), out)?;
        }
    }
    Ok(None)
}

/// The header of a PGM, PPM or PAM.
pub(in crate::format) fn write_header(layout: Layout, format: Format, out: &mut dyn Write) -> Result<()> {
    let Layout { width, height, channels, .. } = layout;
    let maxval = layout.maxval;
    if format == Format::Pam || layout.has_alpha() {
        let kind = ["GRAYSCALE", "GRAYSCALE_ALPHA", "RGB", "RGB_ALPHA"][channels - 1];
        writeln!(
            out,
            "P7\nWIDTH {width}\nHEIGHT {height}\nDEPTH {channels}\nMAXVAL {maxval}\nTUPLTYPE {kind}\nENDHDR"
        )?;
    } else {
        writeln!(out, "P{}\n{width} {height}\n{maxval}", if channels == 1 { 5 } else { 6 })?;
    }
    Ok(())
}

/// The next rows of a PGM, PPM or PAM.
pub(in crate::format) fn write_rows(layout: Layout, rows: &[u8], out: &mut dyn Write) -> Result<()> {
    if layout.depth == Depth::U8 {
        return Ok(out.write_all(rows)?);
    }
    let mut buffer = vec![0; rows.len().min(PIECE)];
    for piece in rows.chunks(PIECE) {
        // The maxval alone tells a reader how wide the samples are.
        let len = if layout.maxval > 255 {
            copy_big_endian(piece, &mut buffer);
            piece.len()
        } else {
            buffer.iter_mut().zip(piece.as_chunks().0).for_each(|(to, from)| *to = u16::from_ne_bytes(*from) as u8);
            piece.len() / 2
        };
        out.write_all(&buffer[..len])?;
    }
    Ok(())
}

fn write_bits(raster: &Raster, out: &mut dyn Write) -> Result<Option<String>> {
    let Layout { width, height, .. } = raster.layout();
    writeln!(out, "P4\n{width} {height}")?;
    for row in raster.bytes().chunks(width as usize) {
        let pack = |pixels: &[u8]| pixels.iter().zip(0..).fold(0, |byte, (pixel, bit)| byte | (!pixel & 0x80) >> bit);
        out.write_all(&row.chunks(8).map(pack).collect::<Vec<u8>>())?;
    }
    let has_greys = raster.bytes().iter().any(|&pixel| pixel != 0 && pixel != 255);
    Ok(has_greys.then(|| "PBM cannot hold greys: rounded to black and white".into()))
}

fn write_floats(raster: &Raster, out: &mut dyn Write) -> Result<()> {
    let layout = raster.layout();
    let kind = if layout.channels == 1 { 'f' } else { 'F' };
    let scale = if cfg!(target_endian = "big") { "1.0" } else { "-1.0" };
    writeln!(out, "P{kind}\n{} {}\n{scale}", layout.width, layout.height)?;
    Ok(raster.bytes().rchunks(4 * layout.row_len()).try_for_each(|row| out.write_all(row))?)
}
