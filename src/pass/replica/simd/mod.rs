mod opencv;
#[cfg(target_arch = "x86_64")]
mod opencv_avx;
mod pillow;
#[cfg(target_arch = "x86_64")]
mod pillow_avx;

use super::Replica;
use crate::backend::cpu::CpuJob;
use crate::error::Result;

pub(super) fn run(replica: &Replica, job: &CpuJob, output: &mut [u8]) -> Result<()> {
    match replica {
        Replica::Pillow(filter) => pillow::run(filter, job, output),
        Replica::Opencv(axes) => opencv::run(axes, job, output),
    }
}
