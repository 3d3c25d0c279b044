//! One open file, read by the decoders of all its pages.

use super::file_bytes::{BUFFER, FileBytes};
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

/// A range of a shared file, which reads as a file of its own.
pub(super) struct FilePart {
    file: Arc<Mutex<FileBytes>>,
    range: Range<u64>,
    /// From the range's start.
    position: u64,
}

impl FilePart {
    pub fn whole(file: FileBytes) -> Self {
        Self { range: 0..file.len(), file: Arc::new(Mutex::new(file)), position: 0 }
    }

    pub fn len(&self) -> u64 {
        self.range.end - self.range.start
    }

    /// Another reader, of `range` of the whole file.
    pub fn open(&self, range: Range<u64>) -> FileBytes {
        FileBytes::Part(BufReader::with_capacity(BUFFER, Self { file: self.file.clone(), range, position: 0 }))
    }

    /// Another reader of this part.
    pub fn reopen(&self) -> FileBytes {
        self.open(self.range.clone())
    }
}

impl Read for FilePart {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        let position = self.position.min(self.len());
        file.seek(SeekFrom::Start(self.range.start + position))?;
        let len = file.by_ref().take(self.len() - position).read(buffer)?;
        self.position += len as u64;
        Ok(len)
    }
}

impl Seek for FilePart {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
            SeekFrom::End(offset) => self.len().checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
