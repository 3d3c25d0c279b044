//! The `compare` command.

use super::args::SharedCheckArgs;
use super::judge::Judge;
use super::pages::{self, JudgedPage};
use super::paths::Footprint;
use crate::cli::exit::Exit;
use crate::cli::images::ImageReader;
use crate::cli::raw::RawArg;
use crate::cli::record::{Milliseconds, Record, Status, json_name};
use crate::cli::streams::is_standard;
use crate::cli::terminal::{self, counted, escaped, shown};
use crate::cli::{flags, values, walk};
use anyhow::{Result, bail};
use rayon::prelude::*;
use std::collections::BTreeSet;
use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Instant;
use texresample::engine::{FileKind, Format};
use texresample::{DEFAULT_MAX_PIXELS, Image};

pub const EXAMPLES: &str = "\
Examples:
  texresample compare mine.png expected.png --tolerance 1 --diff diff.png
  texresample compare mine.raw expected.npy --raw 500x300x1:f32:2048 --tolerance 0.004
  texresample compare out/ golden/ --report report.html --junit report.xml";

/// Pairs are compared side by side while their pixels fit in this many bytes.
const BYTES_IN_FLIGHT: u64 = 1 << 30;
const PAIRS_IN_FLIGHT: usize = 256;

#[derive(clap::Args, Debug)]
pub struct CompareArgs {
    /// An image, - for stdin, or a folder
    #[arg(value_name = "A")]
    left: PathBuf,
    /// The same for the other side. Folders are paired by relative path, at every depth
    #[arg(value_name = "B")]
    right: PathBuf,
    #[command(flatten)]
    shared: SharedCheckArgs,
    #[command(flatten)]
    raw: RawArg,
    /// Print a line of JSON on stdout for each pair
    #[arg(long)]
    json: bool,
    /// Print only failures, warnings and errors
    #[arg(long, short)]
    quiet: bool,
    /// Accepted for symmetry with the operations: subfolders are always compared
    #[arg(long, short, hide = true)]
    recursive: bool,
    /// Compare pixels as stored, ignoring EXIF orientation
    #[arg(long)]
    no_auto_orient: bool,
    /// Refuse images with more pixels than this
    #[arg(long, value_name = "N", default_value_t = DEFAULT_MAX_PIXELS, value_parser = values::pixels)]
    max_pixels: u64,
    /// The number of threads [default: one for each core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

/// Two files, and the name that they share.
struct FilePair {
    name: PathBuf,
    paths: [PathBuf; 2],
}

pub fn run(args: &CompareArgs) -> Result<Exit> {
    if let Some(jobs) = args.jobs {
        rayon::ThreadPoolBuilder::new().num_threads(jobs.get()).build_global()?;
    }
    let reader = ImageReader::new(args.max_pixels, !args.no_auto_orient, args.raw.raw);
    let (pairs, unreadable) = pair_up(args, &reader)?;
    let mut footprint = Footprint::default();
    let judge =
        Judge::new(&args.shared, pairs.iter().map(|pair| pair.name.as_path()), pairs.len() > 1, &mut footprint)?;
    pairs.iter().flat_map(|pair| &pair.paths).try_for_each(|path| footprint.spare_input(path))?;
    unreadable.iter().try_for_each(|(path, _)| footprint.spare(path))?;

    let mut tally = PairCounts::default();
    for (path, cause) in unreadable {
        let message = format!("{}: {cause}", shown(&path));
        judge.reports.add_error(&json_name(&path), &message);
        tally.announce(args, &Record { status: Status::Error, error: Some(message), ..Record::new(&path) }, None)?;
    }
    let mut waiting = pairs.as_slice();
    while !waiting.is_empty() {
        let (group, rest) = waiting.split_at(group_len(waiting, &reader));
        let results: Vec<_> = group.par_iter().map(|pair| pair.check(&judge, &reader)).collect();
        results.iter().try_for_each(|(record, line)| tally.announce(args, record, line.as_deref()))?;
        waiting = rest;
    }
    judge.finish()?;
    if pairs.len() > 1 && !args.quiet {
        let PairCounts { passed, failed, errors } = tally;
        let (files, errors) = (counted(passed + failed + errors, "file"), counted(errors, "error"));
        terminal::say(format_args!("compared {files}: {passed} passed, {failed} failed, {errors}"));
    }
    Ok(tally.exit())
}

/// What could not be listed, and why.
type Unreadable = Vec<(PathBuf, String)>;

fn pair_up(args: &CompareArgs, reader: &ImageReader) -> Result<(Vec<FilePair>, Unreadable)> {
    let roots = [&args.left, &args.right];
    if roots.iter().all(|root| is_standard(root)) {
        bail!("only one side can be stdin");
    }
    if roots.iter().all(|root| !is_standard(root) && !root.exists()) {
        bail!("neither {} nor {} exists", shown(&args.left), shown(&args.right));
    }
    if let Some(file) = roots.into_iter().find(|root| is_standard(root) || (root.exists() && !root.is_dir())) {
        flags::no_effect("--recursive", "one file is compared, not two folders");
        // Like diff, look for a file's namesake in a folder.
        let name = PathBuf::from(file.file_name().unwrap_or_default());
        let paths = roots.map(|root| if root.is_dir() { root.join(&name) } else { root.clone() });
        return Ok((vec![FilePair { name, paths }], Vec::new()));
    }
    // The diffs of an earlier run are no part of either side.
    let diffs = args.shared.diff.as_ref().and_then(|folder| fs::canonicalize(folder).ok());
    let holds_diffs = |folder: &Path| diffs.is_some() && fs::canonicalize(folder).ok() == diffs;
    let (mut names, mut unreadable) = (BTreeSet::new(), Vec::new());
    for root in roots.into_iter().filter(|root| root.is_dir()) {
        let listing = walk::images_in(root, true, holds_diffs);
        names.extend(listing.images);
        names.extend(listing.others.into_iter().filter(|name| is_array_of_pixels(&root.join(name), reader)));
        names.extend(listing.unsupported.into_iter().map(|(name, _)| name));
        unreadable.extend(listing.failures);
    }
    if names.is_empty() && unreadable.is_empty() {
        bail!("nothing to compare: there are no images in {} or {}", shown(&args.left), shown(&args.right));
    }
    let pairs = names.into_iter().map(|name| FilePair { paths: roots.map(|root| root.join(&name)), name });
    Ok((pairs.collect(), unreadable))
}

/// An array of another shape or type, such as a list of labels, is no image.
fn is_array_of_pixels(file: &Path, reader: &ImageReader) -> bool {
    let is_npy = || matches!(FileKind::of_file(file), Ok(FileKind::Image(Format::Npy)));
    reader.is_raw(file) || (is_npy() && reader.bytes(file).is_some())
}

/// How many of `pairs` to hold in memory at once, going by their headers.
fn group_len(pairs: &[FilePair], reader: &ImageReader) -> usize {
    let mut bytes = 0u64;
    let fits = |pair: &&FilePair| {
        let files = pair.paths.iter().filter(|path| path.is_file());
        bytes = files.fold(bytes, |sum, path| sum.saturating_add(reader.bytes(path).unwrap_or(0)));
        bytes <= BYTES_IN_FLIGHT
    };
    if pairs.len() == 1 { 1 } else { pairs.iter().take(PAIRS_IN_FLIGHT).take_while(fits).count().max(1) }
}

impl FilePair {
    /// The pair's record, and its result line unless it ended in an error.
    fn check(&self, judge: &Judge, reader: &ImageReader) -> (Record, Option<String>) {
        let start = Instant::now();
        let mut record = Record::new(&self.paths[0]);
        let line = self.fill_in(&mut record, judge, reader).inspect_err(|error| {
            let message = format!("{error:#}");
            judge.reports.add_error(&json_name(&self.name), &message);
            (record.status, record.error) = (Status::Error, Some(message));
        });
        record.ms.total = Milliseconds(start.elapsed());
        (record, line.ok())
    }

    fn fill_in(&self, record: &mut Record, judge: &Judge, reader: &ImageReader) -> Result<String> {
        let start = Instant::now();
        let JudgedPage { verdict, pages } = pages::compare(&self.paths, judge, reader, record)?;
        let sides = pages::sides(&self.paths, &pages);
        let layout = sides.iter().find_map(|side| side.image).map(Image::layout);
        (record.width, record.height) = layout.map(|layout| (layout.width, layout.height)).unzip();
        record.status = if verdict.passed() { Status::Ok } else { Status::Mismatch };
        record.verify = Some(verdict.json());
        judge.record(&json_name(&self.name), &self.name, &verdict, &sides)?;
        record.ms.check = Milliseconds(start.elapsed().saturating_sub(record.ms.decode.0));
        Ok(verdict.line(None))
    }
}

#[derive(Clone, Copy, Default)]
struct PairCounts {
    passed: usize,
    failed: usize,
    errors: usize,
}

impl PairCounts {
    fn announce(&mut self, args: &CompareArgs, record: &Record, line: Option<&str>) -> Result<()> {
        match record.status {
            Status::Error => self.errors += 1,
            Status::Mismatch => self.failed += 1,
            Status::Ok | Status::Skipped => self.passed += 1,
        }
        record.warnings.iter().for_each(|warning| terminal::warning(escaped(warning)));
        record.error.iter().for_each(|error| terminal::error(escaped(error)));
        line.into_iter().filter(|_| !args.quiet || record.status != Status::Ok).for_each(terminal::say);
        match args.json.then(|| record.print()) {
            // A reader that leaves early must not turn a failed check into a success.
            Some(Err(error)) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(error.into()),
            _ => Ok(()),
        }
    }

    fn exit(self) -> Exit {
        match self {
            Self { errors: 1.., .. } => Exit::BadInput,
            Self { failed: 1.., .. } => Exit::CheckFailed,
            _ => Exit::Done,
        }
    }
}
