//! Finding the images in a folder.

use std::path::{Path, PathBuf};
use walkdir::WalkDir;

/// What a folder holds.
#[derive(Debug, Default)]
pub struct Listing {
    /// Sorted, and relative to the folder.
    pub images: Vec<PathBuf>,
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
            Ok(entry) if entry.file_type().is_file() && is_image(entry.path()) => {
                listing.images.push(entry.path().strip_prefix(folder).unwrap_or(entry.path()).to_owned());
            }
            Ok(_) => listing.other_files += 1,
            Err(error) => {
                let path = error.path().unwrap_or(folder).to_owned();
                match error.io_error() {
                    None => listing.loops.push(path),
                    Some(_) if path.is_symlink() && !path.exists() && !is_image(&path) => listing.other_files += 1,
                    Some(cause) => listing.failures.push((path, cause.to_string())),
                }
            }
        }
    }
    listing.images.sort_unstable_by(|left, right| left.as_os_str().cmp(right.as_os_str()));
    listing
}

fn is_image(path: &Path) -> bool {
    const KNOWN: [&str; 14] =
        ["png", "jpg", "jpeg", "tif", "tiff", "webp", "bmp", "tga", "pbm", "pgm", "ppm", "pnm", "pam", "pfm"];
    path.extension().is_some_and(|extension| KNOWN.iter().any(|known| extension.eq_ignore_ascii_case(known)))
}
