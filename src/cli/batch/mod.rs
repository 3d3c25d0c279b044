//! Running an operation on files, from one to millions.
//!
//! [`inputs`], [`naming`] and [`jobs`] settle what is read and written before any work starts. [`workers`]
//! take each job through [`file`], within the [`budget`] and on the device that [`dispatch`] gives it.

mod args;
mod budget;
mod checks;
mod dispatch;
mod file;
mod host;
mod inputs;
pub mod interrupt;
mod jobs;
pub mod location;
mod naming;
mod policy;
mod progress;
mod tally;
mod workers;

use super::check::{self, CheckArgs};
use super::device_choice::DeviceChoice;
use super::exit::Exit;
use super::steps::OperationArgs;
use super::terminal;
use anyhow::{Result, ensure};
use args::{FileArgs, RunArgs};
use budget::Budget;
use checks::Checks;
use dispatch::Dispatcher;
use file::Batch;
use inputs::Inputs;
use jobs::Job;
use naming::Destination;
use progress::Progress;
use std::time::Instant;
use texresample::internal::check_steps;
use texresample::ops::Step;

/// The whole command line of an operation.
#[derive(clap::Args)]
pub struct Args<Operation: OperationArgs> {
    #[command(flatten)]
    operation: Operation,
    #[command(flatten)]
    files: FileArgs,
    #[command(flatten)]
    run: RunArgs,
    #[command(flatten)]
    check: CheckArgs,
}

impl<Operation: OperationArgs> Args<Operation> {
    /// Call this before any thread has started.
    pub fn run(&self) -> Result<Exit> {
        run(Operation::NAME, &self.operation.steps(), &self.files, &self.run, &self.check)
    }
}

fn run(operation: &'static str, steps: &[Step], files: &FileArgs, run: &RunArgs, check: &CheckArgs) -> Result<Exit> {
    let started = Instant::now();
    check_steps(steps)?;
    let inputs = Inputs::gather(files)?;
    let destination = Destination::choose(files, &inputs, operation)?;
    ensure!(!(run.json && destination.is_stdout()), "--json and the image would share stdout; add -o FILE");
    let Inputs { files: inputs, from_folder, ignored } = inputs;
    let is_one_file = inputs.len() == 1 && !from_folder && files.shard.is_none();
    let mut jobs = jobs::pair(inputs, &destination, files)?;
    // The checker sees all shards' files, so that it too tells a batch from one file and finds every clash.
    let checks = Checks::new(check, steps, &jobs, &destination, files, run)?;
    jobs.retain(|job| files.shard.is_none_or(|shard| job.input.is_in(shard)));

    let budget = prepare_process(&jobs, files, run);
    let threads = workers::start_pool(run.jobs)?;
    let dispatcher = Dispatcher::new(run.device.device, check.verify.is_some(), threads);
    let checks = checks.as_ref();
    let progress = Progress::new(run, jobs.len(), checks.map(|checks| &checks.checker));
    let batch = Batch {
        steps,
        files,
        run,
        destination: &destination,
        threads,
        dispatcher,
        budget,
        checks,
        progress,
        last_plan: Default::default(),
    };
    workers::run(&batch, &jobs);

    let tally = batch.progress.end();
    let mut exit = tally.exit;
    if let Some(Err(error)) = checks.map(|checks| checks.checker.finish()) {
        terminal::error(format_args!("{error:#}"));
        exit = exit.max(Exit::BadInput);
    }
    let device = batch.dispatcher.required();
    if device.as_ref().is_ok_and(|device| batch.dispatcher.gpu_role(device) == check::Gpu::NoDriver) {
        terminal::warning("GPU NOT CHECKED: there is no NVIDIA driver, so the CPU was; --device cpu asks for that");
    } else if check.verify == Some(check::Verify::Reference) && run.device.device == DeviceChoice::Reference {
        terminal::warning("--verify compared the reference with itself; use --device gpu or --device cpu");
    }
    if let Err(missing) = device {
        terminal::error(missing);
        exit = Exit::GpuFailed;
    } else if tally.files < jobs.len() {
        interrupt::list_replaced();
        exit = if exit == Exit::Done { Exit::CutShort } else { exit };
    } else if !run.quiet && !batch.progress.stdout_failed() {
        let line = match &jobs[..] {
            [job] if is_one_file => tally.line_for_one(job, &destination, started.elapsed()),
            _ => Some(tally.line_for_many(&destination, ignored, started.elapsed())),
        };
        line.iter().for_each(terminal::say);
    }
    drop(interrupt::hold_off());
    if dispatch::gpu_is_opening() {
        host::exit_at_once(exit as i32);
    }
    Ok(exit)
}

/// Does what must be done while the process has one thread, and returns the bound on images in flight.
fn prepare_process(jobs: &[Job], files: &FileArgs, run: &RunArgs) -> Budget {
    let limit = if jobs.len() > 1 {
        host::keep_freed_buffers();
        run.memory.unwrap_or_else(|| host::memory_limit() / 2)
    } else {
        // SAFETY: the first thread starts below.
        unsafe { host::prefer_one_gpu_queue() };
        u64::MAX
    };
    interrupt::watch(files.in_place);
    Budget::new(limit)
}
