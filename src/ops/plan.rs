//! A job worked out once on the host, so that every device gets the same tables.

use super::{Color, Lowering, Operation, Step};
use crate::error::{Error, Result};
use crate::format::{Decoder, EncodeOptions, Format, capacity};
use crate::graph::{Graph, gpu};
use crate::image::metadata::bands::Bands;
use crate::image::metadata::{Change, Metadata, StorageHints};
use crate::image::{Depth, Image, Layout, Outline, Palette, Raster, StoredDepth};
use crate::pass::Pass;
use std::sync::{Arc, OnceLock};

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
    pub profile: Option<Arc<[u8]>>,
    /// Whether the four channels are CMYK, with 0 for no ink.
    pub has_inks: bool,
}

impl From<Layout> for Subject {
    fn from(layout: Layout) -> Self {
        Self { layout, palette: None, bands: None, orientation: 1, unreduced: None, profile: None, has_inks: false }
    }
}

impl Subject {
    pub fn of(image: &Image) -> Self {
        Self::described(image.stored.layout(), &image.palette, &image.metadata)
    }

    pub fn of_file(decoder: &Decoder) -> Self {
        let header = &decoder.header;
        let described = Self::described(header.layout, &header.palette, &header.metadata);
        Self { orientation: decoder.orientation, has_inks: decoder.gives_inks, ..described }
    }

    fn described(layout: Layout, palette: &Option<Palette>, metadata: &Metadata) -> Self {
        Self { palette: palette.clone(), bands: metadata.bands, profile: metadata.icc_profile.clone(), ..layout.into() }
    }

    /// Without what `steps` take no notice of, so that more images share a plan.
    pub fn seen_by(&self, steps: &[Step]) -> Self {
        let orientation = if steps.first().is_some_and(Step::ignores_orientation) { 1 } else { self.orientation };
        let profile = self.profile.clone().filter(|_| steps.iter().any(|step| step.to_srgb));
        Self { orientation, profile, ..self.clone() }
    }

    fn upright(&self, [width, height]: [i64; 2]) -> [i64; 2] {
        if self.orientation >= 5 { [height, width] } else { [width, height] }
    }

    /// The most, of 8, 4 and 2, that decoding may shrink the image by, and leave it twice what `steps` scale it to.
    pub fn reduction_for(&self, steps: &[Step]) -> usize {
        let Some(Step { operation: Operation::Scale(scale), like, .. }) = steps.first() else { return 1 };
        let size = self.seen_by(steps).upright(self.layout.size());
        let scaled = scale.scaled_size(size, *like);
        let leaves_enough = |by: &usize| [0, 1].iter().all(|&axis| size[axis] / *by as i64 >= 2 * scaled[axis]);
        [8, 4, 2].into_iter().find(leaves_enough).unwrap_or(1)
    }
}

/// The passes that turn a subject upright, carry out some steps, and fit the result to a format.
#[derive(Debug)]
pub struct Plan {
    pub(crate) passes: Vec<Pass>,
    /// For each step, how many passes come before its own work.
    pub(super) work_starts: Vec<usize>,
    /// Of the raster that the first pass reads.
    input: Layout,
    /// How many passes make the result. The others fit it to the format.
    result_passes: usize,
    /// The result's. With one, the passes move indices.
    pub(crate) palette: Option<Palette>,
    /// Whether the format keeps that palette, and any bands of data.
    writes_palette: bool,
    writes_bands: bool,
    format: Option<Format>,
    /// How the steps say that the result is stored; `None` if there are no steps.
    stored: Option<Option<StoredDepth>>,
    /// Whether floats pass through with no depth asked for.
    keeps_floats: bool,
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
        Self::for_subject(&layout.into(), steps, None, max_pixels)
    }

    pub(crate) fn for_subject(
        subject: &Subject,
        steps: &[Step],
        format: Option<Format>,
        max_pixels: u64,
    ) -> Result<Self> {
        steps.iter().try_for_each(Step::check)?;
        if steps.iter().rev().skip(1).any(|step| step.stored == Some(StoredDepth::Half)) {
            return Err(Error::option("--depth", "f16 says how the output is stored, so it belongs on the last step"));
        }
        let subject = subject.seen_by(steps);
        let lower = |in_colors: bool| {
            let mut lowering = Lowering::new(subject.layout, subject.palette.clone(), max_pixels);
            (lowering.bands, lowering.unreduced) = (subject.bands, subject.unreduced.map(|size| subject.upright(size)));
            (lowering.profile, lowering.has_inks) = (subject.profile.clone(), subject.has_inks);
            lowering.orient(subject.orientation)?;
            if in_colors {
                lowering.look_up();
            }
            for (index, step) in steps.iter().enumerate() {
                lowering.next_crop = match steps.get(index + 1) {
                    Some(&Step { operation: Operation::Crop(crop), like, .. }) => Some((crop, like)),
                    _ => None,
                };
                step.lower(&mut lowering)?;
            }
            Result::<_>::Ok(lowering)
        };
        let mut lowering = lower(false)?;
        if lowering.needs_colors {
            let mut warnings = std::mem::replace(&mut lowering, lower(true)?).warnings;
            warnings.retain(|warning| !lowering.warnings.contains(warning));
            lowering.warnings.extend(warnings);
        }
        let (result_passes, palette) = (lowering.passes.len(), lowering.palette.clone());
        format.into_iter().for_each(|format| fit(&mut lowering, format, steps.last().and_then(|step| step.background)));
        let stored = steps.last().map(|step| step.stored);
        if let (Some(format), Some(Some(half @ StoredDepth::Half))) = (format, stored) {
            let is_ignored = !capacity::stores(format, half);
            lowering.warn_if_ignored(is_ignored, "--depth f16", &format!("{format} cannot hold half floats"));
        }
        let keeps_floats = lowering.layout.depth == Depth::F32 && steps.iter().all(|step| step.depth.is_none());
        let Lowering { passes, work_starts, change, warnings, palette: written, bands, .. } = lowering;
        Ok(Self {
            passes,
            work_starts,
            input: subject.layout,
            result_passes,
            palette,
            writes_palette: written.is_some(),
            writes_bands: bands.is_some(),
            format,
            stored,
            keeps_floats,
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
        Image { stored, palette: self.palette.clone(), metadata: self.metadata(source) }
    }

    fn metadata(&self, source: &Metadata) -> Metadata {
        let (mut metadata, StorageHints { depth, is_asked_for, .. }) = (source.after(self.change), source.storage);
        // What an earlier job asked for holds until more work is done. Half floats that were read stay so, but not in
        // TIFF, where fewer programs read them.
        let asked = self.stored.unwrap_or(depth.filter(|_| is_asked_for));
        let kept =
            depth.filter(|&depth| depth == StoredDepth::Half && self.keeps_floats && self.format != Some(Format::Tiff));
        metadata.storage.depth =
            asked.or(kept).filter(|&depth| self.format.is_none_or(|format| capacity::stores(format, depth)));
        metadata.storage.is_asked_for = asked.is_some();
        metadata
    }

    /// What the format's writer is told of the last pass's output.
    pub(crate) fn outline(&self, source: &Metadata, options: &EncodeOptions) -> Outline {
        let (layout, palette) = (self.graph().output(), self.palette.clone().filter(|_| self.writes_palette));
        let colors = palette.as_ref().map_or(layout, |palette| palette.expanded(layout));
        let bands = source.bands.filter(|_| self.writes_bands);
        let metadata = Metadata { bands, ..self.metadata(source) };
        let metadata = if options.strip { metadata.stripped(options.keep_icc) } else { metadata };
        Outline { layout, palette, metadata: metadata.fitted_to(colors) }
    }
}

/// Appends the passes that give the image a layout that `format` holds.
fn fit(lowering: &mut Lowering, format: Format, background: Option<Color>) {
    if lowering.palette.is_some() && format.holds_palette() {
        return;
    }
    lowering.look_up();
    let dropped = lowering.bands.filter(|_| !capacity::keeps_bands(format));
    let from = dropped.map_or(lowering.layout, |bands| Layout { channels: bands.colors, ..lowering.layout });
    let mut to = capacity::nearest_layout(from, format);
    if from.has_alpha() && !to.has_alpha() && background.is_some_and(|color| !color.is_grey()) {
        to = capacity::nearest_layout(Layout { channels: 4, ..from }, format);
    }
    let backdrop = if background.is_some() { "--background" } else { "black" };
    lowering.warnings.extend(dropped.map(|_| format!("{format} cannot hold extra bands of data: left out")));
    lowering.warnings.extend(capacity::warning(from, to, format, backdrop));
    match dropped {
        Some(bands) => lowering.drop_bands(bands, to),
        None => lowering.flatten(to, background),
    }
}
