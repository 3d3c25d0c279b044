//! What an engine is asked to do.

use super::{EncodeOptions, Format};
use crate::image::Image;
use crate::ops::Step;
use std::io::{Read, Write};
use std::path::PathBuf;
use std::sync::Arc;

/// One image, and all that is to be made of it. It is decoded once.
#[non_exhaustive]
pub struct Request {
    /// Where the image comes from.
    pub source: Source,
    /// What to make of it.
    pub outputs: Vec<Output>,
    /// Whether to apply the EXIF orientation and reset it. By default, yes.
    pub auto_orient: bool,
    /// Lets a JPEG that its first step shrinks be decoded at 1/2, 1/4 or 1/8, to no less than twice that step's size.
    /// This changes pixels, equally on every device.
    pub fast_decode: bool,
}

impl Request {
    /// A request with the default options.
    pub fn new(source: Source, outputs: impl Into<Vec<Output>>) -> Self {
        Self { source, outputs: outputs.into(), auto_orient: true, fast_decode: false }
    }
}

/// Where an image comes from. A file's format is told by its content.
#[non_exhaustive]
pub enum Source {
    /// A file, a pipe or a device.
    File(PathBuf),
    /// A whole file in memory.
    Bytes(Vec<u8>),
    /// A file that is read to its end, unless its start shows it to be no image.
    Reader(Box<dyn Read + Send>),
    /// An image that is decoded already.
    Image(Arc<Image>),
}

/// One result of a request.
#[non_exhaustive]
pub struct Output {
    /// The work, in order. Clones of one `Arc` share their plans.
    pub steps: Arc<[Step]>,
    /// Where the result goes.
    pub destination: Destination,
    /// By default the one that a file's extension names, or else the source's.
    pub format: Option<Format>,
    /// How the format is written.
    pub encoding: EncodeOptions,
    /// Whether [`Observer::approves`](super::Observer::approves) sees the result before it is written.
    pub review: Option<Review>,
}

impl Output {
    /// An output with the default encoding.
    pub fn new(steps: impl Into<Arc<[Step]>>, destination: Destination) -> Self {
        Self { steps: steps.into(), destination, format: None, encoding: EncodeOptions::default(), review: None }
    }
}

/// Where a result goes. Nothing arrives there unless the whole source was read.
#[non_exhaustive]
pub enum Destination {
    /// A file, which appears whole or not at all. Its folder is made as needed.
    File(PathBuf),
    /// Over the source's own file, in its format, unless that would lose some of what the file holds.
    InPlace,
    /// A stream, such as stdout.
    Writer(Box<dyn Write + Send>),
    /// [`Delivery::Bytes`](super::Delivery::Bytes): the file, in memory.
    Bytes,
    /// [`Delivery::Image`](super::Delivery::Image): the pixels, not encoded.
    Image,
}

/// What a result is shown beside.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Review {
    /// Nothing: the observer has its own means.
    Alone,
    /// The result of these steps on the scalar reference. Codecs that ran on the GPU run again on the host too.
    AgainstReference(Arc<[Step]>),
}
