//! The stored results of `--against`: where they lie, and reading them page by page.

use super::CheckCase;
use super::file::{CheckedFile, CheckedPage};
use crate::cli::batch::location::resolve;
use crate::cli::images::ImageReader;
use anyhow::Result;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::SystemTime;

/// Bounds the files that stay open, since a result that ends in an error never asks for its last page.
const MAX_BOOKMARKS: usize = 32;

/// Where `--against` finds its results.
pub(super) enum Stored {
    File(PathBuf),
    Folder(PathBuf),
}

impl Stored {
    /// In a folder, a result goes by the output's name or, failing that and if it is the only one, by the input's.
    pub fn path(&self, case: &CheckCase, is_only_output: bool) -> PathBuf {
        let folder = match self {
            Self::File(path) => return path.clone(),
            Self::Folder(folder) => folder,
        };
        let by_output = folder.join(case.name);
        let by_input = by_output.with_file_name(case.input.file_name().unwrap_or_default());
        if is_only_output && !by_output.exists() && by_input.is_file() { by_input } else { by_output }
    }

    /// Whether `path`, which is written for the case `name`, may be the stored result of another. A folder of outputs
    /// or diffs within ours holds none.
    pub fn may_hold(&self, path: &Path, name: &Path) -> bool {
        let (Self::Folder(folder), Some(root)) = (self, path.ancestors().nth(name.components().count())) else {
            return false;
        };
        let folder = resolve(folder);
        path.is_file()
            && resolve(path).starts_with(&folder)
            && !resolve(root).parent().is_some_and(|above| above.starts_with(&folder))
    }
}

/// Stored files that stay open for their next pages, the oldest first. Opening one lists all its pages, so doing that for
/// each page would take the square of their number. A file reads only forwards, so pages out of order open it again.
#[derive(Default)]
pub(super) struct Bookmarks(Mutex<Vec<(FileVersion, CheckedFile)>>);

/// With the time of its last change, since a resident worker may outlive the file.
type FileVersion = (PathBuf, Option<SystemTime>);

impl Bookmarks {
    /// Page `number`, from 1, unless it is missing, and how many pages the file has. `is_last` says that the result
    /// has no later page.
    pub fn page(
        &self,
        path: &Path,
        number: u32,
        is_last: bool,
        reader: &ImageReader,
    ) -> Result<(Option<CheckedPage>, u32)> {
        let version = (path.to_owned(), path.metadata().and_then(|status| status.modified()).ok());
        let marked = self.take_nearest(&version, number);
        let Some(mut file) = (if marked.is_some() { marked } else { CheckedFile::open(path, reader)? }) else {
            return Ok((None, 0));
        };
        let found = (file.page(number, reader)?, file.page_count);
        let mut marks = self.0.lock().unwrap();
        if is_last {
            marks.retain(|(other, _)| *other != version);
        } else {
            marks.push((version, file));
        }
        if marks.len() > MAX_BOOKMARKS {
            marks.remove(0);
        }
        Ok(found)
    }

    fn take_nearest(&self, version: &FileVersion, number: u32) -> Option<CheckedFile> {
        let mut marks = self.0.lock().unwrap();
        let usable =
            marks.iter().enumerate().filter(|(_, (other, file))| other == version && file.pages_behind() < number);
        let (index, _) = usable.max_by_key(|(_, (_, file))| file.pages_behind())?;
        Some(marks.remove(index).1)
    }
}
