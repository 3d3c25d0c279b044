//! Image files: telling their format, reading and writing them, and replacing them safely.

mod access;
mod atomic;
mod bmp;
mod code_lengths;
mod convert;
mod decode;
mod encode;
mod findings;
mod foreign;
mod gif;
mod indices;
pub mod jpeg;
mod kind;
mod leftovers;
mod losses;
mod netpbm;
mod notes;
mod orient;
mod png;
mod source;
mod strips;
mod tga;
mod tiff;
mod webp;

pub use atomic::{abandon_pending_writes, write_atomically, write_with_warnings};
pub use decode::{DecodeOptions, Decoded, Decoder};
pub use encode::{Compression, EncodeOptions, Subsampling, encode};
pub use findings::{Findings, LeftBehind, Worth};
pub use foreign::{CAMERA_RAW, FOREIGN_SNIFF_LEN, foreign_kind, foreign_kind_by_name};
pub use kind::Format;
pub(crate) use losses::losses;

use crate::error::{Error, Result};
use crate::image::Image;
use std::path::Path;

impl Image {
    /// Reads a Netpbm, PNG, JPEG, TIFF, WebP, GIF, BMP or TGA file, told by its content, and turns it upright.
    /// Of a file with several pages or frames, this is the first.
    ///
    /// ```
    /// let image = texresample::Image::open("testdata/camera.pgm")?;
    /// assert_eq!((image.layout().width, image.layout().channels), (512, 1));
    /// # Ok::<(), texresample::Error>(())
    /// ```
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Ok(Decoder::open(path.as_ref(), &DecodeOptions::default())?.decode()?.image)
    }

    /// Writes the image, atomically, in the format that the extension names.
    /// Returns a warning for each thing that the format could not hold.
    ///
    /// ```
    /// # let folder = tempfile::tempdir()?;
    /// let image = texresample::Image::open("testdata/coffee.png")?;
    /// let warnings = image.save(folder.path().join("coffee.pgm"))?;
    /// assert_eq!(warnings, ["PGM cannot hold colour: converted to grey"]);
    /// # Ok::<(), texresample::Error>(())
    /// ```
    pub fn save(&self, path: impl AsRef<Path>) -> Result<Vec<String>> {
        let path = path.as_ref();
        let format = Format::from_path(path).ok_or_else(|| {
            Error::Encode(format!("the extension names no format; use one of {}", Format::extensions()))
        })?;
        let write = |file: &mut _| encode(self, format, &EncodeOptions::default(), file);
        write_with_warnings(path, false, write).map(|(converted, replaced)| [converted, replaced].concat())
    }
}

fn invalid(reason: impl Into<String>) -> Error {
    Error::InvalidImage(reason.into())
}

fn damaged(format: Format, what: impl std::fmt::Display) -> Error {
    invalid(format!("damaged {format}: {}", what.to_string().trim()))
}

/// An error of the `image` crate, in our words.
fn image_error(format: Format, error: image::ImageError) -> Error {
    match error {
        image::ImageError::IoError(error) => source::read_error(error),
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
