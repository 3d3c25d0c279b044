//! Image files: telling their format, and reading and writing them.

mod bmp;
pub(crate) mod capacity;
mod code_lengths;
mod decode;
mod encode;
mod file_bytes;
mod findings;
mod foreign;
mod gif;
mod identify;
mod indices;
pub mod jpeg;
mod kind;
mod leftovers;
mod losses;
mod netpbm;
mod notes;
mod npy;
pub(crate) mod png;
pub(crate) mod strips;
mod tga;
mod tiff;
mod webp;

pub use decode::{DecodeOptions, Decoder};
pub use encode::{Compression, EncodeOptions, Subsampling};
pub(crate) use encode::{start, write_all};
pub use findings::{Findings, LeftBehind, Worth};
pub use foreign::{CAMERA_RAW, FOREIGN_SNIFF_LEN, foreign_kind, foreign_kind_by_name};
pub use identify::FileKind;
pub use kind::Format;
pub(crate) use losses::losses;

use crate::error::Error;

fn invalid(reason: impl Into<String>) -> Error {
    Error::InvalidImage(reason.into())
}

fn damaged(format: Format, what: impl std::fmt::Display) -> Error {
    invalid(format!("damaged {format}: {}", what.to_string().trim()))
}

/// An error of the `image` crate, in our words.
fn image_error(format: Format, error: image::ImageError) -> Error {
    match error {
        image::ImageError::IoError(error) => file_bytes::read_error(error),
        image::ImageError::Decoding(error) => damaged(format, error),
        other => invalid(other.to_string()),
    }
}

fn truncated() -> Error {
    invalid("the file is truncated: it ends before its image does")
}

/// Turns big-endian 16-bit samples into this machine's, or back.
fn copy_big_endian(from: &[u8], to: &mut [u8]) {
    for (to, from) in to.as_chunks_mut::<2>().0.iter_mut().zip(from.as_chunks::<2>().0) {
        *to = u16::from_be_bytes(*from).to_ne_bytes();
    }
}

/// The samples of a row that packs 1, 2, 4 or 8 bits each, highest first.
fn unpack_bits(packed: &[u8], bits: u8) -> impl Iterator<Item = u8> {
    packed.iter().flat_map(move |&byte| (0..8 / bits).map(move |index| (byte << (index * bits)) >> (8 - bits)))
}
