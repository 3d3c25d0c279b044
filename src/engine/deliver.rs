//! Puts an encoded file where it was asked for, whole or not at all.

use super::atomic::{abandon_pending_writes, write_atomically};
use super::task::Job;
use super::worker::Run;
use super::{Delivery, Destination};
use crate::error::{Error, Result};
use crate::format::Format;
use crate::format::strips::Sink;
use std::fs::{self, File};
use std::io::{self, BufWriter, Cursor, ErrorKind, Seek, Write};
use std::path::Path;
use std::sync::{PoisonError, RwLock};

/// Most small files go out in one call.
const BUFFER: usize = 64 << 10;

/// A larger image waits for its stream in a temporary file, where there is a place for one.
const SPOOL_IN_MEMORY: u64 = 32 << 20;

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
    write_buffered(path, false, |out| content(out)).map(drop)
}

/// Also returns a warning for each thing about a replaced file that could not be kept.
fn write_buffered<T>(
    path: &Path,
    sync: bool,
    content: impl FnOnce(&mut BufWriter<&mut File>) -> Result<T>,
) -> Result<(T, Vec<String>)> {
    let mut content = Some(content);
    let mut attempt = || {
        let written = write_atomically(path, sync, |file| {
            let mut out = BufWriter::with_capacity(BUFFER, file);
            let value = content.take().expect("a file is started once")(&mut out)?;
            out.flush()?;
            Ok(value)
        });
        let lacks_folder = matches!(&written, Err(Error::Io(error)) if error.kind() == ErrorKind::NotFound);
        (written, lacks_folder && content.is_some())
    };
    // Asking for the folder first would cost every file a call.
    match (attempt(), path.parent()) {
        ((_, true), Some(folder)) => fs::create_dir_all(folder).map_err(Error::from).and_then(|()| attempt().0),
        ((written, _), _) => written,
    }
}

impl Run<'_> {
    /// Calls `encode` once at most.
    pub fn deliver(&self, job: &mut Job, source: Option<&Path>, encode: Encode) -> Result<Delivery> {
        let delivered = match (&job.destination, source) {
            (Destination::File(path), _) => self.to_file(&path.clone(), job, encode),
            (Destination::InPlace, Some(path)) => write_buffered(path, true, |out| {
                encode(job, out).map(|()| REPLACING.read().unwrap_or_else(PoisonError::into_inner))
            })
            .map(|(_replacing, warnings)| {
                self.observer.replaced(path);
                job.outcome.warnings.extend(warnings);
            }),
            (Destination::Writer(_), _) => spool(job, encode).and_then(|mut file| match &mut job.destination {
                Destination::Writer(out) => Ok(io::copy(&mut file, out).and_then(|_| out.flush())?),
                _ => unreachable!("encoding leaves the destination alone"),
            }),
            _ => {
                let mut file = Cursor::new(Vec::new());
                return encode(job, &mut file).map(|()| Delivery::Bytes(file.into_inner()));
            }
        };
        delivered.map(|()| Delivery::Written).map_err(|error| match error {
            Error::Io(_) | Error::Encode(_) => Error::Write(error.into()),
            other => other,
        })
    }

    fn to_file(&self, path: &Path, job: &mut Job, encode: Encode) -> Result<()> {
        let ((), warnings) = write_buffered(path, false, |out| {
            // A pipe or a device cannot go back, and a descriptor that was handed to us need not be empty.
            let seeks = job.outcome.format.is_some_and(Format::seeks);
            if seeks && (!out.get_ref().metadata()?.is_file() || path.starts_with("/dev") || path.starts_with("/proc"))
            {
                return Ok(io::copy(&mut spool(job, encode)?, out).map(drop)?);
            }
            encode(job, out)
        })?;
        job.outcome.warnings.extend(warnings);
        Ok(())
    }
}

/// The whole file, ready to be read, so that a stream never gets part of one.
fn spool(job: &mut Job, encode: Encode) -> Result<Box<dyn io::Read>> {
    let is_large = job.plan.graph().output().bytes() > SPOOL_IN_MEMORY;
    if let Some(file) = is_large.then(tempfile::tempfile).and_then(Result::ok) {
        let mut out = BufWriter::with_capacity(BUFFER, file);
        encode(job, &mut out)?;
        out.rewind()?;
        return Ok(Box::new(out.into_parts().0));
    }
    let mut file = Cursor::new(Vec::new());
    encode(job, &mut file)?;
    Ok(Box::new(Cursor::new(file.into_inner())))
}
