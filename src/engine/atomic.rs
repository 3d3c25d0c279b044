//! Replacing a file so that it is at every moment either as it was or whole and new.

use super::access;
use crate::error::Result;
use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, ErrorKind, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError, RwLock, RwLockReadGuard};

/// Whether writes are abandoned. Whoever gives a file a name holds it for reading meanwhile.
static ABANDONED: RwLock<bool> = RwLock::new(false);

/// The temporary files that have a name.
static NAMED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// A new file, which replaces the one at its path only when it is [committed](Self::commit).
///
/// A symbolic link is followed. A replaced file's permissions, ACL and extended attributes are kept. Pipes and devices
/// are written straight.
pub struct PendingFile {
    draft: Draft,
    landing: Landing,
    warnings: Vec<String>,
}

impl PendingFile {
    pub fn create(path: &Path) -> io::Result<Self> {
        let landing = Landing::find(path)?;
        let Landing::File { path, old } = &landing else {
            let draft = Draft { file: OpenOptions::new().append(true).open(path)?, name: None };
            return Ok(Self { draft, landing, warnings: Vec::new() });
        };
        let draft = Draft::create(folder_of(path), old.is_some())?;
        let warnings = old.as_ref().map_or(Vec::new(), |old| access::inherit(&draft.file, path, old));
        Ok(Self { draft, landing, warnings })
    }

    /// Whether a writer must not go back in it: a pipe cannot, and a descriptor that we were handed need not be empty.
    pub fn is_stream(&self) -> bool {
        matches!(self.landing, Landing::Stream)
    }

    /// With `sync`, the new file is on the disk before the old one goes.
    /// Returns a warning for each thing about a replaced file that could not be kept.
    pub fn commit(self, sync: bool) -> io::Result<Vec<String>> {
        let Landing::File { path, old } = self.landing else { return Ok(self.warnings) };
        if sync {
            self.draft.file.sync_all()?;
        }
        self.draft.publish(folder_of(&path), &path, old.is_some())?;
        if sync && cfg!(unix) {
            // The file is in place, so a file system that cannot sync a folder is no reason to report failure.
            let _ = File::open(folder_of(&path)).and_then(|folder| folder.sync_all());
        }
        Ok(self.warnings)
    }
}

impl Write for PendingFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.draft.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.draft.file.flush()
    }
}

impl Seek for PendingFile {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.draft.file.seek(position)
    }
}

/// Lets `write` fill a `PendingFile`, and commits that if it succeeds.
pub fn write_atomically<T>(
    path: &Path,
    sync: bool,
    write: impl FnOnce(&mut File) -> Result<T>,
) -> Result<(T, Vec<String>)> {
    let mut file = PendingFile::create(path)?;
    Ok((write(&mut file.draft.file)?, file.commit(sync)?))
}

/// Whether writing to `path` would go into a pipe, a device or an open descriptor, and so replace nothing.
pub(super) fn is_stream(path: &Path) -> bool {
    matches!(Landing::find(path), Ok(Landing::Stream))
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Removes the temporary files of writes in progress, and makes those and all later writes fail.
/// A process calls this just before it exits on a signal.
pub fn abandon_pending_writes() {
    *ABANDONED.write().unwrap_or_else(PoisonError::into_inner) = true;
    for path in named().drain(..) {
        let _ = fs::remove_file(path);
    }
}

fn named() -> MutexGuard<'static, Vec<PathBuf>> {
    NAMED.lock().unwrap_or_else(PoisonError::into_inner)
}

fn permit_to_name() -> io::Result<RwLockReadGuard<'static, bool>> {
    let abandoned = ABANDONED.read().unwrap_or_else(PoisonError::into_inner);
    if *abandoned { Err(io::Error::other("interrupted")) } else { Ok(abandoned) }
}

enum Landing {
    /// A regular file, or none yet, at the end of any links.
    File { path: PathBuf, old: Option<Metadata> },
    /// A pipe, a device or an open descriptor.
    Stream,
}

impl Landing {
    fn find(path: &Path) -> io::Result<Self> {
        const MAX_LINKS: usize = 40;
        let mut path = path.to_owned();
        for _ in 0..MAX_LINKS {
            if path.starts_with("/dev/fd") || path.starts_with("/proc/self/fd") {
                return Ok(Self::Stream);
            }
            match fs::symlink_metadata(&path) {
                Ok(status) if status.is_symlink() => path = path.with_file_name(fs::read_link(&path)?),
                Ok(status) if status.is_file() => return Ok(Self::File { path, old: Some(status) }),
                Ok(_) => return Ok(Self::Stream),
                Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Self::File { path, old: None }),
                Err(error) => return Err(error),
            }
        }
        Err(io::Error::other("too many levels of symbolic links"))
    }
}

/// A file being written. Where it can, it has no name, so that not even SIGKILL leaves it behind.
struct Draft {
    file: File,
    name: Option<TemporaryName>,
}

impl Draft {
    fn create(folder: &Path, replaces: bool) -> io::Result<Self> {
        let _permit = permit_to_name()?;
        if let Some(file) = nameless::create(folder) {
            return Ok(Self { file, name: None });
        }
        let mut options = OpenOptions::new();
        // Nobody may open it before it has the old file's permissions.
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, if replaces { 0o600 } else { 0o666 });
        options.write(true).create_new(true);
        let (name, file) = TemporaryName::claim(folder, |path| options.open(path))?;
        Ok(Self { file, name: Some(name) })
    }

    fn publish(self, folder: &Path, path: &Path, replaces: bool) -> io::Result<()> {
        if self.name.is_some() {
            // Network file systems, which have no nameless files, report a full disk only on a sync or a close.
            self.file.sync_data()?;
        }
        let _permit = permit_to_name()?;
        let name = match self.name {
            Some(name) => name,
            None if !replaces && nameless::link(&self.file, path).is_ok() => return Ok(()),
            None => TemporaryName::claim(folder, |temporary| nameless::link(&self.file, temporary))?.0,
        };
        fs::rename(&name.0, path)?;
        name.forget();
        Ok(())
    }
}

/// A hidden name whose file is removed on drop. It is short, since the output's own may be as long as names get.
struct TemporaryName(PathBuf);

impl TemporaryName {
    fn claim<T>(folder: &Path, create: impl Fn(&Path) -> io::Result<T>) -> io::Result<(Self, T)> {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        loop {
            let count = COUNT.fetch_add(1, Ordering::Relaxed);
            let path = folder.join(format!(".texresample-{}-{count}.tmp", std::process::id()));
            match create(&path) {
                Ok(created) => {
                    named().push(path.clone());
                    return Ok((Self(path), created));
                }
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                Err(error) => return Err(error),
            }
        }
    }

    /// Takes the name off the list, and tells whether it was still there.
    fn forget(&self) -> bool {
        let mut named = named();
        named.iter().position(|path| *path == self.0).map(|index| named.swap_remove(index)).is_some()
    }
}

impl Drop for TemporaryName {
    fn drop(&mut self) {
        // The name stays listed until its file is gone, in case the process exits in between.
        if named().contains(&self.0) {
            let _ = fs::remove_file(&self.0);
            self.forget();
        }
    }
}

#[cfg(target_os = "linux")]
mod nameless {
    use std::ffi::CString;
    use std::fs::{File, OpenOptions};
    use std::io;
    use std::os::fd::AsRawFd;
    use std::os::unix::{ffi::OsStrExt, fs::OpenOptionsExt};
    use std::path::Path;
    use std::sync::LazyLock;

    pub fn create(folder: &Path) -> Option<File> {
        static CAN_LINK: LazyLock<bool> = LazyLock::new(|| Path::new("/proc/self/fd").is_dir());
        CAN_LINK.then(|| OpenOptions::new().write(true).custom_flags(libc::O_TMPFILE).open(folder).ok())?
    }

    pub fn link(file: &File, path: &Path) -> io::Result<()> {
        let from = CString::new(format!("/proc/self/fd/{}", file.as_raw_fd()))?;
        let to = CString::new(path.as_os_str().as_bytes())?;
        // SAFETY: both pointers are to C strings that outlive the call.
        let status = unsafe {
            libc::linkat(libc::AT_FDCWD, from.as_ptr(), libc::AT_FDCWD, to.as_ptr(), libc::AT_SYMLINK_FOLLOW)
        };
        if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
    }
}

#[cfg(not(target_os = "linux"))]
mod nameless {
    use std::{fs::File, io, path::Path};

    pub fn create(_: &Path) -> Option<File> {
        None
    }

    pub fn link(_: &File, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
