//! What all checks share: comparing two sides, and leaving the diff and the report entry.

use super::args::SharedCheckArgs;
use super::file::CheckedFile;
use super::paths::{DiffTarget, Footprint, write_file};
use super::report::Reports;
use super::verdict::{CheckVerdict, Finding, GpuRole};
use crate::cli::images;
use crate::cli::record::json_name;
use crate::cli::terminal::{self, escaped};
use anyhow::Result;
use std::collections::BTreeSet;
use std::path::Path;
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

    pub fn of_file(path: &Path, file: Option<&'a CheckedFile>) -> Self {
        Self { name: json_name(path), image: file.and_then(CheckedFile::image), is_missing: file.is_none() }
    }
}

pub(super) struct Judge {
    limits: Limits,
    diff: Option<DiffTarget>,
    pub reports: Reports,
    warnings: Mutex<BTreeSet<String>>,
}

impl Judge {
    /// A judge of the files called `names`. What it will write is claimed in `footprint`.
    pub fn new<'a>(
        args: &SharedCheckArgs,
        names: impl ExactSizeIterator<Item = &'a Path>,
        footprint: &mut Footprint,
    ) -> Result<Self> {
        let is_batch = names.len() > 1;
        for (flag, path) in [("--report", &args.report), ("--junit", &args.junit)] {
            path.iter().try_for_each(|path| footprint.claim(flag, path))?;
        }
        let diff = args.diff.as_deref().map(|path| DiffTarget::new(path, is_batch)).transpose()?;
        if let Some(diff) = &diff {
            names.into_iter().try_for_each(|name| footprint.claim("--diff", &diff.file(name).0))?;
        }
        Ok(Self { limits: args.limits(), diff, reports: Reports::new(args, is_batch), warnings: Mutex::default() })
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
        Ok(CheckVerdict { sides, gpu, limits: self.limits, finding, unread: None, warnings })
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
        let images = sides[0].image.zip(sides[1].image).map(<[_; 2]>::from);
        self.reports.add_verdict(title, verdict, images)?;
        if let (Some(diff), Some([left, right]), Some(_)) = (&self.diff, images, verdict.metrics()) {
            let (path, format) = diff.file(name);
            let image = Image::from(difference_image(&*left.pixels()?, &*right.pixels()?)?);
            write_file("--diff", &path, |out| {
                Ok(out.write_all(&images::encode(image, format, EncodeOptions::default())?)?)
            })?;
        }
        Ok(())
    }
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
