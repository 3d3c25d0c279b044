//! How a job is cut into bands of rows.

use crate::image::Layout;
use crate::plan::Plan;
use std::ops::Range;

/// A band's input is about this large, so that it is still in the cache when it is worked on.
const BYTES: usize = 768 << 10;

/// Fewer rows would cut a rotation's tiles short.
const MIN_ROWS: usize = 128;

/// Bounds the bands of an enlargement.
const MAX_OUTPUT_BYTES: usize = 2 << 20;

/// The most rows that one output row may read, if each band is to have its own copy of them.
const MAX_HALO: usize = 160;

/// The resampler works on this many rows at once.
const ROW_GROUP: usize = 8;

pub(super) struct Band {
    pub output: Range<u32>,
    /// The output rows to compute: for PNG's filters, also the one above.
    pub computed: Range<u32>,
    /// The source rows that it needs, and any before those that no earlier band did.
    pub source: Range<u32>,
}

pub(super) struct Bands {
    pub list: Vec<Band>,
    /// Whether they move down the source, each sharing only a few rows with the next.
    pub slide: bool,
    /// Whether each is whole strips of a PNG.
    pub are_strips: bool,
}

impl Bands {
    /// `strip_rows` is the height of the output's strips, if it has any.
    pub fn new(plan: &Plan, input: Layout, strip_rows: Option<usize>) -> Self {
        let output = plan.output();
        let halo = plan.source_rows(output.height / 2..output.height / 2 + 1).len();
        let source_rows = MIN_ROWS.max(BYTES / input.row_bytes()).max(if halo <= MAX_HALO { 4 * halo } else { 0 });
        let rows = (source_rows as u64 * u64::from(output.height) / u64::from(input.height)) as usize;
        let rows = rows.min(MIN_ROWS.max(MAX_OUTPUT_BYTES / output.row_bytes())).max(ROW_GROUP);
        let strip_rows = strip_rows.filter(|&strip_rows| strip_rows <= rows);
        let rows = rows - rows % strip_rows.unwrap_or(ROW_GROUP);

        let (mut list, mut decoded, mut slide) = (Vec::<Band>::new(), 0, halo <= MAX_HALO);
        for top in (0..output.height).step_by(rows) {
            let bottom = output.height.min(top + rows as u32);
            let computed = top.saturating_sub(strip_rows.is_some().into())..bottom;
            let needed = plan.source_rows(computed.clone());
            let start = needed.start.min(decoded);
            slide &=
                list.last().is_none_or(|last| last.source.start <= start) && (decoded - start) as usize <= 2 * MAX_HALO;
            // The last band decodes the rest, so that damage anywhere is found.
            decoded = if bottom == output.height { input.height } else { needed.end.max(decoded) };
            list.push(Band { output: top..bottom, computed, source: start..decoded });
        }
        Self { list, slide, are_strips: strip_rows.is_some() }
    }
}
