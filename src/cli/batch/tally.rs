//! A run's counts, and the line that closes it.

use super::inputs::Ignored;
use super::jobs::FileJob;
use super::naming::Naming;
use crate::cli::exit::Exit;
use crate::cli::record::{Record, Status};
use crate::cli::terminal::{counted, shown};
use std::collections::BTreeMap;
use std::time::Duration;

#[derive(Default)]
pub struct RunTally {
    pub exit: Exit,
    pub files: usize,
    /// How many outputs each device made.
    written: BTreeMap<String, usize>,
    last_size: [u32; 2],
    skipped: usize,
    mismatched: usize,
    failed: usize,
}

impl RunTally {
    pub fn add(&mut self, record: &Record, written: bool, exit: Exit) {
        self.exit = self.exit.max(exit);
        self.files += 1;
        if written {
            *self.written.entry(record.device.clone().unwrap_or_default()).or_default() += 1;
            self.last_size = [record.width, record.height].map(Option::unwrap_or_default);
        }
        match record.status {
            Status::Ok => {}
            Status::Skipped => self.skipped += 1,
            Status::Mismatch => self.mismatched += 1,
            Status::Error => self.failed += 1,
        }
    }

    pub fn used_gpu(&self) -> bool {
        self.written.keys().any(|device| device.starts_with("gpu"))
    }

    /// The closing line of a run on one named file. If that failed, its error has said all.
    pub fn line_for_one(&self, job: &FileJob, naming: &Naming, elapsed: Duration) -> Option<String> {
        let output = if matches!(naming, Naming::Stdout) { "stdout".into() } else { shown(&job.output) };
        let [width, height] = self.last_size;
        match self.written.keys().next() {
            Some(device) => Some(format!("wrote {output} ({width}x{height}) on {device} in {}", spoken(elapsed))),
            None => (self.skipped > 0).then(|| format!("skipped: {output} exists")),
        }
    }

    /// The closing line of a batch.
    pub fn line_for_many(&self, naming: &Naming, ignored: Ignored, elapsed: Duration) -> String {
        let place = match naming {
            Naming::Beside(operation) => format!("as *_{operation}.*"),
            Naming::File(path) | Naming::Folder(path) => format!("to {}", shown(path)),
            Naming::InPlace => "in place".into(),
            Naming::Stdout => "to stdout".into(),
        };
        let devices: Vec<String> = match self.written.len() {
            1 => self.written.keys().map(|device| format!(" on {device}")).collect(),
            _ => self.written.iter().map(|(device, count)| format!(", {count} on {device}")).collect(),
        };
        let written = counted(self.written.values().sum(), "file");
        let mut line = format!("wrote {written} {place}{} in {}", devices.concat(), spoken(elapsed));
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
