//! The flags about files and devices that a run turned out not to need.

use super::naming::Naming;
use super::tally::RunTally;
use crate::cli::flags::no_effect;
use std::collections::HashSet;
use texresample::engine::Format;
use texresample::ops::{Operation, Step};

/// Warns of each that was given. `written` are the outputs' formats, and `read` the inputs'.
pub fn warn(
    naming: &Naming,
    from_folder: bool,
    steps: &[Step],
    [read, written]: &[HashSet<Format>; 2],
    tally: &RunTally,
) {
    if !from_folder {
        no_effect("--recursive", "no input is a folder");
    }
    if matches!(naming, Naming::Stdout) {
        no_effect("--skip-existing", "the output is stdout");
    }
    if !matches!(steps.first().map(|step| &step.operation), Some(Operation::Scale(_))) {
        no_effect("--fast-decode", "the first step is not scale");
    }
    if written.is_empty() {
        return;
    }
    if !read.contains(&Format::Jpeg) {
        no_effect("--fast-decode", "no input is a JPEG");
    }
    if !written.contains(&Format::Jpeg) {
        ["--quality", "--subsampling", "--progressive"]
            .into_iter()
            .for_each(|flag| no_effect(flag, "no output is a JPEG"));
    }
    if !written.contains(&Format::Png) && !written.contains(&Format::Tiff) {
        no_effect("--compression", "no output is a PNG or a TIFF");
    }
    if !tally.used_gpu() {
        no_effect("--variant", "no file ran on a GPU");
    }
}
