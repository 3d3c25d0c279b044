//! `--verify`, `--against` and `compare`: judging results, and reporting on them.
//!
//! A run makes one [`Checker`], calls [`Checker::check`] for each result from any thread, tells it of the files
//! that never got that far, and ends with [`Checker::finish`].

mod args;
pub mod compare;
mod judge;
mod paths;
mod report;
mod verdict;

pub use args::{CheckArgs, Verify};
pub use verdict::Gpu;
#[cfg(feature = "viewer")]
pub use verdict::{figure, percent};

use super::record::json_name;
use super::terminal::shown;
use anyhow::{Context, Result, bail};
use judge::{Judge, Side};
use paths::Footprint;
use std::path::{Path, PathBuf};
use texresample::Image;
use texresample::internal::format::{self, DecodeOptions, Decoder, EncodeOptions, Format};
use texresample::ops::{Operation, Precision, Step};
use verdict::Verdict;

/// One file of a run.
#[derive(Clone, Copy, Debug)]
pub struct Case<'a> {
    pub input: &'a Path,
    pub output: &'a Path,
    /// The output's path below the output folder, or else its file name. Stored results and diffs go by it.
    pub name: &'a Path,
}

/// What a device made of one file.
#[derive(Clone, Copy)]
pub struct Made<'a> {
    pub image: &'a Image,
    pub device: &'a str,
}

/// The checks of one run of an operation.
pub struct Checker {
    verify: Option<Verify>,
    stored: Option<Stored>,
    decode: DecodeOptions,
    encode: EncodeOptions,
    judge: Judge,
}

/// Where `--against` finds its results.
enum Stored {
    File(PathBuf),
    Folder(PathBuf),
}

/// What the checks of one file found.
pub struct Outcome {
    pub passed: bool,
    /// Whether `--verify` failed, so that the output must not be written.
    pub result_is_wrong: bool,
    /// A result line for each check, for stderr.
    pub lines: Vec<String>,
    /// The `verify` object of `--json`: that of the last check made.
    pub json: serde_json::Value,
}

impl Verify {
    /// The steps that the reference runs to check `steps`.
    pub fn reference_steps(self, steps: &[Step]) -> Vec<Step> {
        let mut steps = steps.to_vec();
        for step in steps.iter_mut().filter(|_| self == Self::Exact) {
            if let Operation::Rotate(rotate) = &mut step.operation {
                rotate.precision = Precision::Exact;
            }
        }
        steps
    }
}

impl Checker {
    /// `None` if no check was asked for. Before anything is written, this refuses a report or a diff that would
    /// replace another file of the run, and an output that would replace a stored result.
    pub fn new<'a>(
        args: &CheckArgs,
        cases: impl IntoIterator<Item = Case<'a>>,
        decode: DecodeOptions,
        encode: EncodeOptions,
    ) -> Result<Option<Self>> {
        if args.verify.is_none() && args.against.is_none() {
            match args.shared.first_given() {
                Some(flag) => bail!("{flag} belongs to a check: add --verify or --against"),
                None => return Ok(None),
            }
        }
        let cases: Vec<Case> = cases.into_iter().collect();
        let stored = match args.against.clone() {
            Some(path) if path.is_file() && cases.len() > 1 => {
                bail!("--against {}: several inputs need a folder of results, not one file", shown(&path))
            }
            Some(path) if path.is_dir() || cases.len() > 1 => Some(Stored::Folder(path)),
            path => path.map(Stored::File),
        };
        let mut footprint = Footprint::default();
        let judge = Judge::new(&args.shared, cases.iter().map(|case| case.name), &mut footprint)?;
        for case in &cases {
            footprint.spare(case.input)?;
            footprint.spare(case.output)?;
        }
        if let Some(stored) = &stored {
            cases.iter().for_each(|case| footprint.add("the output", case.output));
            cases.iter().try_for_each(|case| footprint.spare(&stored.path(case)))?;
        }
        Ok(Some(Self { verify: args.verify, stored, decode, encode, judge }))
    }

    /// Checks `result` against `reference`, which `--verify` requires, and then against the stored result.
    /// `format` is the one in which the result will be written.
    pub fn check(
        &self,
        case: Case,
        result: Made,
        reference: Option<Made>,
        gpu: Gpu,
        format: Format,
    ) -> Result<Outcome> {
        let file = json_name(case.input);
        let left = Side { name: result.device.to_owned(), image: Some(result.image) };
        let mut lines = Vec::new();
        if let Some(reference) = reference {
            let suffix = if self.verify == Some(Verify::Exact) { " (--precision exact)" } else { "" };
            let right = Side { name: format!("{}{suffix}", reference.device), image: Some(reference.image) };
            let sides = [left.clone(), right];
            let verdict = self.judge.compare(&sides, gpu)?;
            lines.push(verdict.line(Some(&file)));
            if !verdict.passed() || self.stored.is_none() {
                self.judge.record(&file, case.name, &verdict, &sides)?;
                return Ok(Outcome::new(&verdict, lines, !verdict.passed()));
            }
        }
        let path = self.stored.as_ref().context("--verify has no reference result to compare with")?.path(&case);
        let stored = judge::load(&path, &self.decode)?;
        // A stored JPEG, or a stored PGM of a colour result, can equal only what the output file will hold.
        let as_written = match &stored {
            Some(stored)
                if stored.format == format
                    && (format == Format::Jpeg || stored.image.layout() != result.image.layout()) =>
            {
                Some(self.round_trip(result.image, format)?)
            }
            _ => None,
        };
        let left = Side { image: as_written.as_ref().or(left.image), ..left };
        let sides = [left, Side { name: json_name(&path), image: stored.as_ref().map(|stored| &stored.image) }];
        let verdict = self.judge.compare(&sides, gpu)?;
        lines.push(verdict.line(Some(&file)));
        self.judge.record(&file, case.name, &verdict, &sides)?;
        Ok(Outcome::new(&verdict, lines, false))
    }

    fn round_trip(&self, image: &Image, format: Format) -> Result<Image> {
        let mut file = Vec::new();
        format::encode(image, format, &self.encode, &mut file)?;
        Ok(Decoder::from_bytes(file, &self.decode)?.decode()?.image)
    }

    /// Enters a file that ended in an error into the reports.
    pub fn note_error(&self, input: &Path, message: &str) {
        self.judge.reports.add_error(&json_name(input), message);
    }

    /// Enters a skipped file into the reports.
    pub fn note_skipped(&self, input: &Path) {
        self.judge.reports.add_skipped(&json_name(input));
    }

    /// Writes `--report` and `--junit`.
    pub fn finish(&self) -> Result<()> {
        self.judge.reports.write()
    }
}

impl Stored {
    /// In a folder, a result goes by the output's name or, failing that, by the input's.
    fn path(&self, case: &Case) -> PathBuf {
        let folder = match self {
            Self::File(path) => return path.clone(),
            Self::Folder(folder) => folder,
        };
        let by_output = folder.join(case.name);
        let by_input = by_output.with_file_name(case.input.file_name().unwrap_or_default());
        if !by_output.exists() && by_input.is_file() { by_input } else { by_output }
    }
}

impl Outcome {
    fn new(verdict: &Verdict, lines: Vec<String>, result_is_wrong: bool) -> Self {
        Self { passed: verdict.passed(), result_is_wrong, lines, json: verdict.json() }
    }
}
