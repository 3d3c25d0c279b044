//! The name `-`, which stands for stdin or stdout.

use std::io::{self, Read};
use std::path::Path;
use texresample::internal::codec::{DecodeOptions, Decoder, Format};

pub fn is_standard(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// All of a file, or of stdin.
pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    if !is_standard(path) {
        return std::fs::read(path);
    }
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Reads the header of a file, or of stdin.
pub fn open_image(path: &Path, options: &DecodeOptions) -> texresample::Result<Decoder> {
    if !is_standard(path) {
        return Decoder::open(path, options);
    }
    // A stream may never end, so look at its start first.
    let mut bytes = Vec::new();
    io::stdin().take(Format::SNIFF_LEN as u64).read_to_end(&mut bytes)?;
    if Format::sniff(&bytes).is_some() {
        io::stdin().read_to_end(&mut bytes)?;
    }
    Decoder::from_bytes(bytes, options)
}
