//! What all checks share: comparing two sides, and leaving the diff and the report entry.

use super::args::SharedCheckArgs;
use super::file::CheckedPage;
use super::nans;
use super::paths::{DiffTarget, Footprint, write_file};
use super::report::Reports;
use super::verdict::{CheckVerdict, Finding, GpuRole};
use crate::cli::images;
use crate::cli::record::json_name;
use crate::cli::terminal::{self, escaped};
use anyhow::Result;
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use texresample::engine::EncodeOptions;
use texresample::{Depth, Image, Limits, Raster, Samples, compare, difference_image};

/// One side of a check: a device or a file, and its image if it has one that we read.
#[derive(Clone)]
pub(super) struct CheckSide<'a> {
    pub name: String,
    pub image: Option<&'a Image>,
    is_missing: bool,
}

impl<'a> CheckSide<'a> {
    pub fn of_device(name: String, image: &'a Image) -> Self {
        Self { name, image: Some(image), is_missing: false }
    }

    pub fn of_file(path: &Path, page: Option<&'a CheckedPage>) -> Self {
        Self { name: json_name(path), image: page.and_then(CheckedPage::image), is_missing: page.is_none() }
    }
}

pub(super) struct Judge {
    limits: Limits,
    diff: Option<DiffTarget>,
    pub reports: Reports,
    warnings: Mutex<BTreeSet<String>>,
    /// By diff, for results whose pages are checked one by one, in any order.
    first_failed_pages: Mutex<HashMap<PathBuf, u32>>,
}

impl Judge {
    /// A judge of the files called `names`. What it will write is claimed in `footprint`.
    pub fn new<'a>(
        args: &SharedCheckArgs,
        names: impl Iterator<Item = &'a Path>,
        is_batch: bool,
        footprint: &mut Footprint,
    ) -> Result<Self> {
        for (flag, path) in [("--report", &args.report), ("--junit", &args.junit)] {
            path.iter().try_for_each(|path| footprint.claim(flag, path))?;
        }
        let diff = args.diff.as_deref().map(|path| DiffTarget::new(path, is_batch)).transpose()?;
        let (limits, reports) = (args.limits(), Reports::new(args, is_batch));
        let judge = Self { limits, diff, reports, warnings: Mutex::default(), first_failed_pages: Mutex::default() };
        names.filter_map(|name| judge.diff_path(name)).try_for_each(|path| footprint.claim("--diff", &path))?;
        Ok(judge)
    }

    pub fn diff_path(&self, name: &Path) -> Option<PathBuf> {
        self.diff.as_ref().map(|diff| diff.file(name).0)
    }

    pub fn compare(&self, sides: &[CheckSide; 2], gpu: GpuRole) -> Result<CheckVerdict> {
        let mut warnings = Vec::new();
        let finding = if let [Some(left), Some(right)] = [sides[0].image, sides[1].image] {
            let pixels = [&*left.pixels()?, &*right.pixels()?];
            let comparison = compare(pixels[0], pixels[1], &self.limits);
            warnings.extend(
                comparison.metrics.iter().flat_map(|metrics| useless_limits(&self.limits, pixels, metrics.full_scale)),
            );
            Finding::Compared(comparison, [left.layout(), right.layout()])
        } else {
            sides.iter().position(|side| side.is_missing).map_or(Finding::NoPixels, Finding::Missing)
        };
        if self.limits.max_mismatch >= 100.0 && self.limits.max_rms.or(self.limits.max_error).is_none() {
            warnings.push("--max-mismatch 100 lets every sample differ; add --max-rms or --max-error".into());
        }
        if self.diff.is_some() && !matches!(&finding, Finding::Compared(comparison, _) if comparison.metrics.is_some())
        {
            warnings
                .push("--diff writes nothing for a pair that is not two pictures of one size and channel count".into());
        }
        self.warn_later(warnings.iter().cloned());
        let sides = sides.each_ref().map(|side| side.name.clone());
        Ok(CheckVerdict { sides, gpu, limits: self.limits, finding, page: None, remarks: Vec::new(), warnings })
    }

    /// Keeps `warnings` for [`Self::finish`], which says each once, when no progress bar is in the way.
    pub fn warn_later(&self, warnings: impl IntoIterator<Item = String>) {
        self.warnings.lock().unwrap().extend(warnings);
    }

    /// Prints the warnings, and writes `--report` and `--junit`.
    pub fn finish(&self) -> Result<()> {
        self.warnings.lock().unwrap().iter().for_each(|warning| terminal::warning(escaped(warning)));
        self.reports.write()
    }

    /// Enters `verdict` into the reports as `title`, and writes its diff as `name`.
    pub fn record(&self, title: &str, name: &Path, verdict: &CheckVerdict, sides: &[CheckSide; 2]) -> Result<()> {
        self.reports.add_verdict(title, verdict, pictures(sides))?;
        self.write_diff(name, verdict, sides)
    }

    /// Like [`Self::record`], for one of a file's pages. The diff is that of the first to fail, or else of the first.
    pub fn record_page(&self, title: &str, name: &Path, verdict: &CheckVerdict, sides: &[CheckSide; 2]) -> Result<()> {
        let Some(page) = verdict.page else { return self.record(title, name, verdict, sides) };
        self.reports.add_verdict(&format!("{title}, page {page}"), verdict, pictures(sides))?;
        let Some(path) = self.diff_path(name) else { return Ok(()) };
        let mut failed = self.first_failed_pages.lock().unwrap();
        let speaks = match verdict.passed() {
            true => page == 1 && !failed.contains_key(&path),
            false => *failed.entry(path).and_modify(|first| *first = page.min(*first)).or_insert(page) == page,
        };
        if speaks { self.write_diff(name, verdict, sides) } else { Ok(()) }
    }

    fn write_diff(&self, name: &Path, verdict: &CheckVerdict, sides: &[CheckSide; 2]) -> Result<()> {
        let (Some(diff), Some([left, right]), Some(metrics)) = (&self.diff, pictures(sides), verdict.metrics()) else {
            return Ok(());
        };
        let ((path, format), left, right) = (diff.file(name), left.pixels()?, right.pixels()?);
        let draw = if metrics.not_finite > 0 { nans::difference_image } else { difference_image };
        let file = images::encode(draw(&left, &right)?.into(), format, EncodeOptions::default())?;
        write_file("--diff", &path, |out| Ok(out.write_all(&file)?))
    }
}

fn pictures<'a>(sides: &[CheckSide<'a>; 2]) -> Option<[&'a Image; 2]> {
    sides[0].image.zip(sides[1].image).map(Into::into)
}

/// The limits that are too wide to fail `sides`, whose white is `full_scale`.
fn useless_limits(limits: &Limits, sides: [&Raster; 2], full_scale: f64) -> Vec<String> {
    // Floats may hold heights or counts, whose range is far more than 0 to 1.
    let exceeds = |raster: &Raster, bound: f64| match raster.samples() {
        Samples::F32(values) => values.iter().any(|value| value.is_finite() && f64::from(value.abs()) > bound),
        _ => false,
    };
    let are_floats = sides.iter().all(|side| side.layout().depth == Depth::F32);
    let covers =
        |limit: f64| limit >= full_scale && !(are_floats && sides.iter().any(|side| exceeds(side, 2.0 * limit)));
    let hint = if are_floats { "; one 8-bit level is 0.004" } else { "" };
    let flags =
        [("--tolerance", Some(limits.tolerance)), ("--max-rms", limits.max_rms), ("--max-error", limits.max_error)];
    let useless = flags.into_iter().filter_map(|(flag, limit)| Some((flag, limit.filter(|&limit| covers(limit))?)));
    let warning = |(flag, limit)| {
        format!(
            "{flag} {limit} covers the whole range of the images, 0 to {full_scale}, so black passes for white{hint}"
        )
    };
    useless.map(warning).collect()
}
