//! Runs passes: all on the GPU with one upload and one download where they fit, else one by one in tiles.

use super::arguments::{Source, Views};
use super::kernels::Launch;
use super::lane::Lane;
use super::{Gpu, GpuJob, Settings, Surface, tiles};
use crate::device::Timings;
use crate::error::{Error, Result};
use crate::image::{Depth, Raster};
use crate::pass::{Pass, Rect};
use crate::sampling::Side;
use cudarc::driver::sys;
use std::borrow::Cow;
use std::time::{Duration, Instant};

/// One pass, the part of its input that is on the GPU, and the part of its output to compute.
struct Stage<'a> {
    pass: &'a Pass,
    window: Rect,
    area: Rect,
}

fn whole_stages(passes: &[Pass]) -> Vec<Stage<'_>> {
    let window = |pass: &Pass| pass.frame.input.layout.size().map(|len| 0..len);
    passes.iter().map(|pass| Stage { pass, window: window(pass), area: pass.frame.whole_output() }).collect()
}

/// Stages with all their memory and tables in place.
struct Prepared {
    input: Surface,
    output: Surface,
    launches: Vec<Launch>,
}

pub(super) struct Runner<'a> {
    pub gpu: &'a Gpu,
    pub lane: &'a mut Lane,
    pub settings: Settings,
    pub timings: Timings,
}

impl Runner<'_> {
    pub fn run(mut self, passes: &[Pass], source: &Raster) -> Result<(Raster, Timings)> {
        let Some(last) = passes.last() else {
            return Ok((source.try_clone()?, self.timings));
        };
        if passes.len() > 1 && passes.iter().all(|pass| self.fits_textures(pass)) {
            let mut output = Raster::zeroed(last.frame.output.layout)?;
            if self.try_stages(&whole_stages(passes), source, &mut output)?.is_ok() {
                return Ok((output, self.timings));
            }
        }
        let mut current = Cow::Borrowed(source);
        for pass in passes {
            current = Cow::Owned(self.run_in_tiles(pass, &current)?);
        }
        Ok((current.into_owned(), self.timings))
    }

    fn fits_textures(&self, pass: &Pass) -> bool {
        let sides = [pass.frame.input, pass.frame.output].map(|format| format.layout.size());
        sides.as_flattened().iter().all(|&side| side as usize <= self.settings.max_side)
    }

    fn run_in_tiles(&mut self, pass: &Pass, source: &Raster) -> Result<Raster> {
        let mut output = Raster::zeroed(pass.frame.output.layout)?;
        let mut areas = vec![pass.frame.whole_output()];
        let mut too_many_pixels = usize::MAX;
        while let Some(area) = areas.pop() {
            let window = tiles::window(pass, &area);
            let pixels = tiles::pixels(&window) + tiles::pixels(&area);
            let smaller = tiles::split_for_textures(pass, &area, self.settings.max_side)
                .or_else(|| if pixels >= too_many_pixels { tiles::split_for_memory(pass, &area) } else { None });
            if let Some([first, second]) = smaller {
                areas.extend([second, first]);
            } else if let Err(shortage) =
                self.try_stages(&[Stage { pass, window, area: area.clone() }], source, &mut output)?
            {
                too_many_pixels = too_many_pixels.min(pixels);
                areas.extend(tiles::split_for_memory(pass, &area).ok_or(shortage)?);
            }
        }
        Ok(output)
    }

    /// The inner error is a want of memory, after which a smaller job may succeed.
    fn try_stages(&mut self, stages: &[Stage], source: &Raster, output: &mut Raster) -> Result<Result<(), Error>> {
        let started = Instant::now();
        let mut prepared = self.prepare(stages);
        // Buffers that earlier jobs left may be what stands in the way.
        if prepared.is_err() && self.lane.ran_short && self.lane.make_room()? {
            prepared = self.prepare(stages);
        }
        let prepared = match prepared {
            Err(shortage) if self.lane.ran_short => return Ok(Err(shortage)),
            other => other?,
        };
        let lane = &mut *self.lane;
        lane.staging.upload(&lane.stream, source, &stages[0].window, &prepared.input)?;
        lane.enqueue(&prepared.launches)?;
        let kernels = lane.elapsed()?;
        let computed = Instant::now();
        lane.staging.download(&lane.stream, &prepared.output, &stages[stages.len() - 1].area, output)?;
        self.timings.upload += (computed - started).saturating_sub(kernels);
        self.timings.kernels += kernels;
        self.timings.download += computed.elapsed();
        Ok(Ok(()))
    }

    fn prepare(&mut self, stages: &[Stage]) -> Result<Prepared> {
        self.lane.begin(self.settings.memory, self.settings.junk)?;
        let input = |Stage { pass, window, .. }: &Stage| {
            self.gpu.surface(pass.frame.input.layout, window, pass.kernel.spare_chunks(&pass.frame))
        };
        let last = &stages[stages.len() - 1];
        let mut surfaces: Vec<Surface> = stages.iter().map(input).collect();
        surfaces.push(self.gpu.surface(last.pass.frame.output.layout, &last.area, 0));
        // Passes write to two buffers in turn.
        for parity in 0..2 {
            let address =
                self.lane.reserve(surfaces.iter().skip(parity).step_by(2).map(Surface::bytes).max().unwrap_or(0))?;
            surfaces.iter_mut().skip(parity).step_by(2).for_each(|surface| surface.address = address);
        }
        let mut launches = Vec::new();
        for (Stage { pass, window, area }, pair) in stages.iter().zip(surfaces.windows(2)) {
            let source =
                Source::new(&pass.frame, &pair[0], window, self.views(pair[0])?, self.linear_levels(pass.frame.input)?);
            let (window, area, lane) = (window.clone(), area.clone(), &mut *self.lane);
            let mut job = GpuJob {
                frame: pass.frame,
                window,
                area,
                target: pair[1],
                source,
                gpu: self.gpu,
                lane,
                launches: &mut launches,
            };
            pass.kernel.cuda(&mut job)?;
        }
        Ok(Prepared { input: surfaces[0], output: surfaces[stages.len()], launches })
    }

    /// Bytes in linear light are looked up rather than worked out. Other formats have no table.
    fn linear_levels(&mut self, format: Side) -> Result<u64> {
        if !format.coding.linear || format.layout.depth != Depth::U8 {
            return Ok(0);
        }
        let levels: [f32; 256] = std::array::from_fn(|level| format.linearize(level as f32));
        self.lane.table(bytemuck::bytes_of(&levels))
    }

    fn views(&mut self, surface: Surface) -> Result<Views> {
        if surface.width.max(surface.height) > self.settings.max_side {
            return Ok(Views::default());
        }
        Ok(Views {
            texels: self.lane.texture(surface, false)?,
            chunks: self.lane.texture(surface.as_chunks(), false)?,
            filtered: if self.settings.hardware_filter { self.lane.texture(surface, true)? } else { 0 },
        })
    }

    /// The time on the GPU of each of `repeats` runs of the kernels, and of as many copies of the larger image.
    pub fn time(mut self, passes: &[Pass], source: &Raster, repeats: usize) -> Result<[Vec<Duration>; 2]> {
        if passes.is_empty() || !passes.iter().all(|pass| self.fits_textures(pass)) {
            return Err(Error::Limit(format!(
                "kernels are timed on images of up to {} pixels a side",
                self.settings.max_side
            )));
        }
        let stages = whole_stages(passes);
        let prepared = self.prepare(&stages)?;
        let bytes = source.layout().bytes().max(passes[passes.len() - 1].frame.output.layout.bytes()) as usize;
        let (from, to) = (self.lane.reserve(bytes)?, self.lane.reserve(bytes)?);
        let lane = &mut *self.lane;
        let mut times = [Vec::new(), Vec::new()];
        for _ in 0..repeats {
            // A chain of passes overwrites its input.
            if times[0].is_empty() || passes.len() > 1 {
                lane.staging.upload(&lane.stream, source, &stages[0].window, &prepared.input)?;
            }
            // SAFETY: both buffers have `bytes` bytes.
            let copy = || unsafe {
                super::driver::check("cuMemcpyDtoD", sys::cuMemcpyDtoDAsync_v2(to, from, bytes, lane.stream.raw as _))
            };
            // The first copy keeps the GPU busy while the host queues what is timed, and empties the cache.
            copy()?;
            lane.enqueue(&prepared.launches)?;
            times[0].push(lane.elapsed()?);
            copy()?;
            lane.timers[0].record(&lane.stream)?;
            copy()?;
            lane.timers[1].record(&lane.stream)?;
            times[1].push(lane.elapsed()?);
        }
        Ok(times)
    }
}
