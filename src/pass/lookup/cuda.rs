use super::Lookup;
use crate::backend::cuda::GpuJob;
use crate::error::Result;

pub(super) fn run(lookup: &Lookup, job: &mut GpuJob) -> Result<()> {
    let colors = job.table(&lookup.colors)?;
    job.launch_tiles("convert/lookup", [64, 4], 256, colors)
}
