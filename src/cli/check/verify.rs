//! What the reference runs for `--verify`.

use crate::cli::terminal;
use clap::ValueEnum;
use std::sync::Once;
use texresample::ops::{Operation, Precision, Step};

/// What `--verify` compares with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Verify {
    /// The same job on the scalar reference
    Reference,
    /// The reference with --precision exact, which shows what 8-bit weights cost
    Exact,
}

impl Verify {
    /// The steps that the reference runs to check `steps`. Warns if `exact` has nothing to change in them.
    pub fn reference_steps(self, steps: &[Step]) -> Vec<Step> {
        static SAID: Once = Once::new();
        if self == Self::Reference {
            return steps.to_vec();
        }
        if !steps.iter().any(|step| matches!(step.operation, Operation::Rotate(_) | Operation::Warp(_))) {
            SAID.call_once(|| {
                terminal::warning("--verify=exact acts as --verify: only rotate and warp have a --precision")
            });
        }
        at_exact_precision(steps)
    }
}

pub fn at_exact_precision(steps: &[Step]) -> Vec<Step> {
    let mut steps = steps.to_vec();
    for step in &mut steps {
        match &mut step.operation {
            Operation::Rotate(rotate) => rotate.precision = Precision::Exact,
            Operation::Warp(warp) => warp.precision = Precision::Exact,
            _ => {}
        }
    }
    steps
}
