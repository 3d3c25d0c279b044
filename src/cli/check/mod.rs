//! `--verify`, `--against` and `compare`: judging results, and reporting on them.
//!
//! A run makes one [`Checker`], calls [`Checker::check`] for each result from any thread, tells it of the files
//! that never got that far, and ends with [`Checker::finish`].

mod args;
pub mod compare;
mod file;
mod judge;
mod nans;
mod pages;
mod paths;
mod report;
mod stored;
mod verdict;
mod verify;

pub use args::CheckArgs;
pub use verdict::GpuRole;
#[cfg(feature = "viewer")]
pub use verdict::{figure, percent};
pub use verify::Verify;
#[cfg(feature = "viewer")]
pub use verify::at_exact_precision;

use super::images::{self, ImageReader};
use super::record::json_name;
use super::terminal::shown;
use anyhow::{Context, Result, bail, ensure};
use file::CheckedPage;
use judge::{CheckSide, Judge};
use paths::Footprint;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use stored::{Bookmarks, Stored};
use texresample::engine::{EncodeOptions, Format, Source};
use texresample::{Depth, Image};
use verdict::{CheckVerdict, FileRemark};

/// One file of a run.
#[derive(Clone, Copy, Debug)]
pub struct CheckCase<'a> {
    pub input: &'a Path,
    pub output: &'a Path,
    /// The output's path below the output folder, or else its file name. Stored results and diffs go by it.
    pub name: &'a Path,
}

/// Which of an input's results is checked. The default is the only one.
#[derive(Clone, Copy, Debug, Default)]
pub struct ResultPart {
    /// Whether the input has several outputs, so that its own name does not tell which.
    pub names_output: bool,
    /// The page, from 1, of an output that holds several.
    pub page: Option<u32>,
    /// Whether later pages follow in that output.
    pub more_pages: bool,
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
    bookmarks: Bookmarks,
    reader: ImageReader,
    encode: EncodeOptions,
    judge: Judge,
    footprint: Mutex<Footprint>,
}

/// What the checks of one file found.
pub struct CheckFindings {
    pub passed: bool,
    /// Whether `--verify` failed, so that the output must not be written.
    pub result_is_wrong: bool,
    /// A result line for each check, for stderr.
    pub lines: Vec<String>,
    /// The `verify` object of `--json`: that of the last check made.
    pub json: serde_json::Value,
}

impl Checker {
    /// `None` if no check was asked for. Before anything is written, this refuses a report or a diff that would
    /// replace another file of the run, and an output that would replace a stored result. `cases` are those whose
    /// names are known; the others go through [`Self::admit`].
    pub fn new<'a>(
        args: &CheckArgs,
        cases: impl IntoIterator<Item = CheckCase<'a>>,
        is_batch: bool,
        reader: ImageReader,
        encode: EncodeOptions,
    ) -> Result<Option<Self>> {
        if args.verify.is_none() && args.against.is_none() {
            match args.shared.first_given() {
                Some(flag) => bail!("{flag} belongs to a check: add --verify or --against"),
                None => return Ok(None),
            }
        }
        let cases: Vec<CheckCase> = cases.into_iter().collect();
        let stored = match args.against.clone() {
            Some(path) if path.is_file() && is_batch => {
                bail!("--against {}: several inputs need a folder of results, not one file", shown(&path))
            }
            Some(path) if path.is_dir() || is_batch => Some(Stored::Folder(path)),
            path => path.map(Stored::File),
        };
        let mut footprint = Footprint::default();
        let judge = Judge::new(&args.shared, cases.iter().map(|case| case.name), is_batch, &mut footprint)?;
        guard(&mut footprint, &cases, stored.as_ref())?;
        let (bookmarks, footprint) = (Bookmarks::default(), footprint.into());
        Ok(Some(Self { verify: args.verify, stored, bookmarks, reader, encode, judge, footprint }))
    }

    /// Refuses a case that was named late, as [`Self::new`] would have. It keeps no record of it, and gives the name of
    /// any diff, for the caller to keep apart from the other cases' files.
    pub fn admit(&self, case: CheckCase) -> Result<Option<PathBuf>> {
        let stored = self.stored.as_ref().map(|stored| stored.path(&case, false));
        stored.iter().map(PathBuf::as_path).chain([case.input]).try_for_each(|path| self.spare(path))?;
        let (diff, mut own) = (self.judge.diff_path(case.name), Footprint::default());
        diff.iter().try_for_each(|diff| own.claim("--diff", diff))?;
        guard(&mut own, &[case], self.stored.as_ref())?;
        for path in diff.iter().map(PathBuf::as_path).chain([case.output]) {
            self.footprint.lock().unwrap().spare(path)?;
            let is_stored = self.stored.as_ref().is_some_and(|stored| stored.may_hold(path, case.name));
            ensure!(!is_stored, "writing {} would replace a stored result of --against", shown(path));
        }
        Ok(diff)
    }

    /// Refuses a report or a diff that would replace `file`, which the run reads.
    pub fn spare(&self, file: &Path) -> Result<()> {
        self.judge.reports.spare(file);
        self.footprint.lock().unwrap().spare_input(file)
    }

    /// Checks `result` against `reference`, which `--verify` requires, and then against the stored result.
    /// `format` is the one in which the result will be written.
    pub fn check(
        &self,
        case: CheckCase,
        part: ResultPart,
        result: Made,
        reference: Option<Made>,
        gpu: GpuRole,
        format: Format,
    ) -> Result<CheckFindings> {
        let file = json_name(case.input);
        let file = if part.names_output { format!("{file} -> {}", json_name(case.name)) } else { file };
        let left = CheckSide::of_device(result.device.to_owned(), result.image);
        let mut lines = Vec::new();
        if let Some(reference) = reference {
            let suffix = if self.verify == Some(Verify::Exact) { " (--precision exact)" } else { "" };
            let right = CheckSide::of_device(format!("{}{suffix}", reference.device), reference.image);
            let sides = [left.clone(), right];
            let verdict = CheckVerdict { page: part.page, ..self.judge.compare(&sides, gpu)? };
            lines.push(verdict.line(Some(&file)));
            if !verdict.passed() || self.stored.is_none() {
                self.judge.record_page(&file, case.name, &verdict, &sides)?;
                return Ok(CheckFindings::new(&verdict, lines, !verdict.passed()));
            }
        }
        let path = self.stored.as_ref().context("--verify has no reference result to compare with")?;
        let path = path.path(&case, !part.names_output);
        let page = part.page.unwrap_or(1);
        let (stored, page_count) = self.bookmarks.page(&path, page, !part.more_pages, &self.reader)?;
        self.judge.warn_later(stored.iter().flat_map(|page| page.warnings.clone()));
        let right = CheckSide::of_file(&path, stored.as_ref());
        if let Some(kind) = stored.as_ref().filter(|_| right.image.is_none()).and_then(CheckedPage::unread) {
            bail!("{}: {kind} are not supported; store the result as PNG or TIFF", shown(&path));
        }
        // A stored JPEG, half floats, or a PGM of a colour result can equal only what the output file will hold.
        let layout = result.image.layout();
        let is_lossy = format == Format::Jpeg || (format == Format::WebP && self.encode.lossy);
        let is_altered = is_lossy || layout.depth == Depth::F32 || right.image.map(Image::layout) != Some(layout);
        let has_format = stored.as_ref().and_then(CheckedPage::format) == Some(format);
        let as_written = (has_format && is_altered).then(|| self.round_trip(result.image, format)).transpose()?;
        let sides = [CheckSide::of_device(left.name, as_written.as_ref().unwrap_or(result.image)), right];
        let mut verdict = CheckVerdict { page: part.page, ..self.judge.compare(&sides, gpu)? };
        let has_later_pages = !part.more_pages && page_count > page;
        let lacking = has_later_pages.then(|| "later pages".into()).or_else(|| stored.as_ref()?.unread());
        verdict
            .remarks
            .extend(lacking.map(|what| FileRemark::failure(format!("the result lacks the stored file's {what}"))));
        lines.push(verdict.line(Some(&file)));
        self.judge.record_page(&file, case.name, &verdict, &sides)?;
        Ok(CheckFindings::new(&verdict, lines, false))
    }

    fn round_trip(&self, image: &Image, format: Format) -> Result<Image> {
        Ok(self.reader.read(Source::Bytes(images::encode(image.clone(), format, self.encode)?))?.0)
    }

    /// Enters a file that ended in an error into the reports.
    pub fn note_error(&self, input: &Path, message: &str) {
        self.judge.reports.spare(input);
        self.judge.reports.add_error(&json_name(input), message);
    }

    /// Enters a skipped file into the reports.
    pub fn note_skipped(&self, input: &Path) {
        self.judge.reports.add_skipped(&json_name(input));
    }

    /// Prints the checks' warnings, and writes `--report` and `--junit`.
    pub fn finish(&self) -> Result<()> {
        self.judge.finish()
    }
}

/// Refuses if what `footprint` writes, or an output, would replace a file that `cases` use.
fn guard(footprint: &mut Footprint, cases: &[CheckCase], stored: Option<&Stored>) -> Result<()> {
    for case in cases {
        footprint.spare_input(case.input)?;
        footprint.spare(case.output)?;
    }
    let Some(stored) = stored else { return Ok(()) };
    cases.iter().try_for_each(|case| footprint.spare_input(&stored.path(case, true)))?;
    cases.iter().for_each(|case| footprint.add("the output", case.output));
    cases.iter().try_for_each(|case| footprint.spare(&stored.path(case, true)))
}

impl CheckFindings {
    fn new(verdict: &CheckVerdict, lines: Vec<String>, result_is_wrong: bool) -> Self {
        Self { passed: verdict.passed(), result_is_wrong, lines, json: verdict.json() }
    }
}
