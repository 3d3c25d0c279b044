//! Checks devices against the reference, and a texture unit against its model. The `selftest` command
//! and the test suite both run it.

mod cases;
mod codecs;
mod fetches;
mod framing;
mod gaussians;
mod groups;
mod likes;
mod warps;

pub use codecs::{FileCase, ImageCase, check_codec, check_codecs_on};

use crate::backend::cpu::{self, Level};
use crate::backend::cuda::probe::{FetchCase, canonical_bits, first_difference};
use crate::backend::cuda::{Gpu, GpuSettings};
use crate::device::Device;
use crate::error::Result;
use crate::graph;
use crate::image::{Raster, Sample, with_samples};
use crate::ops::plan::Plan;
use cases::PassCase;
use rayon::prelude::*;
use std::collections::BTreeMap;

/// How one candidate did.
#[derive(Clone, Debug, Default)]
pub struct CheckOutcome {
    /// What was checked.
    pub name: String,
    /// How many cases ran.
    pub cases: usize,
    /// How many samples they compared.
    pub samples: u64,
    /// One line for each case that differed.
    pub failures: Vec<String>,
    /// A hash of the candidate's results, for each group of cases.
    pub hashes: BTreeMap<String, u32>,
}

impl CheckOutcome {
    fn of<'a>(name: String, verdicts: impl Iterator<Item = &'a CaseVerdict>) -> Self {
        let mut outcome = Self { name, ..Self::default() };
        for verdict in verdicts {
            outcome.cases += 1;
            outcome.samples += verdict.samples;
            outcome.failures.extend(verdict.failure.clone());
            let hash = outcome.hashes.entry(verdict.group.clone()).or_default();
            *hash = crc32fast::hash([*hash, verdict.hash].map(u32::to_le_bytes).as_flattened());
        }
        outcome
    }
}

struct CaseVerdict {
    group: String,
    samples: u64,
    hash: u32,
    failure: Option<String>,
}

impl CaseVerdict {
    fn new(group: &str, found: &[f32], expected: &[f32], describe: impl FnOnce(usize) -> String) -> Self {
        let bytes: Vec<u8> = found.iter().flat_map(|&value| canonical_bits(value).to_le_bytes()).collect();
        let failure = first_difference(found, expected)
            .map(|at| format!("{:?} instead of {:?} at {}", found[at], expected[at], describe(at)));
        Self { group: group.into(), samples: found.len() as u64, hash: crc32fast::hash(&bytes), failure }
    }
}

fn levels(raster: &Raster) -> Vec<f32> {
    fn widen<T: Sample>(values: &[T]) -> Vec<f32> {
        values.iter().map(|&value| value.into()).collect()
    }
    with_samples!(raster.samples(), values => widen(values))
}

/// Checks `gpu`'s texture unit against the model. Without one, gives the model's own hashes.
pub fn check_fetches(gpu: Option<&Device>) -> Result<CheckOutcome> {
    let verdict = |case: &FetchCase| {
        let modelled = case.modelled();
        let found = gpu.and_then(Device::as_gpu).map_or_else(|| Ok(modelled.clone()), |gpu| case.measured(gpu))?;
        let describe = |at: usize| format!("{:?}, channel {}, of {}", case.points[at / 4], at % 4, case.name);
        let verdict = CaseVerdict::new(&case.group, found.as_flattened(), modelled.as_flattened(), describe);
        Ok(CaseVerdict { samples: case.points.len() as u64, ..verdict })
    };
    let verdicts = fetches::cases().iter().map(verdict).collect::<Result<Vec<_>>>()?;
    Ok(CheckOutcome::of(
        format!("texture fetches on {}", gpu.map_or("the model".into(), Device::name)),
        verdicts.iter(),
    ))
}

enum Contender<'a> {
    Cpu(Level),
    Gpu(&'a Gpu, GpuSettings),
}

impl Contender<'_> {
    /// Every output starts as junk, so that a sample left unwritten shows.
    fn run(&self, plan: &Plan, source: &Raster) -> Result<Raster> {
        match *self {
            Self::Gpu(gpu, settings) => {
                Ok(graph::gpu::run(gpu, &plan.passes, source, GpuSettings { junk: true, ..settings })?.0)
            }
            Self::Cpu(level) => plan.passes.iter().try_fold(source.clone(), |source, pass| {
                let mut output = Raster::zeroed(pass.frame.output.layout)?;
                output.bytes_mut().fill(0xa5);
                // In two unequal parts, so that bands start at odd rows too, and each with only the rows it reads.
                let (height, row_bytes) = (i64::from(output.layout().height), output.layout().row_bytes());
                let (above, below) = output.bytes_mut().split_at_mut((height / 3) as usize * row_bytes);
                for (rows, part) in [(0..height / 3, above), (height / 3..height, below)] {
                    if !rows.is_empty() {
                        let (read, source_row) = (pass.source_rows(rows.clone()), source.layout().row_bytes());
                        let bytes = &source.bytes()[read.start as usize * source_row..read.end as usize * source_row];
                        pass.run_rows(level, cpu::Rows { top: read.start as u32, bytes }, rows, true, part)?;
                    }
                }
                Ok(output)
            }),
        }
    }
}

/// Checks each of `levels` and `gpus` against the reference, on one case in `every`.
///
/// A GPU is checked four ways: as it runs, in small tiles, filtering in software, and on groups of mixed sizes.
pub fn check_passes(levels: &[Level], gpus: &[Device], every: usize) -> Result<Vec<CheckOutcome>> {
    let mut candidates: Vec<_> =
        levels.iter().map(|&level| (Device::cpu_at(level).name(), Contender::Cpu(level))).collect();
    for gpu in gpus.iter().filter_map(Device::as_gpu) {
        let (name, settings) = (gpu.name(), gpu.settings);
        candidates.push((name.clone(), Contender::Gpu(gpu, settings)));
        candidates.push((format!("{name} in tiles"), Contender::Gpu(gpu, GpuSettings { max_side: 48, ..settings })));
        candidates.push((
            format!("{name} filtering in software"),
            Contender::Gpu(gpu, GpuSettings { hardware_filter: false, ..settings }),
        ));
    }
    let cases: Vec<PassCase> = cases::all().into_iter().step_by(every).collect();
    let verdicts = cases.par_iter().map(|case| judge(case, &candidates)).collect::<Result<Vec<_>>>()?;
    let outcome = |(index, (name, _)): (usize, (String, _))| {
        CheckOutcome::of(format!("passes on {name}"), verdicts.iter().map(|case| &case[index]))
    };
    let mut outcomes: Vec<_> = candidates.into_iter().enumerate().map(outcome).collect();
    for gpu in gpus.iter().filter_map(Device::as_gpu) {
        outcomes
            .push(CheckOutcome::of(format!("passes on {} in groups", gpu.name()), groups::check(gpu, &cases)?.iter()));
    }
    Ok(outcomes)
}

fn judge(case: &PassCase, candidates: &[(String, Contender)]) -> Result<Vec<CaseVerdict>> {
    let (source, plan) = (case.raster(), case.plan_for(case.subject.layout)?);
    let reference =
        plan.passes.iter().try_fold(source.clone(), |source, pass| pass.kernel.reference(&pass.frame, &source))?;
    let (expected, layout) = (levels(&reference), reference.layout());
    let describe = |at: usize| {
        let (x, y, channel) = (at % layout.row_len() / layout.channels, at / layout.row_len(), at % layout.channels);
        format!("({x}, {y}), channel {channel}, of {:?} on {:?}", case.steps, case.subject)
    };
    let verdict = |(_, candidate): &(String, Contender)| {
        Ok(CaseVerdict::new(&case.group, &levels(&candidate.run(&plan, &source)?), &expected, describe))
    };
    candidates.iter().map(verdict).collect()
}
