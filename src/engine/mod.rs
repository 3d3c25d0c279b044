//! Files in, files out: one image or millions, on the device that finishes first.
//!
//! An [`Engine`] takes a stream of [`Request`]s and gives an [`Outcome`] for each of their [`Output`]s. It decodes,
//! works and encodes on all cores, sends the GPU many images at a time, keeps within a bound on memory, replaces
//! files atomically, and lets one bad file cost only itself. The bytes are the same however it goes about that.
//!
//! One image, from bytes to bytes:
//!
//! ```
//! use texresample::engine::{Destination, Engine, EngineOptions, Format, Output, Request, Source};
//! use texresample::ops::{Scale, Size};
//!
//! let mut thumbnail = Output::new([Scale::new(Size::Width(64)).into()], Destination::Bytes);
//! thumbnail.format = Some(Format::Jpeg);
//! thumbnail.encoding.quality = 80;
//! let request = Request::new(Source::Bytes(std::fs::read("testdata/coffee.png")?), [thumbnail]);
//!
//! let outcome = Engine::new(EngineOptions::default()).run_one(request).remove(0);
//! let file = outcome.result?.into_bytes().expect("bytes were asked for");
//! assert_eq!(Format::sniff(&file), Some(Format::Jpeg));
//! # Ok::<(), texresample::Error>(())
//! ```
//!
//! A batch. Requests that share their steps share the weight tables too:
//!
//! ```
//! use std::sync::Arc;
//! use texresample::engine::{Destination, Engine, EngineOptions, Outcome, Output, Request, Source};
//! use texresample::ops::{Rotate, Step};
//!
//! # let folder = tempfile::tempdir()?;
//! let names = ["camera.pgm", "coffee.png"];
//! let steps: Arc<[Step]> = Arc::new([Rotate::new(30.0).into()]);
//! let requests = names.iter().map(|name| {
//!     let output = Output::new(steps.clone(), Destination::File(folder.path().join(name)));
//!     Request::new(Source::File(format!("testdata/{name}").into()), [output])
//! });
//! Engine::new(EngineOptions::default()).run(requests, &|outcome: Outcome| {
//!     if let Err(error) = outcome.result {
//!         eprintln!("{}: {error}", names[outcome.request]);
//!     }
//! });
//! assert!(folder.path().join("coffee.png").exists());
//! # Ok::<(), texresample::Error>(())
//! ```
//!
//! One decode may give many results: one for each output, each mip level, and with [`PageChoice::All`] each page.
//!
//! ```
//! use texresample::engine::{Destination, Engine, EngineOptions, Output, Request, Source};
//! use texresample::ops::{Scale, Size};
//!
//! let mips = Output::new([Scale::new(Size::Mips).into()], Destination::Image);
//! let request = Request::new(Source::File("testdata/camera.pgm".into()), [mips]);
//! let levels = Engine::new(EngineOptions::default()).run_one(request);
//! assert_eq!((levels.len(), levels[3].layout.map(|layout| layout.width)), (10, Some(64)));
//! ```

mod access;
pub(crate) mod atomic;
mod book;
mod budget;
mod conclude;
mod deliver;
mod devices;
pub(crate) mod files;
mod fork;
mod group;
mod launch;
mod on_cpu;
mod on_gpu;
mod open;
mod outcome;
mod parcel;
mod plans;
mod policy;
mod queue;
mod request;
mod source;
mod task;
mod volume;
mod worker;

pub use crate::format::{Compression, EncodeOptions, FileKind, Format, RawLayout, Subsampling};
pub use deliver::{abandon_writes, write_file};
pub use devices::DeviceChoice;
pub use outcome::{Candidate, Delivery, Observer, Outcome, Times};
pub use request::{Destination, Output, PageChoice, Request, Review, Source};
pub use source::OpenPage;

use crate::error::Result;
use crate::format::DecodeOptions;
use crate::image::{DEFAULT_MAX_PIXELS, Layout};
use budget::Budget;
use devices::Devices;
use plans::Plans;
use source::SourceReading;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// How an [`Engine`] goes about its work. No option changes a result's bytes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct EngineOptions {
    /// Where the work runs.
    pub device: DeviceChoice,
    /// A bound, in bytes, on what the requests in flight hold. One that needs more runs alone.
    pub memory: u64,
    /// An input or a result with more pixels is refused.
    pub max_pixels: u64,
}

impl Default for EngineOptions {
    fn default() -> Self {
        Self { device: DeviceChoice::Auto, memory: 4 << 30, max_pixels: DEFAULT_MAX_PIXELS }
    }
}

/// Carries out requests, with as many threads as rayon's pool has. Keep one for all work: it holds the open GPU.
pub struct Engine {
    max_pixels: u64,
    devices: Devices,
    budget: Budget,
    plans: Plans,
}

impl Engine {
    /// Returns at once. A GPU that is asked for opens in the background, while the first files are read.
    pub fn new(options: EngineOptions) -> Self {
        let EngineOptions { device, memory, max_pixels } = options;
        let for_plans = (memory / 16).min(64 << 20);
        Self {
            max_pixels,
            devices: Devices::new(device),
            budget: Budget::new(memory - for_plans),
            plans: Plans::new(for_plans, max_pixels),
        }
    }

    /// Carries out `requests`, and tells `observer` of each output as it ends: from any thread, in any order.
    ///
    /// The iterator may block, as on a pipe; no request waits for later ones meanwhile. The lower bound of its
    /// `size_hint` must be true: it says how many are ready, and so whether a GPU would pay.
    ///
    /// This waits for memory and for rayon's pool, so call it from a thread that is not one of that pool's.
    pub fn run<I>(&self, requests: I, observer: &dyn Observer)
    where
        I: IntoIterator<Item = Request, IntoIter: Send>,
    {
        worker::run(self, &mut requests.into_iter(), observer);
    }

    /// Carries out one request, and gives the outcomes in the order of its outputs, pages and levels.
    pub fn run_one(&self, request: Request) -> Vec<Outcome> {
        let outcomes = Mutex::new(Vec::new());
        self.run([request], &|outcome| lock(&outcomes).push(outcome));
        let mut outcomes = outcomes.into_inner().unwrap_or_else(PoisonError::into_inner);
        outcomes.sort_by_key(|outcome| (outcome.output, outcome.page, outcome.level));
        outcomes
    }

    /// The format of a request's source, and its layout as stored but with any palette looked up. Only the header is
    /// decoded.
    pub fn inspect(&self, source: Source) -> Result<(Option<Format>, Layout)> {
        self.reading(false, None).page(source, 1).map(|pixels| (pixels.format(), pixels.layout()))
    }

    /// Opens a request's source, with its `auto_orient` and `raw`, and gives each page as a source for a request of its
    /// own. A damaged page fails there.
    pub fn pages(&self, request: Request) -> Result<impl ExactSizeIterator<Item = Source> + Send + use<>> {
        self.reading(request.auto_orient, request.raw).pages(request.source)
    }

    fn reading(&self, auto_orient: bool, raw: Option<RawLayout>) -> SourceReading {
        SourceReading { options: DecodeOptions { max_pixels: self.max_pixels, auto_orient }, raw }
    }

    /// Under [`DeviceChoice::Gpu`], waits for the GPU to open, and fails if it does not.
    pub fn ready(&self) -> Result<()> {
        self.devices.ready()
    }
}

impl std::fmt::Debug for Engine {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_struct("Engine").field("device", &self.devices.choice).finish_non_exhaustive()
    }
}

/// A panic costs one file, so what a lock guards is still needed after one.
fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
