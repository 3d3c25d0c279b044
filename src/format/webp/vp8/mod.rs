//! A VP8 key frame, which is the picture of a lossy WebP (RFC 6386).
//!
//! It is written here because the encoders among the permissive crates need 1.2 to 5 times libwebp's bytes.

mod coder;
mod modes;
mod planes;
mod search;
mod tables;
mod tokens;
mod transform;

use coder::BoolCoder;
use planes::YuvPlane;
use search::ModeSearch;
use tables::AC_STEPS;

/// The quantiser's index, on libwebp's curve.
fn quantiser_index(quality: u8) -> u8 {
    let quality = f64::from(quality) / 100.0;
    let size = if quality < 0.75 { quality * 2.0 / 3.0 } else { 2.0 * quality - 1.0 };
    // libwebp reaches 127, but gives flat areas a finer quantiser than the rest. This matches its PSNR.
    (114.0 * (1.0 - libm::cbrt(size))) as u8
}

/// Codes 8-bit RGB, or RGBA less its alpha.
pub(super) fn encode(rows: &[u8], [width, height]: [usize; 2], has_alpha: bool, quality: u8) -> Vec<u8> {
    let planes = match has_alpha {
        true => YuvPlane::split::<4>(rows.as_chunks().0, width),
        false => YuvPlane::split::<3>(rows.as_chunks().0, width),
    };
    let index = quantiser_index(quality);
    let ModeSearch { mode_bits, tokens, .. } =
        ModeSearch::run(planes, [width.div_ceil(16), height.div_ceil(16)], index.into());

    let mut header = BoolCoder::new();
    let smoothing = (AC_STEPS[usize::from(index)] / 3).min(63) as u8;
    let fields = [
        (0, 4),         // the usual colours, clamped; no segments; the normal filter of block edges
        (smoothing, 6), // its strength
        (0, 6),         // no sharpness; one strength for all modes; one partition of levels
        (index, 7),
        (0, 6), // no plane departs from that index; the odds serve this frame alone
    ];
    fields.into_iter().for_each(|(number, bits)| header.put_number(number, bits));
    tokens.write_odds(&mut header);
    // No macroblock is skipped: empty blocks cost next to nothing.
    header.put_number(0, 1);
    mode_bits.into_iter().for_each(|(odds, bit)| header.put(odds, bit));
    let header = header.finish();

    const SHOWN_KEY_FRAME: u32 = 1 << 4;
    let tag = ((header.len() as u32) << 5 | SHOWN_KEY_FRAME).to_le_bytes();
    let sides = [width, height].map(|side| (side as u16).to_le_bytes());
    [&tag[..3], b"\x9d\x01\x2a", sides.as_flattened(), &header, &tokens.into_partition()].concat()
}
