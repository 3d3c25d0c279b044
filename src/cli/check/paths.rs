//! Where diffs and reports go, and what they must not replace.

use crate::cli::batch::location::{FileId, Resolver, is_special, names_folder};
use crate::cli::streams::is_standard;
use crate::cli::terminal::shown;
use anyhow::{Context, Result, bail, ensure};
use std::collections::HashMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use texresample::engine::{self, Format};

/// What `--diff` names.
pub(super) enum DiffTarget {
    File(PathBuf, Format),
    Folder(PathBuf),
}

impl DiffTarget {
    pub fn new(path: &Path, is_batch: bool) -> Result<Self> {
        if is_batch || names_folder(path) {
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
pub(super) struct Footprint {
    writers: HashMap<PathBuf, &'static str>,
    /// Those that exist, which may have other names: hard links, bind mounts, folded case.
    existing: HashMap<FileId, &'static str>,
    resolver: Resolver,
}

impl Footprint {
    /// Adds a file that nothing else may write.
    pub fn claim(&mut self, writer: &'static str, path: &Path) -> Result<()> {
        ensure!(!path.is_dir() && !is_standard(path), "{writer} {}: name a file to write", shown(path));
        self.spare(path)?;
        self.add(writer, path);
        Ok(())
    }

    pub fn add(&mut self, writer: &'static str, path: &Path) {
        // Any number of writers may share a pipe or /dev/null.
        if !is_standard(path) && !is_special(path) {
            self.writers.insert(self.resolver.target(path), writer);
            self.existing.extend(FileId::of(path).zip(Some(writer)));
        }
    }

    /// Like [`Self::spare`], for what the run reads. Stdin may be redirected from a file.
    pub fn spare_input(&mut self, path: &Path) -> Result<()> {
        let path = if is_standard(path) { Path::new("/dev/stdin") } else { path };
        let file = (!self.existing.is_empty()).then(|| FileId::of(path)).flatten();
        refuse(file.and_then(|file| self.existing.get(&file)), path)?;
        self.spare(path)
    }

    /// Refuses to go on if the run would write over `path`.
    pub fn spare(&mut self, path: &Path) -> Result<()> {
        if self.writers.is_empty() { Ok(()) } else { refuse(self.writers.get(&self.resolver.target(path)), path) }
    }
}

fn refuse(writer: Option<&&str>, path: &Path) -> Result<()> {
    match writer {
        Some(writer) => bail!("{writer} would replace {}, which this run also uses; choose another name", shown(path)),
        None => Ok(()),
    }
}

/// Writes the file that `flag` names, atomically, and the folders above it.
pub(super) fn write_file(
    flag: &str,
    path: &Path,
    content: impl FnOnce(&mut dyn Write) -> texresample::Result<()>,
) -> Result<()> {
    engine::write_file(path, content).with_context(|| format!("{flag} {}", shown(path)))
}
