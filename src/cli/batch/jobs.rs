//! Pairs each input with its output, and refuses clashes before anything is written.

use super::args::FileArgs;
use super::inputs::Input;
use super::location::{FileId, Resolver};
use super::naming::Naming;
use crate::cli::terminal::shown;
use crate::cli::{images, streams};
use anyhow::{Result, bail};
use std::collections::HashMap;
use std::path::{Path, PathBuf};

/// One file's work.
#[derive(Debug)]
pub struct FileJob {
    pub input: Input,
    pub output: PathBuf,
    pub skip: Option<Skip>,
}

/// Why a file is left alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Skip {
    /// It is this run's output for another input.
    IsOutput { is_replaced: bool },
    /// It is a GIF from a folder, and a file in a format that was read before GIF was has the same output.
    Yields,
    /// It was named before.
    Repeated,
    /// `--skip-existing` found its output.
    OutputExists,
}

/// All jobs of a run. Clashes are sought before sharding, so that shards cannot overwrite each other.
pub fn pair(inputs: Vec<Input>, naming: &Naming, args: &FileArgs) -> Result<Vec<FileJob>> {
    let job = |input| FileJob { output: naming.output(&input, args), input, skip: None };
    let mut jobs: Vec<FileJob> = inputs.into_iter().map(job).collect();
    let mut resolver = Resolver::default();
    if matches!(naming, Naming::Beside(_)) && jobs.len() > 1 {
        skip_own_outputs(&mut jobs, &mut resolver, !args.skip_existing);
    }
    if !matches!(naming, Naming::Stdout) {
        refuse_shared_outputs(&mut jobs, &mut resolver)?;
    }
    if !matches!(naming, Naming::Stdout | Naming::InPlace) {
        refuse_overwritten_inputs(&jobs, &mut resolver)?;
    }
    Ok(jobs)
}

/// A second `rotate *.pgm` finds the first one's results among its inputs.
fn skip_own_outputs(jobs: &mut [FileJob], resolver: &mut Resolver, is_replaced: bool) {
    let makers: HashMap<PathBuf, usize> = jobs.iter().map(|job| resolver.entry(&job.output)).zip(0..).collect();
    // An output's name is longer than its input's, so this order settles every maker first.
    let mut order: Vec<usize> = (0..jobs.len()).collect();
    order.sort_by_cached_key(|&index| jobs[index].input.path.file_stem().map(|stem| stem.len()));
    for index in order {
        if makers.get(&resolver.entry(&jobs[index].input.path)).is_some_and(|&maker| jobs[maker].skip.is_none()) {
            jobs[index].skip = Some(Skip::IsOutput { is_replaced });
        }
    }
}

fn refuse_shared_outputs(jobs: &mut [FileJob], resolver: &mut Resolver) -> Result<()> {
    let mut writers = HashMap::with_capacity(jobs.len());
    for index in 0..jobs.len() {
        if jobs[index].skip.is_some() {
            continue;
        }
        let writer =
            writers.entry(resolver.target(&jobs[index].output).into_os_string().into_boxed_os_str()).or_insert(index);
        if *writer == index {
            continue;
        }
        let [first, second] = [*writer, index].map(|index| &jobs[index].input);
        if resolver.target(&first.path) == resolver.target(&second.path) {
            jobs[index].skip = Some(Skip::Repeated);
            continue;
        }
        let loser = match [first, second].map(Input::yields_its_output) {
            [false, true] => index,
            [true, false] => std::mem::replace(writer, index),
            _ => bail!(
                "{} and {} would both be written to {}; give them separate runs, or their common folder with -r",
                shown(&first.path),
                shown(&second.path),
                shown(&jobs[index].output)
            ),
        };
        jobs[loser].skip = Some(Skip::Yields);
    }
    Ok(())
}

fn refuse_overwritten_inputs(jobs: &[FileJob], resolver: &mut Resolver) -> Result<()> {
    let active = || jobs.iter().filter(|job| !matches!(job.skip, Some(Skip::IsOutput { .. } | Skip::Yields)));
    let existing: HashMap<FileId, &FileJob> =
        active().filter_map(|job| Some((resolver.existing(&job.output)?, job))).collect();
    if existing.is_empty() {
        return Ok(());
    }
    for input in active().map(|job| &job.input.path).chain(&images::maps()) {
        if let Some(writer) = file_behind(input).and_then(|file| existing.get(&file)) {
            let (output, input) = (shown(&writer.output), shown(input));
            bail!("writing {output} would overwrite the input {input}; choose another -o, or use --in-place");
        }
    }
    Ok(())
}

/// The regular file that reading `input` reads, if it is one. Stdin may be redirected from one.
fn file_behind(input: &Path) -> Option<FileId> {
    let path = if streams::is_standard(input) { Path::new("/dev/stdin") } else { input };
    path.is_file().then(|| FileId::of(path))?
}
