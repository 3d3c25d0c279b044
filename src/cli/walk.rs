//! Finding the images in a folder.

use std::path::{Path, PathBuf};
use texresample::engine::{FileKind, Format};
use walkdir::WalkDir;

/// What a folder holds.
#[derive(Debug, Default)]
pub struct Listing {
    /// Sorted, and relative to the folder.
    pub images: Vec<PathBuf>,
    /// Images of a kind that we do not read, with its name. Sorted, and relative to the folder.
    pub unsupported: Vec<(PathBuf, &'static str)>,
    /// The plain files among the next, such as arrays. Relative to the folder.
    pub others: Vec<PathBuf>,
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
                    FileKind::Image(_) => listing.images.push(relative()),
                    FileKind::Unsupported(kind) => listing.unsupported.push((relative(), kind)),
                    _ => {
                        listing.others.push(relative());
                        listing.other_files += 1;
                    }
                }
            }
            Ok(_) => listing.other_files += 1,
            Err(error) => {
                let path = error.path().unwrap_or(folder).to_owned();
                match error.io_error() {
                    None => listing.loops.push(path),
                    Some(_)
                        if path.is_symlink() && !path.exists() && !matches!(classify(&path), FileKind::Image(_)) =>
                    {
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

/// Content tells what an image is. The name counts too, so that a damaged image is an error rather than skipped.
fn classify(path: &Path) -> FileKind {
    let is_hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    // Most arrays are no pictures, so they count only when named.
    let counts = |kind: &FileKind| !matches!(kind, FileKind::Other | FileKind::Image(Format::Npy));
    let by_content = || FileKind::of_file(path).ok().filter(counts);
    match FileKind::of_name(path) {
        // Hidden files need both signs: macOS leaves a `._NAME` beside each image, and a killed run may leave a draft.
        FileKind::Other if is_hidden => FileKind::Other,
        _ if is_hidden => by_content().unwrap_or(FileKind::Other),
        by_name @ FileKind::Image(_) => by_name,
        by_name => by_content().unwrap_or(by_name),
    }
}
