use super::Patch;
use crate::backend::cuda::{GpuJob, PassKernel};
use crate::error::Result;

const COPY_ROUND: PassKernel<(), [i32; 4]> = PassKernel::new("patch", "copy_round");

pub(super) fn run(patch: &Patch, job: &mut GpuJob) -> Result<()> {
    // First, since it writes whole chunks, and the copy then mends what lies outside the region.
    if let Some(part) = patch.computed(&job.area) {
        job.in_part(part, |job| patch.whole.cuda(job))?;
    }
    let [[left, right], [top, bottom]] = [0, 1].map(|axis| {
        [patch.region[axis].start, patch.region[axis].end].map(|side| (side - job.area[axis].start) as i32)
    });
    job.launch_tiles(COPY_ROUND, [64 * job.chunk_pixels(), 16], 256, (), [left, top, right, bottom]);
    Ok(())
}
