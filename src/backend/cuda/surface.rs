//! Images in device memory, and the textures that they share.
//!
//! Making a texture takes longer than a pass over a small image. So a surface starts a whole number of its own rows
//! into its allocation, and one tall texture of that pitch, a sheet, shows all such surfaces one below another.

use super::DevicePtr;
use super::arena::Span;
use super::texture::Texels;
use crate::image::Layout;

/// What textures ask of a pitch.
pub(super) const PITCH_ALIGNMENT: usize = 32;
/// A texture starts at a multiple of 512 bytes, which so many rows always are.
const ALIGNED_ROWS: usize = 512 / PITCH_ALIGNMENT;
/// Sheets start this many rows apart and overlap, so that a surface no taller lies wholly in one.
const SHEET_STEP: usize = 32_000;

/// The pixels of `layout` in a chunk of 16 bytes of device memory.
pub(crate) fn chunk_pixels(layout: Layout) -> usize {
    16 / pixel_bytes(layout)
}

fn pixel_bytes(layout: Layout) -> usize {
    layout.channels.next_power_of_two() * layout.depth.bytes()
}

/// Rows of pixels that one stage leaves on the GPU for the next. It lasts until its lane is reset.
///
/// RGB has a fourth lane, since textures have no form with three. That lane and the ends of rows may hold anything.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Surface {
    pub data: DevicePtr<u8>,
    /// A whole number of chunks.
    pub pitch: usize,
    pub layout: Layout,
    span: Span,
}

impl Surface {
    pub fn pitch_for(layout: Layout) -> usize {
        let row_bytes = layout.width as usize * pixel_bytes(layout);
        // Long rows start on a cache line.
        if row_bytes > 1024 { row_bytes.next_multiple_of(128) } else { row_bytes.next_multiple_of(PITCH_ALIGNMENT) }
    }

    /// The most device memory that a surface of `layout` takes.
    pub fn bytes_for(layout: Layout) -> usize {
        let (len, alignment) = Self::needs(layout);
        len + alignment
    }

    /// Its length, and its alignment within an allocation.
    pub(super) fn needs(layout: Layout) -> (usize, usize) {
        let (pitch, height) = (Self::pitch_for(layout), layout.height as usize);
        (pitch * height, if height > SHEET_STEP { ALIGNED_ROWS * pitch } else { pitch })
    }

    pub(super) fn new(span: Span, layout: Layout) -> Self {
        Self { data: DevicePtr::at(span.address), pitch: Self::pitch_for(layout), layout, span }
    }

    /// 1, 2 or 4.
    pub fn lanes(&self) -> usize {
        self.layout.channels.next_power_of_two()
    }

    pub fn pixel_bytes(&self) -> usize {
        pixel_bytes(self.layout)
    }

    pub(super) fn span(&self) -> Span {
        self.span
    }

    /// The sheet of at most `max_rows` that shows this surface, and the row of it where the surface starts.
    pub(super) fn sheet(&self, max_rows: usize) -> (Texels, usize) {
        let ([start, end], height) = (self.span.allocation, self.layout.height as usize);
        let row = (self.span.address - start) as usize / self.pitch;
        let first_row = if height > SHEET_STEP { 0 } else { row % SHEET_STEP };
        let address = self.span.address - (first_row * self.pitch) as u64;
        let sheet = Texels {
            address,
            pitch: self.pitch,
            width: self.pitch / self.pixel_bytes(),
            height: max_rows.min((end - address) as usize / self.pitch),
            lanes: self.lanes(),
            depth: self.layout.depth,
        };
        (sheet, first_row)
    }
}

/// Device memory that holds one surface after another.
#[derive(Clone, Copy)]
pub(crate) struct Workspace(pub(super) Span);

impl Workspace {
    /// The workspace must have [`Surface::bytes_for`] `layout`.
    pub fn surface(&self, layout: Layout) -> Surface {
        let (len, alignment) = Surface::needs(layout);
        Surface::new(self.0.first(len, alignment).expect("the workspace has room"), layout)
    }
}
