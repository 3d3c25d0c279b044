//! Finding the images in a folder.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use texresample::internal::format::Format;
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

/// Content tells what an image is. The name counts too, so that a damaged image is an error rather than skipped.
fn is_image(path: &Path) -> bool {
    let named = Format::from_path(path).is_some();
    // Hidden files need both signs: macOS leaves a `._NAME` beside each image, and a killed run may leave a draft.
    if path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".")) {
        named && starts_like_an_image(path)
    } else {
        named || starts_like_an_image(path)
    }
}

fn starts_like_an_image(path: &Path) -> bool {
    let mut start = Vec::with_capacity(Format::SNIFF_LEN);
    let read = File::open(path).and_then(|file| file.take(Format::SNIFF_LEN as u64).read_to_end(&mut start));
    read.is_ok() && Format::sniff(&start).is_some()
}
