//! What all checks share: comparing two sides, and leaving the diff and the report entry.

use super::args::SharedCheckArgs;
use super::paths::{DiffTarget, Footprint, write_file};
use super::report::Reports;
use super::verdict::{Finding, Gpu, Verdict};
use crate::cli::streams;
use crate::cli::terminal::shown;
use anyhow::{Context, Result};
use std::path::Path;
use texresample::internal::difference_image;
use texresample::internal::format::{self, DecodeOptions, Decoded, Decoder, EncodeOptions};
use texresample::{Image, Limits, compare};

/// One side of a check: a device or a file, and its image unless that is missing.
#[derive(Clone)]
pub(super) struct Side<'a> {
    pub name: String,
    pub image: Option<&'a Image>,
}

pub(super) struct Judge {
    limits: Limits,
    diff: Option<DiffTarget>,
    pub reports: Reports,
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
        Ok(Self { limits: args.limits(), diff, reports: Reports::new(args, is_batch) })
    }

    pub fn compare(&self, sides: &[Side; 2], gpu: Gpu) -> Result<Verdict> {
        let finding = match [sides[0].image, sides[1].image] {
            [Some(left), Some(right)] => {
                let comparison = compare(&*left.pixels()?, &*right.pixels()?, &self.limits);
                Finding::Compared(comparison, [left.layout(), right.layout()])
            }
            [left, _] => Finding::Missing(usize::from(left.is_some())),
        };
        Ok(Verdict { sides: sides.each_ref().map(|side| side.name.clone()), gpu, limits: self.limits, finding })
    }

    /// Enters `verdict` into the reports as `title`, and writes its diff as `name`.
    pub fn record(&self, title: &str, name: &Path, verdict: &Verdict, sides: &[Side; 2]) -> Result<()> {
        let images = sides[0].image.zip(sides[1].image).map(<[_; 2]>::from);
        self.reports.add_verdict(title, verdict, images)?;
        if let (Some(diff), Some([left, right]), Some(_)) = (&self.diff, images, verdict.metrics()) {
            let (path, format) = diff.file(name);
            let image = Image::from(difference_image(&*left.pixels()?, &*right.pixels()?)?);
            write_file("--diff", &path, |mut file| {
                format::encode(&image, format, &EncodeOptions::default(), &mut file).map(drop)
            })?;
        }
        Ok(())
    }
}

/// Reads an image from a file, or from stdin for `-`. `None` if there is no such file.
pub(super) fn load(path: &Path, options: &DecodeOptions) -> Result<Option<Decoded>> {
    if !streams::is_standard(path) && matches!(path.try_exists(), Ok(false)) {
        return Ok(None);
    }
    streams::open_image(path, options).and_then(Decoder::decode).map(Some).with_context(|| shown(path))
}
