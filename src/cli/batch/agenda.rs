//! What a run is to do, from its inputs or its manifest.

use super::args::FileArgs;
use super::inputs::{Ignored, Inputs};
use super::jobs::{BadEntry, FileJob};
use super::manifest::Manifest;
use super::naming::Naming;
use super::recipe::OutputRecipe;
use crate::cli::check::Verify;
use crate::cli::images;
use crate::cli::steps::Alternatives;
use anyhow::{Result, ensure};
use std::path::PathBuf;
use std::sync::Arc;

#[derive(Default)]
pub struct Agenda<'a> {
    pub jobs: Vec<FileJob>,
    pub bad_entries: Vec<BadEntry>,
    /// A manifest whose lines are yet to come.
    pub pipe: Option<Manifest<'a>>,
    /// The command line's. A manifest may do without.
    pub naming: Option<Arc<Naming>>,
    /// Whether the one input was named as such.
    pub is_one_file: bool,
    pub from_folder: bool,
    pub ignored: Ignored,
}

impl<'a> Agenda<'a> {
    pub fn new(
        operation: &'static str,
        stages: &[Alternatives],
        files: &'a FileArgs,
        verify: Option<Verify>,
    ) -> Result<Self> {
        let recipes = OutputRecipe::all(stages, verify)?;
        if let Some(path) = &files.manifest {
            let manifest = Manifest::open(path, files, Some(recipes).filter(|_| !stages.is_empty()), verify)?;
            let mut agenda = Self { naming: manifest.naming.clone(), ..Self::default() };
            if manifest.is_pipe {
                return Ok(Self { pipe: Some(manifest), ..agenda });
            }
            agenda.add(manifest);
            ensure!(agenda.jobs.len() + agenda.bad_entries.len() > 0, "--manifest: it has no lines");
            return Ok(agenda);
        }
        let inputs = Inputs::gather(files)?;
        let naming = Arc::new(Naming::choose(files, &inputs, operation)?);
        if recipes[0].is_one_of_several {
            naming.ensure_tells_sizes_apart()?;
        }
        let Inputs { files: inputs, from_folder, ignored } = inputs;
        let is_one_file = inputs.len() == 1 && !from_folder && files.shard.is_none();
        let jobs = Vec::with_capacity(inputs.len() * recipes.len());
        let mut agenda =
            Self { jobs, naming: Some(naming.clone()), is_one_file, from_folder, ignored, ..Self::default() };
        agenda.add(inputs.into_iter().map(|input| FileJob::all(input, &naming, &recipes, files)));
        Ok(agenda)
    }

    /// What no job reads and nothing may replace: the lists, the maps of the steps so far, and the bad entries' inputs.
    pub fn take_other_inputs(&self, files: &FileArgs) -> Vec<PathBuf> {
        let unread = self.bad_entries.iter().map(|entry| &entry.input.path).filter(|path| path.is_file());
        files.files_from.iter().chain(&files.manifest).chain(unread).cloned().chain(images::take_maps()).collect()
    }

    fn add(&mut self, entries: impl Iterator<Item = Result<Vec<FileJob>, BadEntry>>) {
        for entry in entries {
            match entry {
                Ok(jobs) => self.jobs.extend(jobs),
                Err(entry) => self.bad_entries.push(entry),
            }
        }
    }
}
