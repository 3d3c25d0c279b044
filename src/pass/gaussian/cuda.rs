use super::{MAX_RADIUS, ShortGaussian};
use crate::backend::cuda::{GpuJob, PassKernel};
use crate::error::Result;
use bytemuck::{Pod, Zeroable};

/// A block's rows, and the source samples that it holds of each.
const ROWS: usize = 8;
const CAPACITY: usize = 1024;

/// Each kernel, after the largest radius that it serves.
const KERNELS: [(usize, PassKernel<Bells, ()>); 4] = [
    (4, PassKernel::new("gaussian", "within_4")),
    (12, PassKernel::new("gaussian", "within_12")),
    (20, PassKernel::new("gaussian", "within_20")),
    (MAX_RADIUS, PassKernel::new("gaussian", "within_32")),
];

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Bells {
    centre_outward: [[f32; MAX_RADIUS + 1]; 2],
}

pub(super) fn run(gaussian: &ShortGaussian, job: &mut GpuJob) -> Result<()> {
    let mut bells = Bells::zeroed();
    // The kernel reads integers as subnormal floats: see `SUBNORMAL_IN` in `kernels/common.cuh`.
    for ((scaled, weights), bits) in bells.centre_outward.iter_mut().zip(&gaussian.weights).zip([29, 120]) {
        scaled.iter_mut().zip(weights).for_each(|(scaled, weight)| *scaled = weight * (1u128 << bits) as f32);
    }
    let serves = |radius: usize| gaussian.weights.iter().all(|weights| weights.len() <= radius + 1);
    let (radius, kernel) = KERNELS.into_iter().find(|entry| serves(entry.0)).expect("the last kernel serves all");
    job.launch_tiles(kernel, [CAPACITY / job.lanes() - 2 * radius, ROWS], 256, bells, ());
    Ok(())
}
