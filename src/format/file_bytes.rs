//! The bytes of an input, with their length known: on disk if they are many, else in memory.

use super::file_part::FilePart;
use super::{Format, invalid, truncated};
use crate::error::{Error, Result};
use crate::image::Layout;
use crate::memory;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

/// A file up to this size is read in one call.
const SMALL_FILE: u64 = 128 << 10;

/// Small, so that stepping from header to header stays cheap. Large reads bypass it.
pub(super) const BUFFER: usize = 1024;

pub(super) enum FileBytes {
    Memory(Cursor<Vec<u8>>),
    File { reader: BufReader<File>, len: u64 },
    Part(BufReader<FilePart>),
}

macro_rules! with_reader {
    ($source:expr, $reader:ident => $body:expr) => {
        match $source {
            FileBytes::Memory($reader) => $body,
            FileBytes::File { reader: $reader, .. } => $body,
            FileBytes::Part($reader) => $body,
        }
    };
}

impl FileBytes {
    /// `bare_len` is as for [`Self::from_stream`].
    pub fn open(path: &Path, bare_len: u64) -> Result<Self> {
        let mut file = File::open(path)?;
        let status = file.metadata()?;
        if status.is_file() && status.len() > SMALL_FILE {
            return Ok(Self::File { reader: BufReader::with_capacity(BUFFER, file), len: status.len() });
        }
        if !status.is_file() || status.len() == 0 {
            return Self::from_stream(&mut file, bare_len);
        }
        let mut bytes = vec![0; status.len() as usize];
        file.read_exact(&mut bytes)?;
        Ok(Self::from(bytes))
    }

    /// A pipe or device may never end, so this looks at its start first. Without a signature there, it reads no more
    /// than another `bare_len` bytes.
    pub fn from_stream(stream: &mut dyn Read, bare_len: u64) -> Result<Self> {
        let mut bytes = Vec::new();
        stream.take(Format::SNIFF_LEN as u64).read_to_end(&mut bytes)?;
        stream.take(if Format::sniff(&bytes).is_some() { u64::MAX } else { bare_len }).read_to_end(&mut bytes)?;
        Ok(Self::from(bytes))
    }

    pub fn len(&self) -> u64 {
        match self {
            Self::Memory(cursor) => cursor.get_ref().len() as u64,
            Self::File { len, .. } => *len,
            Self::Part(reader) => reader.get_ref().len(),
        }
    }

    /// Brings the whole file into memory, and goes to its start.
    pub fn load(&mut self) -> Result<&mut Vec<u8>> {
        self.rewind()?;
        match self {
            Self::Memory(cursor) => Ok(cursor.get_mut()),
            _ => {
                let mut bytes = memory::zeroed(self.len() as usize)?;
                self.fill(&mut bytes)?;
                *self = bytes.into();
                self.load()
            }
        }
    }

    /// Brings the whole file into memory, and gives what is unread of it, which stays so.
    pub fn load_rest(&mut self) -> Result<&[u8]> {
        let position = self.stream_position()?;
        self.load()?;
        self.seek(SeekFrom::Start(position))?;
        Ok(self.fill_buf()?)
    }

    pub fn remaining(&mut self) -> Result<u64> {
        Ok(self.len().saturating_sub(self.stream_position()?))
    }

    pub fn peek_byte(&mut self) -> Result<Option<u8>> {
        Ok(self.fill_buf()?.first().copied())
    }

    pub fn next_byte(&mut self) -> Result<Option<u8>> {
        let byte = self.peek_byte()?;
        self.consume(usize::from(byte.is_some()));
        Ok(byte)
    }

    /// Up to `len` of the next bytes, which stay unread.
    pub fn peek(&mut self, len: usize) -> Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(len);
        self.take(len as u64).read_to_end(&mut bytes)?;
        self.seek_relative(-(bytes.len() as i64))?;
        Ok(bytes)
    }

    /// Like `read_exact`, with our words for a file that ends early.
    pub fn fill(&mut self, buffer: &mut [u8]) -> Result<()> {
        self.read_exact(buffer).map_err(read_error)
    }

    /// Leaves the file at the end of `range`.
    pub fn read_range(&mut self, range: Range<u64>) -> Result<Vec<u8>> {
        if range.end > self.len() {
            return Err(truncated());
        }
        let mut bytes = memory::zeroed((range.end - range.start) as usize)?;
        self.seek(SeekFrom::Start(range.start))?;
        self.fill(&mut bytes)?;
        Ok(bytes)
    }

    pub fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let mut bytes = [0; N];
        self.fill(&mut bytes)?;
        Ok(bytes)
    }
}

pub(super) fn read_error(error: io::Error) -> Error {
    if error.kind() == io::ErrorKind::UnexpectedEof { truncated() } else { error.into() }
}

/// Refuses a header whose image takes `needed` bytes at the very least, before memory is spent on it.
pub(super) fn check_holds(layout: Layout, needed: u64, available: u64) -> Result<()> {
    if needed <= available {
        return Ok(());
    }
    Err(invalid(format!(
        "the file is truncated: its header promises {}x{} pixels, more than its {available} bytes of data can hold",
        layout.width, layout.height
    )))
}

impl From<Vec<u8>> for FileBytes {
    fn from(bytes: Vec<u8>) -> Self {
        Self::Memory(Cursor::new(bytes))
    }
}

impl Read for FileBytes {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        with_reader!(self, reader => reader.read(buffer))
    }
}

impl BufRead for FileBytes {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        with_reader!(self, reader => reader.fill_buf())
    }

    fn consume(&mut self, amount: usize) {
        with_reader!(self, reader => reader.consume(amount));
    }
}

impl Seek for FileBytes {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        with_reader!(self, reader => reader.seek(position))
    }

    fn stream_position(&mut self) -> io::Result<u64> {
        with_reader!(self, reader => reader.stream_position())
    }

    fn seek_relative(&mut self, offset: i64) -> io::Result<()> {
        with_reader!(self, reader => reader.seek_relative(offset))
    }
}
