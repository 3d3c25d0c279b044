//! An encoded file on its way to where it was asked for, which it reaches whole or not at all.

use super::Delivery;
use super::atomic::PendingFile;
use crate::error::Result;
use crate::format::strips::Sink;
use std::io::{self, BufWriter, Cursor, Read, Seek, Write};

/// Most small files go out in one call.
const BUFFER: usize = 64 << 10;

/// A larger file waits for its stream in a temporary file, where there is a place for one.
const SPOOL_IN_MEMORY: u64 = 32 << 20;

pub(super) enum Parcel {
    File(Box<BufWriter<PendingFile>>),
    /// The whole file waits here, so that the stream never gets part of one.
    Spooled(BufWriter<Box<dyn Spool>>, Box<dyn Write + Send>),
    Bytes(Cursor<Vec<u8>>),
}

pub(super) trait Spool: Sink + Read {}

impl<T: Sink + Read> Spool for T {}

impl Parcel {
    /// For a file of about `bytes`, whose writer may go back in it if it `seeks`.
    pub fn for_file(file: PendingFile, seeks: bool, bytes: u64) -> Self {
        if seeks && file.is_stream() {
            return Self::for_stream(Box::new(file), bytes);
        }
        Self::File(Box::new(BufWriter::with_capacity(BUFFER, file)))
    }

    pub fn for_stream(stream: Box<dyn Write + Send>, bytes: u64) -> Self {
        let spool: Box<dyn Spool> = match (bytes > SPOOL_IN_MEMORY).then(tempfile::tempfile) {
            Some(Ok(file)) => Box::new(file),
            _ => Box::new(Cursor::new(Vec::new())),
        };
        Self::Spooled(BufWriter::with_capacity(BUFFER, spool), stream)
    }

    pub fn sink(&mut self) -> &mut dyn Sink {
        match self {
            Self::File(file) => file,
            Self::Spooled(spool, _) => spool,
            Self::Bytes(bytes) => bytes,
        }
    }

    /// Also returns the warnings of [`PendingFile::commit`].
    pub fn send(self, sync: bool) -> Result<(Delivery, Vec<String>)> {
        Ok(match self {
            Self::File(file) => (Delivery::Written, file.into_inner().map_err(io::Error::from)?.commit(sync)?),
            Self::Spooled(mut spool, mut stream) => {
                spool.rewind()?;
                io::copy(&mut io::BufReader::with_capacity(BUFFER, spool.get_mut()), &mut stream)?;
                stream.flush()?;
                (Delivery::Written, Vec::new())
            }
            Self::Bytes(bytes) => (Delivery::Bytes(bytes.into_inner()), Vec::new()),
        })
    }
}
