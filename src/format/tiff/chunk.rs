//! The stored bytes of one strip or tile, read from a file that all of them share.

use super::broken;
use crate::error::{Error, Result};
use crate::format::file_bytes::FileBytes;
use crate::format::truncated;
use std::collections::BTreeSet;
use std::io::{self, BufRead, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub(super) const BUFFER_BYTES: usize = 64 << 10;

/// Gives a chunk's rows as they were before compression.
pub(super) trait ChunkStream: Send {
    /// Fills whole rows.
    fn fill(&mut self, rows: &mut [u8]) -> Result<()>;

    /// Checks what follows the last row that the image needs: up to `padding` more bytes, and any checksum.
    fn finish(&mut self, _padding: u64) -> Result<()> {
        Ok(())
    }
}

pub(super) struct FileState {
    source: FileBytes,
    /// How many more bytes may be read. It bounds the time that chunks which all point to one place can take.
    budget: u64,
    /// Sorted, so that the threads' order does not show.
    pub damage: BTreeSet<String>,
}

#[derive(Clone)]
pub(super) struct SharedFile(Arc<Mutex<FileState>>);

impl SharedFile {
    pub fn new(source: FileBytes, budget: u64) -> Self {
        Self(Arc::new(Mutex::new(FileState { source, budget, damage: BTreeSet::new() })))
    }

    pub fn lock(&self) -> MutexGuard<'_, FileState> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(super) struct ChunkBytes {
    file: SharedFile,
    /// The part of the file that is not yet in the buffer.
    pub unread: Range<u64>,
    /// Whether the file ends before the chunk is said to.
    pub is_cut: bool,
    /// Whether bytes are stored with their lowest bit first.
    reversed: bool,
    buffer: Vec<u8>,
    consumed: usize,
}

impl ChunkBytes {
    pub fn new(file: SharedFile, span: Range<u64>, file_len: u64, reversed: bool) -> Self {
        let (unread, is_cut) = (span.start..span.end.min(file_len), span.end > file_len);
        Self { file, unread, is_cut, reversed, buffer: Vec::new(), consumed: 0 }
    }

    fn fetch(&mut self, bytes: &mut [u8]) -> io::Result<()> {
        let mut file = self.file.lock();
        let budget = file.budget.checked_sub(bytes.len() as u64);
        file.budget = budget.ok_or_else(|| io::Error::other("its strips or tiles overlap too much"))?;
        file.source.seek(SeekFrom::Start(self.unread.start))?;
        file.source.read_exact(bytes)?;
        drop(file);
        self.unread.start += bytes.len() as u64;
        if self.reversed {
            bytes.iter_mut().for_each(|byte| *byte = byte.reverse_bits());
        }
        Ok(())
    }

    pub fn unread_len(&self) -> usize {
        usize::try_from(self.unread.end.saturating_sub(self.unread.start)).unwrap_or(usize::MAX)
    }

    /// Reports a fault that leaves the picture of use.
    pub fn damaged(&self, fault: &str) {
        self.file.lock().damage.insert(fault.into());
    }

    /// A failure to read or decompress this chunk, in our words.
    pub fn error(&self, error: io::Error) -> Error {
        match error.kind() {
            _ if error.raw_os_error().is_some() => error.into(),
            _ if self.is_cut => truncated(),
            io::ErrorKind::UnexpectedEof => broken("a strip or tile ends before its pixels do"),
            _ => broken(error),
        }
    }
}

impl Read for ChunkBytes {
    fn read(&mut self, target: &mut [u8]) -> io::Result<usize> {
        let len = self.fill_buf()?.read(target)?;
        self.consume(len);
        Ok(len)
    }
}

impl BufRead for ChunkBytes {
    #[inline]
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.consumed == self.buffer.len() && !self.unread.is_empty() {
            let mut buffer = std::mem::take(&mut self.buffer);
            buffer.resize(self.unread_len().min(BUFFER_BYTES), 0);
            self.consumed = 0;
            self.fetch(&mut buffer)?;
            self.buffer = buffer;
        }
        Ok(&self.buffer[self.consumed..])
    }

    fn consume(&mut self, amount: usize) {
        self.consumed += amount;
    }
}

/// Without compression, and past the buffer.
impl ChunkStream for ChunkBytes {
    fn fill(&mut self, rows: &mut [u8]) -> Result<()> {
        let fetched =
            if rows.len() > self.unread_len() { Err(io::ErrorKind::UnexpectedEof.into()) } else { self.fetch(rows) };
        fetched.map_err(|error| self.error(error))
    }
}
