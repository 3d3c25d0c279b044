//! Writing a GIF of one frame.

use super::quantise::{self, OPAQUE_FROM};
use super::{APPLICATION, COMMENT, CONTROL, EXTENSION, FRAME, PROFILE_NAME, TRAILER, XMP_NAME, xmp_ramp};
use crate::error::{Error, Result};
use crate::format::Format;
use crate::format::encode::check_sides;
use crate::format::strips::{StripWriter, in_one_strip};
use crate::image::metadata::{Metadata, profile_colors};
use crate::image::{Outline, Palette};
use crate::memory;
use std::io::Write;
use weezl::{BitOrder, LzwStatus};

const SUB_BLOCK: usize = 255;

/// Starts a file of indices, or of 8-bit samples.
pub(in crate::format) fn start(outline: &Outline) -> Result<Box<dyn StripWriter>> {
    check_sides(outline.layout, Format::Gif, u16::MAX.into())?;
    let outline = outline.clone();
    Ok(in_one_strip(outline.layout, move |rows, out| {
        let (mut warnings, channels) = (Vec::new(), outline.layout.channels);
        let mut indices = memory::zeroed(rows.len() / channels)?;
        let is_partial = |alpha: u8| !matches!(alpha, 0 | 255);
        let (palette, has_partial_alpha) = match &outline.palette {
            Some(palette) => {
                let palette = with_one_transparent_index(palette, rows, &mut indices);
                let mut alphas = rows.iter().map(|&index| palette.colors[usize::from(index)][3]);
                let has_partial_alpha = palette.has_alpha && alphas.any(is_partial);
                (palette, has_partial_alpha)
            }
            None => {
                let (palette, is_exact) = quantise::index(rows, channels, &mut indices)?;
                warnings.extend((!is_exact).then(|| "GIF cannot hold more than 256 colours: reduced to 256".into()));
                let mut alphas = rows.chunks_exact(channels).map(|pixel| pixel[channels - 1]);
                (palette, outline.layout.has_alpha() && alphas.any(is_partial))
            }
        };
        warnings.extend(has_partial_alpha.then(|| "GIF cannot hold partial alpha: rounded to clear and opaque".into()));
        write(&outline, &palette, &indices, out).map(|()| warnings)
    }))
}

fn transparent_index(palette: &Palette) -> Option<u8> {
    palette.colors.iter().position(|color| color[3] < OPAQUE_FROM).map(|index| index as u8)
}

/// Copies the indices, merging the transparent ones. Returns a palette that holds them all.
fn with_one_transparent_index(palette: &Palette, rows: &[u8], indices: &mut [u8]) -> Palette {
    let mut palette = palette.clone();
    palette.pad_to_hold(rows.iter().copied().fold(0, u8::max));
    let transparent = transparent_index(&palette);
    for (to, &from) in indices.iter_mut().zip(rows) {
        *to = transparent.filter(|_| palette.colors[usize::from(from)][3] < OPAQUE_FROM).unwrap_or(from);
    }
    palette
}

fn write(outline: &Outline, palette: &Palette, indices: &[u8], out: &mut dyn Write) -> Result<()> {
    let size = [outline.layout.width, outline.layout.height].map(|side| (side as u16).to_le_bytes()).concat();
    let bits = palette.colors.len().next_power_of_two().ilog2().max(1) as u8;
    let transparent = transparent_index(palette);
    let ratio = outline.metadata.density.filter(|density| density.ratio_only).map(|density| density.per_metre);
    let aspect = ratio.map_or(0, |[x, y]| ((64.0 * y / x - 15.0).round() as u8).max(1));
    let mut head = [b"GIF89a", &size[..], &[0xf0 | (bits - 1), transparent.unwrap_or(0), aspect]].concat();
    let colors = palette.colors.iter().chain([&[0; 4]; 256]).take(1 << bits);
    head.extend(colors.flat_map(|color| &color[..3]));
    write_notes(&outline.metadata, &mut head);
    head.extend(transparent.into_iter().flat_map(|index| [EXTENSION, CONTROL, 4, 1, 0, 0, index, 0]));
    head.extend([&[FRAME, 0, 0, 0, 0], &size[..], &[0, bits.max(2)]].concat());
    out.write_all(&head)?;

    let (mut encoder, mut rest) = (weezl::encode::Encoder::new(BitOrder::Lsb, bits.max(2)), indices);
    let (mut codes, mut framed) = (vec![0; 64 * SUB_BLOCK], Vec::new());
    encoder.finish();
    loop {
        let step = encoder.encode_bytes(rest, &mut codes);
        rest = &rest[step.consumed_in..];
        framed.clear();
        write_sub_blocks(&codes[..step.consumed_out], &mut framed);
        out.write_all(&framed)?;
        if let LzwStatus::Done = step.status.map_err(|error| Error::Encode(error.to_string()))? {
            return Ok(out.write_all(&[0, TRAILER])?);
        }
    }
}

fn write_sub_blocks(data: &[u8], out: &mut Vec<u8>) {
    for block in data.chunks(SUB_BLOCK) {
        out.push(block.len() as u8);
        out.extend(block);
    }
}

fn write_notes(metadata: &Metadata, out: &mut Vec<u8>) {
    let application = |name: &[u8]| [&[EXTENSION, APPLICATION, name.len() as u8], name].concat();
    let profile = metadata.icc_profile.iter().filter(|profile| profile_colors(profile) == Some(3));
    let comments = metadata.comments.iter().map(|comment| (vec![EXTENSION, COMMENT], &comment[..]));
    for (start, data) in comments.chain(profile.map(|profile| (application(PROFILE_NAME), &profile[..]))) {
        out.extend(start);
        write_sub_blocks(data, out);
        out.push(0);
    }
    if let Some(xmp) = &metadata.xmp {
        out.extend(application(XMP_NAME));
        out.extend(xmp.whole().iter().filter(|&&byte| byte != 0));
        out.extend(xmp_ramp());
        out.push(0);
    }
}
