//! One output file that takes all pages of its source. Each page comes as a file of its own, in order.

use super::parcel::Parcel;
use super::task::Job;
use super::worker::{Run, contained};
use super::{Delivery, Destination, Outcome, Output};
use crate::error::{Error, Result};
use crate::format::{PageReader, PageWriter};
use std::path::Path;
use std::time::Instant;

pub(super) struct Volume {
    /// As planned for the first page. Its outcome gathers those of all.
    job: Job,
    /// What is asked of each page.
    of_page: Output,
    /// `None` once a page was withheld. The others are still reviewed.
    file: Result<Option<(PageWriter, Parcel)>>,
}

impl Volume {
    pub fn start(mut job: Job, mut of_page: Output, path: Option<&Path>, source: &PageReader) -> Self {
        of_page.format = job.outcome.format;
        (of_page.identity.path, of_page.identity.replaces_source) = (job.outcome.path.clone(), job.replaces_source);
        let mut start = || {
            let (format, pages) = (job.outcome.format.ok_or(Error::Internal)?, source.total());
            let writer = PageWriter::new(format, source.stack_shape().filter(|_| !job.encoding.strip))?;
            let bytes = job.plan.graph().output().bytes().saturating_mul(pages as u64);
            Ok(Some((writer, job.parcel(path, bytes)?)))
        };
        let file = start().map_err(|error| job.blame(error));
        Self { job, of_page, file }
    }

    /// The output to ask of another page, unless the volume has failed.
    pub fn next_page(&self) -> Option<Output> {
        self.file.is_ok().then(|| self.of_page.sent_to(Destination::Bytes))
    }

    pub fn owns(&self, page: &Outcome) -> bool {
        (page.output, page.level) == (self.job.outcome.output, self.job.outcome.level)
    }

    pub fn append(&mut self, mut page: Outcome) {
        let Ok(file) = &mut self.file else { return };
        let started = Instant::now();
        match (std::mem::replace(&mut page.result, Ok(Delivery::Written)), file) {
            (Err(error), _) => self.file = Err(error),
            (Ok(Delivery::Bytes(bytes)), Some((writer, parcel))) => {
                if let Err(error) = contained(|| writer.append(&bytes, parcel.sink())) {
                    self.file = Err(self.job.blame(error));
                }
            }
            (Ok(_), file) => *file = None,
        }
        page.times.encode += started.elapsed();
        self.job.outcome.absorb(page);
    }
}

impl Run<'_> {
    pub fn close_volume(&self, Volume { mut job, file, .. }: Volume, source: Option<&Path>) {
        let result = file.and_then(|file| {
            let Some((writer, mut parcel)) = file else { return Ok(Delivery::Withheld) };
            let sent = contained(|| {
                writer.finish(parcel.sink())?;
                self.send(parcel, &mut job, source)
            });
            sent.map_err(|error| job.blame(error))
        });
        self.finish(job, result);
    }
}

impl Outcome {
    /// Adds what became of a page. The layout stays the first page's, and a GPU counts if it made any.
    fn absorb(&mut self, page: Self) {
        (self.page, self.layout) = (page.page, self.layout.or(page.layout));
        if !self.on_gpu && page.device.is_some() {
            (self.device, self.on_gpu) = (page.device, page.on_gpu);
        }
        self.has_later_images |= page.has_later_images;
        self.decoded_on_gpu |= page.decoded_on_gpu;
        self.encoded_on_gpu |= page.encoded_on_gpu;
        self.bands += page.bands;
        let lists = [
            (&mut self.left_behind, page.left_behind),
            (&mut self.warnings, page.warnings),
            (&mut self.notices, page.notices),
        ];
        for (all, mut more) in lists {
            more.retain(|line| !all.contains(line));
            all.extend(more);
        }
        self.times.add_share(&page.times, 1);
        self.times.check += page.times.check;
    }
}
