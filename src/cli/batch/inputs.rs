//! From arguments, lists and folders to input files.

use super::args::FileArgs;
use super::location::FileId;
use super::pattern::NamePattern;
use crate::cli::record::Record;
use crate::cli::terminal::{self, counted, shown};
use crate::cli::{lists, streams, walk};
use anyhow::{Context, Result, anyhow, bail, ensure};
use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};
use texresample::engine::{FileKind, Format};

/// One file to read.
#[derive(Clone, Debug, PartialEq)]
pub struct Input {
    pub path: PathBuf,
    /// For a file found in a folder, how many parts of `path` lie below that folder.
    depth: Option<u32>,
    /// The manifest's line that names it.
    pub line: Option<u64>,
}

impl Input {
    pub fn on_line(path: PathBuf, line: u64) -> Self {
        Self { path, depth: None, line: Some(line) }
    }

    /// What starts a message about it.
    pub fn label(&self) -> String {
        match self.line {
            Some(line) if self.path.as_os_str().is_empty() => format!("line {line}"),
            Some(line) => format!("line {line}: {}", shown(&self.path)),
            None => shown(&self.path),
        }
    }

    /// How it is called within a sentence.
    pub fn cited(&self) -> String {
        shown(&self.path) + &self.line.map_or(String::new(), |line| format!(" (line {line})"))
    }

    pub fn record(&self) -> Record {
        Record { line: self.line, ..Record::new(&self.path) }
    }

    /// The name that the file keeps in an output folder.
    pub fn name(&self) -> &Path {
        let folder = self.path.ancestors().nth(self.depth.unwrap_or(1) as usize);
        folder.and_then(|folder| self.path.strip_prefix(folder).ok()).unwrap_or(Path::new(""))
    }

    /// Whether this file gives way in a clash. A GIF or an EXR often lies beside another form of its picture.
    pub fn yields_its_output(&self) -> bool {
        let yields = |kind| matches!(kind, FileKind::Image(Format::Gif | Format::Exr));
        self.depth.is_some()
            && (yields(FileKind::of_name(&self.path)) || FileKind::of_file(&self.path).is_ok_and(yields))
    }

    /// Whether this run's `--shard`, if any, takes it.
    /// A file's share depends on its name alone, so other files may come, go and change order.
    pub fn is_in(&self, args: &FileArgs) -> bool {
        let Some(shard) = args.shard else { return true };
        let key = if self.depth.is_some() { self.name() } else { &self.path };
        let parts = key.components().filter(|part| *part != Component::CurDir);
        let parts: Vec<_> = parts.map(|part| part.as_os_str().as_encoded_bytes()).collect();
        // A CRC is linear, so numbered names would fall unevenly without this mixing.
        let mixed = u64::from(crc32fast::hash(&parts.join(&b'/'))).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (mixed >> 32) as usize % shard.count == shard.index
    }
}

/// All that a run was asked to read.
#[derive(Debug, Default)]
pub struct Inputs {
    pub files: Vec<Input>,
    pub from_folder: bool,
    pub ignored: Ignored,
}

/// What the input folders hold besides the inputs.
#[derive(Clone, Copy, Debug, Default)]
pub struct Ignored {
    pub other_files: usize,
    /// Images of kinds that we do not read.
    pub unsupported: usize,
    /// Those passed over for want of `-r`.
    pub folders: usize,
}

impl Inputs {
    pub fn gather(args: &FileArgs) -> Result<Self> {
        let reads_stdin = args.inputs.iter().any(|path| streams::is_standard(path));
        ensure!(
            !reads_stdin || (args.inputs.len() == 1 && args.files_from.is_none()),
            "- (stdin) must be the only input; to read names from stdin, use --files-from -"
        );
        let listed = args.files_from.as_deref().map(|list| read_list(list, args.null)).transpose()?;
        let mut inputs = Self::default();
        for path in args.inputs.iter().cloned().chain(listed.into_iter().flatten()) {
            if !reads_stdin && path.is_dir() {
                inputs.add_folder(&path, args)?;
            } else {
                inputs.files.push(Input { path, depth: None, line: None });
            }
        }
        match (inputs.files.len(), inputs.from_folder, inputs.ignored.folders) {
            (0, false, _) => bail!("--files-from: the list names no files"),
            (0, true, 0) if inputs.ignored.unsupported > 0 => bail!("no images found of a kind that can be read"),
            (0, true, 0) => bail!("no images found among {}", counted(inputs.ignored.other_files, "file")),
            (0, true, folders) => bail!("no images found; add -r to look in the {} below", counted(folders, "folder")),
            _ => Ok(inputs),
        }
    }

    fn add_folder(&mut self, folder: &Path, args: &FileArgs) -> Result<()> {
        ensure!(
            args.output.is_some() || args.in_place,
            "{} is a folder: add -o FOLDER for the results, or --in-place",
            shown(folder)
        );
        // An output folder inside the input folder holds earlier results, not inputs.
        let root = |output: &PathBuf| NamePattern::parse(output).map_or(output.clone(), |pattern| pattern.root);
        let results = args.output.as_ref().and_then(|output| FileId::of(&root(output)));
        let listing =
            walk::images_in(folder, args.recursive, |below| results.is_some() && FileId::of(below) == results);
        for link in &listing.loops {
            terminal::warning(format_args!("{}: not followed: it links to a folder above it", shown(link)));
        }
        warn_of_unsupported(folder, &listing.unsupported);
        self.from_folder = true;
        self.ignored.unsupported += listing.unsupported.len();
        self.ignored.other_files += listing.other_files;
        self.ignored.folders += listing.unvisited_folders;
        // What could not be listed cannot be opened either, and is reported like any bad file.
        let unreadable = listing.failures.into_iter().map(|(path, _)| path);
        let depth = |path: &Path| Some(path.strip_prefix(folder).map_or(1, |name| name.components().count() as u32));
        let paths = listing.images.into_iter().map(|name| folder.join(name)).chain(unreadable);
        self.files.extend(paths.map(|path| Input { depth: depth(&path), path, line: None }));
        Ok(())
    }
}

/// One warning for each kind, however many files a phone has left.
fn warn_of_unsupported(folder: &Path, files: &[(PathBuf, &str)]) {
    const MAX_NAMES: usize = 5;
    for kind in BTreeSet::from_iter(files.iter().map(|file| file.1)) {
        let mut of_kind = files.iter().filter(|file| file.1 == kind);
        let names =
            Vec::from_iter(of_kind.by_ref().take(MAX_NAMES).map(|file| shown(&folder.join(&file.0)))).join(", ");
        let more = Some(of_kind.count())
            .filter(|&count| count > 0)
            .map_or(String::new(), |count| format!(" and {count} more"));
        terminal::warning(format_args!("{names}{more}: skipped: {kind} images are not supported"));
    }
}

fn read_list(list: &Path, nul_separated: bool) -> Result<Vec<PathBuf>> {
    let read = || lists::paths(&streams::read(list)?, nul_separated).map_err(|reason| anyhow!(reason));
    let mut paths = read().with_context(|| format!("--files-from {}", shown(list)))?;
    // In a list, `-` is a file's name.
    for path in paths.iter_mut().filter(|path| streams::is_standard(path)) {
        *path = Path::new(".").join("-");
    }
    Ok(paths)
}
