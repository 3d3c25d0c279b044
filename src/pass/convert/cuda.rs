use super::Convert;
use crate::backend::cuda::{GpuJob, PassKernel};
use crate::error::Result;

#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
struct ConvertArguments {
    backdrop: [f64; 3],
    colors: i32,
    has_alpha: i32,
    truncates: i32,
    padding: i32,
}

const CONVERT: PassKernel<ConvertArguments, ()> = PassKernel::new("convert", "convert");

pub(super) fn run(&Convert { colors, has_alpha, truncates, backdrop }: &Convert, job: &mut GpuJob) -> Result<()> {
    let (colors, has_alpha, truncates) = (colors as i32, has_alpha.into(), truncates.into());
    job.launch_tiles(
        CONVERT,
        [64, 4],
        256,
        ConvertArguments { backdrop, colors, has_alpha, truncates, padding: 0 },
        (),
    );
    Ok(())
}
