//! One launch for many files, each with a run of thread blocks.

use super::{DevicePtr, Lane};
use crate::error::Result;
use bytemuck::{Pod, Zeroable};

/// The threads of the kernels that sum in place.
pub(crate) const SUM_THREADS: usize = 256;

/// Which thread blocks of a launch work on which file: `Runs` in `kernels/runs.cuh`.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(crate) struct BlockRuns {
    firsts: DevicePtr<u32>,
    pub files: u64,
}

impl BlockRuns {
    /// For files that take `counts` thread blocks each. Also gives the sum of those.
    pub fn new(lane: &mut Lane, counts: impl Iterator<Item = usize>) -> Result<(Self, usize)> {
        let (mut firsts, mut total) = (vec![0], 0);
        for count in counts {
            total += count;
            firsts.push(total as u32);
        }
        Ok((Self { firsts: lane.table(&firsts)?, files: firsts.len() as u64 - 1 }, total))
    }
}
