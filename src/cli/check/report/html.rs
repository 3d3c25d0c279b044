//! The page of `--report`. Pictures lie in closed `<details>`, which browsers neither decode nor lay out.

use super::{Entry, EntryResult, Rank, Standing, as_text, count};
use crate::cli::check::verdict::{CheckVerdict, GpuRole, figure, percent};
use crate::cli::terminal::counted;
use std::io::{self, Write};

const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("page.js");

/// How many of the files that have pictures start open.
const OPEN_AT_FIRST: usize = 3;

pub(super) fn write(
    out: &mut dyn Write,
    entries: &[Entry],
    pictures: impl Fn(&Rank) -> Option<String>,
) -> io::Result<()> {
    let [errors, failed, passed, skipped] = [Standing::Error, Standing::Failed, Standing::Passed, Standing::Skipped]
        .map(|standing| count(entries, standing));
    let (files, errors) = (counted(entries.len(), "file"), counted(errors, "error"));
    let summary = format!("{files}: {failed} failed, {errors}, {passed} passed, {skipped} skipped");
    let lacked_driver =
        |entry: &Entry| matches!(&entry.result, EntryResult::Checked(verdict) if verdict.gpu == GpuRole::NoDriver);
    let caveat = if entries.iter().any(lacked_driver) {
        r#"<p class="caveat">GPU NOT CHECKED: the machine had no NVIDIA driver, so the CPU path was checked instead.</p>"#
    } else {
        ""
    };
    write!(
        out,
        r#"<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>texresample: {summary}</title><link rel="icon" href="data:,"><style>{STYLE}</style></head><body>
<svg width="0" height="0" aria-hidden="true"><filter id="heat" color-interpolation-filters="sRGB"><feComponentTransfer>
<feFuncR type="table" tableValues="0 .55 .9 1 1"/><feFuncG type="table" tableValues="0 .1 .3 .65 1"/>
<feFuncB type="table" tableValues="0 .6 .3 .1 .7"/></feComponentTransfer></filter></svg>
<h1>{summary}</h1>{caveat}
<input id="find" type="search" placeholder="Filter by name, result or cause" aria-label="Filter by name, result or cause">
<div class="row head"><span>Result</span><span>File, worst first</span><span>RMS</span><span>Mismatched</span><span>Largest</span><span>Likely cause</span></div>
"#
    )?;
    let mut opened = 0;
    for entry in entries {
        let pictures = pictures(&entry.rank);
        let is_open = pictures.is_some() && opened < OPEN_AT_FIRST;
        opened += usize::from(is_open);
        write_entry(out, entry, pictures, is_open)?;
    }
    writeln!(out, "<script>{SCRIPT}</script></body></html>")
}

fn write_entry(out: &mut dyn Write, entry: &Entry, pictures: Option<String>, is_open: bool) -> io::Result<()> {
    let standing = match entry.rank.standing {
        Standing::Error => "error",
        Standing::Failed => "failed",
        Standing::Passed => "passed",
        Standing::Skipped => "skipped",
    };
    let note = |text: &str| format!(r#"<span class="note">{}</span>"#, as_text(text));
    let (cells, body) = match &entry.result {
        EntryResult::Checked(verdict) => {
            (figures(verdict).unwrap_or_else(|| note(&verdict.clauses().join("; "))), details(verdict, pictures))
        }
        EntryResult::Error(message) => (note(message), String::new()),
        EntryResult::Skipped => (note("not checked"), String::new()),
    };
    let (open, title) = (if is_open { " open" } else { "" }, as_text(&entry.rank.title));
    writeln!(
        out,
        r#"<details class="{standing}"{open}><summary class="row"><b>{standing}</b><span class="name">{title}</span>{cells}</summary>{body}</details>"#
    )
}

fn figures(verdict: &CheckVerdict) -> Option<String> {
    let metrics = verdict.metrics()?;
    let cause = verdict.cause().map_or("", |cause| cause.name());
    let cells = [&figure(metrics.rms), &percent(metrics.mismatch_percent()), &figure(metrics.max_error), cause];
    Some(cells.map(|cell| format!("<span>{cell}</span>")).concat())
}

fn details(verdict: &CheckVerdict, pictures: Option<String>) -> String {
    let [left, right] = verdict.sides.each_ref().map(|side| as_text(side));
    let clauses: String = verdict.clauses().iter().map(|clause| format!("<li>{}</li>", as_text(clause))).collect();
    let differs = verdict.metrics().is_some_and(|metrics| metrics.worst.is_some());
    let left_out = "<p>No pictures, to keep this page small. Check this file alone to see them.</p>";
    let pictures = pictures.unwrap_or_else(|| if differs { left_out.into() } else { String::new() });
    format!("<ul><li><b>A</b> {left}</li><li><b>B</b> {right}</li>{clauses}</ul>{pictures}")
}
