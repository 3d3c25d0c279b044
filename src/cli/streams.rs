//! Reading and writing what a path names. `-` stands for stdin or stdout.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;
use texresample::internal::format::{DecodeOptions, Decoder, Format, write_atomically};

pub fn is_standard(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// All of a file, or of stdin.
pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    if !is_standard(path) {
        return fs::read(path);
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

/// Replaces a file atomically, after making its folder.
pub fn write_file<T>(
    path: &Path,
    sync: bool,
    write: impl FnOnce(&mut File) -> texresample::Result<T>,
) -> texresample::Result<T> {
    path.parent().filter(|folder| !folder.is_dir()).map_or(Ok(()), fs::create_dir_all)?;
    write_atomically(path, sync, write)
}
