//! The steps of each output that one input gets.

use super::pattern::NameNumbers;
use crate::cli::check::Verify;
use crate::cli::steps::Alternatives;
use anyhow::{Result, ensure};
use std::sync::Arc;
use texresample::engine::{PageChoice, Review};
use texresample::ops::{Fit, Operation, Scale, Size, Step};

/// One for each size of a list, or else just one.
pub type Recipes = Arc<[Arc<OutputRecipe>]>;

#[derive(Debug)]
pub struct OutputRecipe {
    pub steps: Arc<[Step]>,
    /// What `--verify` compares with.
    pub verification: Option<Review>,
    /// Its place in the list of sizes; `None` for `--mips`.
    pub level: Option<u32>,
    /// Whether an input gets other sizes too.
    pub is_one_of_several: bool,
    /// Whether its list is the last step, so that two of its results are equal if their sizes are.
    pub ends_in_list: bool,
}

impl OutputRecipe {
    pub fn all(stages: &[Alternatives], verify: Option<Verify>) -> Result<Recipes> {
        stages.iter().flatten().try_for_each(Step::check)?;
        let is_mips = |step: &Step| matches!(step.operation, Operation::Scale(Scale { size: Size::Mips, .. }));
        let lists = stages.iter().filter(|stage| stage.len() > 1 || is_mips(&stage[0])).count();
        ensure!(lists <= 1, "only one step may have several sizes");
        let recipe = |place: usize| {
            let steps: Arc<[Step]> = stages.iter().map(|stage| stage[place % stage.len()].clone()).collect();
            Arc::new(Self {
                verification: verify.map(|verify| Review::AgainstReference(verify.reference_steps(&steps).into())),
                level: (!steps.iter().any(is_mips)).then_some(place as u32),
                is_one_of_several: lists > 0,
                ends_in_list: stages.last().is_some_and(|last| last.len() > 1),
                steps,
            })
        };
        Ok((0..stages.iter().map(Vec::len).max().unwrap_or(1)).map(recipe).collect())
    }

    /// What is known of its results before any file is read.
    pub fn numbers(&self, pages: PageChoice) -> NameNumbers {
        let size = match self.steps.last().map(|step| &step.operation) {
            Some(&Operation::Scale(Scale { size, enlarge, .. })) => match (size, enlarge) {
                (Size::Width(width), true) => [Some(width), None],
                (Size::Height(height), true) => [None, Some(height)],
                (Size::Frame(width, height, Fit::Stretch | Fit::Cover), true)
                | (Size::Frame(width, height, Fit::Pad), _) => [Some(width), Some(height)],
                _ => [None; 2],
            },
            _ => [None; 2],
        };
        let page = if let PageChoice::One(page) = pages { Some(page) } else { None };
        NameNumbers { size, level: self.level, page }
    }
}
