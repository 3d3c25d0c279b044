//! From a request to its tasks: the header is read, and each output planned.

use super::queue::Ticket;
use super::task::{Job, Pixels, Task};
use super::worker::{Run, contained};
use super::{Delivery, Destination, Format, Outcome, Output, Request, Review, Source, Times};
use crate::error::{Error, Result};
use crate::ops::Step;
use crate::ops::plan::{Plan, Subject};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

impl Run<'_> {
    /// One task for each size that the source is decoded at. Outputs that cannot be made are reported here.
    pub fn open(&self, Ticket { index, request, requests_left }: Ticket) -> Vec<Task> {
        let (started, Request { source, outputs, auto_orient, fast_decode }) = (Instant::now(), request);
        let path = if let Source::File(path) = &source { Some(path.clone()) } else { None };
        let all_start = |with: fn(&Step) -> bool| outputs.iter().all(|output| output.steps.first().is_some_and(with));
        // An orientation that is not applied stays in the metadata.
        let auto_orient = auto_orient && !all_start(Step::ignores_orientation);
        let wants_inks = all_start(|step| step.to_srgb);
        let open = |source| {
            self.engine.devices.ensure_usable()?;
            contained(|| Pixels::open(source, self.engine.max_pixels, auto_orient))
        };
        let mut opened = open(source);
        let reducible = opened
            .as_ref()
            .ok()
            .filter(|pixels| fast_decode && pixels.format() == Some(Format::Jpeg))
            .map(Pixels::subject);
        let mut by_reduction = BTreeMap::<usize, Vec<_>>::new();
        for (place, output) in outputs.into_iter().enumerate() {
            let reduction = reducible.as_ref().map_or(1, |subject| subject.reduction_for(&output.steps));
            by_reduction.entry(reduction).or_default().push((place, output));
        }
        let mut tasks = Vec::new();
        while let Some((reduction, outputs)) = by_reduction.pop_first() {
            let mut pixels = match &mut opened {
                Ok(pixels) if !by_reduction.is_empty() => pixels.jpeg_file().and_then(|file| open(Source::Bytes(file))),
                _ => std::mem::replace(&mut opened, Err(Error::Internal)),
            };
            if let Ok(Pixels::Coded(decoder)) = &mut pixels {
                decoder.run_on(self.engine.devices.host.level());
                decoder.reduce(reduction);
                if wants_inks {
                    decoder.keep_inks();
                }
            }
            let unreduced = reducible.as_ref().filter(|_| reduction > 1).map(|subject| subject.layout.size());
            let subject = pixels.as_ref().map(|pixels| Subject { unreduced, ..pixels.subject() });
            let blank = Outcome::blank(index, pixels.as_ref().ok().and_then(Pixels::format), started.elapsed());
            let jobs = self.plan_jobs(subject, outputs, path.is_some(), &blank, started);
            tasks.extend(
                pixels
                    .ok()
                    .filter(|_| !jobs.is_empty())
                    .map(|pixels| Task::new(pixels, path.clone(), jobs, requests_left)),
            );
        }
        tasks
    }

    fn plan_jobs(
        &self,
        subject: Result<Subject, &Error>,
        outputs: Vec<(usize, Output)>,
        source_is_file: bool,
        blank: &dyn Fn(usize) -> Outcome,
        started: Instant,
    ) -> Vec<Job> {
        let mut jobs = Vec::new();
        for (place, output) in outputs {
            let mut outcome = blank(place);
            let planned = contained(|| {
                let subject = subject.as_ref().map_err(|error| error.duplicate())?;
                outcome.format = format_of(&output, outcome.source_format, source_is_file)?;
                self.plan(subject, &output, outcome.format)
            });
            match planned {
                Ok((plan, reference)) => {
                    outcome.notices.clone_from(&plan.warnings);
                    let Output { destination, encoding, review, .. } = output;
                    jobs.push(Job {
                        plan,
                        destination,
                        encoding,
                        is_reviewed: review.is_some(),
                        reference,
                        outcome,
                        started,
                    });
                }
                Err(error) => {
                    outcome.result = Err(error);
                    outcome.times.total = started.elapsed();
                    self.observer.finished(outcome);
                }
            }
        }
        jobs
    }

    /// The output's plan, and the reference's.
    fn plan(
        &self,
        subject: &Subject,
        output: &Output,
        format: Option<Format>,
    ) -> Result<(Arc<Plan>, Option<Arc<Plan>>)> {
        let plan = |steps, format| self.engine.plans.get(subject, steps, format, self.engine.max_pixels);
        let reference = if let Some(Review::AgainstReference(steps)) = &output.review { Some(steps) } else { None };
        Ok((plan(&output.steps, format)?, reference.map(|steps| plan(steps, None)).transpose()?))
    }
}

/// `None` for an output that is not encoded.
fn format_of(output: &Output, source: Option<Format>, source_is_file: bool) -> Result<Option<Format>> {
    let format = match &output.destination {
        Destination::Image => return Ok(None),
        Destination::InPlace if !source_is_file => return Err(Error::option("--in-place", "needs a file to replace")),
        Destination::InPlace => source,
        Destination::File(path) => output.format.or(Format::from_path(path)).or(source),
        Destination::Writer(_) | Destination::Bytes => output.format.or(source),
    };
    output.encoding.check()?;
    format.map(Some).ok_or_else(|| Error::Encode(format!("no format is named; use one of {}", Format::extensions())))
}

impl Outcome {
    /// Makes the outcome of each of a request's outputs, as it is once the source is open.
    fn blank(request: usize, source_format: Option<Format>, opening: Duration) -> impl Fn(usize) -> Self {
        move |output| Self {
            request,
            output,
            result: Ok(Delivery::Withheld),
            source_format,
            has_later_images: false,
            left_behind: Vec::new(),
            format: None,
            layout: None,
            device: None,
            on_gpu: false,
            decoded_on_gpu: false,
            encoded_on_gpu: false,
            warnings: Vec::new(),
            notices: Vec::new(),
            bands: 0,
            times: Times { decode: opening, ..Times::default() },
        }
    }
}
