//! A job worked out once on the host, so that every device gets the same tables.

use crate::backend::cpu::{Level, Rows};
use crate::error::Result;
use crate::image::metadata::Change;
use crate::image::{Image, Palette};
use crate::image::{Layout, Raster};
use crate::ops::{Lowering, Step};
use crate::pass::Pass;
use std::borrow::Cow;
use std::ops::Range;

/// Refuses steps whose options make no sense for any image.
pub fn check_steps(steps: &[Step]) -> Result<()> {
    steps.iter().try_for_each(Step::check)
}

/// The passes that carry out some steps on images of one layout and palette.
#[derive(Debug)]
pub struct Plan {
    pub(crate) passes: Vec<Pass>,
    /// Of the raster that the first pass reads.
    input: Layout,
    /// Of the raster that the last pass writes.
    output: Layout,
    /// The output's. With one, the passes move indices.
    palette: Option<Palette>,
    /// Whether the input's palette had a say.
    is_for_palette: bool,
    change: Change,
    warnings: Vec<String>,
}

impl Plan {
    /// Plans `steps` for `image`, refusing any result of more than `max_pixels`.
    pub fn new(steps: &[Step], image: &Image, max_pixels: u64) -> Result<Self> {
        let mut warnings = Vec::new();
        if image.palette.is_some() {
            let lowering = Self::lower(steps, image.stored.layout(), image.palette.clone(), max_pixels)?;
            if !lowering.needs_colors {
                return Ok(Self::from_lowering(image.stored.layout(), lowering));
            }
            warnings = lowering.warnings;
        }
        let mut plan = Self::for_layout(steps, image.layout(), max_pixels)?;
        warnings.retain(|warning| !plan.warnings.contains(warning));
        plan.warnings.extend(warnings);
        plan.is_for_palette = image.palette.is_some();
        Ok(plan)
    }

    /// Plans `steps` for images of `layout` that have no palette.
    pub fn for_layout(steps: &[Step], layout: Layout, max_pixels: u64) -> Result<Self> {
        Ok(Self::from_lowering(layout, Self::lower(steps, layout, None, max_pixels)?))
    }

    fn lower(steps: &[Step], layout: Layout, palette: Option<Palette>, max_pixels: u64) -> Result<Lowering> {
        check_steps(steps)?;
        let mut lowering = Lowering::new(layout, palette, max_pixels);
        steps.iter().try_for_each(|step| step.lower(&mut lowering))?;
        Ok(lowering)
    }

    fn from_lowering(input: Layout, lowering: Lowering) -> Self {
        let Lowering { passes, layout, palette, change, warnings, .. } = lowering;
        Self { passes, input, output: layout, is_for_palette: palette.is_some(), palette, change, warnings }
    }

    /// Whether planning the same steps for `image` would give this plan.
    pub fn also_serves(&self, image: &Image) -> bool {
        !self.is_for_palette && image.palette.is_none() && image.layout() == self.input
    }

    /// The layout of the result's pixels.
    pub fn output(&self) -> Layout {
        self.palette.as_ref().map_or(self.output, |palette| palette.expanded(self.output))
    }

    /// What the user should know about the result.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The most host memory that pixels take during a run, the input's included.
    pub fn peak_bytes(&self) -> u64 {
        let outputs: Vec<u64> = self.passes.iter().map(|pass| pass.frame.output.layout.bytes()).collect();
        let alive_together = outputs.windows(2).map(|pair| pair[0] + pair[1]).max();
        self.input.bytes() + alive_together.unwrap_or(self.output.bytes())
    }

    /// Roughly how long the passes take on one core.
    pub fn cpu_seconds(&self) -> f64 {
        let nanoseconds = |Pass { frame, kernel }: &Pass| {
            let samples = |layout: Layout| layout.pixels() as f64 * layout.channels as f64;
            let coded = [frame.input, frame.output].into_iter().filter(|format| format.coding.linear);
            kernel.cost(frame) * samples(frame.output.layout) + coded.map(|format| samples(format.layout)).sum::<f64>()
        };
        self.passes.iter().map(nanoseconds).sum::<f64>() * 1e-9
    }

    /// Whether [`Self::source_rows`] and [`Self::run_rows`] apply.
    pub(crate) fn works_in_bands(&self) -> bool {
        self.passes.len() == 1
    }

    /// The source rows that some output `rows` depend on.
    pub(crate) fn source_rows(&self, rows: Range<u32>) -> Range<u32> {
        let rows = self.passes[0].source_rows(rows.start.into()..rows.end.into());
        rows.start as u32..rows.end as u32
    }

    /// Computes `rows` on the CPU: on all cores, or on this thread alone. Both buffers are aligned for their samples.
    pub(crate) fn run_rows(&self, source: Rows, rows: Range<u32>, on_all_cores: bool, output: &mut [u8]) -> Result<()> {
        self.passes[0].run_rows(Level::best(), source, rows.start.into()..rows.end.into(), on_all_cores, output)
    }

    /// The raster that the first pass reads.
    pub(crate) fn source<'a>(&self, image: &'a Image) -> Result<Cow<'a, Raster>> {
        let source = if self.palette.is_some() { Cow::Borrowed(&image.stored) } else { image.pixels()? };
        assert_eq!(source.layout(), self.input, "the plan is for another layout");
        Ok(source)
    }

    /// What the job does to an image's metadata.
    pub(crate) fn change(&self) -> Change {
        self.change
    }

    /// The result of the job on `input`, given the last pass's output.
    pub(crate) fn result(&self, input: &Image, stored: Raster) -> Image {
        Image { stored, palette: self.palette.clone(), metadata: input.metadata.after(self.change()) }
    }
}
