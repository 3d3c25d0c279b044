use super::Convert;
use crate::backend::cuda::{GpuJob, PassKernel};
use crate::error::Result;

const CONVERT: PassKernel<[i32; 3], ()> = PassKernel::new("convert", "convert");

pub(super) fn run(convert: &Convert, job: &mut GpuJob) -> Result<()> {
    job.launch_tiles(
        CONVERT,
        [64, 4],
        256,
        [convert.colors as i32, convert.has_alpha.into(), convert.truncates.into()],
        (),
    );
    Ok(())
}
