//! Which of an image's metadata a job, or the format of its output, would lose.

use super::{Format, LeftBehind, Worth, tga};
use crate::image::Layout;
use crate::image::metadata::{Change, Metadata};

/// `metadata` is the input's. A format that lacks EXIF, a profile or a density drops them without a word.
pub(crate) fn losses(metadata: &Metadata, change: Change, written: Layout, format: Format) -> Vec<LeftBehind> {
    use Format::*;
    let loses_comments = match format {
        Png | Jpeg | Gif => false,
        Tga => !tga::holds_comments(&metadata.comments),
        Tiff | WebP | Bmp | Npy | Exr | Raw => !metadata.comments.is_empty(),
        // These keep them in place. Elsewhere the bare header is what users compare with other programs' files.
        Pbm | Pgm | Ppm | Pnm | Pam | Pfm => false,
    };
    let parts = [
        ("its XMP", metadata.xmp.is_some() && !matches!(format, Png | Jpeg | Tiff | WebP | Gif)),
        ("its IPTC", metadata.iptc.is_some() && !matches!(format, Png | Jpeg | Tiff)),
        ("its comments", loses_comments),
        ("its text chunks", !metadata.text_chunks.is_empty() && format != Png),
        ("its TGA notes", metadata.tga_extension.is_some() && format != Tga),
        ("its OpenEXR attributes", !metadata.exr_attributes.is_empty() && format != Exr),
    ];
    let notes = metadata.tiff_notes.iter().flat_map(|notes| notes.after(change).lost(written, format == Tiff));
    let notes = notes.chain(metadata.storage.array_form.filter(|_| format.is_array()));
    let lost = parts.into_iter().filter(|(_, is_lost)| *is_lost).map(|(what, _)| what).chain(notes);
    lost.map(|what| LeftBehind { what: what.into(), worth: Worth::Metadata }).collect()
}
