//! PNG's text chunks, which also carry XMP and, in ImageMagick's hexadecimal, IPTC and EXIF.

use super::chunks::{self, Name};
use crate::format::decode::Header;
use crate::format::notes::{MAX_METADATA, is_picture};
use crate::format::{Worth, leftovers::Leftovers};
use crate::image::metadata::Metadata;
use crate::image::metadata::exif::Exif;
use std::io::{self, Write};

const XMP: &[u8] = b"XML:com.adobe.xmp";
const COMMENT: &[u8] = b"Comment";
const RAW_PROFILE: &[u8] = b"Raw profile type ";

/// Takes a file's text chunks, until they have inflated to `MAX_METADATA` in all.
#[derive(Default)]
pub(super) struct TextReader {
    inflated: usize,
}

impl TextReader {
    /// `None` if the chunk is malformed.
    pub fn take(&mut self, name: Name, data: &[u8], header: &mut Header, leftovers: &mut Leftovers) -> Option<()> {
        let (keyword, rest) = split_at_zero(data)?;
        let (is_compressed, has_language, stored) = match (&name, rest) {
            (b"tEXt", _) => (false, false, rest),
            (b"zTXt", [0, stored @ ..]) => (true, false, stored),
            (b"iTXt", [flag @ (0 | 1), _, rest @ ..]) => {
                (*flag == 1, !rest.starts_with(&[0, 0]), split_at_zero(split_at_zero(rest)?.1)?.1)
            }
            _ => return None,
        };
        let room = MAX_METADATA.saturating_sub(self.inflated);
        let text = match is_compressed.then(|| fdeflate::decompress_to_vec_bounded(stored, room)) {
            None => stored.to_vec(),
            Some(Ok(text)) => text,
            Some(Err(fdeflate::BoundedDecompressionError::OutputTooLarge { .. })) => {
                self.inflated = MAX_METADATA;
                header.findings.leave_behind("text chunks of over 16 MiB", Worth::Content);
                return Some(());
            }
            Some(Err(_)) => {
                // It may have inflated that far before it broke.
                self.inflated += room.min(1032 * stored.len());
                return None;
            }
        };
        self.inflated += if is_compressed { text.len() } else { 0 };
        match (keyword, keyword.strip_prefix(RAW_PROFILE)) {
            (XMP, _) => header.take_xmp(&text),
            (COMMENT, _) if !has_language => header.take_comment(&text),
            (_, Some(kind)) => take_raw_profile(kind, &from_hexadecimal(&text)?, (name, data), header, leftovers),
            // ImageMagick's copies of the EXIF tags that would no longer be true.
            (b"exif:Orientation" | b"exif:MakerNote", _) => {}
            _ if keyword.starts_with(b"exif:thumbnail:") || is_picture(&text) => {}
            _ => header.metadata.text_chunks.push((name, data.to_vec())),
        }
        Some(())
    }
}

fn take_raw_profile(kind: &[u8], bytes: &[u8], chunk: (Name, &[u8]), header: &mut Header, leftovers: &mut Leftovers) {
    match &kind.to_ascii_lowercase()[..] {
        b"xmp" => header.take_xmp(bytes),
        b"iptc" | b"8bim" => header.take_iptc(bytes.strip_prefix(b"Photoshop 3.0\0").unwrap_or(bytes)),
        b"exif" | b"app1" => match (bytes.strip_prefix(b"http://ns.adobe.com/xap/1.0/\0"), Exif::parse(bytes)) {
            (Some(packet), _) => header.take_xmp(packet),
            // It stays where it is, less its thumbnail: few readers turn a picture by it.
            (_, Some(exif)) => {
                let block = exif.to_bytes().map(|block| raw_profile("exif", &[b"Exif\0\0", &block[..]].concat()));
                header.metadata.text_chunks.extend(block.map(|data| (*b"zTXt", data)));
            }
            _ => header.findings.leave_behind("its malformed EXIF", Worth::Metadata),
        },
        b"icc" | b"icm" => header.metadata.text_chunks.push((chunk.0, chunk.1.to_vec())),
        _ => leftovers.count(chunk.1.len() as u64),
    }
}

/// Whether a text chunk holds EXIF, which is only a stale copy in a file that has an eXIf chunk.
pub(super) fn holds_exif(data: &[u8]) -> bool {
    data.strip_prefix(RAW_PROFILE).is_some_and(|rest| rest.starts_with(b"exif\0"))
}

fn split_at_zero(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    bytes.iter().position(|&byte| byte == 0).map(|zero| (&bytes[..zero], &bytes[zero + 1..]))
}

/// A raw profile is an empty line, its name, its length, and lines of digits.
fn from_hexadecimal(text: &[u8]) -> Option<Vec<u8>> {
    let digits = text.splitn(4, |&byte| byte == b'\n').nth(3)?.iter().filter(|&&byte| byte > b' ');
    let digits: Vec<u8> = digits.map(|&digit| Some(char::from(digit).to_digit(16)? as u8)).collect::<Option<_>>()?;
    Some(digits.as_chunks().0.iter().map(|[high, low]| high << 4 | low).collect())
}

/// The data of a zTXt chunk.
fn raw_profile(kind: &str, bytes: &[u8]) -> Vec<u8> {
    let line = |line: &[u8]| line.iter().map(|byte| format!("{byte:02x}")).collect::<String>() + "\n";
    let text = format!("\n{kind}\n{:8}\n{}", bytes.len(), bytes.chunks(36).map(line).collect::<String>());
    [RAW_PROFILE, kind.as_bytes(), &[0, 0], &deflated(text.as_bytes())].concat()
}

pub(super) fn deflated(bytes: &[u8]) -> Vec<u8> {
    let mut buffer = vec![0; zlib_rs::compress_bound(bytes.len())];
    zlib_rs::compress_slice(&mut buffer, bytes, zlib_rs::DeflateConfig::default()).0.to_vec()
}

pub(super) fn write(metadata: &Metadata, out: &mut dyn Write) -> io::Result<()> {
    // No compression, language or translated keyword.
    const PLAIN: &[u8] = &[0; 5];
    if let Some(xmp) = &metadata.xmp {
        chunks::write(out, *b"iTXt", &[XMP, PLAIN, &xmp.whole()].concat())?;
    }
    if let Some(iptc) = &metadata.iptc {
        chunks::write(out, *b"zTXt", &raw_profile("iptc", &iptc.to_resources()))?;
    }
    for comment in &metadata.comments {
        let text: Vec<u8> = comment.iter().copied().filter(|&byte| byte != 0).collect();
        match str::from_utf8(&text) {
            Ok(unicode) if !unicode.is_ascii() => chunks::write(out, *b"iTXt", &[COMMENT, PLAIN, &text].concat())?,
            _ => chunks::write(out, *b"tEXt", &[COMMENT, &[0], &text].concat())?,
        }
    }
    metadata.text_chunks.iter().try_for_each(|(name, data)| chunks::write(out, *name, data))
}
