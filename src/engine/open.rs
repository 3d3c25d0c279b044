//! From a request to its tasks: the header is read, and each output planned.

use super::atomic;
use super::book::Book;
use super::queue::Ticket;
use super::source::SourceReading;
use super::task::{Job, Pixels, Task};
use super::worker::{Run, contained};
use super::{Delivery, Destination, Format, Outcome, Output, PageChoice, Request, Review, Source, Times};
use crate::error::{Error, Result};
use crate::format;
use crate::ops::plan::Subject;
use crate::ops::{Step, sizes};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

pub(super) enum Workload {
    /// One for each size that the source is decoded at.
    Tasks(Vec<Task>),
    /// All pages of a file that has several.
    Book(Box<Book>),
}

/// What all outputs of a request share.
pub(super) struct Errand {
    /// The request's place in its stream. Each job holds it too, and the last to let go tells the observer.
    pub ticket: Arc<usize>,
    pub path: Option<PathBuf>,
    pub requests_left: usize,
    page: u32,
    started: Instant,
}

impl Run<'_> {
    /// Outputs that cannot be made are reported here.
    pub fn open(&self, Ticket { index, request, requests_left }: Ticket) -> Workload {
        let Request { source, mut outputs, auto_orient, fast_decode, pages, raw } = request;
        let path = if let Source::File(path) = &source { Some(path.clone()) } else { None };
        let page = source.first_page(pages);
        let errand = Errand { ticket: index.into(), path, requests_left, page, started: Instant::now() };
        for (place, output) in outputs.iter_mut().enumerate() {
            output.identity.place.get_or_insert([index, place]);
        }
        // An orientation that is not applied stays in the metadata.
        let auto_orient = auto_orient && !all_start(&outputs, Step::ignores_orientation);
        let reading = self.engine.reading(auto_orient, raw);
        let mut later_pages = None;
        let opened = self.engine.devices.ensure_usable().and_then(|()| {
            // Before opening, which would wait for a named pipe's writer.
            let is_in_place = outputs.iter().any(|output| matches!(output.destination, Destination::InPlace));
            if is_in_place && errand.path.as_deref().is_some_and(atomic::is_stream) {
                return Err(Error::option(
                    "--in-place",
                    "cannot replace a pipe, a device or an open descriptor; use -o",
                ));
            }
            contained(|| match pages {
                PageChoice::One(_) => reading.page(source, page),
                PageChoice::All => {
                    let first = later_pages.insert(reading.pages(source)?).next();
                    reading.page(first.ok_or(Error::Internal)?, page)
                }
            })
        });
        match (opened, later_pages.filter(|later| later.len() > 0)) {
            (Ok(first), Some(later)) => Workload::Book(Box::new(Book { errand, first, later, outputs })),
            (opened, _) => {
                let tasks = self.tasks(&errand, opened, outputs, fast_decode.then_some(reading));
                self.let_go(errand.ticket);
                Workload::Tasks(tasks)
            }
        }
    }

    /// `rereading` is given if the source may be decoded at a fraction of its size.
    fn tasks(
        &self,
        errand: &Errand,
        mut opened: Result<Pixels>,
        outputs: Vec<Output>,
        rereading: Option<SourceReading>,
    ) -> Vec<Task> {
        let wants_inks = all_start(&outputs, |step| step.to_srgb);
        let is_reducible = |pixels: &&Pixels| rereading.is_some() && pixels.format() == Some(Format::Jpeg);
        let reducible = opened.as_ref().ok().filter(is_reducible).map(Pixels::subject);
        let mut by_reduction = BTreeMap::<usize, Vec<_>>::new();
        for output in outputs.into_iter().flat_map(|output| output.for_each_level(opened.as_ref().ok())) {
            let steps = || sizes::at_level(&output.steps, output.identity.level);
            let reduction = reducible.as_ref().map_or(1, |subject| subject.reduction_for(&steps()));
            by_reduction.entry(reduction).or_default().push(output);
        }
        let mut tasks = Vec::new();
        while let Some((reduction, outputs)) = by_reduction.pop_first() {
            let mut pixels = match (&mut opened, rereading) {
                (Ok(pixels), Some(reading)) if !by_reduction.is_empty() => {
                    contained(|| reading.page(Source::Bytes(pixels.jpeg_file()?), 1))
                }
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
            let source = pixels.as_ref().map(|pixels| (pixels, Subject { unreduced, ..pixels.subject() }));
            let source = source.as_ref().map(|(pixels, subject)| (*pixels, subject)).map_err(|error| *error);
            let jobs = Vec::from_iter(outputs.into_iter().filter_map(|output| self.job(errand, source, output)));
            if let (Ok(pixels), false) = (pixels, jobs.is_empty()) {
                tasks.push(Task::new(pixels, errand.path.clone(), jobs, errand.requests_left));
            }
        }
        tasks
    }

    /// Plans and names an output. One that cannot be made, or that the observer gives no name, is reported.
    pub fn job(&self, errand: &Errand, source: Result<(&Pixels, &Subject), &Error>, output: Output) -> Option<Job> {
        let mut outcome = errand.blank_outcome(&output, source.ok().and_then(|(pixels, _)| pixels.format()));
        let planned = contained(|| {
            let (pixels, subject) = source.map_err(Error::duplicate)?;
            let format = errand.format_of(&output, outcome.source_format)?;
            outcome.format = format;
            let level = output.identity.level;
            let plan_of = |steps, level, format| self.engine.plans.get(subject, steps, level, format);
            let plan = plan_of(&output.steps, level, format)?;
            outcome.notices.clone_from(&plan.warnings);
            if level == Some(0) {
                // The first level is a copy, which is no reason to call the flags for the others idle.
                let next = plan_of(&output.steps, Some(1), format)?;
                outcome.notices.retain(|notice| next.warnings.contains(notice));
            }
            let reference = match &output.review {
                Some(Review::AgainstReference(steps)) => Some(plan_of(steps, level, None)?),
                _ => None,
            };
            let losses =
                format.map(|format| format::losses(pixels.metadata(), plan.change, plan.graph().output(), format));
            if matches!(output.destination, Destination::Named) {
                outcome.layout = Some(plan.output());
                let Some(path) = self.observer.name(&outcome)? else { return Ok(None) };
                outcome.path = Some(path);
            }
            Ok(Some((plan, reference, losses.unwrap_or_default())))
        });
        let Ok(Some((plan, reference, losses))) = planned else {
            (outcome.result, outcome.times.total) = (planned.map(|_| Delivery::Withheld), errand.started.elapsed());
            self.observer.finished(outcome);
            return None;
        };
        let replaces_source = output.replaces_source();
        let destination = match (output.destination, &outcome.path) {
            (Destination::Named, Some(path)) => Destination::File(path.clone()),
            (destination, _) => destination,
        };
        Some(Job {
            steps: output.steps,
            plan,
            destination,
            replaces_source,
            encoding: output.encoding,
            losses,
            is_reviewed: output.review.is_some(),
            reference,
            outcome,
            started: errand.started,
            ticket: errand.ticket.clone(),
        })
    }

    /// Tells the observer if nothing else holds `ticket`.
    pub fn let_go(&self, ticket: Arc<usize>) {
        Arc::into_inner(ticket).inspect(|&request| self.observer.ended(request));
    }
}

fn all_start(outputs: &[Output], with: fn(&Step) -> bool) -> bool {
    outputs.iter().all(|output| output.steps.first().is_some_and(with))
}

impl Errand {
    /// `None` for an output that is not encoded.
    fn format_of(&self, output: &Output, source: Option<Format>) -> Result<Option<Format>> {
        if (output.page_by_page || sizes::has_mips(&output.steps) && output.identity.level.is_none())
            && output.destination.again().is_none()
        {
            return Err(Error::Encode("several results cannot share one file or stream".into()));
        }
        let format = match &output.destination {
            Destination::Image => return Ok(None),
            Destination::InPlace if self.path.is_none() => {
                return Err(Error::option("--in-place", "needs a file to replace"));
            }
            Destination::InPlace if self.page > 1 => {
                return Err(Error::WouldLose("its other pages would be lost; use --pages all, or -o".into()));
            }
            Destination::InPlace => source,
            Destination::File(path) => output.format.or(Format::from_path(path)).or(source),
            Destination::Named | Destination::Writer(_) | Destination::Bytes => output.format.or(source),
        };
        output.encoding.check()?;
        format
            .map(Some)
            .ok_or_else(|| Error::Encode(format!("no format is named; use one of {}", Format::extensions())))
    }

    /// An output's outcome, as it is once the source is open.
    fn blank_outcome(&self, output: &Output, source_format: Option<Format>) -> Outcome {
        let [request, place] = output.identity.place.expect("opening gives each output its place");
        Outcome {
            request,
            output: place,
            page: self.page,
            level: output.identity.level,
            path: output.identity.path.clone(),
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
            times: Times { decode: self.started.elapsed(), ..Times::default() },
        }
    }
}

impl Output {
    /// Itself, or one for each mip level that it asks for. Any fault shows again when it is planned.
    pub(super) fn for_each_level(self, source: Option<&Pixels>) -> Vec<Self> {
        let is_open = self.identity.level.is_none() && sizes::has_mips(&self.steps);
        let Some(source) = source.filter(|_| is_open && self.destination.again().is_some()) else { return vec![self] };
        let at = |level| {
            let mut output = self.sent_to(self.destination.again()?);
            output.identity.level = Some(level);
            Some(output)
        };
        (0..sizes::mip_levels(&source.subject(), &self.steps)).filter_map(at).collect()
    }
}
