//! How every format is written: a head, strips of rows that any thread may code, and a tail.

use crate::error::Result;
use std::io::{Seek, Write};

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
