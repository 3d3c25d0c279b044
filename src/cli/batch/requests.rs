//! From a run's jobs to the engine's requests.

use super::args::FileArgs;
use super::feed::Feed;
use super::jobs::{FileJob, KnownNames};
use super::naming::Naming;
use super::observer::RunObserver;
use crate::cli::streams;
use std::io;
use std::iter::Enumerate;
use texresample::engine::{Destination, Format, Output, Request, Review};

/// Hands each request's jobs to the observer as the engine takes it.
pub struct JobRequests<'a> {
    pub feed: Enumerate<Feed<'a>>,
    pub observer: &'a RunObserver<'a>,
}

impl Iterator for JobRequests<'_> {
    type Item = Request;

    fn next(&mut self) -> Option<Request> {
        let ((index, jobs), files) = (self.feed.next()?, self.observer.files);
        let outputs = Vec::from_iter(jobs.iter().map(|job| output(job, files, self.observer.checks.is_some())));
        let mut request = Request::new(streams::source(&jobs[0].input.path), outputs);
        (request.auto_orient, request.fast_decode) = (!files.no_auto_orient, files.fast_decode);
        (request.pages, request.raw) = (files.pages, files.raw.raw);
        self.observer.expect(index, jobs);
        Some(request)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.feed.size_hint()
    }
}

fn output(job: &FileJob, files: &FileArgs, is_checked: bool) -> Output {
    let destination = match *job.naming {
        Naming::InPlace => Destination::InPlace,
        Naming::Stdout => Destination::Writer(Box::new(io::stdout())),
        _ if job.known == KnownNames::All => Destination::File(job.output.clone()),
        _ => Destination::Named,
    };
    let mut output = Output::new(job.recipe.steps.clone(), destination);
    output.format = files.format.as_ref().map(|asked| asked.format).or(Format::from_path(&job.output));
    (output.encoding, output.page_by_page) = (files.encode_options(), job.splits_pages(files));
    output.review = job.recipe.verification.clone().or(is_checked.then_some(Review::Alone));
    output
}
