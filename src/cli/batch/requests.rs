//! From a run's jobs to the engine's requests.

use super::args::FileArgs;
use super::jobs::FileJob;
use super::naming::Naming;
use super::progress::Progress;
use crate::cli::streams;
use std::io;
use std::sync::Arc;
use texresample::engine::{Destination, Output, Request, Review};
use texresample::ops::Step;

/// A request for each job that is not skipped. The others are reported as their turn comes.
pub struct JobRequests<'a> {
    pub jobs: std::slice::Iter<'a, FileJob>,
    /// How many of them are not skipped.
    pub left: usize,
    pub steps: Arc<[Step]>,
    pub review: Option<Review>,
    pub naming: &'a Naming,
    pub files: &'a FileArgs,
    pub progress: &'a Progress<'a>,
}

impl Iterator for JobRequests<'_> {
    type Item = Request;

    fn next(&mut self) -> Option<Request> {
        let job = self.jobs.find(|job| job.skip.inspect(|&skip| self.progress.skipped(job, skip)).is_none())?;
        self.left -= 1;
        let destination = match self.naming {
            Naming::InPlace => Destination::InPlace,
            Naming::Stdout => Destination::Writer(Box::new(io::stdout())),
            _ => Destination::File(job.output.clone()),
        };
        let mut output = Output::new(self.steps.clone(), destination);
        output.format = self.files.format.as_ref().map(|asked| asked.format);
        (output.encoding, output.review) = (self.files.encode_options(), self.review.clone());
        let mut request = Request::new(streams::source(&job.input.path), [output]);
        (request.auto_orient, request.fast_decode) = (!self.files.no_auto_orient, self.files.fast_decode);
        Some(request)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left, Some(self.left))
    }
}
