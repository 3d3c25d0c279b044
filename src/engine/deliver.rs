//! Opens a job's destination, and hands the encoded file over to it.

use super::atomic::{PendingFile, abandon_pending_writes};
use super::parcel::Parcel;
use super::task::Job;
use super::worker::Run;
use super::{Delivery, Destination};
use crate::error::{Error, Result};
use crate::format::Format;
use crate::format::strips::Sink;
use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::sync::{PoisonError, RwLock};

/// Held for reading from replacing a source until the observer knows.
static REPLACING: RwLock<()> = RwLock::new(());

/// Encodes a job's whole file.
type Encode<'a> = &'a mut dyn FnMut(&mut Job, &mut dyn Sink) -> Result<()>;

/// Removes the temporary files of writes in progress, and makes those and all later ones fail, in every engine.
/// A process calls this just before it exits on a signal.
pub fn abandon_writes() {
    let _between_files = REPLACING.write().unwrap_or_else(PoisonError::into_inner);
    abandon_pending_writes();
}

/// Writes any file as the engine writes its own: it appears whole or not at all, and its folder is made as needed.
/// A symbolic link is followed, and a replaced file's permissions are kept.
pub fn write_file(path: &Path, content: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let mut parcel = Parcel::for_file(create_with_folder(path)?, false, 0);
    content(parcel.sink())?;
    parcel.send(false).map(drop)
}

/// Asking for the folder first would cost every file a call.
fn create_with_folder(path: &Path) -> io::Result<PendingFile> {
    match (PendingFile::create(path), path.parent()) {
        (Err(error), Some(folder)) if error.kind() == ErrorKind::NotFound => {
            fs::create_dir_all(folder).and_then(|()| PendingFile::create(path))
        }
        (created, _) => created,
    }
}

impl Job {
    /// Starts its file, of about `bytes`. Call this once at most.
    pub fn parcel(&mut self, source: Option<&Path>, bytes: u64) -> Result<Parcel> {
        let path = match (&mut self.destination, source) {
            (Destination::File(path), _) => path,
            (Destination::InPlace, Some(path)) => path,
            (Destination::Writer(stream), _) => {
                return Ok(Parcel::for_stream(std::mem::replace(stream, Box::new(io::sink())), bytes));
            }
            _ => return Ok(Parcel::Bytes(Default::default())),
        };
        Ok(Parcel::for_file(create_with_folder(path)?, self.outcome.format.is_some_and(Format::seeks), bytes))
    }

    /// Tells a fault in writing from one in reading, which bands do at the same time.
    pub fn blame(&self, error: Error) -> Error {
        match error {
            Error::Io(_) | Error::Encode(_) if !matches!(self.destination, Destination::Bytes) => {
                Error::Write(error.into())
            }
            other => other,
        }
    }
}

impl Run<'_> {
    /// Calls `encode` once at most.
    pub fn deliver(&self, job: &mut Job, source: Option<&Path>, encode: Encode) -> Result<Delivery> {
        let delivered = job.parcel(source, job.plan.graph().output().bytes()).and_then(|mut parcel| {
            encode(job, parcel.sink())?;
            self.send(parcel, job, source)
        });
        delivered.map_err(|error| job.blame(error))
    }

    pub fn send(&self, parcel: Parcel, job: &mut Job, source: Option<&Path>) -> Result<Delivery> {
        let replaced = source.filter(|_| matches!(job.destination, Destination::InPlace));
        let _replacing = replaced.map(|_| REPLACING.read().unwrap_or_else(PoisonError::into_inner));
        let (delivery, warnings) = parcel.send(replaced.is_some())?;
        replaced.inspect(|path| self.observer.replaced(path));
        job.outcome.warnings.extend(warnings);
        Ok(delivery)
    }
}
