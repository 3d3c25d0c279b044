use super::{Window, blockwise, nine, running};
use crate::backend::cpu::CpuJob;
use crate::error::Result;

pub(super) fn run(window: &Window, job: &CpuJob, output: &mut [u8]) -> Result<()> {
    if window.is_mean_of_nine(&job.frame) {
        nine::run(job, output)
    } else if window.runs_in_integers(&job.frame) {
        running::run(window, job, output)
    } else {
        blockwise::run(window, job, output)
    }
}
