//! One strip of rows, filtered and deflated apart from the others.

use crate::codec::{Compression, copy_big_endian};
use crate::error::{Error, Result};
use crate::raster::{Depth, Layout};

pub(super) fn compress(
    layout: Layout,
    above: &[u8],
    rows: &[u8],
    compression: Compression,
) -> Result<(Vec<u8>, u32, u64)> {
    let len = above.len();
    let mut filtered = Vec::new();
    let (mut up, mut row) = (above.to_vec(), vec![0; len]);
    if layout.depth == Depth::U16 {
        copy_big_endian(above, &mut up);
    }
    for samples in rows.chunks(len) {
        if layout.depth == Depth::U16 {
            copy_big_endian(samples, &mut row)
        } else {
            row.copy_from_slice(samples)
        }
        filtered.push(2);
        filtered.extend(row.iter().zip(&up).map(|(value, up)| value.wrapping_sub(*up)));
        std::mem::swap(&mut up, &mut row);
    }
    let mut deflate = zlib_rs::Deflate::new(if compression == Compression::Best { 7 } else { 2 }, false, 15);
    let mut out = vec![0; zlib_rs::compress_bound(filtered.len()) + 16];
    deflate
        .compress(&filtered, &mut out, zlib_rs::DeflateFlush::SyncFlush)
        .map_err(|error| Error::Encode(error.as_str().into()))?;
    out.truncate(deflate.total_out() as usize);
    Ok((out, zlib_rs::adler32::adler32(1, &filtered), filtered.len() as u64))
}
