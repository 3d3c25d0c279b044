//! TGA. The `image` crate reads its pixels; it is written here, since that crate's runs cross rows.

mod read;
mod write;

pub(super) use read::open;
pub(super) use write::{holds_comments, start};

const HEADER: usize = 18;
const LONGEST_RUN: usize = 128;

/// A file of the second version ends with the offsets of its extension and developer areas, and this.
const SIGNATURE: &[u8] = b"TRUEVISION-XFILE.\0";

const EXTENSION_LEN: usize = 495;

/// Where the extension area has the offsets of the colour correction table, the thumbnail and the table of rows.
const TABLE_OFFSETS: std::ops::Range<usize> = 482..494;
