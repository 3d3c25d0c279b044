//! What an engine is asked to do.

use super::{EncodeOptions, Format, OpenPage, RawLayout};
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
    /// Which pages of a TIFF, or frames of a GIF or a Netpbm stream, to take. By default the first.
    pub pages: PageChoice,
    /// How to read a file of exactly this length, or one with no known signature, as bare samples.
    pub raw: Option<RawLayout>,
}

impl Request {
    /// A request with the default options.
    pub fn new(source: Source, outputs: impl Into<Vec<Output>>) -> Self {
        Self {
            source,
            outputs: outputs.into(),
            auto_orient: true,
            fast_decode: false,
            pages: PageChoice::One(1),
            raw: None,
        }
    }
}

/// Which pages or frames of a source to take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PageChoice {
    /// This one, from 1.
    One(u32),
    /// All, a few at a time. They go to one TIFF or Netpbm file, unless [`Output::page_by_page`].
    All,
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
    /// A page from [`Engine::pages`](super::Engine::pages).
    Page(OpenPage),
}

/// One result of a request, or one for each page or for each level of [`Size::Mips`](crate::ops::Size::Mips).
/// Several need [`Destination::Named`], [`Destination::Bytes`] or [`Destination::Image`].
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
    /// Whether each page is a result of its own, as it always is for [`Destination::Image`].
    pub page_by_page: bool,
    pub(super) identity: Identity,
}

/// Which of the caller's results an output is, as far as the engine has settled that.
#[derive(Clone, Default)]
pub(super) struct Identity {
    /// Of the request in its stream, and of the output in the request.
    pub place: Option<[usize; 2]>,
    pub level: Option<u32>,
    /// For a page of a file: that file's name from the observer, and whether it replaces the source.
    pub path: Option<PathBuf>,
    pub replaces_source: bool,
}

impl Output {
    /// An output with the default encoding.
    pub fn new(steps: impl Into<Arc<[Step]>>, destination: Destination) -> Self {
        Self {
            steps: steps.into(),
            destination,
            format: None,
            encoding: EncodeOptions::default(),
            review: None,
            page_by_page: false,
            identity: Identity::default(),
        }
    }

    /// The same work, for another destination.
    pub(super) fn sent_to(&self, destination: Destination) -> Self {
        let (steps, review, identity) = (self.steps.clone(), self.review.clone(), self.identity.clone());
        Self { steps, destination, review, identity, ..*self }
    }

    pub(super) fn replaces_source(&self) -> bool {
        self.identity.replaces_source || matches!(self.destination, Destination::InPlace)
    }
}

/// Where a result goes. Nothing arrives there unless the whole source was read.
#[non_exhaustive]
pub enum Destination {
    /// A file, which appears whole or not at all. Its folder is made as needed.
    File(PathBuf),
    /// A file that [`Observer::name`](super::Observer::name) names, once the result's size is known. Its format is the
    /// output's, or else the source's.
    Named,
    /// Over the source's own file, in its format, unless that would lose some of what the file holds.
    InPlace,
    /// A stream, such as stdout.
    Writer(Box<dyn Write + Send>),
    /// [`Delivery::Bytes`](super::Delivery::Bytes): the file, in memory.
    Bytes,
    /// [`Delivery::Image`](super::Delivery::Image): the pixels, not encoded.
    Image,
}

impl Destination {
    /// Another like it, if it takes any number of results.
    pub(super) fn again(&self) -> Option<Self> {
        match self {
            Self::Named => Some(Self::Named),
            Self::Bytes => Some(Self::Bytes),
            Self::Image => Some(Self::Image),
            Self::File(_) | Self::InPlace | Self::Writer(_) => None,
        }
    }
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
