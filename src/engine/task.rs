//! A request whose header is read and whose outputs are planned. No pixel has been touched.

use super::worker::contained;
use super::{Destination, EncodeOptions, Format, Outcome};
use crate::error::{Error, Result};
use crate::format::cuda::CodecCost;
use crate::format::{Decoder, Findings, LeftBehind};
use crate::image::metadata::Metadata;
use crate::image::{Image, Layout};
use crate::ops::Step;
use crate::ops::plan::{Plan, Subject};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

pub(super) struct Task {
    pub pixels: Pixels,
    pub origin: Origin,
    /// Never empty.
    pub jobs: Vec<Job>,
    pub requests_left: usize,
    /// While the source is a file that the GPU could decode.
    pub gpu_decoding: Option<CodecCost>,
    /// Whether it has waited for one of the GPU's kernels in vain.
    pub came_early: bool,
}

pub(super) enum Pixels {
    Coded(Box<Decoder>),
    /// As stored: not yet upright.
    Decoded(Arc<Image>),
}

/// What the outputs need to know of their source, beside its pixels.
pub(super) struct Origin {
    pub path: Option<PathBuf>,
    pub metadata: Metadata,
    pub findings: Findings,
}

/// One output.
pub(super) struct Job {
    pub steps: Arc<[Step]>,
    pub plan: Arc<Plan>,
    pub destination: Destination,
    /// Whether the result, or the file that it is a page of, takes the source's place.
    pub replaces_source: bool,
    pub encoding: EncodeOptions,
    /// What the result would lose of the source's metadata.
    pub losses: Vec<LeftBehind>,
    pub is_reviewed: bool,
    /// What the reference runs, for the review.
    pub reference: Option<Arc<Plan>>,
    pub outcome: Outcome,
    pub started: Instant,
    /// The request's place, held until the job has ended.
    pub ticket: Arc<usize>,
}

impl Pixels {
    pub fn metadata(&self) -> &Metadata {
        match self {
            Self::Coded(decoder) => &decoder.header.metadata,
            Self::Decoded(image) => &image.metadata,
        }
    }

    pub fn format(&self) -> Option<Format> {
        if let Self::Coded(decoder) = self { Some(decoder.format()) } else { None }
    }

    /// With any palette looked up.
    pub fn layout(&self) -> Layout {
        match self {
            Self::Coded(decoder) => decoder.layout(),
            Self::Decoded(image) => image.layout(),
        }
    }

    /// A copy of a JPEG's bytes.
    pub fn jpeg_file(&mut self) -> Result<Vec<u8>> {
        let Self::Coded(decoder) = self else { return Err(Error::Internal) };
        Ok(decoder.as_jpeg().ok_or(Error::Internal)?.coded()?.1.to_vec())
    }

    pub fn subject(&self) -> Subject {
        match self {
            Self::Coded(decoder) => Subject::of_file(decoder),
            Self::Decoded(image) => Subject::of(image),
        }
    }
}

impl Task {
    pub fn new(pixels: Pixels, path: Option<PathBuf>, jobs: Vec<Job>, requests_left: usize) -> Self {
        let (metadata, findings) = match &pixels {
            Pixels::Coded(decoder) => (decoder.header.metadata.clone(), decoder.header.findings.clone()),
            Pixels::Decoded(image) => (image.metadata.clone(), Findings::default()),
        };
        let gpu_decoding = if let Pixels::Coded(decoder) = &pixels { decoder.gpu_cost() } else { None };
        Self {
            gpu_decoding,
            came_early: false,
            pixels,
            origin: Origin { path, metadata, findings },
            jobs,
            requests_left,
        }
    }

    /// Decodes on the host, unless that is done.
    pub fn decode(&mut self) -> Result<Arc<Image>> {
        let image = match &mut self.pixels {
            Pixels::Decoded(image) => return Ok(image.clone()),
            Pixels::Coded(decoder) => {
                let started = Instant::now();
                let image = contained(|| decoder.read_all(&mut self.origin.findings));
                self.jobs.iter_mut().for_each(|job| job.outcome.times.decode += started.elapsed());
                Arc::new(image?)
            }
        };
        (self.pixels, self.gpu_decoding) = (Pixels::Decoded(image.clone()), None);
        Ok(image)
    }

    /// The most memory that it takes with its images held whole.
    pub fn whole_bytes(&self) -> u64 {
        let of_job = |job: &Job| {
            let output = job.plan.graph().output().bytes();
            let review = job.reference.as_ref().map_or(0, |plan| plan.graph().peak_bytes()) + output;
            job.plan.graph().peak_bytes() + job.encoding_bytes() + if job.is_reviewed { review } else { 0 }
        };
        self.reading_bytes().saturating_add(self.jobs.iter().map(of_job).max().unwrap_or(0))
    }

    /// What the host holds even if all between stays on a GPU.
    pub fn source_and_output_bytes(&self) -> u64 {
        self.jobs[0].plan.graph().input.bytes() + self.jobs.iter().map(|job| job.graph().output().bytes()).sum::<u64>()
    }

    pub fn reading_bytes(&self) -> u64 {
        if let Pixels::Coded(decoder) = &self.pixels { decoder.working_bytes() } else { 0 }
    }
}
