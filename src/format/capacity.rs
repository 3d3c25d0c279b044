//! What each format holds.

use super::Format;
use crate::image::{Depth, Layout, StoredDepth};

/// Whether channels that are data have a place.
pub(crate) fn keeps_bands(format: Format) -> bool {
    format == Format::Tiff || format.is_array()
}

/// Whether its writer stores samples so. Black and white take 8 bits in the others, at no loss.
pub(crate) fn stores(format: Format, depth: StoredDepth) -> bool {
    use Format::*;
    match depth {
        StoredDepth::Bit => matches!(format, Tiff | Png | Pbm | Pnm),
        StoredDepth::Half => matches!(format, Tiff | Exr | Npy | Raw),
    }
}

/// The layout nearest to `layout` that `format` holds.
pub(crate) fn nearest_layout(layout: Layout, format: Format) -> Layout {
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
        Pfm | Exr => Depth::F32,
        Tiff | Npy | Raw => layout.depth,
        Pgm | Ppm | Pnm | Pam | Png => layout.depth.min(Depth::U16),
        Pbm | Jpeg | WebP | Bmp | Tga | Gif => Depth::U8,
    };
    let keeps_maxval = matches!(format, Pgm | Ppm | Pnm | Pam) && depth == layout.depth;
    Layout { channels, depth, maxval: if keeps_maxval { layout.maxval } else { depth.full_scale() }, ..layout }
}

/// One warning for what is lost on the way from one layout to the other, if anything is.
pub(crate) fn warning(from: Layout, to: Layout, format: Format, backdrop: &str) -> Option<String> {
    let mut losses = Vec::new();
    if from.has_alpha() && !to.has_alpha() {
        losses.push(("alpha".into(), format!("flattened onto {backdrop}")));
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
