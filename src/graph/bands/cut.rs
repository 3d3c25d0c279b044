//! How a graph is cut into bands of rows. Arithmetic only.

use crate::graph::Graph;
use crate::image::Layout;
use crate::pass::resample::ROW_GROUP;
use std::ops::Range;

/// A band's source is about this large, so that it is still in the cache when it is worked on.
const BYTES: usize = 768 << 10;

/// Fewer rows would cut a rotation's tiles short.
const MIN_ROWS: usize = 128;

/// Bounds the bands of an enlargement.
const MAX_OUTPUT_BYTES: usize = 2 << 20;

/// An output up to this size is held whole, if its strips would make the bands much taller.
const SMALL_OUTPUT: u64 = 24 << 20;

/// The strips of a format's writer.
#[derive(Clone, Copy, Debug)]
pub(crate) struct StripShape {
    pub rows: usize,
    pub reads_row_above: bool,
}

pub(super) struct Band {
    /// Its share of the output.
    pub output: Range<u32>,
    /// The rows that it needs of the source, and then of each pass's output. The last may start a row early, for a
    /// writer that reads the row above.
    pub rows: Vec<Range<u32>>,
    /// Source rows before its own that no band needs.
    pub skipped: u32,
}

/// The first passes of a graph, or all, cut into bands.
pub(crate) struct Banding {
    /// How many passes they take.
    pub(super) passes: usize,
    /// Whether each band is whole strips of the writer. If not, the bands fill an image.
    are_strips: bool,
    pub(super) list: Vec<Band>,
    /// Whether they move down the source, which then is never held whole.
    pub(super) slide: bool,
    /// How many bands are in work at once.
    pub(super) crew: usize,
    /// The memory of the largest band, and of the source if it is held.
    band_bytes: u64,
    held_bytes: u64,
}

impl Banding {
    /// Bands for as many of the passes as need only nearby rows, if that saves anything. They take about `room` bytes
    /// where they can, on up to `threads`. `strips` are those of the writer after the last pass.
    pub fn cut(graph: Graph, strips: Option<StripShape>, room: u64, threads: usize) -> Option<Self> {
        let (all, output) = (graph.passes.len(), graph.output());
        let strips = strips.filter(|strips| strips.rows < output.height as usize);
        let candidates = (all.min(1)..=all).rev().flat_map(|count| [(count, true), (count, false)]);
        let fitting = candidates.filter_map(|(count, slide)| {
            Self::try_cut(graph.split_at(count).0, strips.filter(|_| count == all), slide, room)
        });
        // Of equals, the first takes the most passes.
        let mut bands =
            fitting.min_by_key(|bands| bands.bytes() + bands.rest_of(graph).map_or(0, Graph::peak_bytes))?;
        bands.crew = ((room / bands.band_bytes.max(1)) as usize).min(threads).clamp(1, bands.list.len());
        Some(bands)
    }

    fn try_cut(graph: Graph, strips: Option<StripShape>, slide: bool, room: u64) -> Option<Self> {
        let (layouts, output) = (layouts(graph), graph.output());
        let height = output.height as usize;
        let needs = |rows: usize| {
            let top = (height - rows.min(height)) as u32 / 2;
            rows_needed(graph, top..top + rows.min(height) as u32)
        };
        // Rows that neighbouring bands share are copied or worked out twice, unless the source is held.
        let is_held = !slide && !graph.passes.first().is_some_and(|pass| pass.kernel.sums_footprint());
        let halos = needs(1).into_iter().zip(&layouts).skip(is_held.into());
        let least = halos.map(|(halo, layout)| ((halo.len() - 1) * height).div_ceil(layout.height as usize)).max();
        let least = least.unwrap_or(1).max(1);

        let source_rows = MIN_ROWS.max(BYTES / graph.input.row_bytes());
        let for_cache = source_rows * height / graph.input.height as usize;
        let mut rows = for_cache.min(MIN_ROWS.max(MAX_OUTPUT_BYTES / output.row_bytes())).max(4 * least).max(ROW_GROUP);
        let bytes = |rows| bytes_of(&needs(rows), &layouts, slide);
        while rows > least && (bytes(rows) > room / 2 || 4 * rows > height) {
            rows = least.max(rows / 2);
        }
        if least > 1 && rows < 4 * least && graph.peak_bytes() <= room {
            return None;
        }
        let strips = strips.filter(|strips| strips.rows <= 4 * rows || output.bytes() > SMALL_OUTPUT.min(room));
        let unit = strips.map_or(if rows >= least + ROW_GROUP { ROW_GROUP } else { 1 }, |strips| strips.rows);
        let rows = (rows - rows % unit).max(least.next_multiple_of(unit));
        if rows >= height {
            return None;
        }

        let (mut list, mut read) = (Vec::<Band>::new(), 0);
        for top in (0..output.height).step_by(rows) {
            let output = top..output.height.min(top + rows as u32);
            let above = strips.is_some_and(|strips| strips.reads_row_above);
            let mut rows = rows_needed(graph, top.saturating_sub(above.into())..output.end);
            let (start, end) = (rows[0].start, rows[0].end.max(read));
            if slide && list.last().is_some_and(|last| start < last.rows[0].start) {
                return None;
            }
            rows[0] = start..end;
            list.push(Band { output, rows, skipped: start.saturating_sub(std::mem::replace(&mut read, end)) });
        }
        // Bands at an edge that wraps, or of a turned image, need far more than those in the middle.
        let repeated = |level: usize| list.iter().map(|band| band.rows[level].len()).sum::<usize>();
        let repeats_little = |level: usize| repeated(level) <= 3 * layouts[level].height as usize;
        let pays = (usize::from(!slide)..layouts.len()).all(repeats_little);
        let band_bytes = list.iter().map(|band| bytes_of(&band.rows, &layouts, slide)).max()?;
        let (passes, held_bytes) = (graph.passes.len(), if slide { 0 } else { graph.input.bytes() });
        pays.then_some(Self { passes, are_strips: strips.is_some(), list, slide, crew: 1, band_bytes, held_bytes })
    }

    /// What is left of `whole` to run on the image that the bands fill, if they fill one.
    pub fn rest_of<'a>(&self, whole: Graph<'a>) -> Option<Graph<'a>> {
        (!self.are_strips).then(|| whole.split_at(self.passes).1)
    }

    pub fn count(&self) -> usize {
        self.list.len()
    }

    /// The memory that the bands take, without any image that they fill.
    pub fn bytes(&self) -> u64 {
        self.crew as u64 * self.band_bytes + self.held_bytes
    }
}

/// Of the source, and of each pass's output.
fn layouts(graph: Graph) -> Vec<Layout> {
    [graph.input].into_iter().chain(graph.passes.iter().map(|pass| pass.frame.output.layout)).collect()
}

/// The rows of the source, and of each pass's output, that go into the last one's `rows`.
fn rows_needed(graph: Graph, rows: Range<u32>) -> Vec<Range<u32>> {
    let mut needed = vec![rows];
    for pass in graph.passes.iter().rev() {
        let rows = pass.source_rows(needed[0].start.into()..needed[0].end.into());
        needed.insert(0, rows.start as u32..rows.end as u32);
    }
    needed
}

/// The output's rows count twice, for their coded strips. A sliding source has half again in rows that it shares.
fn bytes_of(rows: &[Range<u32>], layouts: &[Layout], slide: bool) -> u64 {
    let bytes = |level: usize| rows[level].len() as u64 * layouts[level].row_bytes() as u64;
    (1..rows.len()).map(bytes).sum::<u64>() + bytes(rows.len() - 1) + if slide { bytes(0) * 3 / 2 } else { 0 }
}
