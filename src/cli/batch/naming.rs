//! Where each input's results go.

use super::args::FileArgs;
use super::inputs::{Input, Inputs};
use super::location::{FileId, is_special, names_folder, names_stdout};
use super::pattern::{NameField, NameNumbers, NamePattern};
use crate::cli::streams;
use crate::cli::terminal::shown;
use anyhow::{Result, bail, ensure};
use std::path::{Path, PathBuf};
use texresample::engine::Format;

/// The rule that names a run's outputs, or those of a manifest's line.
#[derive(Debug)]
pub enum Naming {
    /// Beside the input, with this word added to its name.
    Beside(&'static str),
    File(PathBuf),
    Folder(PathBuf),
    Pattern(NamePattern),
    InPlace,
    Stdout,
}

impl Naming {
    pub fn choose(args: &FileArgs, inputs: &Inputs, operation: &'static str) -> Result<Self> {
        let reads_stdin = streams::is_standard(&inputs.files[0].path);
        if args.in_place {
            ensure!(!reads_stdin, "--in-place needs files; without it, stdin goes to stdout");
            return Self::in_place(args);
        }
        let Some(path) = &args.output else {
            return Ok(if reads_stdin { Self::Stdout } else { Self::Beside(operation) });
        };
        let naming = Self::of_path("-o", path, args, inputs.from_folder || inputs.files.len() > 1)?;
        match &naming {
            _ if !reads_stdin => {}
            Self::Folder(_) => bail!("-o {} is a folder, and stdin has no name; use -o FILE.EXT", shown(path)),
            Self::Pattern(pattern)
                if pattern.has(NameField::Stem) || pattern.has(NameField::Ext) && args.format.is_none() =>
            {
                bail!(
                    "-o {} takes the input's name, and stdin has none; spell out a name and an extension",
                    shown(path)
                )
            }
            _ => {}
        }
        Ok(naming)
    }

    /// What `path` means as the output of one input, or of `several`. Errors say `label` before it.
    pub fn of_path(label: &str, path: &Path, args: &FileArgs, several: bool) -> Result<Self> {
        if streams::is_standard(path) {
            ensure!(!several, "{label} - takes one input file; for more, use -o FOLDER");
            return Ok(Self::Stdout);
        }
        if NamePattern::parse(path).is_some() {
            return Self::of_pattern(label, path, args);
        }
        if !several && (is_special(path) || names_stdout(path)) {
            return Ok(Self::File(path.into()));
        }
        // A list that happens to hold one name must not turn `-o results.v2` into a file.
        let from_list = args.files_from.is_some() && Format::from_path(path).is_none();
        if several || from_list || names_folder(path) {
            let name = shown(path);
            ensure!(
                path.is_dir() || !path.exists(),
                "{label} {name} must be a folder here, but is a file; name another"
            );
            return Ok(Self::Folder(path.into()));
        }
        with_format(label, path, args).map(Self::File)
    }

    /// A pattern without an extension gets the input's if it ends in the input's name, and else is a folder.
    fn of_pattern(label: &str, path: &Path, args: &FileArgs) -> Result<Self> {
        let is_folder = path.to_string_lossy().ends_with(std::path::is_separator);
        let last = path.file_name().filter(|_| !is_folder).unwrap_or_default().to_string_lossy();
        let whole = match Path::new(&*last).extension().map(Path::new) {
            _ if last.ends_with(".{ext}") => path.into(),
            Some(extension) if NamePattern::parse(extension).is_none() => with_format(label, path, args)?,
            _ if last.contains("{stem}") => path.with_added_extension("{ext}"),
            _ if path.to_string_lossy().contains("{dir}") => path.join("{stem}.{ext}"),
            _ => path.join("{dir}").join("{stem}.{ext}"),
        };
        let pattern = NamePattern::parse(&whole).expect("it has lost no field");
        ensure!(
            !pattern.climbs(),
            "{label} {}: a .. after a field could leave the output folder; drop it",
            shown(path)
        );
        Ok(Self::Pattern(pattern))
    }

    pub fn in_place(args: &FileArgs) -> Result<Self> {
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
            Self::File(path) => names_stdout(path),
            other => matches!(other, Self::Stdout),
        }
    }

    pub fn has(&self, field: NameField) -> bool {
        matches!(self, Self::Pattern(pattern) if pattern.has(field))
    }

    /// Refuses a rule that gives all sizes of an input one name.
    pub fn ensure_tells_sizes_apart(&self) -> Result<()> {
        ensure!(
            [NameField::Width, NameField::Height, NameField::Level].into_iter().any(|field| self.has(field)),
            "several sizes need an output with {{width}}, {{height}} or {{level}} in it, \
             such as -o 'out/{{stem}}-{{width}}.{{ext}}'"
        );
        Ok(())
    }

    /// The folder that holds all outputs, if the rule has one.
    pub fn folder(&self) -> Option<&Path> {
        match self {
            Self::Folder(folder) | Self::Pattern(NamePattern { root: folder, .. }) => Some(folder),
            _ => None,
        }
    }

    pub fn output(&self, input: &Input, args: &FileArgs, numbers: NameNumbers) -> Result<PathBuf> {
        let extension = args.format.as_ref().map(|extension| extension.text.as_ref());
        let converted = |mut path: PathBuf| {
            extension.inspect(|extension| _ = path.set_extension(extension));
            path
        };
        Ok(match self {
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
            Self::Pattern(pattern) => pattern.fill(input, extension, numbers)?,
            Self::File(path) => path.clone(),
            Self::InPlace => input.path.clone(),
            Self::Stdout => "-".into(),
        })
    }
}

/// A file's name, with the extension of any `--format`.
fn with_format(label: &str, path: &Path, args: &FileArgs) -> Result<PathBuf> {
    Ok(match (&args.format, Format::from_path(path)) {
        (Some(asked), Some(named)) if asked.format != named => path.with_extension(&asked.text),
        (None, None) => {
            let (name, known) = (shown(path), Format::extensions());
            bail!("{label} {name}: unknown extension; use one of {known}, or end a folder in /")
        }
        _ => path.into(),
    })
}
