//! Reading and writing one image on the calling thread's pool, without an engine.

use super::atomic::PendingFile;
use super::parcel::Parcel;
use crate::backend::cpu::Level;
use crate::error::{Error, Result};
use crate::format::strips::Sink;
use crate::format::{self, DecodeOptions, Decoder, EncodeOptions, Findings, Format};
use crate::graph::Host;
use crate::image::metadata::Metadata;
use crate::image::{Image, Outline, Raster};
use crate::ops::plan::{Plan, Subject};
use std::borrow::Cow;
use std::io::{Cursor, Write};
use std::path::Path;

/// A file's first image.
#[derive(Debug)]
pub struct Decoded {
    pub image: Image,
    pub format: Format,
    pub findings: Findings,
}

impl Decoder {
    /// The image, upright.
    pub fn decode(mut self) -> Result<Decoded> {
        let plan = Plan::for_subject(&Subject::of_file(&self), &[], None, u64::MAX)?;
        let mut findings = self.header.findings.clone();
        let Image { stored, metadata, .. } = self.read_all(&mut findings)?;
        let upright = Raster::owned(plan.graph().run(Host::Simd(Level::best()), Cow::Owned(stored))?)?;
        Ok(Decoded { image: plan.result(&metadata, upright), format: self.format(), findings })
    }
}

/// Decodes a JPEG as it is stored, at 1/`reduction`, with the code for `level` or else the reference.
pub fn decode_on(level: Option<Level>, file: Vec<u8>, reduction: usize) -> Result<Decoded> {
    let mut decoder = Decoder::from_bytes(file, &DecodeOptions { auto_orient: false, ..Default::default() })?;
    decoder.run_on(level);
    decoder.reduce(reduction);
    decoder.decode()
}

/// What the writer of `format` is told of a plan's output.
pub(super) fn outline_of(
    plan: &Plan,
    source: &Metadata,
    format: Option<Format>,
    options: &EncodeOptions,
    replaces_source: bool,
) -> Outline {
    let mut outline = plan.outline(source, options);
    // Scripts compare Netpbm files by their bytes, and many programs read only the plainest header.
    if format.is_some_and(Format::is_netpbm) && !replaces_source {
        outline.metadata = outline.metadata.without_comments();
    }
    outline
}

fn encode_to(image: &Image, format: Format, options: &EncodeOptions, out: &mut dyn Sink) -> Result<Vec<String>> {
    let plan = Plan::for_subject(&Subject::of(image), &[], Some(format), u64::MAX)?;
    let fitted = plan.graph().run(Host::Simd(Level::best()), Cow::Borrowed(&image.stored))?;
    let outline = outline_of(&plan, &image.metadata, Some(format), options, false);
    let lost = format::write_all(&outline, fitted.bytes(), format, options, Some(Level::best()), out)?;
    Ok([plan.warnings, lost].concat())
}

/// Writes and flushes a whole file. Returns a warning for each thing that `format` could not hold.
pub fn encode(image: &Image, format: Format, options: &EncodeOptions, writer: &mut impl Write) -> Result<Vec<String>> {
    let mut file = Cursor::new(Vec::new());
    let warnings = encode_to(image, format, options, &mut file)?;
    writer.write_all(file.get_ref())?;
    writer.flush()?;
    Ok(warnings)
}

impl Image {
    /// Reads a file of any [`Format`] but [`Format::Raw`], told by its content, and turns it upright.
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
        let mut parcel = Parcel::for_file(PendingFile::create(path)?, format.seeks(), self.stored.layout().bytes());
        let converted = encode_to(self, format, &EncodeOptions::default(), parcel.sink())?;
        Ok([converted, parcel.send(false)?.1].concat())
    }
}
