use super::Lookup;
use crate::backend::cuda::{DevicePtr, GpuJob, PassKernel};
use crate::error::Result;

const LOOKUP: PassKernel<(), DevicePtr<[u8; 4]>> = PassKernel::new("convert", "lookup");

pub(super) fn run(lookup: &Lookup, job: &mut GpuJob) -> Result<()> {
    let colors = job.table(&lookup.colors)?;
    job.launch_tiles(LOOKUP, [64, 4], 256, (), colors);
    Ok(())
}
