//! From a job's pixels to its delivery: the review, what the file would lose, and encoding.

use super::files::outline_of;
use super::task::{Job, Origin};
use super::worker::Run;
use super::{Candidate, Delivery, Destination};
use crate::error::{Error, Result};
use crate::format::{self, Findings, Format, Worth};
use crate::graph::{Graph, Host};
use crate::image::{Image, Outline, Raster};
use std::borrow::Cow;
use std::time::Instant;

const INKS_WOULD_BE_LOST: &str = "its CMYK would become RGB; use -o to write the picture elsewhere, \
    --to-srgb to convert it by its profile, or --channels rgb to convert it without one";

impl Run<'_> {
    /// `made` is the output of [`Job::graph`], and `expected` that of [`Job::run_reference`].
    pub fn conclude(
        &self,
        job: &mut Job,
        origin: &Origin,
        mut made: Cow<Raster>,
        expected: Option<Image>,
    ) -> Result<Delivery> {
        job.report_findings(origin);
        if job.is_reviewed {
            let result = job.plan.result(&origin.metadata, Raster::owned(made)?);
            if !self.review(job, &result, expected.as_ref()) {
                return Ok(Delivery::Withheld);
            }
            made = job.plan.work_and_fit().1.run(self.engine.devices.host, Cow::Owned(result.stored))?;
        }
        let Some(format) = job.outcome.format else {
            return Ok(Delivery::Image(Box::new(job.plan.result(&origin.metadata, Raster::owned(made)?))));
        };
        let started = Instant::now();
        let delivery = self.deliver(job, origin.path.as_deref(), &mut |job, out| {
            let warnings = format::write_all(
                &job.outline(origin),
                made.bytes(),
                format,
                &job.encoding,
                self.engine.devices.host.level(),
                out,
            )?;
            job.outcome.notices.extend(warnings);
            Ok(())
        });
        job.outcome.times.encode += started.elapsed();
        delivery
    }

    pub fn review(&self, job: &mut Job, result: &Image, expected: Option<&Image>) -> bool {
        let started = Instant::now();
        let approved = self.observer.approves(Candidate { outcome: &job.outcome, result, expected, more_pages: false });
        job.outcome.times.check += started.elapsed();
        approved
    }

    /// Reports a job's end.
    pub fn finish(&self, job: Job, result: Result<Delivery>) {
        let Job { mut outcome, started, ticket, .. } = job;
        (outcome.result, outcome.times.total) = (result, started.elapsed());
        self.observer.finished(outcome);
        self.let_go(ticket);
    }

    /// Reports that one fault costs all of `jobs`.
    pub fn fail(&self, jobs: Vec<Job>, error: &Error) {
        jobs.into_iter().for_each(|job| self.finish(job, Err(error.duplicate())));
    }
}

impl Job {
    /// The passes for the device. A review sees the result before it is fitted to its format.
    pub fn graph(&self) -> Graph<'_> {
        if self.is_reviewed { self.plan.work_and_fit().0 } else { self.plan.graph() }
    }

    pub fn note_maker(&mut self, device: String, is_gpu: bool) {
        (self.outcome.device, self.outcome.on_gpu, self.outcome.layout) =
            (Some(device), is_gpu, Some(self.plan.output()));
    }

    /// The reference's result, if the review wants one.
    pub fn run_reference(&mut self, origin: &Origin, source: &Raster) -> Result<Option<Image>> {
        let Some(plan) = &self.reference else { return Ok(None) };
        let started = Instant::now();
        let stored = Raster::owned(plan.graph().run(Host::Reference, Cow::Borrowed(source))?)?;
        self.outcome.times.check += started.elapsed();
        Ok(Some(plan.result(&origin.metadata, stored)))
    }

    /// What the writer is told of the image.
    pub fn outline(&self, origin: &Origin) -> Outline {
        outline_of(&self.plan, &origin.metadata, self.outcome.format, &self.encoding, self.replaces_source)
    }

    pub fn encoding_bytes(&self) -> u64 {
        self.outcome.format.map_or(0, |format| format.encoding_bytes(self.plan.graph().output(), &self.encoding))
    }

    /// Those of the source, with what this job would lose of its metadata.
    fn findings(&self, origin: &Origin) -> Findings {
        let mut findings = origin.findings.clone();
        findings.left_behind.extend_from_slice(&self.losses);
        findings
    }

    /// Refuses to replace a file by less than it holds, as far as it has been read.
    pub fn check_replacing(&self, origin: &Origin) -> Result<()> {
        if !self.replaces_source {
            return Ok(());
        }
        let findings = self.findings(origin);
        let loses_inks = findings.drops_inks() && self.steps.iter().all(|step| step.channels.is_none());
        let objection = findings.objection_to_replacing(self.encoding.strip);
        let Some(why) = objection.or_else(|| loses_inks.then(|| INKS_WOULD_BE_LOST.into())) else { return Ok(()) };
        let is_whole_file = matches!(self.destination, Destination::InPlace);
        let has_pages = findings.has_later_images() && self.outcome.format.is_some_and(Format::holds_pages);
        let remedy = if is_whole_file && has_pages { "; --pages all keeps every page" } else { "" };
        Err(Error::WouldLose(why + remedy))
    }

    pub fn report_findings(&mut self, origin: &Origin) {
        let (findings, outcome) = (self.findings(origin), &mut self.outcome);
        outcome.has_later_images = findings.has_later_images();
        // Pixels that are not written keep their metadata.
        let lost = findings.lost(self.encoding.strip || outcome.format.is_none());
        outcome.left_behind =
            lost.filter(|part| part.worth != Worth::LaterImages).map(|part| part.what.clone()).collect();
        outcome.warnings.extend(findings.damage.into_iter().chain(findings.notes));
    }
}
