use super::{ColorStage, ToSrgb};
use crate::backend::cuda::{DevicePtr, GpuJob, PassKernel};
use crate::error::Result;

#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
struct ProfileArguments {
    stages: DevicePtr<ColorStage>,
    values: DevicePtr<f32>,
    stage_count: u32,
    colors: u32,
}

const TO_SRGB: PassKernel<(), ProfileArguments> = PassKernel::new("profile", "to_srgb");

pub(super) fn run(profile: &ToSrgb, job: &mut GpuJob) -> Result<()> {
    let (stages, values) = (job.table(&profile.stages)?, job.table(&profile.values)?);
    let (stage_count, colors) = (profile.stages.len() as u32, profile.colors as u32);
    job.launch_tiles(TO_SRGB, [64, 4], 256, (), ProfileArguments { stages, values, stage_count, colors });
    Ok(())
}
