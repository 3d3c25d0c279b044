use super::Convert;
use crate::backend::cuda::GpuJob;
use crate::error::Result;

pub(super) fn run(convert: &Convert, job: &mut GpuJob) -> Result<()> {
    job.launch_tiles(
        "convert/convert",
        [64, 4],
        256,
        [convert.colors as i32, convert.has_alpha.into(), convert.truncates.into()],
    )
}
