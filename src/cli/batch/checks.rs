//! The batch's side of `--verify` and `--against`: running the reference, and handing results to the checker.

use super::args::{FileArgs, RunArgs};
use super::dispatch::Processed;
use super::jobs::Job;
use super::naming::Destination;
use crate::cli::check::{self, Case, CheckArgs, Checker, Gpu, Made};
use crate::cli::streams;
use anyhow::Result;
use std::path::Path;
use texresample::internal::Plan;
use texresample::internal::format::Format;
use texresample::ops::Step;
use texresample::{Device, Image};

pub struct Checks<'a> {
    pub checker: Checker,
    destination: &'a Destination,
    /// The steps that the reference runs, under `--verify`.
    reference_steps: Option<Vec<Step>>,
    max_pixels: u64,
}

impl<'a> Checks<'a> {
    /// `None` if no check was asked for.
    pub fn new(
        args: &CheckArgs,
        steps: &[Step],
        jobs: &[Job],
        destination: &'a Destination,
        files: &FileArgs,
        run: &RunArgs,
    ) -> Result<Option<Self>> {
        let cases = jobs.iter().map(|job| case(job, destination));
        let mut checker = Checker::new(args, cases, files.decode_options(run), files.encode_options())?;
        checker.iter_mut().zip(&files.files_from).try_for_each(|(checker, list)| checker.spare(list))?;
        let reference_steps = args.verify.map(|verify| verify.reference_steps(steps));
        Ok(checker.map(|checker| Self { checker, destination, reference_steps, max_pixels: run.max_pixels }))
    }

    /// The memory that checking takes beyond the job's own: a second run, and a stored result or a diff.
    pub fn extra_bytes(&self, plan: &Plan) -> u64 {
        let second_run = if self.reference_steps.is_some() { plan.peak_bytes() } else { 0 };
        second_run.saturating_add(plan.output().bytes())
    }

    pub fn check(
        &self,
        job: &Job,
        input: &Image,
        result: &Processed,
        gpu: Gpu,
        format: Format,
    ) -> Result<check::Outcome> {
        let reference = Device::reference();
        let run = |steps: &[Step]| reference.run(&Plan::new(steps, input, self.max_pixels)?, input);
        let expected = self.reference_steps.as_deref().map(run).transpose()?;
        let [device, reference] = [result.device, &reference].map(Device::name);
        let expected = expected.as_ref().map(|(image, _)| Made { image, device: &reference });
        let result = Made { image: &result.image, device: &device };
        self.checker.check(case(job, self.destination), result, expected, gpu, format)
    }
}

fn case<'a>(job: &'a Job, destination: &Destination) -> Case<'a> {
    let (input, output) = (job.input.path.as_path(), job.output.as_path());
    let file_name = |path: &'a Path| path.file_name().map_or(path, Path::new);
    let name = match destination {
        Destination::Folder(folder) => output.strip_prefix(folder).unwrap_or(file_name(output)),
        Destination::InPlace => job.input.name(),
        _ => file_name(if streams::is_standard(output) { input } else { output }),
    };
    Case { input, output, name }
}
