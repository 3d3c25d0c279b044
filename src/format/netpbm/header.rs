//! Netpbm's text: headers, and the numbers of the plain forms.

use crate::error::Result;
use crate::format::decode::Header;
use crate::format::file_bytes::FileBytes;
use crate::format::notes::MAX_METADATA;
use crate::format::{Format, Worth, invalid, truncated};
use crate::image::{Depth, Layout, check_size};
use std::io::{BufRead, Seek};

/// No word of a header is longer.
const MAX_WORD: usize = 64;

/// How far past the header's last number the pixels are looked for.
const MAX_PADDING: u64 = 4096;

/// How the samples are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Encoding {
    PlainBits,
    Plain,
    RawBits,
    Raw,
    Float { big_endian: bool },
}

impl Encoding {
    /// The bytes that the samples take: exactly, or for the plain forms at least.
    pub fn bytes(self, layout: Layout) -> u64 {
        match self {
            Self::PlainBits => layout.pixels(),
            Self::Plain => 2 * layout.pixels() * layout.channels as u64 - 1,
            Self::RawBits => u64::from(layout.width.div_ceil(8)) * u64::from(layout.height),
            Self::Raw | Self::Float { .. } => layout.bytes(),
        }
    }
}

/// Reads the header, and leaves `source` at the first sample.
pub(super) fn read(source: &mut FileBytes, max_pixels: u64) -> Result<(Header, Encoding)> {
    let [_, kind] = source.array()?;
    let crlf = source.peek(2)? == b"\r\n";
    let [width, height, channels, maxval] = match kind {
        b'7' => pam_fields(source)?,
        _ => [
            number(source, "width")?,
            number(source, "height")?,
            if matches!(kind, b'3' | b'6' | b'F') { 3 } else { 1 },
            if matches!(kind, b'2' | b'3' | b'5' | b'6') { number(source, "maxval")? } else { 255 },
        ],
    };
    let scale = if matches!(kind, b'f' | b'F') { pfm_scale(source)? } else { 1.0 };
    let encoding = match kind {
        b'1' => Encoding::PlainBits,
        b'2' | b'3' => Encoding::Plain,
        b'4' => Encoding::RawBits,
        b'f' | b'F' => Encoding::Float { big_endian: scale > 0.0 },
        _ => Encoding::Raw,
    };
    check_size(width, height, max_pixels)?;
    let (depth, maxval) = match (encoding, maxval) {
        (Encoding::Float { .. }, _) => (Depth::F32, 1),
        (_, 1..=255) => (Depth::U8, maxval as u16),
        (_, 256..=65535) => (Depth::U16, maxval as u16),
        _ => return Err(invalid(format!("maxval {maxval} is not in 1 to 65535"))),
    };
    let channels = usize::try_from(channels).unwrap_or(usize::MAX);
    let layout = Layout { width: width as u32, height: height as u32, channels, depth, maxval };
    layout.check(max_pixels)?;
    match encoding {
        Encoding::Plain | Encoding::PlainBits => _ = skip_blanks(source)?,
        _ => skip_to_raster(source, encoding.bytes(layout), crlf)?,
    }
    let mut header = Header::from(layout);
    if scale.abs() != 1.0 {
        header.findings.leave_behind("its scale factor", Worth::Metadata);
    }
    match source.stream_position()? {
        end if end > MAX_METADATA as u64 => header.findings.leave_behind("a header of over 16 MiB", Worth::Content),
        end => comments(&source.read_range(0..end)?).for_each(|comment| header.take_comment(comment)),
    }
    Ok((header, encoding))
}

/// What follows the first `#` of each line.
fn comments(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|byte| b"\r\n".contains(byte)).filter_map(|line| line.splitn(2, |&byte| byte == b'#').nth(1))
}

fn pam_fields(source: &mut FileBytes) -> Result<[u64; 4]> {
    const NAMES: [&str; 4] = ["WIDTH", "HEIGHT", "DEPTH", "MAXVAL"];
    let mut fields = [None; 4];
    loop {
        let key = word(source)?;
        if let Some(index) = NAMES.iter().position(|name| *name == key) {
            fields[index] = Some(number(source, &key)?);
        } else if key == "TUPLTYPE" {
            if source.peek(MAX_WORD)?.trim_ascii_start().starts_with(b"CMYK") {
                return Err(invalid("a PAM of CMYK samples is not supported; convert it to RGB first"));
            }
            skip_line(source)?;
        } else if key == "ENDHDR" {
            return match fields.iter().position(Option::is_none) {
                Some(missing) => Err(invalid(format!("the PAM header has no {}", NAMES[missing]))),
                None => Ok(fields.map(Option::unwrap_or_default)),
            };
        } else {
            return Err(invalid(format!("the PAM header has an unknown field {key:?}")));
        }
    }
}

/// Its sign gives the byte order. Its size is only a unit, which most programs ignore.
fn pfm_scale(source: &mut FileBytes) -> Result<f64> {
    let text = word(source)?;
    let scale = text.parse().ok().filter(|scale: &f64| scale.is_normal());
    scale.ok_or_else(|| invalid(format!("the PFM scale {text:?} is not a number other than zero")))
}

/// One white-space byte ends a header, and the next may be a pixel that looks like another. Yet programs write CRLF,
/// trailing blanks and comments there, so the file's length decides.
fn skip_to_raster(source: &mut FileBytes, raster_bytes: u64, crlf: bool) -> Result<()> {
    if source.peek_byte()? == Some(b'#') {
        skip_line(source)?;
    }
    let delimiter = source.next_byte()?.ok_or_else(truncated)?;
    if !is_space(delimiter) {
        return Err(invalid("the header's last number is not followed by white space"));
    }
    let surplus = source.remaining()?.saturating_sub(raster_bytes);
    let extra = source.peek(surplus.min(MAX_PADDING) as usize)?;
    let is_padding = surplus <= MAX_PADDING
        && extra.ends_with(b"\n")
        && (delimiter == b'\r' || extra.len() > 1 && (delimiter != b'\n' || extra.contains(&b'#')) || {
            // "255 \n", unless the spare byte is a newline after the pixels.
            delimiter != b'\n' && !ends_with_newline(source)?
        })
        && extra.split(|&byte| byte == b'\n').all(|line| matches!(line.trim_ascii_start(), [] | [b'#', ..]));
    if crlf && delimiter == b'\r' && extra.starts_with(b"\n") && !(is_padding && extra.starts_with(b"\n#")) {
        source.seek_relative(1)?;
    } else if is_padding {
        source.seek_relative(surplus as i64)?;
    }
    Ok(())
}

fn ends_with_newline(source: &mut FileBytes) -> Result<bool> {
    let remaining = source.remaining()? as i64;
    source.seek_relative(remaining - 1)?;
    let last = source.array()?;
    source.seek_relative(-remaining)?;
    Ok(last == *b"\n")
}

fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

/// Stops before the line's end.
fn skip_line(source: &mut FileBytes) -> Result<()> {
    while source.peek_byte()?.is_some_and(|byte| byte != b'\n' && byte != b'\r') {
        source.consume(1);
    }
    Ok(())
}

/// Skips white space, and tells whether a comment is next.
pub(super) fn is_at_comment(source: &mut FileBytes) -> Result<bool> {
    loop {
        match source.peek_byte()? {
            Some(byte) if is_space(byte) => source.consume(1),
            next => return Ok(next == Some(b'#')),
        }
    }
}

/// Skips white space and comments, and returns the next byte unread.
pub(super) fn skip_blanks(source: &mut FileBytes) -> Result<Option<u8>> {
    while is_at_comment(source)? {
        skip_line(source)?;
    }
    source.peek_byte()
}

/// Skips white space and comments, and tells whether another header is next.
pub(super) fn finds_another(source: &mut FileBytes) -> Result<bool> {
    Ok(skip_blanks(source)? == Some(b'P') && Format::sniff(&source.peek(3)?).is_some())
}

fn word(source: &mut FileBytes) -> Result<String> {
    skip_blanks(source)?.ok_or_else(truncated)?;
    let mut word = String::new();
    while let Some(byte) = source.peek_byte()?.filter(|&byte| !is_space(byte) && byte != b'#' && word.len() < MAX_WORD)
    {
        word.push(byte.into());
        source.consume(1);
    }
    Ok(word)
}

/// A decimal number, which saturates rather than overflows.
pub(super) fn number(source: &mut FileBytes, what: &str) -> Result<u64> {
    if !skip_blanks(source)?.ok_or_else(truncated)?.is_ascii_digit() {
        return Err(invalid(format!("expected a number for the {what}, found {:?}", word(source)?)));
    }
    let mut value = 0_u64;
    while let Some(digit) = source.peek_byte()?.filter(u8::is_ascii_digit) {
        value = value.saturating_mul(10).saturating_add(u64::from(digit - b'0'));
        source.consume(1);
    }
    Ok(value)
}
