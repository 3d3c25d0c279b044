//! All pages of one file. Each becomes a request of a run within the run, so pages go to all cores and to the GPU as
//! the files of a batch do.

use super::open::Errand;
use super::source::PageSources;
use super::task::Pixels;
use super::volume::Volume;
use super::worker::{self, Run};
use super::{Candidate, Destination, DeviceChoice, Observer, Outcome, Output, Request, Source, lock};
use crate::error::Result;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Condvar, Mutex, PoisonError};

/// A page that is ready waits for the earlier ones. So only this many may have started since the oldest unfinished
/// one. A GPU gets more if they are so small that it takes more to fill a launch.
const PAGES_PER_THREAD: u64 = 4;
const SMALL_PAGES_BYTES: u64 = 16 << 20;
const MAX_SMALL_PAGES: u64 = 512;

pub(super) struct Book {
    pub errand: Errand,
    pub first: Pixels,
    pub later: PageSources,
    pub outputs: Vec<Output>,
}

/// Stands between the run of pages and the caller's observer.
struct Bindery<'a> {
    outer: &'a dyn Observer,
    pages: usize,
    /// The places of [`Shelf::loose`] in their request.
    loose_places: Vec<usize>,
    shelf: Mutex<Shelf>,
    page_bound: Condvar,
}

struct Shelf {
    /// The outputs that take each page by itself.
    loose: Vec<Output>,
    volumes: Vec<Volume>,
    /// How many pages are in their volumes.
    bound: usize,
    /// By page from 0: what has come for the volumes, and whether that is all.
    waiting: BTreeMap<usize, (Vec<Outcome>, bool)>,
}

struct PageRequests<'a, Sources> {
    bindery: &'a Bindery<'a>,
    sources: Sources,
    given: usize,
    window: usize,
}

impl Run<'_> {
    /// Waits for memory, so the calling worker must hold none.
    pub fn run_book(&self, Book { errand, first, later, outputs }: Book) {
        let (pages, subject) = (later.len() + 1, first.subject());
        let (loose, bound): (Vec<_>, Vec<_>) = outputs.into_iter().partition(|output| {
            let is_apart = output.page_by_page || matches!(output.destination, Destination::Image);
            is_apart && output.destination.again().is_some()
        });
        let start = |output: Output| {
            let of_page = output.sent_to(Destination::Bytes);
            let job = self.job(&errand, Ok((&first, &subject)), output)?;
            Some(Volume::start(job, of_page, errand.path.as_deref(), later.file.as_ref()?))
        };
        let volumes = bound.into_iter().flat_map(|output| output.for_each_level(Some(&first))).filter_map(start);
        let loose_places = loose.iter().filter_map(|output| Some(output.identity.place?[1])).collect();
        let shelf = Shelf { loose, volumes: volumes.collect(), bound: 0, waiting: BTreeMap::new() }.into();
        let bindery = Bindery { outer: self.observer, pages, loose_places, shelf, page_bound: Condvar::new() };

        let page_bytes = first.layout().bytes();
        let wants_gpu = matches!(self.engine.devices.choice, DeviceChoice::Gpu(_) | DeviceChoice::PreferGpu);
        let window = (u64::from(wants_gpu) * SMALL_PAGES_BYTES / page_bytes)
            .min(MAX_SMALL_PAGES)
            .max(PAGES_PER_THREAD * rayon::current_num_threads() as u64)
            .min(self.engine.budget.limit / 4 / page_bytes)
            .max(1) as usize;
        let sources = [first.into_first_page()].into_iter().chain(later);
        worker::run(self.engine, &mut PageRequests { bindery: &bindery, sources, given: 0, window }, &bindery);

        let shelf = bindery.shelf.into_inner().unwrap_or_else(PoisonError::into_inner);
        shelf.volumes.into_iter().for_each(|volume| self.close_volume(volume, errand.path.as_deref()));
        self.let_go(errand.ticket);
    }
}

impl Bindery<'_> {
    fn is_loose(&self, outcome: &Outcome) -> bool {
        self.loose_places.contains(&outcome.output)
    }
}

impl Observer for Bindery<'_> {
    fn finished(&self, outcome: Outcome) {
        if self.is_loose(&outcome) {
            return self.outer.finished(outcome);
        }
        lock(&self.shelf).waiting.entry(outcome.page as usize - 1).or_default().0.push(outcome);
    }

    fn ended(&self, page: usize) {
        let Shelf { volumes, bound, waiting, .. } = &mut *lock(&self.shelf);
        waiting.entry(page).or_default().1 = true;
        while let Some(next) = waiting.first_entry().filter(|next| *next.key() == *bound && next.get().1) {
            for outcome in next.remove().0 {
                let volume = volumes.iter_mut().find(|volume| volume.owns(&outcome));
                volume.expect("only volumes ask for pages that are not loose").append(outcome);
            }
            *bound += 1;
        }
        self.page_bound.notify_all();
    }

    fn name(&self, outcome: &Outcome) -> Result<Option<PathBuf>> {
        self.outer.name(outcome)
    }

    fn approves(&self, candidate: Candidate) -> bool {
        let more_pages = !self.is_loose(candidate.outcome) && (candidate.outcome.page as usize) < self.pages;
        self.outer.approves(Candidate { more_pages, ..candidate })
    }

    fn warn(&self, warning: &str) {
        self.outer.warn(warning);
    }
}

impl<Sources: Iterator<Item = Source>> Iterator for PageRequests<'_, Sources> {
    type Item = Request;

    fn next(&mut self) -> Option<Request> {
        let Bindery { shelf, page_bound, pages, .. } = self.bindery;
        let is_full = |shelf: &mut Shelf| self.given < *pages && self.given - shelf.bound >= self.window;
        let shelf = page_bound.wait_while(lock(shelf), is_full).unwrap_or_else(PoisonError::into_inner);
        let loose = shelf.loose.iter().filter_map(|output| Some(output.sent_to(output.destination.again()?)));
        let outputs = Vec::from_iter(loose.chain(shelf.volumes.iter().filter_map(Volume::next_page)));
        drop(shelf);
        // With every volume failed, the other pages would serve nobody.
        let source = (!outputs.is_empty()).then(|| self.sources.next())??;
        self.given += 1;
        Some(Request::new(source, outputs))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let (left, started) = (self.bindery.pages - self.given, self.given - lock(&self.bindery.shelf).bound);
        (left.min(self.window - started), Some(left))
    }
}
