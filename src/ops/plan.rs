//! A job worked out once on the host, so that every device gets the same tables.

use super::{Lowering, Operation, Step};
use crate::error::Result;
use crate::format::{Decoder, Format, capacity};
use crate::graph::{Graph, gpu};
use crate::image::metadata::bands::Bands;
use crate::image::metadata::{Change, Metadata};
use crate::image::{Image, Layout, Outline, Palette, Raster};
use crate::pass::Pass;
use std::sync::OnceLock;

/// All that a plan depends on, of the image that it starts from.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Subject {
    /// As stored: before orientation, and of the indices if there is a palette.
    pub layout: Layout,
    pub palette: Option<Palette>,
    pub bands: Option<Bands>,
    /// The EXIF orientation to apply.
    pub orientation: u8,
    /// The stored size in the file, if the image is decoded at a fraction of it.
    pub unreduced: Option<[i64; 2]>,
}

impl Subject {
    pub fn of(image: &Image) -> Self {
        let (layout, palette) = (image.stored.layout(), image.palette.clone());
        Self { layout, palette, bands: image.metadata.bands, orientation: 1, unreduced: None }
    }

    pub fn of_file(decoder: &Decoder) -> Self {
        let header = &decoder.header;
        let (layout, palette, bands) = (header.layout, header.palette.clone(), header.metadata.bands);
        Self { layout, palette, bands, orientation: decoder.orientation, unreduced: None }
    }

    fn upright(&self, [width, height]: [i64; 2]) -> [i64; 2] {
        if self.orientation >= 5 { [height, width] } else { [width, height] }
    }

    /// The most, of 8, 4 and 2, that decoding may shrink the image by, and leave it twice what `steps` scale it to.
    pub fn reduction_for(&self, steps: &[Step]) -> usize {
        let Some(Step { operation: Operation::Scale(scale), like, .. }) = steps.first() else { return 1 };
        let size = self.upright(self.layout.size());
        let scaled = scale.scaled_size(size, *like);
        let leaves_enough = |by: &usize| [0, 1].iter().all(|&axis| size[axis] / *by as i64 >= 2 * scaled[axis]);
        [8, 4, 2].into_iter().find(leaves_enough).unwrap_or(1)
    }
}

/// The passes that turn a subject upright, carry out some steps, and fit the result to a format.
#[derive(Debug)]
pub struct Plan {
    pub(crate) passes: Vec<Pass>,
    /// Of the raster that the first pass reads.
    input: Layout,
    /// How many passes make the result. The others fit it to the format.
    result_passes: usize,
    /// The result's. With one, the passes move indices.
    pub(crate) palette: Option<Palette>,
    /// Whether the format keeps that palette, and any bands of data.
    writes_palette: bool,
    writes_bands: bool,
    /// What the job does to an image's metadata.
    pub(crate) change: Change,
    /// What the user should know about the result.
    pub warnings: Vec<String>,
    device_bytes: OnceLock<u64>,
}

impl Plan {
    /// Plans `steps` for `image`, refusing any result of more than `max_pixels`.
    pub fn new(steps: &[Step], image: &Image, max_pixels: u64) -> Result<Self> {
        Self::for_subject(&Subject::of(image), steps, None, max_pixels)
    }

    /// Plans `steps` for plain images of `layout`.
    pub(crate) fn for_layout(steps: &[Step], layout: Layout, max_pixels: u64) -> Result<Self> {
        Self::for_subject(
            &Subject { layout, palette: None, bands: None, orientation: 1, unreduced: None },
            steps,
            None,
            max_pixels,
        )
    }

    pub(crate) fn for_subject(
        subject: &Subject,
        steps: &[Step],
        format: Option<Format>,
        max_pixels: u64,
    ) -> Result<Self> {
        steps.iter().try_for_each(Step::check)?;
        let lower = |in_colors: bool| {
            let mut lowering = Lowering::new(subject.layout, subject.palette.clone(), max_pixels);
            (lowering.bands, lowering.unreduced) = (subject.bands, subject.unreduced.map(|size| subject.upright(size)));
            lowering.orient(subject.orientation)?;
            if in_colors {
                lowering.look_up();
            }
            steps.iter().try_for_each(|step| step.lower(&mut lowering)).map(|()| lowering)
        };
        let mut lowering = lower(false)?;
        if lowering.needs_colors {
            let mut warnings = std::mem::replace(&mut lowering, lower(true)?).warnings;
            warnings.retain(|warning| !lowering.warnings.contains(warning));
            lowering.warnings.extend(warnings);
        }
        let (result_passes, palette) = (lowering.passes.len(), lowering.palette.clone());
        format.into_iter().for_each(|format| fit(&mut lowering, format));
        let Lowering { passes, change, warnings, palette: written, bands, .. } = lowering;
        Ok(Self {
            passes,
            input: subject.layout,
            result_passes,
            palette,
            writes_palette: written.is_some(),
            writes_bands: bands.is_some(),
            change,
            warnings,
            device_bytes: OnceLock::new(),
        })
    }

    /// All passes.
    pub(crate) fn graph(&self) -> Graph<'_> {
        Graph { input: self.input, passes: &self.passes }
    }

    /// The passes that make the result, and those that fit it to the format.
    pub(crate) fn work_and_fit(&self) -> (Graph<'_>, Graph<'_>) {
        self.graph().split_at(self.result_passes)
    }

    /// The most memory that the passes take on a GPU, beside their input. A fault in counting shows when they run.
    pub(crate) fn device_bytes(&self) -> u64 {
        *self.device_bytes.get_or_init(|| gpu::device_bytes(&self.passes).unwrap_or(0))
    }

    /// The layout of the result's pixels.
    pub fn output(&self) -> Layout {
        let stored = self.work_and_fit().0.output();
        self.palette.as_ref().map_or(stored, |palette| palette.expanded(stored))
    }

    /// The result, given its source's metadata and the output of the passes that make it.
    pub(crate) fn result(&self, source: &Metadata, stored: Raster) -> Image {
        Image { stored, palette: self.palette.clone(), metadata: source.after(self.change) }
    }

    /// What the format's writer is told of the last pass's output.
    pub(crate) fn outline(&self, source: &Metadata, strip: bool) -> Outline {
        let (layout, palette) = (self.graph().output(), self.palette.clone().filter(|_| self.writes_palette));
        let colors = palette.as_ref().map_or(layout, |palette| palette.expanded(layout));
        let bands = source.bands.filter(|_| self.writes_bands);
        let metadata = if strip { Metadata::default() } else { source.after(self.change) };
        Outline { layout, palette, metadata: Metadata { bands, ..metadata }.fitted_to(colors) }
    }
}

/// Appends the passes that give the image a layout that `format` holds.
fn fit(lowering: &mut Lowering, format: Format) {
    if lowering.palette.is_some() && format.holds_palette() {
        return;
    }
    lowering.look_up();
    let dropped = lowering.bands.filter(|_| !capacity::keeps_bands(format));
    let from = dropped.map_or(lowering.layout, |bands| Layout { channels: bands.colors, ..lowering.layout });
    let to = capacity::nearest_layout(from, format);
    lowering.warnings.extend(dropped.map(|_| format!("{format} cannot hold extra bands of data: left out")));
    lowering.warnings.extend(capacity::warning(from, to, format));
    if dropped.is_some() { lowering.drop_bands(to) } else { lowering.convert(to, false) }
}
