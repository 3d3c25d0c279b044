//! A run's counts, and the line that closes it.

use super::agenda::Agenda;
use super::inputs::Ignored;
use super::naming::Naming;
use crate::cli::exit::Exit;
use crate::cli::record::{Record, Status};
use crate::cli::terminal::{counted, escaped, shown};
use std::collections::BTreeMap;
use std::time::Duration;

#[derive(Default)]
pub struct RunTally {
    pub exit: Exit,
    files: usize,
    /// How many outputs each device made.
    written: BTreeMap<String, usize>,
    last: Record,
    skipped: usize,
    mismatched: usize,
    failed: usize,
}

impl RunTally {
    pub fn add(&mut self, record: Record, written: bool, exit: Exit) {
        self.exit = self.exit.max(exit);
        self.files += 1;
        if written {
            *self.written.entry(record.device.clone().unwrap_or_default()).or_default() += 1;
        }
        match record.status {
            Status::Ok => {}
            Status::Skipped => self.skipped += 1,
            Status::Mismatch => self.mismatched += 1,
            Status::Error => self.failed += 1,
        }
        self.last = record;
    }

    pub fn used_gpu(&self) -> bool {
        self.written.keys().any(|device| device.starts_with("gpu"))
    }

    /// There is none for a run of one output that failed: its error has said all.
    pub fn closing_line(&self, agenda: &Agenda, elapsed: Duration) -> Option<String> {
        let naming = agenda.naming.as_deref();
        if !agenda.is_one_file || self.files > 1 {
            return Some(self.line_for_many(naming, agenda.ignored, elapsed));
        }
        let Record { output, width, height, pages, .. } = &self.last;
        let output = if matches!(naming, Some(Naming::Stdout)) { "stdout".into() } else { escaped(output.as_ref()?) };
        let Some(device) = self.written.keys().next() else {
            return (self.skipped > 0).then(|| format!("skipped: {output} exists"));
        };
        let pages = pages.map_or(String::new(), |pages| format!(", {}", counted(pages as usize, "page")));
        Some(format!("wrote {output} ({}x{}{pages}) on {device} in {}", (*width)?, (*height)?, spoken(elapsed)))
    }

    fn line_for_many(&self, naming: Option<&Naming>, ignored: Ignored, elapsed: Duration) -> String {
        let place = match naming {
            Some(Naming::Beside(operation)) => format!(" as *_{operation}.*"),
            Some(Naming::Pattern(pattern)) if pattern.root.as_os_str().is_empty() => String::new(),
            Some(Naming::Pattern(pattern)) => format!(" to {}", shown(&pattern.root)),
            Some(Naming::File(path) | Naming::Folder(path)) => format!(" to {}", shown(path)),
            Some(Naming::InPlace) => " in place".into(),
            Some(Naming::Stdout) => " to stdout".into(),
            None => String::new(),
        };
        let devices: Vec<String> = match self.written.len() {
            1 => self.written.keys().map(|device| format!(" on {device}")).collect(),
            _ => self.written.iter().map(|(device, count)| format!(", {count} on {device}")).collect(),
        };
        let written = counted(self.written.values().sum(), "file");
        let mut line = format!("wrote {written}{place}{} in {}", devices.concat(), spoken(elapsed));
        let remarks = [
            (self.skipped, "file", "skipped"),
            (self.mismatched, "check", "failed"),
            (self.failed, "file", "failed"),
            (ignored.unsupported, "unsupported image", "skipped"),
            (ignored.other_files, "non-image file", "skipped"),
            (ignored.folders, "folder", "skipped (-r descends)"),
        ];
        for (count, noun, fate) in remarks.into_iter().filter(|remark| remark.0 > 0) {
            line += &format!("; {} {fate}", counted(count, noun));
        }
        line
    }
}

fn spoken(time: Duration) -> String {
    match time.as_secs_f64() {
        seconds if seconds < 1.0 => format!("{:.0} ms", (seconds * 1000.0).ceil()),
        seconds => format!("{seconds:.1} s"),
    }
}
