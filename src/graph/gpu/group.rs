//! Queues the passes of many images that are on the GPU, so that they share launches and tables.

use crate::backend::cuda::{Batches, DevicePtr, GpuJob, GpuSettings, Lane, PassRecipe, Surface};
use crate::error::Result;
use crate::image::Layout;
use crate::pass::Pass;
use crate::sampling::{Rect, len};
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ops::RangeInclusive;

/// Images are launched in slices that double within these bounds: the GPU starts soon, and then works while the
/// host prepares more.
const SLICE: RangeInclusive<usize> = 256..=2048;

/// Queues each list of passes on its surface, and gives the surfaces that will hold the results. The inputs are kept.
///
/// Images whose lists are one and the same slice share its tables. Every list must [fit whole](fits_whole). After an
/// error, [`Lane::ran_short`] tells whether fewer images may succeed.
pub(crate) fn queue(lane: &mut Lane, images: &[(&[Pass], Surface)]) -> Result<Vec<Surface>> {
    let mut outputs = Vec::with_capacity(images.len());
    let (mut batches, mut chains) = (Batches::default(), HashMap::new());
    let mut slice = 0..0;
    while slice.end < images.len() {
        slice = slice.end..images.len().min(slice.end + slice.end.clamp(*SLICE.start(), *SLICE.end()));
        // Side by side, so that they can come down in one copy.
        for (passes, input) in &images[slice.clone()] {
            outputs.push(passes.last().map_or(Ok(*input), |last| lane.surface(last.frame.output.layout))?);
        }
        for ((passes, input), output) in images[slice.clone()].iter().zip(&outputs[slice.clone()]) {
            let Some(first) = passes.first() else { continue };
            assert_eq!(input.layout, first.frame.input.layout, "the passes are for another layout");
            let chain = match chains.entry(std::ptr::from_ref(*passes)) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => {
                    assert!(fits_whole(passes, lane.settings()), "the image needs tiles");
                    new.insert(GpuChain::new(lane, &mut batches, &PassPart::whole(passes), images.len())?)
                }
            };
            chain.add(lane, &mut batches, input, output)?;
        }
        batches.upload(lane)?.queue(lane)?;
    }
    Ok(outputs)
}

/// Whether no side of the passes' images is too long for the GPU to take whole.
pub(crate) fn fits_whole(passes: &[Pass], settings: &GpuSettings) -> bool {
    let sides =
        passes.iter().flat_map(|pass| [pass.frame.input, pass.frame.output]).flat_map(|side| side.layout.size());
    sides.max().unwrap_or(0) as usize <= settings.max_side
}

/// The most device memory that [`queue`] takes for one image, besides its input. Work it out once for each plan.
pub(crate) fn device_bytes(passes: &[Pass]) -> Result<u64> {
    let (mut tables, mut scratch) = (0, 0);
    for pass in passes {
        let bytes = GpuJob::count_bytes(pass.frame, |job| pass.kernel.cuda(job))?;
        (tables, scratch) = (tables + bytes[0], scratch.max(bytes[1]));
    }
    let outputs: Vec<_> = passes.iter().map(|pass| pass.frame.output.layout).collect();
    let Some((&last, between)) = outputs.split_last() else { return Ok(0) };
    Ok((tables + scratch + Surface::bytes_for(last) + workspace_bytes(between).iter().sum::<usize>()) as u64)
}

/// The images between passes take two workspaces in turn.
fn workspace_bytes(between: &[Layout]) -> [usize; 2] {
    [0, 1].map(|parity| between.iter().skip(parity).step_by(2).copied().map(Surface::bytes_for).max().unwrap_or(0))
}

/// One pass, the part of its input that is on the GPU, and the part of its output to compute.
pub(super) struct PassPart<'a> {
    pub pass: &'a Pass,
    pub window: Rect,
    pub area: Rect,
}

impl<'a> PassPart<'a> {
    pub fn whole(passes: &'a [Pass]) -> Vec<Self> {
        passes
            .iter()
            .map(|pass| Self { pass, window: pass.frame.whole_input(), area: pass.frame.whole_output() })
            .collect()
    }

    /// Of the surfaces that hold the window and the area.
    pub fn layouts(&self) -> [Layout; 2] {
        [(self.pass.frame.input, &self.window), (self.pass.frame.output, &self.area)]
            .map(|(side, [columns, rows])| side.layout.resized(len(columns) as u32, len(rows) as u32))
    }
}

/// Passes that follow one another, with their tables on the GPU.
pub(super) struct GpuChain {
    recipes: Vec<PassRecipe>,
    /// Of each output but the last.
    between: Vec<Layout>,
    workspace_bytes: [usize; 2],
    scratch_bytes: usize,
}

impl GpuChain {
    /// `parts` is not empty. `images` are on the GPU together.
    pub fn new(lane: &mut Lane, batches: &mut Batches, parts: &[PassPart], images: usize) -> Result<Self> {
        let mut recipes = Vec::with_capacity(parts.len());
        let mut turn = 0;
        for PassPart { pass, window, area } in parts {
            let recipe = batches.recipe(lane, pass.frame, [window.clone(), area.clone()], turn, |job| {
                job.images = images.min(*SLICE.start());
                pass.kernel.cuda(job)
            })?;
            turn += recipe.launches();
            recipes.push(recipe);
        }
        let between: Vec<_> = parts[..parts.len() - 1].iter().map(|part| part.layouts()[1]).collect();
        let scratch_bytes = recipes.iter().map(|recipe| recipe.scratch_bytes).max().unwrap_or(0);
        Ok(Self { recipes, workspace_bytes: workspace_bytes(&between), between, scratch_bytes })
    }

    /// Adds one image to `batches`.
    pub fn add(&self, lane: &mut Lane, batches: &mut Batches, input: &Surface, output: &Surface) -> Result<()> {
        let scratch = if self.scratch_bytes > 0 { lane.reserve(self.scratch_bytes)? } else { DevicePtr::NULL };
        let sizes = self.workspace_bytes.iter().filter(|&&bytes| bytes > 0);
        let workspaces = sizes.map(|&bytes| lane.workspace(bytes)).collect::<Result<Vec<_>>>()?;
        let mut source = *input;
        for (index, recipe) in self.recipes.iter().enumerate() {
            let target = self.between.get(index).map_or(*output, |&layout| workspaces[index % 2].surface(layout));
            batches.add(lane, recipe, [&source, &target], scratch)?;
            source = target;
        }
        Ok(())
    }
}
