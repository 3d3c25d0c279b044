//! Telling whether two paths mean one file, through `..` and links, whether or not it exists yet.

use crate::cli::streams;
use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

/// A file that exists. On Unix it sees through hard links, bind mounts and folded case too.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FileId(#[cfg(unix)] [u64; 2], #[cfg(not(unix))] PathBuf);

impl FileId {
    #[cfg(unix)]
    pub fn of(path: &Path) -> Option<Self> {
        use std::os::unix::fs::MetadataExt;
        fs::metadata(path).ok().map(|file| Self([file.dev(), file.ino()]))
    }

    #[cfg(not(unix))]
    pub fn of(path: &Path) -> Option<Self> {
        fs::canonicalize(path).ok().map(Self)
    }
}

/// The regular file that reading `input` reads, if it is one. Stdin may be redirected from one.
pub fn file_behind(input: &Path) -> Option<FileId> {
    let path = if streams::is_standard(input) { Path::new("/dev/stdin") } else { input };
    path.is_file().then(|| FileId::of(path))?
}

/// Whether `path` is a device or a pipe, which is written to rather than replaced.
pub fn is_special(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|file| !file.is_file() && !file.is_dir())
}

/// Whether `path` is one of the system's names for stdout.
pub fn names_stdout(path: &Path) -> bool {
    ["/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"].iter().any(|name| path == Path::new(name))
}

/// Resolves paths, looking each folder up once.
#[derive(Default)]
pub struct Resolver {
    /// With whether each may hold anything. Asking after each output of a long batch in a new folder would take a while.
    folders: HashMap<OsString, (PathBuf, bool)>,
}

impl Resolver {
    /// The directory entry that `path` names: a link at its end is not followed.
    pub fn entry(&mut self, path: &Path) -> PathBuf {
        self.look_up(path).0
    }

    /// Where a write to `path` lands.
    pub fn target(&mut self, path: &Path) -> PathBuf {
        let (entry, may_exist) = self.look_up(path);
        if may_exist && entry.is_symlink() { resolve(&entry) } else { entry }
    }

    /// The file that a write to `path` would replace.
    pub fn existing(&mut self, path: &Path) -> Option<FileId> {
        let (entry, may_exist) = self.look_up(path);
        may_exist.then(|| FileId::of(&entry))?
    }

    fn look_up(&mut self, path: &Path) -> (PathBuf, bool) {
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else {
            return (resolve(path), true);
        };
        if !self.folders.contains_key(folder.as_os_str()) {
            let resolved = resolve(folder);
            let is_empty = fs::read_dir(&resolved)
                .map_or_else(|error| error.kind() == ErrorKind::NotFound, |mut entries| entries.next().is_none());
            self.folders.insert(folder.into(), (resolved, !is_empty));
        }
        let (resolved, may_hold_files) = &self.folders[folder.as_os_str()];
        (resolved.join(name), *may_hold_files)
    }
}

/// Like `canonicalize`, but parts that are missing count as folders yet to be made.
pub fn resolve(path: &Path) -> PathBuf {
    /// Linux gives up after as many.
    const MAX_LINKS: u32 = 40;

    fn descend(resolved: &mut PathBuf, path: &Path, links_left: &mut u32) {
        for part in path.components() {
            match part {
                Component::CurDir => {}
                Component::ParentDir => _ = resolved.pop(),
                _ => resolved.push(part),
            }
            if *links_left > 0
                && let Ok(target) = fs::read_link(&*resolved)
            {
                *links_left -= 1;
                resolved.pop();
                descend(resolved, &target, links_left);
            }
        }
    }
    let (mut resolved, mut links_left) = (std::env::current_dir().unwrap_or_default(), MAX_LINKS);
    descend(&mut resolved, path, &mut links_left);
    resolved
}

/// Whether a place to write to means a folder, even for one file.
pub fn names_folder(path: &Path) -> bool {
    path.to_string_lossy().ends_with(std::path::is_separator) || path.extension().is_none() || path.is_dir()
}
