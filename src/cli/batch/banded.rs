//! A large file that has the CPU to itself is decoded, worked on and encoded all at once, in bands.

use super::dispatch::Load;
use super::file::Batch;
use super::policy::Work;
use super::progress::Outcome;
use crate::cli::record::Milliseconds;
use crate::cli::streams;
use crate::cli::terminal::shown;
use anyhow::Result;
use std::time::Instant;
use texresample::Error;
use texresample::internal::Plan;
use texresample::internal::format::{self, Decoder};

/// A smaller input has too few bands to overlap.
const MIN_BYTES: u64 = 6 << 20;

impl Batch<'_> {
    /// The plan for doing this job in bands, if that is possible and best.
    pub(super) fn plan_bands(&self, outcome: &Outcome, decoder: &Decoder, jobs_left: usize) -> Option<Plan> {
        let output = &outcome.job.output;
        // These must know that the whole input is sound before they write.
        let must_wait = self.checks.is_some() || self.files.in_place || streams::is_standard(output);
        if must_wait || jobs_left > 0 || decoder.layout().bytes() < MIN_BYTES {
            return None;
        }
        let format = self.destination.format(output, decoder.format(), self.files);
        let plan = format::plan_transcode(decoder, self.steps, format, self.run.max_pixels)?;
        let work = Work { cpu_seconds: plan.cpu_seconds(), bytes: decoder.layout().bytes() + plan.output().bytes() };
        self.dispatcher.chooses_cpu(work, Load { cores: self.threads as f64, jobs_left }).then_some(plan)
    }

    /// The whole job. Its stages overlap, so all of its time counts as processing.
    pub(super) fn run_in_bands(&self, outcome: &mut Outcome, decoder: Decoder, plan: &Plan) -> Result<()> {
        let (start, path, record) = (Instant::now(), &outcome.job.output, &mut outcome.record);
        let format = self.destination.format(path, decoder.format(), self.files);
        record.warnings.extend_from_slice(plan.warnings());
        record.device = Some(self.dispatcher.required()?.name());
        (record.width, record.height) = (Some(plan.output().width), Some(plan.output().height));
        let write = |file: &mut _| format::transcode(decoder, plan, format, &self.files.encode_options(), file);
        outcome.own_warnings = streams::write_file(path, false, write).map_err(|error| match error {
            Error::Io(_) => anyhow::Error::from(error).context(format!("could not write {}", shown(path))),
            other => other.into(),
        })?;
        record.ms.process = Milliseconds(start.elapsed());
        outcome.written = true;
        Ok(())
    }
}
