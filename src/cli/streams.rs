//! Reading and writing what a path names. `-` stands for stdin or stdout.

use std::fs;
use std::io::{self, Read};
use std::path::Path;
use texresample::engine::Source;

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

/// A file, or stdin, for the engine.
pub fn source(path: &Path) -> Source {
    if is_standard(path) { Source::Reader(Box::new(io::stdin())) } else { Source::File(path.into()) }
}
