//! Pairs each input with its outputs.

use super::args::FileArgs;
use super::inputs::Input;
use super::naming::Naming;
use super::pattern::{NameField, NameNumbers};
use super::recipe::{OutputRecipe, Recipes};
use crate::cli::streams;
use anyhow::Result;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use texresample::engine::PageChoice;

/// One output of one input, or one for each of its pages or mip levels. Those of an input follow each other.
#[derive(Debug)]
pub struct FileJob {
    pub input: Input,
    pub recipe: Arc<OutputRecipe>,
    pub naming: Arc<Naming>,
    /// Of the first page and level. A size that depends on the image stands there as its field.
    pub output: PathBuf,
    pub known: KnownNames,
    pub skip: Option<Skip>,
}

/// Which of a job's names are known before its input is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KnownNames {
    All,
    /// How many pages or levels follow depends on the image.
    First,
    /// They hold a size that depends on the image.
    None,
}

/// Why an output is not made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Skip {
    /// Its input is this run's output for another input.
    IsOutput { is_replaced: bool },
    /// Its input is a GIF or an EXR from a folder, and a file in another format has the same output.
    Yields,
    /// Its input was named before.
    Repeated,
    /// Another size of the list came out the same, under the same name.
    SameSize,
    /// `--skip-existing` found it.
    OutputExists,
}

/// An input, or a manifest's line, that no job can be made of.
pub struct BadEntry {
    pub input: Input,
    pub error: anyhow::Error,
}

impl FileJob {
    /// The jobs of one input.
    pub fn all(input: Input, naming: &Arc<Naming>, recipes: &Recipes, args: &FileArgs) -> Result<Vec<Self>, BadEntry> {
        let job = |recipe: &Arc<OutputRecipe>| {
            let numbers = recipe.numbers(args.pages);
            let first = NameNumbers { level: numbers.level.or(Some(0)), page: numbers.page.or(Some(1)), ..numbers };
            let known = match &**naming {
                Naming::Pattern(pattern) if !pattern.is_settled_by(first) => KnownNames::None,
                // Levels are named one by one even where the pattern's fields are all known.
                Naming::Pattern(pattern) if !pattern.is_settled_by(numbers) || recipe.level.is_none() => {
                    KnownNames::First
                }
                _ => KnownNames::All,
            };
            let output = naming.output(&input, args, first)?;
            Ok(Self { input: input.clone(), recipe: recipe.clone(), naming: naming.clone(), output, known, skip: None })
        };
        recipes.iter().map(job).collect::<Result<_>>().map_err(|error| BadEntry { input, error })
    }

    /// Whether it is the first of its input.
    pub fn starts_request(&self) -> bool {
        self.recipe.level.unwrap_or(0) == 0
    }

    /// Whether each page gets a file of its own.
    pub fn splits_pages(&self, args: &FileArgs) -> bool {
        args.pages == PageChoice::All && self.naming.has(NameField::Page)
    }

    /// Whether all pages go to one file.
    pub fn joins_pages(&self, args: &FileArgs) -> bool {
        args.pages == PageChoice::All && !self.splits_pages(args)
    }

    /// Applies `--skip-existing`, if its name is known.
    pub fn resume(&mut self, args: &FileArgs) {
        if self.skip.is_none() && self.known == KnownNames::All && is_done(&self.output, args) {
            self.skip = Some(Skip::OutputExists);
        }
    }
}

/// Whether `--skip-existing` leaves `output` alone.
pub fn is_done(output: &Path, args: &FileArgs) -> bool {
    args.skip_existing && !streams::is_standard(output) && output.is_file()
}
