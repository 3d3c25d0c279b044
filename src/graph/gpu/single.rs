//! Runs one image from the host: with one upload and one download where it fits, else pass by pass in tiles.

use super::group::{GpuChain, PassPart, fits_whole};
use super::{Timings, tiles};
use crate::backend::cuda::{Batches, Gpu, GpuSettings, Lane, ReadyLaunches, Surface};
use crate::error::{Error, Result};
use crate::image::Raster;
use crate::pass::Pass;
use std::borrow::Cow;
use std::time::{Duration, Instant};

pub(crate) fn run(gpu: &Gpu, passes: &[Pass], source: &Raster, settings: GpuSettings) -> Result<(Raster, Timings)> {
    let Some(last) = passes.last() else {
        return Ok((source.try_clone()?, Timings::default()));
    };
    let mut lane = gpu.lane_with(settings)?;
    let mut runner = TileRunner { lane: &mut lane, timings: Timings::default() };
    if passes.len() > 1 && fits_whole(passes, &settings) {
        let mut output = Raster::zeroed(last.frame.output.layout)?;
        if runner.try_parts(&PassPart::whole(passes), source, &mut output)?.is_ok() {
            return Ok((output, runner.timings));
        }
    }
    let mut current = Cow::Borrowed(source);
    for pass in passes {
        current = Cow::Owned(runner.run_in_tiles(pass, &current)?);
    }
    Ok((current.into_owned(), runner.timings))
}

struct TileRunner<'a> {
    lane: &'a mut Lane,
    timings: Timings,
}

impl TileRunner<'_> {
    fn run_in_tiles(&mut self, pass: &Pass, source: &Raster) -> Result<Raster> {
        let mut output = Raster::zeroed(pass.frame.output.layout)?;
        let mut areas = vec![pass.frame.whole_output()];
        let mut too_many_pixels = usize::MAX;
        while let Some(area) = areas.pop() {
            let window = tiles::window(pass, &area);
            let pixels = tiles::pixels(&window) + tiles::pixels(&area);
            let smaller = tiles::split_for_textures(pass, &area, self.lane.settings().max_side)
                .or_else(|| if pixels >= too_many_pixels { tiles::split_for_memory(pass, &area) } else { None });
            if let Some([first, second]) = smaller {
                areas.extend([second, first]);
            } else if let Err(shortage) =
                self.try_parts(&[PassPart { pass, window, area: area.clone() }], source, &mut output)?
            {
                too_many_pixels = too_many_pixels.min(pixels);
                areas.extend(tiles::split_for_memory(pass, &area).ok_or(shortage)?);
            }
        }
        Ok(output)
    }

    /// The inner error is a want of memory, after which a smaller job may succeed.
    fn try_parts(&mut self, parts: &[PassPart], source: &Raster, output: &mut Raster) -> Result<Result<(), Error>> {
        let (started, lane) = (Instant::now(), &mut *self.lane);
        let mut prepared = prepare(lane, parts);
        // How earlier jobs left the lane's memory divided may be what stands in the way.
        if prepared.is_err() && lane.ran_short() {
            prepared = prepare(lane, parts);
        }
        let ([input, result], launches) = match prepared {
            Err(shortage) if lane.ran_short() => return Ok(Err(shortage)),
            other => other?,
        };
        lane.upload_window(source, &parts[0].window, &input)?;
        let kernels = timed(lane, |lane| launches.queue(lane))?;
        let computed = Instant::now();
        lane.download_area(&result, &parts[parts.len() - 1].area, output)?;
        self.timings.upload += (computed - started).saturating_sub(kernels);
        self.timings.kernels += kernels;
        self.timings.download += computed.elapsed();
        Ok(Ok(()))
    }
}

/// Empties the lane, and gets all memory in hand before any pixel is copied. Gives the input and the output.
pub(super) fn prepare(lane: &mut Lane, parts: &[PassPart]) -> Result<([Surface; 2], ReadyLaunches)> {
    lane.reset()?;
    let (input, output) = (lane.surface(parts[0].layouts()[0])?, lane.surface(parts[parts.len() - 1].layouts()[1])?);
    let mut batches = Batches::default();
    GpuChain::new(lane, &mut batches, parts, 1)?.add(lane, &mut batches, &input, &output)?;
    Ok(([input, output], batches.upload(lane)?))
}

/// Waits for what `queue` queues, and gives its time on the GPU.
pub(super) fn timed(lane: &mut Lane, queue: impl FnOnce(&mut Lane) -> Result<()>) -> Result<Duration> {
    lane.start_timer()?;
    queue(lane)?;
    lane.stop_timer()?;
    lane.elapsed()
}
