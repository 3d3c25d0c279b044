//! What an OpenEXR header says beside the picture's form: carried over, or named as lost.

use super::exr_error;
use crate::error::Result;
use crate::format::Worth;
use crate::format::decode::Header;
use crate::image::metadata::Density;
use exr::meta::attribute::{self, AttributeValue};
use exr::meta::header::Header as ExrHeader;
use std::collections::BTreeMap;

pub(super) fn take(part: &ExrHeader, header: &mut Header) -> Result<()> {
    header.metadata.density = Density::new([1.0, part.shared_attributes.pixel_aspect.abs().into()], None);
    let (display, own) = (part.shared_attributes.display_window, &part.own_attributes);
    if display != part.data_window() || own.layer_position != (0, 0).into() {
        header.findings.leave_behind("its place in its display window", Worth::Metadata);
    }
    if own.screen_window_center != (0.0, 0.0).into() || own.screen_window_width != 1.0 {
        header.findings.leave_behind("its screen window", Worth::Metadata);
    }
    // Sorted, since the crate's order differs from run to run.
    for (name, value) in BTreeMap::from_iter(part.all_named_attributes()) {
        match name {
            // How the pixels are stored, and what is dealt with above.
            b"channels" | b"compression" | b"lineOrder" | b"tiles" | b"type" | b"version" | b"chunkCount" => {}
            b"dwaCompressionLevel" | b"maxSamplesPerPixel" | b"dataWindow" | b"displayWindow" => {}
            b"pixelAspectRatio" | b"screenWindowCenter" | b"screenWindowWidth" => {}
            _ if matches!(value, AttributeValue::Preview(_)) => {}
            // These tie pixels to places, or tell of other channels.
            b"worldToNDC" | b"worldToScreen" | b"originalDataWindow" | b"xDensity" | b"envmap" | b"multiView" => {
                header.findings.leave_behind(format!("its attribute {}", name.escape_ascii()), Worth::Metadata);
            }
            _ => attribute::write(name, &value, &mut header.metadata.exr_attributes).map_err(exr_error)?,
        }
    }
    Ok(())
}
