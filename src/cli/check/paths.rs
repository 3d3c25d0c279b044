//! Where diffs and reports go, and what they must not replace.

use crate::cli::terminal::shown;
use anyhow::{Context, Result, bail};
use std::collections::HashMap;
use std::fs;
use std::io::{BufWriter, Write};
use std::path::{Component, Path, PathBuf};
use texresample::internal::codec::{self, Format};

/// What `--diff` names.
pub(super) enum DiffTarget {
    File(PathBuf, Format),
    Folder(PathBuf),
}

impl DiffTarget {
    /// Tells a folder from a file as `-o` does.
    pub fn new(path: &Path, is_batch: bool) -> Result<Self> {
        let ends_in_separator = path.to_string_lossy().ends_with(std::path::is_separator);
        if is_batch || ends_in_separator || path.extension().is_none() || path.is_dir() {
            return Ok(Self::Folder(path.to_owned()));
        }
        let format = Format::from_path(path)
            .with_context(|| format!("--diff {}: no such image format; use .png", shown(path)))?;
        Ok(Self::File(path.to_owned(), format))
    }

    /// In a folder, a diff keeps its file's name, with `.png` added unless the format is sure to hold it.
    pub fn file(&self, name: &Path) -> (PathBuf, Format) {
        match self {
            Self::File(path, format) => (path.clone(), *format),
            Self::Folder(folder) => {
                let path = folder.join(name);
                let is_exact = |format: &Format| {
                    matches!(format, Format::Png | Format::Pgm | Format::Ppm | Format::Pam | Format::Tiff)
                };
                match Format::from_path(name).filter(is_exact) {
                    Some(format) => (path, format),
                    None => (path.with_added_extension("png"), Format::Png),
                }
            }
        }
    }
}

/// The files that a run will write, each with what writes it.
#[derive(Default)]
pub(super) struct Footprint(HashMap<PathBuf, &'static str>);

impl Footprint {
    /// Adds a file that nothing else may write.
    pub fn claim(&mut self, writer: &'static str, path: &Path) -> Result<()> {
        if path.is_dir() || path == Path::new("-") {
            bail!("{writer} {}: name a file to write", shown(path));
        }
        self.spare(path)?;
        self.add(writer, path);
        Ok(())
    }

    pub fn add(&mut self, writer: &'static str, path: &Path) {
        // Any number of writers may share a pipe or /dev/null.
        if path != Path::new("-") && (path.is_file() || !path.exists()) {
            self.0.insert(resolved(path), writer);
        }
    }

    /// Refuses to go on if the run would write over `path`.
    pub fn spare(&self, path: &Path) -> Result<()> {
        match (!self.0.is_empty()).then(|| self.0.get(&resolved(path))).flatten() {
            Some(writer) => {
                bail!("{writer} would replace {}, which this run also uses; choose another name", shown(path))
            }
            None => Ok(()),
        }
    }
}

/// `path` without links or `..`, whether or not it exists yet.
fn resolved(path: &Path) -> PathBuf {
    if let Ok(real) = fs::canonicalize(path) {
        return real;
    }
    let mut parts = path.components();
    let last = parts.next_back();
    let parent = if parts.as_path().as_os_str().is_empty() { Path::new(".") } else { parts.as_path() };
    match last {
        Some(Component::Normal(name)) => {
            let joined = resolved(parent).join(name);
            fs::canonicalize(&joined).unwrap_or(joined)
        }
        Some(Component::ParentDir) => resolved(parent).parent().map(Path::to_owned).unwrap_or_default(),
        _ => path.to_owned(),
    }
}

/// Writes the file that `flag` names, atomically, and the folders above it.
pub(super) fn write_file(
    flag: &str,
    path: &Path,
    content: impl FnOnce(&mut dyn Write) -> texresample::Result<()>,
) -> Result<()> {
    let write = || {
        path.parent().map(fs::create_dir_all).transpose()?;
        codec::write_atomically(path, false, |file| {
            let mut buffered = BufWriter::new(file);
            content(&mut buffered)?;
            Ok(buffered.flush()?)
        })
    };
    write().with_context(|| format!("{flag} {}", shown(path)))
}
