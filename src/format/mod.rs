//! Image files: telling their format, and reading and writing them.

mod array;
mod bmp;
pub(crate) mod capacity;
mod code_lengths;
pub(crate) mod cuda;
mod decode;
mod encode;
mod exr;
mod file_bytes;
mod file_part;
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
mod page_writer;
mod pages;
pub(crate) mod png;
pub(crate) mod strips;
mod tga;
mod tiff;
mod webp;

pub use crate::image::metadata::stack::StackShape;
pub use array::RawLayout;
pub use decode::{DecodeOptions, Decoder, ImageInput};
pub use encode::{Compression, EncodeOptions, Subsampling};
pub(crate) use encode::{start, write_all};
pub use findings::{Findings, LeftBehind, Worth};
pub use foreign::foreign_kind;
pub use identify::FileKind;
pub use kind::Format;
pub(crate) use losses::losses;
pub use page_writer::PageWriter;
pub use pages::PageReader;

use crate::error::Error;
use crate::image::Depth;
use std::borrow::Cow;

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

/// Samples of `depth` in little-endian order. Floats become half floats if `is_half`.
fn little_endian(mut samples: Cow<[u8]>, depth: Depth, is_half: bool) -> Cow<[u8]> {
    if is_half {
        // Devices differ in the bits of their NaNs.
        let half = |value: f32| if value.is_nan() { half::f16::NAN } else { half::f16::from_f32(value) };
        return samples.as_chunks().0.iter().flat_map(|&bytes| half(f32::from_ne_bytes(bytes)).to_le_bytes()).collect();
    }
    if cfg!(target_endian = "big") {
        samples.to_mut().chunks_mut(depth.bytes()).for_each(<[u8]>::reverse);
    }
    samples
}

/// A row of greys as a bit each, highest first, with 1 for those from 128 up. The last byte is filled with 0.
fn pack_bits(row: &[u8]) -> impl Iterator<Item = u8> {
    row.chunks(8).map(|greys| greys.iter().zip(0..).fold(0, |byte, (grey, bit)| byte | (grey & 0x80) >> bit))
}

/// The samples of a row that packs 1, 2, 4 or 8 bits each, highest first.
fn unpack_bits(packed: &[u8], bits: u8) -> impl Iterator<Item = u8> {
    packed.iter().flat_map(move |&byte| (0..8 / bits).map(move |index| (byte << (index * bits)) >> (8 - bits)))
}
