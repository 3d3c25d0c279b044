//! Keeps apart the names that come up while a run is under way: those that depend on the image, and those from a pipe.

use super::inputs::Input;
use super::jobs::{FileJob, KnownNames};
use super::location::{FileId, file_behind, resolve};
use super::lock;
use crate::cli::terminal::shown;
use anyhow::{Result, bail};
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

#[derive(Default)]
pub struct Claims(Mutex<ClaimedFiles>);

#[derive(Default)]
struct ClaimedFiles {
    /// By where each lands.
    outputs: HashMap<PathBuf, (Input, Option<Likeness>)>,
    /// With the line that reads each.
    inputs: BTreeSet<(InputFile, Option<u64>)>,
}

/// A request, a page and a size. Results that agree in all three are equal.
pub type Likeness = (usize, u32, [u32; 2]);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum InputFile {
    Present(FileId),
    Missing(PathBuf),
}

impl Claims {
    /// For `jobs` among which no known names clash.
    pub fn of(jobs: &[FileJob], other_inputs: &[PathBuf]) -> Self {
        let known = jobs.iter().filter(|job| job.known == KnownNames::All);
        let outputs = known.map(|job| (resolve(&job.output), (job.input.clone(), None))).collect();
        let inputs = jobs.iter().filter(|job| job.starts_request()).map(|job| &job.input.path).chain(other_inputs);
        Self(ClaimedFiles { outputs, inputs: inputs.map(|path| (InputFile::at(path), None)).collect() }.into())
    }

    /// Claims `output` for a result of `input`. False if an equal result has it.
    pub fn write(&self, input: &Input, output: &Path, likeness: Option<Likeness>) -> Result<bool> {
        let target = resolve(output);
        let files = [FileId::of(output).map(InputFile::Present), Some(InputFile::Missing(target.clone()))];
        let mut claimed = lock(&self.0);
        let is_read =
            |file: InputFile| claimed.inputs.range((file.clone(), None)..).next().is_some_and(|at| at.0 == file);
        if files.into_iter().flatten().any(is_read) {
            bail!("writing {} would overwrite an input of this run", shown(output));
        }
        match claimed.outputs.get(&target) {
            Some((_, theirs)) if likeness.is_some() && *theirs == likeness => Ok(false),
            Some((other, _)) if other == input => {
                bail!("{} is the name of two of its results; add {{level}} to the output", shown(output))
            }
            Some((other, _)) => bail!("{} is already the output of {}", shown(output), other.cited()),
            None => Ok(claimed.outputs.insert(target, (input.clone(), likeness)).is_none()),
        }
    }

    /// Claims a file that `line` reads, and that other lines may read too.
    pub fn read(&self, path: &Path, line: Option<u64>) -> Result<()> {
        let (target, file) = (resolve(path), InputFile::at(path));
        let mut claimed = lock(&self.0);
        if let Some((writer, _)) = claimed.outputs.get(&target) {
            bail!("it is still being written, for {}; wait for that line's answer", writer.cited());
        }
        claimed.inputs.insert((file, line));
        Ok(())
    }

    /// Gives up all that a line has claimed.
    pub fn release(&self, line: Option<u64>) {
        let ClaimedFiles { outputs, inputs } = &mut *lock(&self.0);
        outputs.retain(|_, (input, _)| input.line != line);
        inputs.retain(|(_, reader)| *reader != line);
    }
}

impl InputFile {
    fn at(path: &Path) -> Self {
        file_behind(path).map_or_else(|| Self::Missing(resolve(path)), Self::Present)
    }
}
