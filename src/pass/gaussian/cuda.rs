use super::{Bell, FRACTION_BITS, MAX_RADIUS, ShortGaussian};
use crate::backend::cuda::{GpuJob, PassKernel};
use crate::error::Result;
use bytemuck::{Pod, Zeroable};

/// A block's rows, and the source samples that it holds of each.
const ROWS: usize = 8;
const CAPACITY: usize = 1024;

/// Each kernel, after the largest radius that it serves.
const KERNELS: [(usize, PassKernel<[BellArgument; 2], ()>); 4] = [
    (4, PassKernel::new("gaussian", "within_4")),
    (12, PassKernel::new("gaussian", "within_12")),
    (20, PassKernel::new("gaussian", "within_20")),
    (MAX_RADIUS, PassKernel::new("gaussian", "within_32")),
];

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct BellArgument {
    weights: [f32; MAX_RADIUS + 1],
    allowance: u32,
}

impl BellArgument {
    /// For values that lack `missing_bits` of their fraction.
    fn new(bell: &Bell, missing_bits: u32) -> Self {
        let weight = |distance| f32::from(bell.weights.get(distance).copied().unwrap_or(0));
        let mut weights: [f32; MAX_RADIUS + 1] =
            std::array::from_fn(|distance| weight(distance) / (1 << (16 - missing_bits)) as f32);
        weights[0] *= 2.0;
        Self { weights, allowance: bell.allowance().into() }
    }
}

pub(super) fn run(ShortGaussian { bells: [across, down] }: &ShortGaussian, job: &mut GpuJob) -> Result<()> {
    let bells = [BellArgument::new(across, 0), BellArgument::new(down, FRACTION_BITS)];
    let serves = |radius: usize| across.radius().max(down.radius()) <= radius;
    let (radius, kernel) = KERNELS.into_iter().find(|entry| serves(entry.0)).expect("the last kernel serves all");
    job.launch_tiles(kernel, [CAPACITY / job.lanes() - 2 * radius, ROWS], 256, bells, ());
    Ok(())
}
