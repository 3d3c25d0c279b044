//! JUnit XML, as GitLab, Jenkins and GitHub's test reporters read it.

use super::{Entry, EntryResult, Standing, as_text, count};
use std::io::{self, Write};

pub(super) fn write(out: &mut dyn Write, entries: &[Entry]) -> io::Result<()> {
    let [failures, errors, skipped] =
        [Standing::Failed, Standing::Error, Standing::Skipped].map(|standing| count(entries, standing));
    let totals = format!(r#"name="texresample" tests="{}" failures="{failures}" errors="{errors}""#, entries.len());
    writeln!(out, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
    writeln!(out, "<testsuites {totals}>\n  <testsuite {totals} skipped=\"{skipped}\">")?;
    for entry in entries {
        let body = match &entry.result {
            EntryResult::Checked(verdict) => {
                let line = as_text(&verdict.line(None));
                if verdict.passed() {
                    format!("<system-out>{line}</system-out>")
                } else {
                    let kind = verdict.cause().map_or("mismatch", |cause| cause.name());
                    let message = as_text(&verdict.clauses().join("; "));
                    format!(r#"<failure type="{kind}" message="{message}">{line}</failure>"#)
                }
            }
            EntryResult::Error(message) => format!(r#"<error message="{0}">{0}</error>"#, as_text(message)),
            EntryResult::Skipped => "<skipped/>".to_owned(),
        };
        let name = as_text(&entry.rank.title);
        writeln!(out, r#"    <testcase classname="texresample" name="{name}">{body}</testcase>"#)?;
    }
    writeln!(out, "  </testsuite>\n</testsuites>")
}
