//! Where each input's result goes.

use super::args::FileArgs;
use super::inputs::{Input, Inputs};
use super::location::{FileId, is_special, names_folder};
use crate::cli::streams;
use crate::cli::terminal::shown;
use anyhow::{Result, bail, ensure};
use std::path::{Path, PathBuf};
use texresample::engine::Format;

/// The rule that names a run's outputs.
#[derive(Debug)]
pub enum Naming {
    /// Beside the input, with this word added to its name.
    Beside(&'static str),
    File(PathBuf),
    Folder(PathBuf),
    InPlace,
    Stdout,
}

impl Naming {
    pub fn choose(args: &FileArgs, inputs: &Inputs, operation: &'static str) -> Result<Self> {
        let first = &inputs.files[0].path;
        if args.in_place {
            return Self::in_place(args, first);
        }
        let Some(path) = &args.output else {
            return Ok(if streams::is_standard(first) { Self::Stdout } else { Self::Beside(operation) });
        };
        let several = inputs.from_folder || inputs.files.len() > 1;
        if streams::is_standard(path) {
            ensure!(!several, "-o - takes one input file; for more, use -o FOLDER");
            return Ok(Self::Stdout);
        }
        if !several && (is_special(path) || path == Path::new("/dev/stdout")) {
            return Ok(Self::File(path.clone()));
        }
        // A list that happens to hold one name must not turn `-o results.v2` into a file.
        let from_list = args.files_from.is_some() && Format::from_path(path).is_none();
        if several || from_list || names_folder(path) {
            let name = shown(path);
            ensure!(!streams::is_standard(first), "-o {name} is a folder, and stdin has no name; use -o FILE.EXT");
            ensure!(path.is_dir() || !path.exists(), "-o {name} must be a folder here, but is a file; name another");
            return Ok(Self::Folder(path.clone()));
        }
        Ok(Self::File(match (&args.format, Format::from_path(path)) {
            (Some(asked), Some(named)) if asked.format != named => path.with_extension(&asked.text),
            (None, None) => bail!(
                "-o {}: unknown extension; use one of {}, or end a folder in /",
                shown(path),
                Format::extensions()
            ),
            _ => path.clone(),
        }))
    }

    fn in_place(args: &FileArgs, first: &Path) -> Result<Self> {
        ensure!(!streams::is_standard(first), "--in-place needs files; without it, stdin goes to stdout");
        ensure!(
            !args.skip_existing,
            "--in-place cannot resume with --skip-existing: nothing marks a file as done; use -o FOLDER instead"
        );
        ensure!(args.format.is_none(), "--in-place keeps each file's format; use --format with -o FOLDER instead");
        if let Some(output) = &args.output {
            let is_the_input = matches!(&args.inputs[..], [input] if FileId::of(input) == FileId::of(output));
            ensure!(is_the_input && args.files_from.is_none(), "--in-place replaces the inputs; drop it or drop -o");
        }
        Ok(Self::InPlace)
    }

    /// Whether the image goes to stdout, by any name.
    pub fn is_stdout(&self) -> bool {
        match self {
            Self::File(path) => path == Path::new("/dev/stdout"),
            other => matches!(other, Self::Stdout),
        }
    }

    pub fn output(&self, input: &Input, args: &FileArgs) -> PathBuf {
        let converted = |mut path: PathBuf| {
            if let Some(extension) = &args.format {
                path.set_extension(&extension.text);
            }
            path
        };
        match self {
            Self::Beside(operation) => {
                let mut name = input.path.file_stem().unwrap_or_default().to_owned();
                name.push(format!("_{operation}"));
                if let Some(extension) = input.path.extension() {
                    name.push(".");
                    name.push(extension);
                }
                converted(input.path.with_file_name(name))
            }
            Self::Folder(folder) => converted(folder.join(input.name())),
            Self::File(path) => path.clone(),
            Self::InPlace => input.path.clone(),
            Self::Stdout => "-".into(),
        }
    }
}
