//! PNG's framing: chunks with a length, a name and a checksum.

use super::damaged;
use crate::error::Result;
use crate::format::file_bytes::{FileBytes, read_error};
use std::io::{self, Read, Write};

pub(crate) type Name = [u8; 4];

/// The length and name that start a chunk.
pub(super) fn read_start(reader: &mut impl Read) -> Result<(u32, Name)> {
    let mut start = [[0; 4]; 2];
    reader.read_exact(start.as_flattened_mut()).map_err(read_error)?;
    Ok((u32::from_be_bytes(start[0]), start[1]))
}

fn checksum(name: Name, data: &[u8]) -> crc32fast::Hasher {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(&name);
    hasher.update(data);
    hasher
}

/// The rest of a chunk, or `None` if its checksum is wrong.
pub(super) fn read_data(source: &mut FileBytes, len: u32, name: Name) -> Result<Option<Vec<u8>>> {
    let mut data = vec![0; len as usize];
    source.fill(&mut data)?;
    Ok((checksum(name, &data).finalize() == u32::from_be_bytes(source.array()?)).then_some(data))
}

pub(crate) fn write(out: &mut dyn Write, name: Name, data: &[u8]) -> io::Result<()> {
    out.write_all(&(data.len() as u32).to_be_bytes())?;
    out.write_all(&name)?;
    out.write_all(data)?;
    out.write_all(&checksum(name, data).finalize().to_be_bytes())
}

/// The contents of a run of IDAT chunks, checked as they pass.
pub(super) struct ImageData<R> {
    pub reader: R,
    /// The unread bytes of the current chunk.
    left: usize,
    /// Of the current chunk so far; `None` before the first and after the last.
    checksum: Option<crc32fast::Hasher>,
    ended: bool,
}

impl<R: Read> ImageData<R> {
    /// `reader` stands at the start of the first chunk.
    pub fn new(reader: R) -> Self {
        Self { reader, left: 0, checksum: None, ended: false }
    }

    fn next_chunk(&mut self) -> Result<()> {
        if let Some(checksum) = self.checksum.take() {
            let mut stored = [0; 4];
            self.reader.read_exact(&mut stored).map_err(read_error)?;
            if checksum.finalize() != u32::from_be_bytes(stored) {
                return Err(damaged("wrong checksum in IDAT"));
            }
        }
        match read_start(&mut self.reader)? {
            (len, name) if name == *b"IDAT" => (self.left, self.checksum) = (len as usize, Some(checksum(name, &[]))),
            _ => self.ended = true,
        }
        Ok(())
    }

    /// Fills the start of `buffer`, and returns how much that is: 0 only at the end.
    pub fn read(&mut self, buffer: &mut [u8]) -> Result<usize> {
        while self.left == 0 && !self.ended {
            self.next_chunk()?;
        }
        let len = self.left.min(buffer.len());
        self.reader.read_exact(&mut buffer[..len]).map_err(read_error)?;
        self.checksum.iter_mut().for_each(|checksum| checksum.update(&buffer[..len]));
        self.left -= len;
        Ok(len)
    }
}
