use super::Patch;
use crate::error::Result;
use crate::image::Raster;
use crate::pass::{Frame, len};

pub(super) fn run(patch: &Patch, frame: &Frame, source: &Raster) -> Result<Raster> {
    let (changed, mut output) = (patch.whole.reference(frame, source)?, source.try_clone()?);
    let (layout, [columns, rows]) = (frame.output.layout, &patch.region);
    for y in rows.clone() {
        let start = y as usize * layout.row_bytes() + columns.start as usize * layout.pixel_bytes();
        let bytes = start..start + len(columns) * layout.pixel_bytes();
        output.bytes_mut()[bytes.clone()].copy_from_slice(&changed.bytes()[bytes]);
    }
    Ok(output)
}
