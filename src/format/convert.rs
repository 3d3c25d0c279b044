//! Fitting pixels to a format that cannot hold them as they are.

use super::Format;
use crate::error::Result;
use crate::image::{Depth, Layout, Raster, Sample, with_depth};
use rayon::prelude::*;
use std::borrow::Cow;

/// Rec. 601, as in Netpbm, Pillow and OpenCV.
const LUMA: [f64; 3] = [0.299, 0.587, 0.114];

const PIXELS_PER_TASK: usize = 1 << 14;

/// The layout nearest to `layout` that `format` holds.
pub(super) fn nearest_layout(layout: Layout, format: Format) -> Layout {
    use Format::*;
    let channels = match format {
        Pbm | Pgm => 1,
        Ppm => 3,
        Pfm | Jpeg => layout.color_channels(),
        WebP => 3 + usize::from(layout.has_alpha()),
        Bmp if layout.has_alpha() => 4,
        _ => layout.channels,
    };
    let depth = match format {
        Pfm => Depth::F32,
        Tiff => layout.depth,
        Pgm | Ppm | Pnm | Pam | Png => layout.depth.min(Depth::U16),
        Pbm | Jpeg | WebP | Bmp | Tga | Gif => Depth::U8,
    };
    let keeps_maxval = matches!(format, Pgm | Ppm | Pnm | Pam) && depth == layout.depth;
    Layout { channels, depth, maxval: if keeps_maxval { layout.maxval } else { depth.full_scale() }, ..layout }
}

/// One warning for what is lost on the way from one layout to the other, if anything is.
pub(super) fn warning(from: Layout, to: Layout, format: Format) -> Option<String> {
    let mut losses = Vec::new();
    if from.has_alpha() && !to.has_alpha() {
        losses.push(("alpha".into(), "flattened onto black".into()));
    }
    if from.color_channels() > to.color_channels() {
        losses.push(("colour".into(), "converted to grey".into()));
    }
    let bits = 8 * to.depth.bytes();
    if from.depth == Depth::F32 && to.depth != Depth::F32 {
        losses.push(("floats".into(), format!("0..1 converted to {bits} bits")));
    } else if from.depth > to.depth {
        losses.push(("16 bits".into(), format!("converted to {bits} bits")));
    } else if from.depth == to.depth && from.maxval != to.maxval {
        losses.push((format!("maxval {}", from.maxval), format!("rescaled to {}", to.maxval)));
    }
    let (what, remedy): (Vec<String>, Vec<String>) = losses.into_iter().unzip();
    (!what.is_empty()).then(|| format!("{format} cannot hold {}: {}", what.join(" or "), remedy.join(", ")))
}

pub(super) fn convert(raster: Cow<'_, Raster>, to: Layout) -> Result<Cow<'_, Raster>> {
    if raster.layout() == to {
        return Ok(raster);
    }
    let mut converted = Raster::zeroed(to)?;
    with_depth!(raster.layout().depth, From => with_depth!(to.depth, To => {
        convert_samples::<From, To>(&raster, &mut converted);
    }));
    Ok(Cow::Owned(converted))
}

fn convert_samples<From: Sample, To: Sample>(raster: &Raster, converted: &mut Raster) {
    let (from, to) = (raster.layout(), converted.layout());
    let sources = raster.as_slice::<From>().par_chunks(PIXELS_PER_TASK * from.channels);
    let targets = converted.as_mut_slice::<To>().par_chunks_mut(PIXELS_PER_TASK * to.channels);
    targets.zip(sources).for_each(|(targets, sources)| {
        for (target, source) in targets.chunks_exact_mut(to.channels).zip(sources.chunks_exact(from.channels)) {
            let level = |channel: usize| f64::from(source[channel].into());
            let alpha = if from.has_alpha() { level(from.channels - 1) } else { f64::from(from.maxval) };
            let cover = if to.has_alpha() { 1.0 } else { alpha / f64::from(from.maxval) };
            for (channel, sample) in target.iter_mut().enumerate() {
                let value = match (from.color_channels(), to.color_channels()) {
                    (_, colors) if channel == colors => alpha,
                    (3, 1) => (LUMA[0] * level(0) + LUMA[1] * level(1) + LUMA[2] * level(2)) * cover,
                    (colors, _) => level(channel.min(colors - 1)) * cover,
                };
                let scaled = value * f64::from(to.maxval) / f64::from(from.maxval);
                // Rounded here, since f32 has too few bits to round 16-bit levels correctly.
                let rounded = if To::DEPTH == Depth::F32 { scaled as f32 } else { (scaled + 0.5) as u32 as f32 };
                *sample = To::truncate(rounded, f32::from(to.maxval));
            }
        }
    });
}
