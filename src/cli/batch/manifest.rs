//! `--manifest`: a JSON object on each line, with an input, its output and its steps.

use super::args::FileArgs;
use super::inputs::Input;
use super::jobs::{BadEntry, FileJob};
use super::location::{FileId, file_behind};
use super::naming::Naming;
use super::recipe::{OutputRecipe, Recipes};
use crate::cli::check::Verify;
use crate::cli::terminal::shown;
use crate::cli::{lists, steps, streams};
use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Deserialize;
use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use texresample::ops::{Mapping, Operation, Step, Warp};

const MAX_LINE_BYTES: usize = 1 << 20;

/// Lines with equal steps share their plans, while no more than this many kinds of them take turns.
const MAX_KEPT_STEPS: usize = 64;

const SHAPE: &str = r#"a line is one JSON object, such as {"input": "a.png", "output": "b.png", "steps": ["sobel"]}"#;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ManifestLine {
    input: PathBuf,
    output: Option<PathBuf>,
    steps: Option<Vec<String>>,
}

/// Gives the jobs of each line that is not blank.
pub struct Manifest<'a> {
    /// `None` once it has failed.
    lines: Option<Box<dyn BufRead + Send>>,
    pub is_pipe: bool,
    /// A line that read it would take the later lines for its image.
    pipe: Option<FileId>,
    line: u64,
    args: &'a FileArgs,
    verify: Option<Verify>,
    /// The command line's, for lines that have none of their own.
    pub naming: Option<Arc<Naming>>,
    recipes: Option<Recipes>,
    kept: HashMap<Vec<String>, Recipes>,
}

impl<'a> Manifest<'a> {
    pub fn open(path: &Path, args: &'a FileArgs, recipes: Option<Recipes>, verify: Option<Verify>) -> Result<Self> {
        let naming = match &args.output {
            _ if args.in_place => Some(Naming::in_place(args)?),
            output => output.as_deref().map(|output| Naming::of_path("-o", output, args, true)).transpose()?,
        };
        ensure!(!path.is_dir(), "--manifest {}: it is a folder", shown(path));
        let lines: Box<dyn BufRead + Send> = if streams::is_standard(path) {
            Box::new(BufReader::new(io::stdin()))
        } else {
            Box::new(BufReader::new(File::open(path).with_context(|| format!("--manifest {}", shown(path)))?))
        };
        let (is_pipe, naming) = (file_behind(path).is_none(), naming.map(Arc::new));
        let pipe =
            FileId::of(if streams::is_standard(path) { Path::new("/dev/stdin") } else { path }).filter(|_| is_pipe);
        Ok(Self { lines: Some(lines), is_pipe, pipe, line: 0, args, verify, naming, recipes, kept: HashMap::new() })
    }

    /// The next line. After a fault that spoils all lines, there is no other.
    fn read_line(&mut self) -> Result<Option<Vec<u8>>> {
        let (Some(mut lines), mut line) = (self.lines.take(), Vec::new()) else { return Ok(None) };
        self.line += 1;
        if lines.by_ref().take(MAX_LINE_BYTES as u64).read_until(b'\n', &mut line)? == 0 {
            return Ok(None);
        }
        let text = lists::body(&line).map_err(|reason| anyhow!(reason))?.trim_ascii().to_vec();
        let is_too_long = line.len() == MAX_LINE_BYTES && !line.ends_with(b"\n");
        if is_too_long {
            lines.skip_until(b'\n')?;
        }
        self.lines = Some(lines);
        ensure!(!is_too_long, "it is over 1 MiB long; {SHAPE}");
        Ok(Some(text))
    }

    /// Puts the line's input in `input` as soon as that is known.
    fn parse(&mut self, text: &[u8], input: &mut PathBuf) -> Result<(Arc<Naming>, Recipes)> {
        ensure!(text.starts_with(b"{"), SHAPE);
        let line: ManifestLine = serde_json::from_slice(text).map_err(|error| {
            // The parser sees one line at a time, so its own count of them would mislead.
            let (message, column) = (error.to_string(), error.column());
            let cause = message.strip_suffix(&format!(" at line 1 column {column}")).unwrap_or(&message);
            anyhow!("{cause} at column {column}; {SHAPE}")
        })?;
        *input = line.input;
        ensure!(!input.as_os_str().is_empty(), r#"its "input" is empty"#);
        ensure!(!streams::is_standard(input), "a line cannot read stdin; for a file of that name, write ./-");
        ensure!(self.pipe.is_none() || self.pipe != FileId::of(input), "it is the pipe that the lines come from");
        let recipes = match line.steps {
            Some(texts) => self.recipes_of(texts)?,
            None => self.recipes.clone().context(r#"it has no "steps", and there is no --step; [] only converts"#)?,
        };
        let naming = match line.output {
            Some(output) => self.naming_of(input, &output)?.into(),
            None => self.naming.clone().context(r#"it has no "output", and there is no -o"#)?,
        };
        if recipes[0].is_one_of_several {
            naming.ensure_tells_sizes_apart()?;
        }
        Ok((naming, recipes))
    }

    fn recipes_of(&mut self, texts: Vec<String>) -> Result<Recipes> {
        if let Some(recipes) = self.kept.get(&texts) {
            return Ok(recipes.clone());
        }
        let sentence = |paragraph: &str| Vec::from_iter(paragraph.lines().map(str::trim)).join(" ");
        let on_one_line = |reason: String| Vec::from_iter(reason.split("\n\n").map(sentence)).join(". ");
        let stage = |text: &String| steps::stage(text).map_err(|reason| anyhow!("'{text}': {}", on_one_line(reason)));
        let recipes = OutputRecipe::all(&texts.iter().map(stage).collect::<Result<Vec<_>>>()?, self.verify)?;
        // Between two lines from a pipe, the caller may write another map under the same name.
        let reads_map = |step: &Step| matches!(step.operation, Operation::Warp(Warp { mapping: Mapping::Map(_), .. }));
        if !(self.is_pipe && recipes[0].steps.iter().any(reads_map)) {
            if self.is_pipe && self.kept.len() == MAX_KEPT_STEPS {
                self.kept.clear();
            }
            self.kept.insert(texts, recipes.clone());
        }
        Ok(recipes)
    }

    fn naming_of(&self, input: &Path, output: &Path) -> Result<Naming> {
        ensure!(!output.as_os_str().is_empty(), r#"its "output" is empty"#);
        let output = match self.naming.as_deref() {
            Some(Naming::InPlace) if FileId::of(input) == FileId::of(output) => return Ok(Naming::InPlace),
            Some(Naming::InPlace) => bail!(r#"--in-place replaces the inputs; drop it, or the line's "output""#),
            Some(naming) => {
                let descends = output.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
                ensure!(descends, "its output {} could leave the folder of -o", shown(output));
                naming.folder().unwrap_or(Path::new("")).join(output)
            }
            None => output.into(),
        };
        let naming = Naming::of_path("its output", &output, self.args, false)?;
        ensure!(!naming.is_stdout(), "a line cannot write to stdout, which is for the answers");
        Ok(naming)
    }
}

impl Iterator for Manifest<'_> {
    type Item = Result<Vec<FileJob>, BadEntry>;

    fn next(&mut self) -> Option<Self::Item> {
        let is_filled = |line: &Result<Vec<u8>>| !line.as_ref().is_ok_and(Vec::is_empty);
        let text = std::iter::from_fn(|| self.read_line().transpose()).find(is_filled)?;
        let mut path = PathBuf::new();
        let parsed = text.and_then(|text| self.parse(&text, &mut path));
        let input = Input::on_line(path, self.line);
        Some(match parsed {
            Ok((naming, recipes)) => FileJob::all(input, &naming, &recipes, self.args),
            Err(error) => Err(BadEntry { input, error }),
        })
    }
}
