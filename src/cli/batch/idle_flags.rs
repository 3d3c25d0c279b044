//! The flags about files and devices that a run turned out not to need.

use super::agenda::Agenda;
use super::args::FileArgs;
use super::naming::Naming;
use super::tally::RunTally;
use crate::cli::flags::no_effect;
use crate::cli::steps::Alternatives;
use std::collections::HashSet;
use texresample::engine::Format;
use texresample::ops::Operation;

/// Warns of each that was given. `written` are the outputs' formats, and `read` the inputs'.
pub fn warn(
    agenda: &Agenda,
    stages: &[Alternatives],
    files: &FileArgs,
    [read, written]: &[HashSet<Format>; 2],
    tally: &RunTally,
) {
    if !agenda.from_folder {
        no_effect("--recursive", "no input is a folder");
    }
    if matches!(agenda.naming.as_deref(), Some(Naming::Stdout)) {
        no_effect("--skip-existing", "the output is stdout");
    }
    if files.manifest.is_none() && !matches!(stages[0][0].operation, Operation::Scale(_)) {
        no_effect("--fast-decode", "the first step is not scale");
    }
    if written.is_empty() {
        return;
    }
    if !read.contains(&Format::Jpeg) {
        no_effect("--fast-decode", "no input is a JPEG");
    }
    let writes_webp = written.contains(&Format::WebP);
    if !writes_webp {
        no_effect("--lossy", "no output is a WebP");
    }
    if !written.contains(&Format::Jpeg) {
        ["--subsampling", "--progressive"].into_iter().for_each(|flag| no_effect(flag, "no output is a JPEG"));
        match (writes_webp, files.lossy) {
            (false, _) => no_effect("--quality", "no output is a JPEG"),
            (true, false) => no_effect("--quality", "no output is a JPEG, and WebP is lossless without --lossy"),
            (true, true) => {}
        }
    }
    if ![Format::Png, Format::Tiff, Format::Exr].iter().any(|format| written.contains(format)) {
        no_effect("--compression", "no output is a PNG, a TIFF or an EXR");
    }
    if !tally.used_gpu() {
        no_effect("--variant", "no file ran on a GPU");
    }
}
