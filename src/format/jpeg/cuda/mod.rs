//! JPEG on the GPU, with the CPU's bytes. Many files share each launch, and only coded data crosses the bus.

mod decode;
mod encode;
mod lookup;
mod scan;
mod unstuff;

pub(crate) use decode::decode;
pub(crate) use encode::{CodedGroup, encode, encoding_bytes};
pub(crate) use scan::GpuScan;

use crate::backend::cuda::{DevicePtr, Lane};
use crate::error::Result;
use bytemuck::{Pod, Zeroable};

/// The threads of the kernels that sum in place.
const SUM_THREADS: usize = 256;

/// Which thread blocks of a launch work on which file: `Runs` in `kernels/jpeg_common.cuh`.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct BlockRuns {
    firsts: DevicePtr<u32>,
    files: u64,
}

impl BlockRuns {
    /// For files that take `counts` thread blocks each. Also gives the sum of those.
    fn new(lane: &mut Lane, counts: impl Iterator<Item = usize>) -> Result<(Self, usize)> {
        let (mut firsts, mut total) = (vec![0], 0);
        for count in counts {
            total += count;
            firsts.push(total as u32);
        }
        Ok((Self { firsts: lane.table(&firsts)?, files: firsts.len() as u64 - 1 }, total))
    }
}
