//! The batch's side of `--verify` and `--against`: what the engine is to show, and handing that to the checker.

use super::args::{FileArgs, RunArgs};
use super::jobs::FileJob;
use super::naming::Naming;
use crate::cli::check::{CheckArgs, CheckCase, CheckFindings, Checker, GpuRole, Made};
use crate::cli::images::{self, ImageReader};
use crate::cli::streams;
use anyhow::{Context, Result};
use std::path::Path;
use texresample::Device;
use texresample::engine::{Candidate, Review};
use texresample::ops::Step;

pub struct Checks<'a> {
    pub checker: Checker,
    pub review: Review,
    /// Whether `--verify` checks the CPU for want of a driver.
    pub lacks_driver: bool,
    naming: &'a Naming,
}

impl<'a> Checks<'a> {
    /// `None` if no check was asked for.
    pub fn new(
        args: &CheckArgs,
        steps: &[Step],
        jobs: &[FileJob],
        naming: &'a Naming,
        files: &FileArgs,
        run: &RunArgs,
    ) -> Result<Option<Self>> {
        let (cases, reader) =
            (jobs.iter().map(|job| case(job, naming)), ImageReader::new(run.max_pixels, !files.no_auto_orient));
        let Some(mut checker) = Checker::new(args, cases, reader, files.encode_options())? else { return Ok(None) };
        files.files_from.iter().chain(&images::maps()).try_for_each(|file| checker.spare(file))?;
        let review =
            args.verify.map_or(Review::Alone, |verify| Review::AgainstReference(verify.reference_steps(steps).into()));
        Ok(Some(Self { checker, review, lacks_driver: false, naming }))
    }

    pub fn check(
        &self,
        job: &FileJob,
        Candidate { outcome, result, expected, .. }: Candidate,
    ) -> Result<CheckFindings> {
        let gpu = match (outcome.on_gpu, self.lacks_driver) {
            (true, _) => GpuRole::Checked,
            (false, true) => GpuRole::NoDriver,
            (false, false) => GpuRole::NotAsked,
        };
        let (device, reference) = (outcome.device.as_deref().unwrap_or_default(), &Device::reference().name());
        let (result, expected) =
            (Made { image: result, device }, expected.map(|image| Made { image, device: reference }));
        self.checker.check(
            case(job, self.naming),
            result,
            expected,
            gpu,
            outcome.format.context("the output has no format")?,
        )
    }
}

fn case<'a>(job: &'a FileJob, naming: &Naming) -> CheckCase<'a> {
    let (input, output) = (job.input.path.as_path(), job.output.as_path());
    let file_name = |path: &'a Path| path.file_name().map_or(path, Path::new);
    let name = match naming {
        Naming::Folder(folder) => output.strip_prefix(folder).unwrap_or(file_name(output)),
        Naming::InPlace => job.input.name(),
        _ => file_name(if streams::is_standard(output) { input } else { output }),
    };
    CheckCase { input, output, name }
}
