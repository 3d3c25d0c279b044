//! How every format is written: a head, strips of rows that any thread may code, and a tail.

use crate::error::Result;
use crate::image::Layout;
use rayon::prelude::*;
use std::io::{Seek, Write};
use std::sync::OnceLock;

/// Bounds the coded strips that wait to be written.
const STRIPS_PER_THREAD: usize = 8;
const MAX_STRIPS: usize = 48;

/// What two such sets of strips come to, at the size that writers give them.
pub(super) const MAX_CODED_BYTES: u64 = 2 * MAX_STRIPS as u64 * (384 << 10);

/// Where a file goes. It starts empty, and a writer may go back to fill in what it did not know.
pub trait Sink: Write + Seek + Send {}

impl<T: Write + Seek + Send> Sink for T {}

/// A coded strip, as the call that appends it to the file. Strips are appended in order, one at a time.
pub(crate) type CodedStrip<'a> = Box<dyn FnOnce(&mut dyn Sink) -> Result<()> + Send + 'a>;

/// A format's writer, past the head. Its strips, and so its file, do not depend on the number of threads.
pub(crate) trait StripWriter: Send + Sync {
    /// The height of every strip but the last.
    fn strip_rows(&self) -> usize;

    /// Whether a strip is coded against the row above it.
    fn reads_row_above(&self) -> bool {
        false
    }

    /// Codes one strip. `above` is empty at the image's top, and unless [`Self::reads_row_above`].
    fn code<'a>(&'a self, above: &[u8], rows: &'a [u8]) -> Result<CodedStrip<'a>>;

    /// Writes the tail. Returns a warning for each thing that the format could not hold.
    fn finish(&self, _: &mut dyn Sink) -> Result<Vec<String>> {
        Ok(Vec::new())
    }
}

/// The writer of a format that needs all rows at once. `write` makes the whole file, and returns its warnings.
pub(super) fn in_one_strip(
    layout: Layout,
    write: impl Fn(&[u8], &mut dyn Sink) -> Result<Vec<String>> + Send + Sync + 'static,
) -> Box<dyn StripWriter> {
    Box::new(OneStrip { height: layout.height as usize, write, warnings: OnceLock::new() })
}

struct OneStrip<F> {
    height: usize,
    write: F,
    warnings: OnceLock<Vec<String>>,
}

impl<F: Fn(&[u8], &mut dyn Sink) -> Result<Vec<String>> + Send + Sync> StripWriter for OneStrip<F> {
    fn strip_rows(&self) -> usize {
        self.height
    }

    fn code<'a>(&'a self, _: &[u8], rows: &'a [u8]) -> Result<CodedStrip<'a>> {
        Ok(Box::new(move |out| (self.write)(rows, out).map(|warnings| _ = self.warnings.set(warnings))))
    }

    fn finish(&self, _: &mut dyn Sink) -> Result<Vec<String>> {
        Ok(self.warnings.get().cloned().unwrap_or_default())
    }
}

/// Whole strips of an image, or its last ones.
#[derive(Clone, Copy)]
pub(crate) struct Strips<'a> {
    pub writer: &'a dyn StripWriter,
    pub row_bytes: usize,
    /// The row before them, if there is one and the writer reads it.
    pub above: &'a [u8],
    pub rows: &'a [u8],
}

impl<'a> Strips<'a> {
    fn strip_bytes(self) -> usize {
        self.writer.strip_rows() * self.row_bytes
    }

    fn count(self) -> usize {
        self.rows.len().div_ceil(self.strip_bytes())
    }

    fn code_one(self, index: usize) -> Result<CodedStrip<'a>> {
        let (before, rest) = self.rows.split_at(index * self.strip_bytes());
        let above = match before.len().checked_sub(self.row_bytes) {
            Some(start) if self.writer.reads_row_above() => &before[start..],
            _ => self.above,
        };
        self.writer.code(above, &rest[..rest.len().min(self.strip_bytes())])
    }

    /// Codes them, on all cores or on this thread alone.
    pub fn code(self, on_all_cores: bool) -> Result<Vec<CodedStrip<'a>>> {
        let (indices, code) = (0..self.count(), |index| self.code_one(index));
        if on_all_cores {
            indices.into_par_iter().with_max_len(1).map(code).collect()
        } else {
            indices.map(code).collect()
        }
    }

    /// Codes them on all cores, while this thread writes.
    pub fn write(self, out: &mut dyn Sink) -> Result<()> {
        let (count, threads) = (self.count(), rayon::current_num_threads());
        if count == 1 || threads == 1 {
            return (0..count).try_for_each(|index| self.code_one(index)?(out));
        }
        let (at_once, mut ready) = (MAX_STRIPS.min(STRIPS_PER_THREAD * threads), Vec::new());
        for first in (0..count).step_by(at_once) {
            let (indices, mut next) = (first..count.min(first + at_once), Ok(Vec::new()));
            rayon::in_place_scope(|scope| {
                scope.spawn(|_| {
                    next = indices.into_par_iter().with_max_len(1).map(|index| self.code_one(index)).collect()
                });
                append(ready, out)
            })?;
            ready = next?;
        }
        append(ready, out)
    }
}

/// Where each strip lies, if strips of these `lengths` follow each other from `start`.
pub(super) fn strip_offsets(lengths: &[u64], start: u64) -> impl Iterator<Item = u64> {
    lengths.iter().scan(start, |next, len| Some(std::mem::replace(next, *next + len)))
}

pub(crate) fn append(strips: Vec<CodedStrip>, out: &mut dyn Sink) -> Result<()> {
    strips.into_iter().try_for_each(|strip| strip(out))
}
