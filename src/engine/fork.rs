//! What the outputs of one task share on the host, beyond the decoding: their first passes, or the source's bands.

use super::on_cpu::MIN_BANDED_BYTES;
use super::task::{Job, Pixels, Task};
use crate::backend::cpu::Level;
use crate::error::{Error, Result};
use crate::graph::Graph;
use crate::graph::bands::Fan;
use crate::image::Raster;
use crate::ops::sizes;
use crate::pass::Pass;
use std::time::Duration;

impl Task {
    /// The passes that all jobs start with, such as turning a photograph upright, if there are any.
    pub fn trunk(&self) -> Option<Graph<'_>> {
        let (first, others) = self.jobs.split_first()?;
        let common = |job: &Job| sizes::common_passes([&first.steps, &job.steps], [&first.plan, &job.plan]);
        others.iter().map(common).min().filter(|&count| count > 0).map(|count| first.graph().split_at(count).0)
    }

    /// Bands for the first pass of every job, with the most memory that the task then takes.
    pub fn fan(&self, room: u64, threads: usize) -> Option<(Fan, u64)> {
        let (passes, source) = (first_passes(&self.jobs)?, self.jobs[0].graph().input);
        let may_replace = self.jobs.iter().any(|job| job.replaces_source);
        if source.bytes() < MIN_BANDED_BYTES.min(room) || may_replace || self.trunk().is_some() {
            return None;
        }
        let fan = Fan::cut(&passes, room.saturating_sub(self.reading_bytes()).max(room / 2), threads)?;
        let made = passes.iter().map(|pass| pass.frame.output.layout.bytes()).sum::<u64>();
        let rest = self.jobs.iter().map(|job| job.graph().split_at(1).1.peak_bytes() + job.encoding_bytes()).max()?;
        let bytes = self.reading_bytes() + made + rest.max(fan.bytes());
        Some((fan, bytes))
    }

    /// Reads the source, and gives the output of each job's first pass.
    pub fn run_fan(&mut self, fan: &Fan, level: Level) -> Result<Vec<Raster>> {
        let (Pixels::Coded(decoder), Some(passes)) = (&mut self.pixels, first_passes(&self.jobs)) else {
            return Err(Error::Internal);
        };
        let (made, [reading, working, _]) = fan.run(&passes, level, &mut |rows| decoder.read_rows(rows))?;
        decoder.finish(&mut self.origin.findings)?;
        share(&mut self.jobs, working);
        for Job { outcome, .. } in &mut self.jobs {
            (outcome.bands, outcome.times.decode) = (fan.count(), outcome.times.decode + reading);
        }
        Ok(made)
    }
}

fn first_passes(jobs: &[Job]) -> Option<Vec<&Pass>> {
    jobs.iter().map(|job| job.graph().passes.first()).collect()
}

/// Gives each job an equal share of the time of passes that ran for all.
pub(super) fn share(jobs: &mut [Job], working: Duration) {
    let share = working / jobs.len() as u32;
    jobs.iter_mut().for_each(|job| job.outcome.times.process += share);
}
