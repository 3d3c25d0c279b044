//! Running an operation on files, from one to millions.
//!
//! [`inputs`], [`naming`] and [`jobs`] settle what is read and written before any work starts. The library's engine
//! then takes the [`requests`], and tells the [`observer`] how each went.

mod args;
mod checks;
mod host;
mod idle_flags;
mod inputs;
pub mod interrupt;
mod jobs;
pub mod location;
mod naming;
mod observer;
mod progress;
mod requests;
mod tally;

use super::check::{self, CheckArgs};
use super::exit::Exit;
use super::steps::OperationArgs;
use super::{streams, terminal};
use anyhow::{Context, Result, ensure};
use args::{FileArgs, RunArgs};
use checks::Checks;
use inputs::Inputs;
use jobs::{FileJob, Skip};
use naming::Naming;
use observer::RunObserver;
use progress::Progress;
use requests::JobRequests;
use std::io::{self, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;
use texresample::Error;
use texresample::engine::{DeviceChoice, Engine, EngineOptions};
use texresample::ops::Step;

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
        run(Operation::NAME, &self.operation.steps(), &self.files, &self.run, &self.check)
    }
}

fn run(operation: &'static str, steps: &[Step], files: &FileArgs, run: &RunArgs, check: &CheckArgs) -> Result<Exit> {
    let started = Instant::now();
    steps.iter().try_for_each(Step::check)?;
    let inputs = Inputs::gather(files)?;
    let naming = Naming::choose(files, &inputs, operation)?;
    ensure!(!(run.json && naming.is_stdout()), "--json and the image would share stdout; add -o FILE");
    let Inputs { files: inputs, from_folder, ignored } = inputs;
    let is_one_file = inputs.len() == 1 && !from_folder && files.shard.is_none();
    let mut jobs = jobs::pair(inputs, &naming, files)?;
    // The checker sees all shards' files, so that it too tells a batch from one file and finds every clash.
    let mut checks = Checks::new(check, steps, &jobs, &naming, files, run)?;
    jobs.retain(|job| files.shard.is_none_or(|shard| job.input.is_in(shard)));
    for job in jobs.iter_mut().filter(|job| files.skip_existing && job.skip.is_none()) {
        job.skip = (!streams::is_standard(&job.output) && job.output.is_file()).then_some(Skip::OutputExists);
    }

    let (engine, lacks_driver) = start_engine(prepare_process(&jobs, files, run)?, check, run);
    checks.iter_mut().for_each(|checks| checks.lacks_driver = lacks_driver);
    let checks = checks.as_ref();
    let progress = &Progress::new(run, jobs.len(), checks.map(|checks| &checks.checker));
    let active: Vec<&FileJob> = jobs.iter().filter(|job| job.skip.is_none()).collect();
    let (left, review) = (active.len(), checks.map(|checks| checks.review.clone()));
    let (checked, formats) = Default::default();
    let observer = RunObserver { jobs: active, engine: &engine, files, checks, progress, checked, formats };
    engine.run(
        JobRequests { jobs: jobs.iter(), left, steps: steps.into(), review, naming: &naming, files, progress },
        &observer,
    );

    let tally = progress.end();
    let mut exit = tally.exit;
    idle_flags::warn(&naming, from_folder, steps, &lock(&observer.formats), &tally);
    if let Some(Err(error)) = checks.map(|checks| checks.checker.finish()) {
        terminal::error(format_args!("{error:#}"));
        exit = exit.max(Exit::BadInput);
    }
    if lacks_driver {
        terminal::warning("GPU NOT CHECKED: there is no NVIDIA driver, so the CPU was; --device cpu asks for that");
    } else if check.verify == Some(check::Verify::Reference) && run.device.device == DeviceChoice::Reference {
        terminal::warning("--verify compared the reference with itself; use --device gpu or --device cpu");
    }
    if let Err(missing) = engine.ready() {
        terminal::error(missing);
        exit = Exit::GpuFailed;
    } else if tally.files < jobs.len() {
        interrupt::list_replaced();
        exit = if exit == Exit::Done { Exit::CutShort } else { exit };
    } else if !run.quiet && !progress.stdout_failed() {
        let line = match &jobs[..] {
            [job] if is_one_file => tally.line_for_one(job, &naming, started.elapsed()),
            _ => Some(tally.line_for_many(&naming, ignored, started.elapsed())),
        };
        line.iter().for_each(terminal::say);
    }
    drop(interrupt::hold_off());
    let _ = io::stdout().flush();
    host::exit_at_once(exit as i32)
}

/// Does what must be done while the process has one thread, starts the others, and returns the engine's memory.
fn prepare_process(jobs: &[FileJob], files: &FileArgs, run: &RunArgs) -> Result<u64> {
    let is_batch = jobs.len() > 1;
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
