//! Joins the launches of many images. A launch gets a table with a task for each, and a layer of its grid for each.

use super::arguments::{LaunchHeader, Placement, Views};
use super::kernels::KernelName;
use super::{DevicePtr, GpuJob, Lane, Surface};
use crate::error::Result;
use crate::image::Depth;
use crate::sampling::{Frame, Rect, Side};
use std::collections::HashMap;
use std::collections::hash_map::Entry;

/// What the images of a batch agree on.
#[derive(PartialEq, Eq, Hash)]
struct BatchKey {
    turn: usize,
    kernel: KernelName,
    threads: usize,
    /// Every layer of a grid is as large as the largest, so sizes within a quarter of each other go together.
    size_class: [u32; 2],
    arguments: Vec<u8>,
}

#[derive(Clone)]
struct BatchLaunch {
    /// How many launches each of its images has before this one.
    turn: usize,
    function: u64,
    alone: bool,
    blocks: [usize; 3],
    threads: usize,
    arguments: Vec<u8>,
}

/// A pass's launches, ready for any image of its plan.
pub(crate) struct PassRecipe {
    /// For each launch: its batch, and its task without addresses.
    tasks: Vec<(usize, Placement, Vec<u8>)>,
    has_textures: bool,
    filters: bool,
    pub scratch_bytes: usize,
}

impl PassRecipe {
    pub fn launches(&self) -> usize {
        self.tasks.len()
    }
}

#[derive(Default)]
pub(crate) struct Batches {
    indices: HashMap<BatchKey, usize>,
    /// Each with its table of tasks.
    batches: Vec<(BatchLaunch, Vec<u8>)>,
    /// By maxval.
    linear_levels: HashMap<u16, DevicePtr<f32>>,
}

impl Batches {
    /// Has `record` describe a pass from a window to an area, and uploads its tables. `turn` counts the launches
    /// of the passes before it.
    pub fn recipe(
        &mut self,
        lane: &mut Lane,
        frame: Frame,
        window_and_area: [Rect; 2],
        turn: usize,
        record: impl FnOnce(&mut GpuJob) -> Result<()>,
    ) -> Result<PassRecipe> {
        let linear_levels = self.linear_levels(lane, frame.input)?;
        let mut job = GpuJob::new(frame, window_and_area, lane.settings, Some(lane));
        job.linear_levels = linear_levels;
        record(&mut job)?;
        let (has_textures, GpuJob { launches, filters, scratch_bytes, .. }) = (job.has_textures(), job);
        let mut tasks = Vec::with_capacity(launches.len());
        for (turn, launch) in (turn..).zip(launches) {
            let (kernel, threads, arguments) = (launch.kernel, launch.threads, launch.arguments);
            let size_class =
                launch.placement.blocks.map(|count| count.next_multiple_of((count.next_power_of_two() / 8).max(1)));
            let index = match self.indices.entry(BatchKey { turn, kernel, threads, size_class, arguments }) {
                Entry::Occupied(known) => *known.get(),
                Entry::Vacant(new) => {
                    let (function, arguments) = (lane.function(kernel)?, new.key().arguments.clone());
                    self.batches.push((
                        BatchLaunch { turn, function, alone: kernel.alone, blocks: [0; 3], threads, arguments },
                        Vec::new(),
                    ));
                    *new.insert(self.batches.len() - 1)
                }
            };
            tasks.push((index, launch.placement, launch.own));
        }
        Ok(PassRecipe { tasks, has_textures, filters, scratch_bytes })
    }

    /// Bytes in linear light are looked up rather than worked out. Other formats have no table.
    fn linear_levels(&mut self, lane: &mut Lane, format: Side) -> Result<DevicePtr<f32>> {
        if !format.coding.linear || format.layout.depth != Depth::U8 {
            return Ok(DevicePtr::NULL);
        }
        Ok(match self.linear_levels.entry(format.layout.maxval) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => {
                *new.insert(lane.table(&std::array::from_fn::<_, 256, _>(|level| format.linearize(level as f32)))?)
            }
        })
    }

    /// Adds one image's pass. At most 65,535 images may be added between two calls of [`Self::upload`].
    pub fn add(
        &mut self,
        lane: &mut Lane,
        recipe: &PassRecipe,
        [source, target]: [&Surface; 2],
        scratch: DevicePtr<u8>,
    ) -> Result<()> {
        let (views, first_row) =
            if recipe.has_textures { lane.views(source, recipe.filters)? } else { (Views::default(), 0) };
        for (index, placement, own) in &recipe.tasks {
            let (target, target_pitch) = match placement.target_pitch {
                0 => (target.data.add(placement.target.0 as usize), target.pitch as i32),
                pitch => (scratch, pitch),
            };
            let (source, source_pitch, first_row) = (source.data, source.pitch as i32, first_row as f32);
            let placement =
                Placement { source, source_pitch, target, target_pitch, first_row, views, scratch, ..*placement };
            let (BatchLaunch { blocks, .. }, tasks) = &mut self.batches[*index];
            let [columns, rows] = [0, 1].map(|axis| blocks[axis].max(placement.blocks[axis] as usize));
            *blocks = [columns, rows, blocks[2] + 1];
            tasks.extend_from_slice(bytemuck::bytes_of(&placement));
            tasks.extend_from_slice(own);
        }
        Ok(())
    }

    /// Uploads the tasks added since the last call, and gives their launches.
    pub fn upload(&mut self, lane: &mut Lane) -> Result<ReadyLaunches> {
        let mut ready = Vec::new();
        for (batch, tasks) in self.batches.iter_mut().filter(|(_, tasks)| !tasks.is_empty()) {
            let mut launch = batch.clone();
            if batch.alone {
                assert_eq!(batch.blocks[2], 1, "the launch was recorded for one image");
                launch.arguments[batch.arguments.len() - tasks.len()..].copy_from_slice(tasks);
            } else {
                let (table, field) = (lane.table(tasks)?, std::mem::offset_of!(LaunchHeader, tasks));
                launch.arguments[field..][..size_of_val(&table)].copy_from_slice(bytemuck::bytes_of(&table));
            }
            ready.push(launch);
            batch.blocks = [0; 3];
            tasks.clear();
        }
        ready.sort_by_key(|launch| launch.turn);
        Ok(ReadyLaunches(ready))
    }
}

/// Launches whose memory and tables are all in place.
pub(crate) struct ReadyLaunches(Vec<BatchLaunch>);

impl ReadyLaunches {
    pub fn queue(&self, lane: &mut Lane) -> Result<()> {
        self.0.iter().try_for_each(|launch| {
            lane.launch_function(launch.function, launch.blocks, launch.threads, &launch.arguments)
        })
    }
}
