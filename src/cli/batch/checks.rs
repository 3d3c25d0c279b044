//! The batch's side of `--verify` and `--against`: handing what the engine shows to the checker.

use super::args::{FileArgs, RunArgs};
use super::claims::Claims;
use super::jobs::{FileJob, KnownNames};
use super::naming::Naming;
use crate::cli::check::{CheckArgs, CheckCase, CheckFindings, Checker, GpuRole, Made, ResultPart};
use crate::cli::images::ImageReader;
use crate::cli::streams;
use anyhow::{Context, Result};
use std::path::{Path, PathBuf};
use texresample::Device;
use texresample::engine::Candidate;

pub struct Checks {
    pub checker: Checker,
    /// Whether `--verify` checks the CPU for want of a driver.
    pub lacks_driver: bool,
    /// The folder of `-o`, if it is one.
    folder: Option<PathBuf>,
}

impl Checks {
    /// `None` if no check was asked for.
    pub fn new(
        args: &CheckArgs,
        jobs: &[FileJob],
        other_inputs: &[PathBuf],
        folder: Option<&Path>,
        files: &FileArgs,
        run: &RunArgs,
    ) -> Result<Option<Self>> {
        let is_one_result = |job: &FileJob| !job.recipe.is_one_of_several && !job.splits_pages(files);
        let is_batch = files.manifest.is_some() || !matches!(jobs, [job] if is_one_result(job));
        let is_known = |job: &&FileJob| job.known == KnownNames::All;
        let cases = jobs.iter().filter(is_known).map(|job| case(job, &job.output, folder));
        let reader = ImageReader::new(run.max_pixels, !files.no_auto_orient, files.raw.raw);
        let Some(checker) = Checker::new(args, cases, is_batch, reader, files.encode_options())? else {
            return Ok(None);
        };
        let named_late = jobs.iter().filter(|job| !is_known(job)).map(|job| &job.input.path);
        named_late.chain(other_inputs).try_for_each(|file| checker.spare(file))?;
        Ok(Some(Self { checker, lacks_driver: false, folder: folder.map(Into::into) }))
    }

    /// Refuses a name that came up late, if it or its diff would replace another file of the run.
    pub fn admit(&self, job: &FileJob, output: &Path, claims: &Claims) -> Result<()> {
        let diff = self.checker.admit(case(job, output, self.folder.as_deref()))?;
        diff.iter().try_for_each(|diff| claims.write(&job.input, diff, None).map(drop).context("--diff"))
    }

    pub fn check(&self, job: &FileJob, candidate: Candidate, files: &FileArgs) -> Result<CheckFindings> {
        let Candidate { outcome, result, expected, more_pages, .. } = candidate;
        let gpu = match (outcome.on_gpu, self.lacks_driver) {
            (true, _) => GpuRole::Checked,
            (false, true) => GpuRole::NoDriver,
            (false, false) => GpuRole::NotAsked,
        };
        let (device, reference) = (outcome.device.as_deref().unwrap_or_default(), &Device::reference().name());
        let (result, expected) =
            (Made { image: result, device }, expected.map(|image| Made { image, device: reference }));
        let part = ResultPart {
            names_output: job.recipe.is_one_of_several || job.splits_pages(files) || job.input.line.is_some(),
            page: (more_pages || outcome.page > 1 && job.joins_pages(files)).then_some(outcome.page),
            more_pages,
        };
        let case = case(job, outcome.path.as_deref().unwrap_or(&job.output), self.folder.as_deref());
        self.checker.check(case, part, result, expected, gpu, outcome.format.context("the output has no format")?)
    }
}

/// The findings on some pages of one file, with the number of the page that speaks for them.
pub type PageFindings = (u32, Result<CheckFindings>);

/// The first page that failed speaks, or else the one with the largest error. Each that failed keeps its lines.
pub fn merged(one: PageFindings, other: PageFindings) -> PageFindings {
    let [(page, first), (later_page, later)] = if one.0 < other.0 { [one, other] } else { [other, one] };
    let rms = |found: &CheckFindings| found.json["rms"].as_f64();
    match (first, later) {
        (Ok(first), Ok(later)) if first.passed && (!later.passed || rms(&later) > rms(&first)) => {
            (later_page, Ok(later))
        }
        (Ok(first), Ok(later)) if !later.passed => {
            (page, Ok(CheckFindings { lines: [first.lines, later.lines].concat(), ..first }))
        }
        (Ok(_), Err(error)) => (later_page, Err(error)),
        (first, _) => (page, first),
    }
}

fn case<'a>(job: &'a FileJob, output: &'a Path, folder: Option<&Path>) -> CheckCase<'a> {
    let input = job.input.path.as_path();
    let file_name = |path: &'a Path| path.file_name().map_or(path, Path::new);
    let name = match (&*job.naming, folder.or(job.naming.folder())) {
        (Naming::InPlace, _) => job.input.name(),
        (_, Some(folder)) => output.strip_prefix(folder).unwrap_or(file_name(output)),
        _ => file_name(if streams::is_standard(output) { input } else { output }),
    };
    CheckCase { input, output, name }
}
