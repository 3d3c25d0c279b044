//! Finding the images in a folder.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use texresample::internal::format::{FOREIGN_SNIFF_LEN, Format, foreign_kind, foreign_kind_by_name};
use walkdir::WalkDir;

/// What a folder holds.
#[derive(Debug, Default)]
pub struct Listing {
    /// Sorted, and relative to the folder.
    pub images: Vec<PathBuf>,
    /// Images of a kind that we do not read, with its name. Sorted, and relative to the folder.
    pub unsupported: Vec<(PathBuf, &'static str)>,
    /// How many files are not images.
    pub other_files: usize,
    /// How many folders were passed over for want of `-r`.
    pub unvisited_folders: usize,
    /// Links to a folder above them, which were not followed.
    pub loops: Vec<PathBuf>,
    /// What could not be read, and why.
    pub failures: Vec<(PathBuf, String)>,
}

/// Lists `folder`, following links. Folders below it for which `prune` holds are left out.
pub fn images_in(folder: &Path, recursive: bool, prune: impl Fn(&Path) -> bool) -> Listing {
    let mut listing = Listing::default();
    let walk = WalkDir::new(folder).follow_links(true).min_depth(1).max_depth(if recursive { usize::MAX } else { 1 });
    for entry in walk.into_iter().filter_entry(|entry| !(entry.file_type().is_dir() && prune(entry.path()))) {
        match entry {
            Ok(entry) if entry.file_type().is_dir() => listing.unvisited_folders += usize::from(!recursive),
            Ok(entry) if entry.file_type().is_file() => {
                let relative = || entry.path().strip_prefix(folder).unwrap_or(entry.path()).to_owned();
                match classify(entry.path()) {
                    FileKind::Image => listing.images.push(relative()),
                    FileKind::Unsupported(kind) => listing.unsupported.push((relative(), kind)),
                    FileKind::Other => listing.other_files += 1,
                }
            }
            Ok(_) => listing.other_files += 1,
            Err(error) => {
                let path = error.path().unwrap_or(folder).to_owned();
                match error.io_error() {
                    None => listing.loops.push(path),
                    Some(_) if path.is_symlink() && !path.exists() && classify(&path) != FileKind::Image => {
                        listing.other_files += 1
                    }
                    Some(cause) => listing.failures.push((path, cause.to_string())),
                }
            }
        }
    }
    listing.images.sort_unstable_by(|left, right| left.as_os_str().cmp(right.as_os_str()));
    listing.unsupported.sort_unstable_by(|left, right| left.0.as_os_str().cmp(right.0.as_os_str()));
    listing
}

#[derive(Clone, Copy, PartialEq)]
enum FileKind {
    Image,
    Unsupported(&'static str),
    Other,
}

/// Content tells what an image is. The name counts too, so that a damaged image is an error rather than skipped.
fn classify(path: &Path) -> FileKind {
    let is_hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    let by_name = match Format::from_path(path) {
        Some(_) => Some(FileKind::Image),
        None => foreign_kind_by_name(path).map(FileKind::Unsupported),
    };
    let kind = match by_name {
        // Hidden files need both signs: macOS leaves a `._NAME` beside each image, and a killed run may leave a draft.
        _ if is_hidden => by_name.and_then(|_| by_content(path)),
        Some(FileKind::Image) => by_name,
        _ => by_content(path).or(by_name),
    };
    kind.unwrap_or(FileKind::Other)
}

fn by_content(path: &Path) -> Option<FileKind> {
    let mut start = Vec::with_capacity(FOREIGN_SNIFF_LEN);
    File::open(path).and_then(|file| file.take(FOREIGN_SNIFF_LEN as u64).read_to_end(&mut start)).ok()?;
    match Format::sniff(&start) {
        // Most camera raw has the shape of a TIFF.
        Some(Format::Tiff) => Some(foreign_kind_by_name(path).map_or(FileKind::Image, FileKind::Unsupported)),
        Some(_) => Some(FileKind::Image),
        None => foreign_kind(&start).map(FileKind::Unsupported),
    }
}

/// The kind of image that a file is, if it is one that we do not read.
pub fn unsupported_kind(path: &Path) -> Option<&'static str> {
    match by_content(path)? {
        FileKind::Unsupported(kind) => Some(kind),
        _ => None,
    }
}
