//! Names with fields in them, such as `out/{stem}-{width}.webp`.

use super::inputs::Input;
use crate::cli::terminal::shown;
use anyhow::{Result, ensure};
use std::ffi::{OsStr, OsString};
use std::path::{Component, Path, PathBuf};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NameField {
    Stem,
    Ext,
    Dir,
    Width,
    Height,
    Level,
    Page,
}

const FIELDS: [(&str, NameField); 7] = {
    use NameField::*;
    [
        ("{stem}", Stem),
        ("{ext}", Ext),
        ("{dir}", Dir),
        ("{width}", Width),
        ("{height}", Height),
        ("{level}", Level),
        ("{page}", Page),
    ]
};

#[derive(Debug, PartialEq)]
enum NamePiece {
    Text(OsString),
    Field(&'static str, NameField),
}

#[derive(Debug)]
pub struct NamePattern {
    /// The folder above the first field. No name leaves it.
    pub root: PathBuf,
    /// The parts of the path below it.
    parts: Vec<Vec<NamePiece>>,
}

/// What tells the results of one input apart, as far as it is known.
#[derive(Clone, Copy, Debug)]
pub struct NameNumbers {
    pub size: [Option<u32>; 2],
    pub level: Option<u32>,
    pub page: Option<u32>,
}

impl NamePattern {
    /// `None` if `path` has no field.
    pub fn parse(path: &Path) -> Option<Self> {
        let (mut root, mut parts) = (PathBuf::new(), Vec::new());
        for part in path.components().map(Component::as_os_str) {
            match pieces(part) {
                pieces if parts.is_empty() && matches!(pieces[..], [NamePiece::Text(_)]) => root.push(part),
                pieces => parts.push(pieces),
            }
        }
        (!parts.is_empty()).then_some(Self { root, parts })
    }

    /// Whether a `..` follows a field. It would leave the root whenever that field is empty.
    pub fn climbs(&self) -> bool {
        self.parts.contains(&pieces("..".as_ref()))
    }

    pub fn has(&self, wanted: NameField) -> bool {
        self.parts.iter().flatten().any(|piece| matches!(piece, NamePiece::Field(_, field) if *field == wanted))
    }

    /// Whether `numbers` fill all its fields.
    pub fn is_settled_by(&self, NameNumbers { size: [width, height], level, page }: NameNumbers) -> bool {
        [(NameField::Width, width), (NameField::Height, height), (NameField::Level, level), (NameField::Page, page)]
            .into_iter()
            .all(|(field, number)| number.is_some() || !self.has(field))
    }

    /// The name of one result. A number that is not known stays as it is spelled.
    pub fn fill(&self, input: &Input, extension: Option<&OsStr>, numbers: NameNumbers) -> Result<PathBuf> {
        let extension = extension.or(input.path.extension());
        let mut path = self.root.clone();
        for part in &self.parts {
            let mut name = OsString::new();
            for piece in part {
                let number = |number: Option<u32>, spelling: &str| number.map_or(spelling.into(), |n| n.to_string());
                match *piece {
                    NamePiece::Text(ref text) => name.push(text),
                    NamePiece::Field(_, NameField::Stem) => name.push(input.path.file_stem().unwrap_or_default()),
                    NamePiece::Field(_, NameField::Dir) => name.push(input.name().parent().unwrap_or(Path::new(""))),
                    NamePiece::Field(_, NameField::Ext) => name.push(extension.unwrap_or_default()),
                    NamePiece::Field(text, NameField::Width) => name.push(number(numbers.size[0], text)),
                    NamePiece::Field(text, NameField::Height) => name.push(number(numbers.size[1], text)),
                    NamePiece::Field(text, NameField::Level) => name.push(number(numbers.level, text)),
                    NamePiece::Field(text, NameField::Page) => name.push(number(numbers.page, text)),
                }
            }
            let below = Path::new(&name);
            let descends = below.components().all(|part| matches!(part, Component::Normal(_)));
            ensure!(descends, "its name would put {} in the output's path; rename it, or change -o", shown(below));
            path.extend(below);
        }
        // `{stem}.{ext}` gives an input without an extension its own name.
        Ok(if path.extension().is_some_and(OsStr::is_empty) { path.with_extension("") } else { path })
    }
}

/// Braces around anything but a field's name are text.
fn pieces(part: &OsStr) -> Vec<NamePiece> {
    let Some(mut rest) = part.to_str() else { return vec![NamePiece::Text(part.into())] };
    let text = |text: &str| (!text.is_empty()).then(|| NamePiece::Text(text.into()));
    let mut pieces = Vec::new();
    let first_field = |rest: &str| {
        let found = FIELDS.into_iter().filter_map(|(spelling, field)| Some((rest.find(spelling)?, spelling, field)));
        found.min_by_key(|found| found.0)
    };
    while let Some((start, spelling, field)) = first_field(rest) {
        pieces.extend(text(&rest[..start]).into_iter().chain([NamePiece::Field(spelling, field)]));
        rest = &rest[start + spelling.len()..];
    }
    pieces.extend(text(rest));
    pieces
}
