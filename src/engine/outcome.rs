//! What an engine tells its caller.

use super::Format;
use crate::error::{Error, Result};
use crate::image::{Image, Layout};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// What became of one output of one request, or of one of its pages or mip levels.
#[derive(Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// The request's place in the stream, from 0.
    pub request: usize,
    /// The output's place in its request.
    pub output: usize,
    /// The page, from 1. For a file of all pages it is the last, or the one that failed.
    pub page: u32,
    /// The level, for [`Size::Mips`](crate::ops::Size::Mips).
    pub level: Option<u32>,
    /// What [`Observer::name`] gave.
    pub path: Option<PathBuf>,
    /// The result, or why there is none.
    pub result: Result<Delivery>,
    /// The source's format, if it is a file that we read.
    pub source_format: Option<Format>,
    /// Whether pages or frames follow those that were read.
    pub has_later_images: bool,
    /// What else of the file the result lacks, each as a noun phrase such as "an appended video".
    pub left_behind: Vec<String>,
    /// The format chosen for the result.
    pub format: Option<Format>,
    /// The result's layout, before any conversion for its format.
    pub layout: Option<Layout>,
    /// The [name](crate::Device::name) of the device that made the result.
    pub device: Option<String>,
    /// Whether that is a GPU.
    pub on_gpu: bool,
    /// Whether the GPU decoded the source.
    pub decoded_on_gpu: bool,
    /// Whether the GPU encoded the result.
    pub encoded_on_gpu: bool,
    /// Warnings about this file itself, such as damage.
    pub warnings: Vec<String>,
    /// Warnings that follow from the options and the kind of file, so that a batch may show each once.
    pub notices: Vec<String>,
    /// How many bands the host took the image in; 0 if it held it whole. For the tests.
    #[doc(hidden)]
    pub bands: usize,
    /// Where the time went.
    pub times: Times,
}

/// A result.
#[derive(Debug)]
#[non_exhaustive]
pub enum Delivery {
    /// It is in its file or stream.
    Written,
    /// The encoded file.
    Bytes(Vec<u8>),
    /// The pixels.
    Image(Box<Image>),
    /// The observer did not approve of it, or gave it no name, so nothing was written.
    Withheld,
}

impl Delivery {
    /// The file, for [`Destination::Bytes`](super::Destination::Bytes).
    pub fn into_bytes(self) -> Option<Vec<u8>> {
        if let Self::Bytes(bytes) = self { Some(bytes) } else { None }
    }

    /// The image, for [`Destination::Image`](super::Destination::Image).
    pub fn into_image(self) -> Option<Image> {
        if let Self::Image(image) = self { Some(*image) } else { None }
    }
}

/// One output's time by stage. Where a group of files shares a stage, each has an equal share of it.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Times {
    /// Reading and decoding.
    pub decode: Duration,
    /// The steps, with the next three.
    pub process: Duration,
    /// Copying pixels to the GPU.
    pub upload: Duration,
    /// The passes alone.
    pub kernels: Duration,
    /// Copying pixels back.
    pub download: Duration,
    /// The review.
    pub check: Duration,
    /// Encoding and writing.
    pub encode: Duration,
    /// From taking the request to its outcome, waits included.
    pub total: Duration,
}

impl Times {
    pub(super) fn add_share(&mut self, group: &Self, members: u32) {
        self.decode += group.decode / members;
        self.process += group.process / members;
        self.upload += group.upload / members;
        self.kernels += group.kernels / members;
        self.download += group.download / members;
        self.encode += group.encode / members;
    }
}

/// A result that awaits approval.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Candidate<'a> {
    /// What is known of it so far.
    pub outcome: &'a Outcome,
    /// The result. If the GPU's encoder made another file than the host's, this is what that file holds.
    pub result: &'a Image,
    /// The reference's, for [`Review::AgainstReference`](super::Review::AgainstReference).
    pub expected: Option<&'a Image>,
    /// Whether it is a page of a file that will hold later ones. That file is written only if all are approved.
    pub more_pages: bool,
}

/// The caller's side of a run. A closure that takes an [`Outcome`] is one.
pub trait Observer: Sync {
    /// An output has ended, well or not.
    fn finished(&self, outcome: Outcome);

    /// All outcomes of a request have been told.
    fn ended(&self, _request: usize) {}

    /// The file for a result with [`Destination::Named`](super::Destination::Named), or `None` to leave it out. It is
    /// asked before any pixel is decoded, with the layout, page and level known.
    fn name(&self, _outcome: &Outcome) -> Result<Option<PathBuf>> {
        Err(Error::Encode("the observer names no files".into()))
    }

    /// Whether a result with a [`Review`](super::Review) may be delivered.
    fn approves(&self, _candidate: Candidate) -> bool {
        true
    }

    /// A source was replaced by its result. [`abandon_writes`](super::abandon_writes) never comes between the two.
    fn replaced(&self, _path: &Path) {}

    /// A warning about the run as a whole, such as a GPU that failed.
    fn warn(&self, _warning: &str) {}

    /// Whether to take more requests. Those already taken are finished.
    fn wants_more(&self) -> bool {
        true
    }
}

impl<F: Fn(Outcome) + Sync> Observer for F {
    fn finished(&self, outcome: Outcome) {
        self(outcome);
    }
}
