//! Comparing two files page by page, with no more than two pairs of pages in memory.

use super::file::{CheckedFile, CheckedPage};
use super::judge::{CheckSide, Judge};
use super::verdict::{CheckVerdict, FileRemark, GpuRole};
use crate::cli::images::ImageReader;
use crate::cli::record::Record;
use anyhow::Result;
use std::path::PathBuf;
use std::time::Instant;
use texresample::engine::Format;

/// How many failed pages a result line names.
const NAMED_PAGES: usize = 10;

pub(super) struct JudgedPage {
    pub verdict: CheckVerdict,
    /// `None` for a file that is missing.
    pub pages: [Option<CheckedPage>; 2],
}

impl JudgedPage {
    fn has_failed(&self) -> bool {
        self.pages.iter().flatten().all(|page| page.image().is_some()) && !self.verdict.passed()
    }

    /// The first page that fails speaks for its file, or else the one with the largest error.
    fn or_later(self, later: Self) -> Self {
        let rms = |page: &Self| page.verdict.metrics().map(|metrics| metrics.rms);
        if !self.has_failed() && (later.has_failed() || rms(&later) > rms(&self)) { later } else { self }
    }
}

pub(super) fn sides<'a>(paths: &[PathBuf; 2], pages: &'a [Option<CheckedPage>; 2]) -> [CheckSide<'a>; 2] {
    [0, 1].map(|side| CheckSide::of_file(&paths[side], pages[side].as_ref()))
}

/// The page that speaks for the files, with remarks on the rest. `record` gets the warnings and the time for decoding.
pub(super) fn compare(
    paths: &[PathBuf; 2],
    judge: &Judge,
    reader: &ImageReader,
    record: &mut Record,
) -> Result<JudgedPage> {
    let start = Instant::now();
    let (left, right) = rayon::join(|| CheckedFile::open(&paths[0], reader), || CheckedFile::open(&paths[1], reader));
    let (mut left, mut right) = (left?, right?);
    record.ms.decode.0 += start.elapsed();
    let counts = [&left, &right].map(|file| file.as_ref().filter(|file| file.is_listed()).map(|file| file.page_count));
    let counts = counts[0].zip(counts[1]).map_or([1; 2], Into::into);
    let (shared, has_pages) = (counts[0].min(counts[1]), counts != [1; 2]);

    let (mut failed, mut unread) = (Vec::new(), None);
    let mut judge_page = |number: u32| -> Result<JudgedPage> {
        let start = Instant::now();
        let read = |file: &mut Option<CheckedFile>| file.as_mut().map(|file| file.page(number, reader));
        let (left, right) = rayon::join(|| read(&mut left), || read(&mut right));
        let pages = [left.transpose()?.flatten(), right.transpose()?.flatten()];
        record.ms.decode.0 += start.elapsed();
        record.warnings.extend(pages.iter().flatten().flat_map(|page| page.warnings.clone()));
        unread = unread.take().or_else(|| unread_in(&pages));
        let verdict = judge.compare(&sides(paths, &pages), GpuRole::NotAsked)?;
        let page = JudgedPage { verdict: CheckVerdict { page: has_pages.then_some(number), ..verdict }, pages };
        failed.extend(page.has_failed().then_some(number));
        Ok(page)
    };
    let first = judge_page(1)?;
    let mut worst = (2..=shared).try_fold(first, |worst, number| anyhow::Ok(worst.or_later(judge_page(number)?)))?;

    let remarks = &mut worst.verdict.remarks;
    if has_pages {
        record.pages = Some(shared);
        remarks.extend(remarks_on_pages(counts, &failed, unread.is_none()));
    }
    if let (Some(left), Some(right), Some(what)) = (&left, &right, unread) {
        remarks.push(FileRemark::by_bytes(&what, left.has_bytes_of(right)?));
    }
    Ok(worst)
}

/// What only the files' bytes can compare. Against another format, an OpenEXR file stands for its picture alone.
fn unread_in(pages: &[Option<CheckedPage>; 2]) -> Option<String> {
    let found = || pages.iter().flatten();
    let has_layers = found().all(|page| page.format() == Some(Format::Exr)) && found().any(CheckedPage::is_part_of_exr);
    found().find_map(CheckedPage::unread).or_else(|| has_layers.then(|| "the parts that are not read".into()))
}

fn remarks_on_pages([left, right]: [u32; 2], failed: &[u32], are_all_read: bool) -> Vec<FileRemark> {
    let mut remarks = Vec::new();
    if failed.len() > 1 {
        let named: Vec<String> = failed.iter().take(NAMED_PAGES).map(u32::to_string).collect();
        let more = if failed.len() > NAMED_PAGES { ", ..." } else { "" };
        let clause = format!("{} of {} pages fail ({}{more})", failed.len(), left.min(right), named.join(", "));
        remarks.push(FileRemark::failure(clause));
    }
    if left != right {
        remarks.push(FileRemark::failure(format!("page counts differ: {left} and {right}")));
    } else if failed.is_empty() && are_all_read {
        remarks.push(FileRemark { passed: true, clause: format!("the worst of {left} pages") });
    }
    remarks
}
