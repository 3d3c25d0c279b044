use super::{OpencvSums, Replica};
use crate::backend::cuda::{DevicePtr, GpuJob, PassKernel};
use crate::error::Result;
use crate::memory;
use crate::sampling::weights::{Taps, Weights};
use bytemuck::{Pod, Zeroable};

const PILLOW: [PassKernel<[i32; 2], PillowTables>; 2] =
    [PassKernel::new("replica", "pillow_across"), PassKernel::new("replica", "pillow_down")];
const OPENCV: PassKernel<i32, OpencvTables> = PassKernel::new("replica", "opencv");

/// The weights of the area's pixels on one axis, tap by tap: the first of each pixel, then the second.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct AxisTable {
    taps: DevicePtr<Taps>,
    /// Integers, or the bits of floats.
    weights: DevicePtr<i32>,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct PillowTables {
    axis: AxisTable,
    offset: i64,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct OpencvTables {
    axes: [AxisTable; 2],
    reciprocal_of_count: f32,
    padding: i32,
}

pub(super) fn run(replica: &Replica, job: &mut GpuJob) -> Result<()> {
    match replica {
        Replica::Pillow(filter) => {
            let axis = upload(job, filter.axis, &filter.weights, false)?;
            let (alpha, own) = ([filter.multiplies, filter.divides], PillowTables { axis, offset: filter.offset });
            job.launch_tiles(PILLOW[filter.axis], [[32, 32], [128, 8]][filter.axis], 256, alpha.map(i32::from), own);
        }
        Replica::Opencv(resize) => {
            let floats = resize.sums == OpencvSums::Floats;
            let axes = [upload(job, 0, &resize.across, floats)?, upload(job, 1, &resize.down, floats)?];
            let own = OpencvTables { axes, reciprocal_of_count: resize.reciprocal_of_count(), padding: 0 };
            job.launch_tiles(OPENCV, [32, 8], 256, resize.sums as i32, own);
        }
    }
    Ok(())
}

fn upload(job: &mut GpuJob, axis: usize, weights: &Weights, floats: bool) -> Result<AxisTable> {
    let (start, len) = (job.area[axis].start as usize, job.size()[axis]);
    let mut by_tap: Vec<i32> = memory::zeroed(weights.stride * len)?;
    for output in 0..len {
        for (slot, &weight) in by_tap[output..].iter_mut().step_by(len).zip(weights.of(start + output).1) {
            *slot = if floats { weight.to_bits() as i32 } else { weight as i32 };
        }
    }
    Ok(AxisTable { taps: job.table(&weights.taps[start..start + len])?, weights: job.table(&by_tap)? })
}
