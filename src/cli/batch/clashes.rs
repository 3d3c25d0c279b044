//! Refuses clashes among the names that are known, before anything is written.

use super::args::FileArgs;
use super::inputs::Input;
use super::jobs::{FileJob, KnownNames, Skip};
use super::location::{FileId, Resolver, file_behind};
use super::naming::Naming;
use crate::cli::terminal::shown;
use anyhow::{Result, bail};
use std::collections::HashMap;
use std::path::PathBuf;

/// Takes all jobs of a run, those of other shards too, so that shards cannot overwrite each other.
pub fn settle(jobs: &mut [FileJob], other_inputs: &[PathBuf], args: &FileArgs) -> Result<()> {
    let mut resolver = Resolver::default();
    match jobs.first().map(|job| &*job.naming) {
        Some(Naming::Stdout) => return Ok(()),
        Some(Naming::Beside(_)) if jobs.len() > 1 => skip_own_outputs(jobs, &mut resolver, !args.skip_existing),
        _ => {}
    }
    refuse_shared_outputs(jobs, &mut resolver, args.shard.is_some())?;
    if args.in_place {
        return Ok(());
    }
    refuse_overwritten_inputs(jobs, &mut resolver, other_inputs)?;
    args.manifest.iter().try_for_each(|_| refuse_inputs_yet_to_be_made(jobs, &mut resolver))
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

fn refuse_shared_outputs(jobs: &mut [FileJob], resolver: &mut Resolver, is_sharded: bool) -> Result<()> {
    let mut writers = HashMap::with_capacity(jobs.len());
    for index in 0..jobs.len() {
        let job = &jobs[index];
        if job.skip.is_some() {
            continue;
        }
        // The sizes of a list will fill an open field differently.
        let is_open = job.known == KnownNames::None;
        let target = resolver.target(&job.output).into_os_string().into_boxed_os_str();
        let writer = writers.entry((target, job.recipe.level.filter(|_| is_open))).or_insert(index);
        if *writer == index {
            continue;
        }
        let [first, second] = [*writer, index].map(|index| &jobs[index].input);
        let is_one_file = resolver.target(&first.path) == resolver.target(&second.path);
        if is_one_file && jobs[*writer].recipe.steps == job.recipe.steps {
            jobs[index].skip = Some(Skip::Repeated);
            continue;
        }
        let both = format!("{} and {}", first.cited(), second.cited());
        let output = shown(&job.output);
        let loser = match [first, second].map(Input::yields_its_output) {
            _ if is_open && !is_sharded => continue,
            _ if is_open => bail!("{both} could both be written to {output}, and one shard cannot see another's names"),
            [false, true] => index,
            [true, false] => std::mem::replace(writer, index),
            _ if second.line.is_some() => bail!("{both} would both be written to {output}"),
            _ if matches!(*job.naming, Naming::Pattern(_)) => {
                bail!("{both} would both be written to {output}; tell them apart with {{stem}}, {{ext}} or {{dir}}")
            }
            _ => bail!(
                "{both} would both be written to {output}; give them separate runs, or their common folder with -r"
            ),
        };
        jobs[loser].skip = Some(Skip::Yields);
    }
    Ok(())
}

fn refuse_overwritten_inputs(jobs: &[FileJob], resolver: &mut Resolver, other_inputs: &[PathBuf]) -> Result<()> {
    let readers = jobs.iter().filter(|job| !matches!(job.skip, Some(Skip::IsOutput { .. })));
    let writers = readers.clone().filter(|job| job.skip != Some(Skip::Yields));
    let existing: HashMap<FileId, &FileJob> =
        writers.filter_map(|job| Some((resolver.existing(&job.output)?, job))).collect();
    if existing.is_empty() {
        return Ok(());
    }
    for input in readers.map(|job| &job.input.path).chain(other_inputs) {
        if let Some(writer) = file_behind(input).and_then(|file| existing.get(&file)) {
            let (output, input) = (shown(&writer.output), shown(input));
            match writer.input.line {
                Some(line) => bail!("line {line}: writing {output} would overwrite the input {input}"),
                None if matches!(*writer.naming, Naming::Pattern(_)) => {
                    bail!("writing {output} would overwrite the input {input}; give the results a folder of their own")
                }
                None => {
                    bail!("writing {output} would overwrite the input {input}; choose another -o, or use --in-place")
                }
            }
        }
    }
    Ok(())
}

/// Lines run at the same time, so one cannot read what another writes.
fn refuse_inputs_yet_to_be_made(jobs: &[FileJob], resolver: &mut Resolver) -> Result<()> {
    let missing = jobs.iter().map(|job| &job.input).filter(|input| !input.path.exists());
    let missing: HashMap<PathBuf, &Input> = missing.map(|input| (resolver.target(&input.path), input)).collect();
    for job in jobs.iter().take_while(|_| !missing.is_empty()) {
        if let Some(reader) = missing.get(&resolver.target(&job.output)).filter(|reader| reader.line != job.input.line)
        {
            let (reader, writer) = (reader.cited(), job.input.cited());
            bail!("{reader} is the output of {writer}; lines run at the same time, so give one line all the steps");
        }
    }
    Ok(())
}
