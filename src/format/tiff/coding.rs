//! TIFF's compressions, and what each can cost.

use super::chunk::BUFFER_BYTES;
use super::fax::FaxKind;
use super::{tag, unsupported};
use crate::error::Result;
use crate::image::metadata::ifd::Directory;

/// The largest dictionary of xz's presets, which libtiff uses.
pub(super) const LZMA_WINDOW: u64 = 64 << 20;

/// Of every level but the three highest.
const USUAL_ZSTD_WINDOW: u64 = 8 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ChunkCoding {
    None,
    PackBits,
    Lzw,
    Deflate,
    Zstandard,
    Lzma,
    Fax(FaxKind),
    Jpeg,
    WebP,
}

impl ChunkCoding {
    pub fn read(tags: &Directory) -> Result<Self> {
        let two_dimensional = tags.integer(tag::GROUP_3_OPTIONS).is_some_and(|options| options & 1 != 0);
        let refused = |name: &str| Err(unsupported(format!("{name} compression")));
        match tags.integer(tag::COMPRESSION).unwrap_or(1) {
            0 | 1 => Ok(Self::None),
            2 => Ok(Self::Fax(FaxKind::Runs { aligned_to: 8 })),
            3 => Ok(Self::Fax(FaxKind::Group3 { two_dimensional })),
            4 => Ok(Self::Fax(FaxKind::Group4)),
            5 => Ok(Self::Lzw),
            7 => Ok(Self::Jpeg),
            8 | 32946 => Ok(Self::Deflate),
            32771 => Ok(Self::Fax(FaxKind::Runs { aligned_to: 16 })),
            32773 => Ok(Self::PackBits),
            34925 => Ok(Self::Lzma),
            34926 | 50000 => Ok(Self::Zstandard),
            34927 | 50001 => Ok(Self::WebP),
            6 => refused("old-style JPEG"),
            9 | 10 | 34661 => refused("JBIG"),
            32766 => refused("NeXT"),
            32809 => refused("ThunderScan"),
            32909 => refused("PixarLog"),
            33003..=33005 | 34712 => refused("JPEG 2000"),
            34676 | 34677 => refused("LogLuv"),
            34887 => refused("LERC"),
            50002 | 52546 => refused("JPEG XL"),
            other => Err(unsupported(format!("compression {other}"))),
        }
    }

    /// Other codings ignore the predictor's tag, which careless converters leave behind.
    pub fn takes_predictor(self) -> bool {
        matches!(self, Self::PackBits | Self::Lzw | Self::Deflate | Self::Zstandard | Self::Lzma)
    }

    /// The most bytes that one stored byte can stand for.
    pub fn max_expansion(self, row_bytes: u64) -> u64 {
        match self {
            Self::None => 1,
            Self::PackBits => 64,
            Self::Deflate => 1032,
            Self::Lzw | Self::Jpeg => 4096,
            Self::Zstandard | Self::Lzma => 1 << 16,
            Self::Fax(_) => 8 * row_bytes,
            Self::WebP => u64::MAX,
        }
    }

    /// The memory that a stream takes, for a chunk of `plain` bytes in rows of `row_bytes`, stored in `stored`.
    pub fn stream_bytes(self, plain: u64, row_bytes: u64, stored: u64) -> u64 {
        let buffers = 2 * BUFFER_BYTES as u64;
        match self {
            Self::None => 256,
            Self::PackBits | Self::Lzw | Self::Deflate => buffers,
            Self::Zstandard => 4 * buffers + 2 * plain.min(USUAL_ZSTD_WINDOW),
            Self::Lzma => 2 * buffers + plain.min(LZMA_WINDOW),
            Self::Fax(_) => buffers + 64 * row_bytes,
            Self::Jpeg | Self::WebP => buffers + stored + 3 * plain,
        }
    }
}
