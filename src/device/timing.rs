//! Times a plan's passes alone, beside a plain copy, for `bench`.

use super::{Device, Processor};
use crate::backend::cpu;
use crate::error::{Error, Result};
use crate::graph::{Host, gpu};
use crate::image::Image;
use crate::image::random::Random;
use crate::image::{Layout, Raster};
use crate::memory;
use crate::ops::Step;
use crate::ops::plan::Plan;
use rayon::prelude::*;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::time::{Duration, Instant};

/// Medians of repeated runs, into memory that is already there.
#[derive(Clone, Copy, Debug)]
pub struct KernelTimes {
    /// The passes. On a GPU, between CUDA events.
    pub kernels: Duration,
    /// A copy, on the same device, of as many bytes as the larger of input and output.
    pub copy: Duration,
}

/// The middle one of `times`, which is not empty.
pub fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

/// Seeded noise.
pub fn noise(layout: Layout) -> Result<Raster> {
    let mut raster = Raster::zeroed(layout)?;
    let rows = raster.bytes_mut().par_chunks_mut(layout.row_bytes()).enumerate();
    rows.for_each(|(y, row)| {
        row.copy_from_slice(Random(y as u64).raster(layout.resized(layout.width, 1), false).bytes())
    });
    Ok(raster)
}

/// Runs `plan` on `image` `repeats` times, which is at least once.
pub fn time_kernels(device: &Device, plan: &Plan, image: &Image, repeats: usize) -> Result<KernelTimes> {
    let source = &image.stored;
    let repeat = |work: &mut dyn FnMut() -> Result<()>| {
        work()?;
        (0..repeats)
            .map(|_| (Instant::now(), work()))
            .map(|(started, result)| result.map(|()| started.elapsed()))
            .collect::<Result<Vec<_>>>()
    };
    let kernels = match &device.0 {
        Processor::Gpu(gpu) => {
            let [kernels, copy] = gpu::time(gpu, &plan.passes, source, repeats)?.map(median);
            return Ok(KernelTimes { kernels, copy });
        }
        Processor::Host(Host::Reference) => repeat(&mut || device.run(plan, image).map(drop))?,
        Processor::Host(Host::Simd(level)) => {
            let mut outputs =
                plan.passes.iter().map(|pass| Raster::zeroed(pass.frame.output.layout)).collect::<Result<Vec<_>>>()?;
            repeat(&mut || {
                let mut input = cpu::Rows::from(source);
                for (pass, output) in plan.passes.iter().zip(&mut outputs) {
                    pass.run_rows(*level, input, pass.frame.whole_output()[1].clone(), true, output.bytes_mut())?;
                    input = cpu::Rows::from(&*output);
                }
                Ok(())
            })?
        }
    };
    let bytes = source.layout().bytes().max(plan.output().bytes()) as usize;
    let (mut from, mut to): (Vec<u8>, Vec<u8>) = (memory::zeroed(bytes)?, memory::zeroed(bytes)?);
    from.fill(1);
    let copy = repeat(&mut || {
        to.par_chunks_mut(1 << 20).zip(from.par_chunks(1 << 20)).for_each(|(to, from)| to.copy_from_slice(from));
        Ok(())
    })?;
    Ok(KernelTimes { kernels: median(kernels), copy: median(copy) })
}

/// How long a step takes on images that are already on a GPU, by the host's clock.
#[derive(Clone, Copy, Debug)]
pub struct GroupTimes {
    /// The whole of the first run, which also allocates memory and makes textures.
    pub first: Duration,
    /// The median time that the host takes to upload tables and queue launches. The GPU works meanwhile.
    pub host: Duration,
    /// The median time from the host's start until the GPU has finished.
    pub total: Duration,
}

/// Runs `step` on noise of each of `layouts` together, `repeats` times after a first. Planning is not timed.
pub fn time_group(device: &Device, step: &Step, layouts: &[Layout], repeats: usize) -> Result<GroupTimes> {
    let gpu =
        device.as_gpu().ok_or_else(|| Error::option("--group", "only a GPU works on groups: use --device gpu"))?;
    let mut plans = HashMap::new();
    for &layout in layouts {
        if let Entry::Vacant(new) = plans.entry(layout) {
            layout.check(u64::MAX)?;
            new.insert(Plan::for_layout(std::slice::from_ref(step), layout, u64::MAX)?);
        }
    }
    let passes: Vec<_> = layouts.iter().map(|layout| &plans[layout].passes[..]).collect();
    let times = gpu::time_group(gpu, &passes, &noise(layouts[0].resized(1024, 1024))?, 1 + repeats)?;
    let [host, total] = [0, 1].map(|part| median(times[1..].iter().map(|run| run[part]).collect()));
    Ok(GroupTimes { first: times[0][1], host, total })
}
