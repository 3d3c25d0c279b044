//! `--report` and `--junit`: collected from any thread, and written at the end.

mod gallery;
mod html;
mod junit;
mod pictures;

use super::args::SharedCheckArgs;
use super::paths::write_file;
use super::verdict::CheckVerdict;
use crate::cli::batch::location::{FileId, file_behind};
use crate::cli::terminal::{escaped, shown};
use anyhow::{Result, bail};
use gallery::Gallery;
use pictures::Quality;
use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};
use texresample::Image;

/// The worst files get large pictures, and the next worst small ones, up to this many bytes of each kind.
const GALLERY_BYTES: usize = 12 << 20;

pub(super) struct Reports {
    html: Option<PathBuf>,
    junit: Option<PathBuf>,
    is_batch: bool,
    /// A file that the run turned out to read, and that a report would replace.
    obstacle: OnceLock<PathBuf>,
    entries: Mutex<Vec<Entry>>,
    galleries: [(Quality, Gallery<Rank>); 2],
}

/// One file in a report.
struct Entry {
    rank: Rank,
    result: EntryResult,
}

enum EntryResult {
    Checked(Box<CheckVerdict>),
    Error(String),
    Skipped,
}

/// Orders files from the worst to the best.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    standing: Standing,
    /// The bits of the RMS error as a share of full scale, which sort as it does.
    severity: Reverse<u64>,
    title: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    Error,
    Failed,
    Passed,
    Skipped,
}

impl Rank {
    fn new(standing: Standing, severity: f64, title: &str) -> Self {
        Self { standing, severity: Reverse(severity.to_bits()), title: title.to_owned() }
    }
}

impl Reports {
    pub fn new(args: &SharedCheckArgs, is_batch: bool) -> Self {
        let galleries = [Quality::Large, Quality::Small].map(|quality| (quality, Gallery::new(GALLERY_BYTES)));
        let (html, junit) = (args.report.clone(), args.junit.clone());
        Self { html, junit, is_batch, obstacle: OnceLock::new(), entries: Mutex::default(), galleries }
    }

    /// Keeps the reports from being written if one would replace `file`, which the run reads.
    pub fn spare(&self, file: &Path) {
        let mut existing = self.html.iter().chain(&self.junit).filter_map(|report| FileId::of(report));
        if existing.any(|report| file_behind(file) == Some(report)) {
            self.obstacle.get_or_init(|| file.into());
        }
    }

    pub fn add_verdict(&self, title: &str, verdict: &CheckVerdict, images: Option<[&Image; 2]>) -> Result<()> {
        let finite = verdict.metrics().filter(|metrics| metrics.not_finite == 0);
        let severity = finite.map_or(f64::INFINITY, |metrics| metrics.rms / metrics.full_scale);
        let rank = Rank::new(if verdict.passed() { Standing::Passed } else { Standing::Failed }, severity, title);
        let is_worth_showing = self.html.is_some() && (severity > 0.0 || !self.is_batch);
        if let Some([left, right]) = images.filter(|_| is_worth_showing) {
            for (quality, gallery) in self.galleries.iter().filter(|(_, gallery)| gallery.has_room_for(&rank)) {
                let sides = [&*left.pixels()?, &*right.pixels()?];
                gallery.hang(rank.clone(), pictures::markup(sides, verdict, *quality)?);
            }
        }
        self.add(Entry { rank, result: EntryResult::Checked(Box::new(verdict.clone())) });
        Ok(())
    }

    pub fn add_error(&self, title: &str, message: &str) {
        self.add(Entry { rank: Rank::new(Standing::Error, 0.0, title), result: EntryResult::Error(message.into()) });
    }

    pub fn add_skipped(&self, title: &str) {
        self.add(Entry { rank: Rank::new(Standing::Skipped, 0.0, title), result: EntryResult::Skipped });
    }

    fn add(&self, entry: Entry) {
        if self.html.is_some() || self.junit.is_some() {
            self.entries.lock().unwrap().push(entry);
        }
    }

    pub fn write(&self) -> Result<()> {
        if let Some(file) = self.obstacle.get() {
            bail!("no report is written, since one would replace {}, which this run reads", shown(file));
        }
        let mut entries = self.entries.lock().unwrap();
        entries.sort_by(|a, b| a.rank.cmp(&b.rank));
        let pictures = |rank: &Rank| self.galleries.iter().find_map(|(_, gallery)| gallery.take(rank));
        let junit =
            self.junit.iter().try_for_each(|path| write_file("--junit", path, |out| Ok(junit::write(out, &entries)?)));
        let html = self
            .html
            .iter()
            .try_for_each(|path| write_file("--report", path, |out| Ok(html::write(out, &entries, pictures)?)));
        junit.and(html)
    }
}

fn count(entries: &[Entry], standing: Standing) -> usize {
    entries.iter().filter(|entry| entry.rank.standing == standing).count()
}

/// `text` as character data or an attribute's value, in HTML and XML alike.
fn as_text(text: &str) -> String {
    let mut markup = String::with_capacity(text.len());
    for character in escaped(text).chars() {
        match character {
            '&' => markup.push_str("&amp;"),
            '<' => markup.push_str("&lt;"),
            '>' => markup.push_str("&gt;"),
            '"' => markup.push_str("&quot;"),
            '\'' => markup.push_str("&#39;"),
            // XML forbids these two, even as references.
            '\u{fffe}' | '\u{ffff}' => markup.extend(character.escape_unicode()),
            _ => markup.push(character),
        }
    }
    markup
}
