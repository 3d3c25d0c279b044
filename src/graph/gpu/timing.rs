//! Times passes on images that are already on the GPU, for `bench`.

use super::group::{PassPart, fits_whole, queue};
use super::single::{prepare, timed};
use crate::backend::cuda::{Gpu, GpuSettings, Lane, MAX_LANES};
use crate::error::{Error, Result};
use crate::image::Raster;
use crate::pass::Pass;
use std::time::{Duration, Instant};

fn check_timeable(passes: &[Pass], settings: &GpuSettings) -> Result<()> {
    if passes.is_empty() {
        return Err(Error::Limit("the step leaves the image as it is, so there is no kernel to time".into()));
    }
    if !fits_whole(passes, settings) {
        let max_side = settings.max_side;
        return Err(Error::Limit(format!("kernels are timed on images of up to {max_side} pixels a side")));
    }
    Ok(())
}

/// The time on the GPU of each of `repeats` runs of the kernels, and of as many copies of the larger image.
pub(crate) fn time(gpu: &Gpu, passes: &[Pass], source: &Raster, repeats: usize) -> Result<[Vec<Duration>; 2]> {
    check_timeable(passes, &gpu.settings)?;
    let (lane, parts) = (&mut *gpu.lane()?, PassPart::whole(passes));
    let ([input, _], launches) = prepare(lane, &parts)?;
    let bytes = source.layout().bytes().max(passes[passes.len() - 1].frame.output.layout.bytes()) as usize;
    let (from, to) = (lane.reserve::<u8>(bytes)?, lane.reserve(bytes)?);
    lane.upload_window(source, &parts[0].window, &input)?;
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..repeats {
        // The first copy keeps the GPU busy while the host queues what is timed, and empties the cache.
        lane.copy(from, to, bytes)?;
        times[0].push(timed(lane, |lane| launches.queue(lane))?);
        lane.copy(from, to, bytes)?;
        times[1].push(timed(lane, |lane| lane.copy(from, to, bytes))?);
    }
    Ok(times)
}

/// For each of `runs`: how long the host takes to queue each list of passes on an image of its own, and how long it is
/// until the GPU has finished them. The images are filled with the bytes of `filling`.
pub(crate) fn time_group(gpu: &Gpu, plans: &[&[Pass]], filling: &Raster, runs: usize) -> Result<Vec<[Duration; 2]>> {
    let settings = GpuSettings { memory: gpu.settings.memory * MAX_LANES as u64, ..gpu.settings };
    plans.iter().try_for_each(|passes| check_timeable(passes, &settings))?;
    let lane = &mut *gpu.lane_with(settings)?;
    let run = |lane: &mut Lane| {
        lane.reset()?;
        let (bytes, mut images) = (filling.bytes(), Vec::new());
        let from = lane.table(bytes)?;
        for &passes in plans {
            let input = lane.surface(passes[0].frame.input.layout)?;
            let len = input.pitch * input.layout.height as usize;
            for start in (0..len).step_by(bytes.len()) {
                lane.copy(from, input.data.add(start), bytes.len().min(len - start))?;
            }
            images.push((passes, input));
        }
        lane.wait()?;
        let started = Instant::now();
        let mut queued = Duration::ZERO;
        timed(lane, |lane| queue(lane, &images).map(|_| queued = started.elapsed()))?;
        Ok([queued, started.elapsed()])
    };
    // How earlier work left the lane's memory divided may stand in the way of the first try.
    let times = (0..runs)
        .map(|_| run(lane).or_else(|error| if lane.ran_short() { run(lane) } else { Err(error) }))
        .collect::<Result<_>>();
    let too_many = || Error::Limit("so many images do not fit this GPU at once: lower --group".into());
    times.map_err(|error| if lane.ran_short() { too_many() } else { error })
}
