//! Running an operation on files, from one to millions.
//!
//! The [`agenda`] says what is read and written, and [`clashes`] are refused before any work starts. The library's
//! engine then takes the [`requests`], and tells the [`observer`] how each went. Names that come up only then go through
//! the [`claims`].

mod agenda;
mod args;
mod checks;
mod claims;
mod clashes;
mod feed;
mod host;
mod idle_flags;
mod inputs;
pub mod interrupt;
mod jobs;
pub mod location;
mod manifest;
mod naming;
mod observer;
mod pattern;
mod progress;
mod recipe;
mod requests;
mod tally;

use super::check::{self, CheckArgs};
use super::exit::Exit;
use super::steps::{Alternatives, OperationArgs};
use super::{streams, terminal};
use agenda::Agenda;
use anyhow::{Context, Result, ensure};
use args::{FileArgs, RunArgs};
use checks::Checks;
use claims::Claims;
use feed::{Feed, LINES_AHEAD, ListFeed, PipeFeed, PipeReader};
use jobs::KnownNames;
use naming::Naming;
use observer::RunObserver;
use progress::Progress;
use requests::JobRequests;
use std::io::{self, Write};
use std::sync::{Mutex, MutexGuard, PoisonError, mpsc};
use std::time::Instant;
use texresample::Error;
use texresample::engine::{DeviceChoice, Engine, EngineOptions, PageChoice};

/// What a thread holds beside images: its stacks, and the scratch of passes and codecs.
const BYTES_PER_THREAD: u64 = 2 << 20;

// The whole command line of an operation.
#[derive(clap::Args)]
pub struct BatchArgs<Operation: OperationArgs> {
    #[command(flatten)]
    operation: Operation,
    #[command(flatten)]
    files: FileArgs,
    #[command(flatten)]
    run: RunArgs,
    #[command(flatten)]
    check: CheckArgs,
}

impl<Operation: OperationArgs> BatchArgs<Operation> {
    /// Call this before any thread has started.
    pub fn run(&self) -> Result<Exit> {
        run(Operation::NAME, &self.operation.stages(), &self.files, &self.run, &self.check)
    }
}

fn run(
    operation: &'static str,
    stages: &[Alternatives],
    files: &FileArgs,
    run: &RunArgs,
    check: &CheckArgs,
) -> Result<Exit> {
    let started = Instant::now();
    let mut agenda = Agenda::new(operation, stages, files, check.verify)?;
    let (mut jobs, pipe, naming) = (std::mem::take(&mut agenda.jobs), agenda.pipe.take(), agenda.naming.clone());
    let (is_resident, naming) = (pipe.is_some(), naming.as_deref());
    ensure!(
        !(run.json && naming.is_some_and(Naming::is_stdout)),
        "--json and the image would share stdout; add -o FILE"
    );
    let other_inputs = &agenda.take_other_inputs(files);
    clashes::settle(&mut jobs, other_inputs, files)?;
    // These too see all shards' files, so that they tell a batch from one file and find every clash.
    let mut checks = Checks::new(check, &jobs, other_inputs, naming.and_then(Naming::folder), files, run)?;
    let names_late = jobs.iter().any(|job| job.known != KnownNames::All);
    let claims = &Claims::of(if names_late { &jobs } else { &[] }, other_inputs);
    jobs.retain(|job| job.input.is_in(files));
    jobs.iter_mut().for_each(|job| job.resume(files));

    let is_batch = is_resident || files.pages == PageChoice::All || jobs.iter().skip(1).any(|job| job.starts_request());
    let (engine, lacks_driver) = start_engine(prepare_process(is_batch, files, run)?, check, run);
    checks.iter_mut().for_each(|checks| checks.lacks_driver = lacks_driver);
    let checks = checks.as_ref();
    let json = run.json || is_resident || files.manifest.as_deref().is_some_and(streams::is_standard);
    let progress = &Progress::new(json, run.quiet, jobs.len(), checks.map(|checks| &checks.checker));
    agenda.bad_entries.drain(..).for_each(|entry| progress.refused(entry));
    let (engine, (in_flight, formats)) = (&engine, Default::default());
    let observer = &RunObserver { engine, files, checks, progress, claims, is_resident, in_flight, formats };
    // The process ends within the scope, since a pipe's reader may never return.
    std::thread::scope(|scope| {
        let feed: Feed = match pipe {
            Some(manifest) => {
                engine.ready()?;
                let ((sender, items), reader) =
                    (mpsc::sync_channel(LINES_AHEAD), PipeReader { files, claims, checks, progress });
                let reading = std::thread::Builder::new().spawn_scoped(scope, move || reader.read(manifest, sender));
                reading.context("could not start threads; lower --jobs")?;
                Box::new(PipeFeed { items, ready: Default::default() })
            }
            None => Box::new(ListFeed::new(jobs, progress)),
        };
        engine.run(JobRequests { feed: feed.enumerate(), observer }, observer);
        let exit = wind_up(&agenda, stages, observer, run, check, started);
        drop(interrupt::hold_off());
        let _ = io::stdout().flush();
        host::exit_at_once(exit as i32)
    })
}

/// Writes the reports, and says what there is to say of the run as a whole.
fn wind_up(
    agenda: &Agenda,
    stages: &[Alternatives],
    observer: &RunObserver,
    run: &RunArgs,
    check: &CheckArgs,
    started: Instant,
) -> Exit {
    let RunObserver { engine, files, checks, progress, .. } = observer;
    let tally = progress.end();
    let mut exit = tally.exit;
    idle_flags::warn(agenda, stages, files, &lock(&observer.formats), &tally);
    if let Some(Err(error)) = checks.map(|checks| checks.checker.finish()) {
        terminal::error(format_args!("{error:#}"));
        exit = exit.max(Exit::BadInput);
    }
    if checks.is_some_and(|checks| checks.lacks_driver) {
        terminal::warning("GPU NOT CHECKED: there is no NVIDIA driver, so the CPU was; --device cpu asks for that");
    } else if check.verify == Some(check::Verify::Reference) && run.device.device == DeviceChoice::Reference {
        terminal::warning("--verify compared the reference with itself; use --device gpu or --device cpu");
    }
    if let Err(missing) = engine.ready() {
        terminal::error(missing);
        exit = Exit::GpuFailed;
    } else if progress.has_jobs_left() || observer.is_resident && progress.stdout_failed() {
        interrupt::list_replaced();
        exit = if exit == Exit::Done { Exit::CutShort } else { exit };
    } else if !run.quiet && !progress.stdout_failed() {
        tally.closing_line(agenda, started.elapsed()).iter().for_each(terminal::say);
    }
    exit
}

/// Does what must be done while the process has one thread, starts the others, and returns the engine's memory.
fn prepare_process(is_batch: bool, files: &FileArgs, run: &RunArgs) -> Result<u64> {
    let memory = run.memory.unwrap_or_else(|| if is_batch { host::memory_limit() / 2 } else { u64::MAX });
    let cores =
        || std::env::var("RAYON_NUM_THREADS").ok().and_then(|count| count.parse().ok()).filter(|&count| count > 0);
    let wanted = run
        .jobs
        .map(u64::from)
        .or_else(cores)
        .unwrap_or_else(|| std::thread::available_parallelism().map_or(1, |count| count.get() as u64));
    let threads = wanted.min(memory / (4 * BYTES_PER_THREAD)).max(1);
    if memory < u64::MAX {
        host::keep_freed_buffers(memory / (16 * threads));
    }
    if !is_batch {
        // SAFETY: the first thread starts below.
        unsafe { host::prefer_one_gpu_queue() };
    }
    interrupt::watch(files.in_place);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads as usize);
    let pool = if threads == 1 { pool.use_current_thread() } else { pool };
    pool.build_global().context("could not start threads; lower --jobs")?;
    Ok(memory - (threads * BYTES_PER_THREAD).min(memory / 4))
}

/// `--verify` without `--device` checks the GPU, unless the machine has no driver. The second value says so.
fn start_engine(memory: u64, check: &CheckArgs, run: &RunArgs) -> (Engine, bool) {
    let start = |device| {
        let mut options = EngineOptions::default();
        (options.device, options.memory, options.max_pixels) = (device, memory, run.max_pixels);
        Engine::new(options)
    };
    if check.verify.is_none() || run.device.device != DeviceChoice::Auto {
        return (start(run.device.device), false);
    }
    let on_gpu = start(DeviceChoice::Gpu(0));
    if matches!(on_gpu.ready(), Err(Error::NoDriver)) { (start(DeviceChoice::Cpu), true) } else { (on_gpu, false) }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
