//! The flags of a check.

use super::verify::Verify;
use clap::Args;
use std::path::PathBuf;
use texresample::Limits;

// The flags that ask an operation to check its results.
#[derive(Args, Clone, Debug, Default)]
#[command(next_help_heading = "Checking")]
pub struct CheckArgs {
    /// Run the job on the GPU and again on the scalar reference, and compare; a failed check writes no output
    #[arg(long, value_name = "WITH", num_args = 0..=1, require_equals = true, default_missing_value = "reference")]
    pub verify: Option<Verify>,
    /// Compare with a stored result, or with a folder of them named like the outputs
    #[arg(long, value_name = "FILE|DIR")]
    pub against: Option<PathBuf>,
    #[command(flatten)]
    pub(super) shared: SharedCheckArgs,
}

// The limits and reports that every kind of check has.
#[derive(Args, Clone, Debug, Default, PartialEq)]
pub(super) struct SharedCheckArgs {
    /// Allow each sample this error. One that differs by more levels mismatches [default: 0]
    #[arg(long, value_name = "LEVELS", allow_negative_numbers = true, value_parser = levels)]
    tolerance: Option<f64>,
    /// Allow this share of samples to mismatch. More fail the check [default: 0]
    #[arg(long, value_name = "PERCENT", allow_negative_numbers = true, value_parser = percentage)]
    max_mismatch: Option<f64>,
    /// Also fail above this root mean square error
    #[arg(long, value_name = "LEVELS", allow_negative_numbers = true, value_parser = levels)]
    max_rms: Option<f64>,
    /// Also fail if the largest error is above this
    #[arg(long, value_name = "LEVELS", allow_negative_numbers = true, value_parser = levels)]
    max_error: Option<f64>,
    /// Write the absolute difference. It is stretched to full scale, with NaNs in green; several files get a folder
    #[arg(long, value_name = "FILE|DIR")]
    pub diff: Option<PathBuf>,
    /// Write one self-contained page, with the worst files first
    #[arg(long, value_name = "FILE.html")]
    pub report: Option<PathBuf>,
    /// Write JUnit XML, with a test case for each file
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
}

impl SharedCheckArgs {
    pub fn limits(&self) -> Limits {
        let mut limits = Limits::default();
        (limits.tolerance, limits.max_mismatch) = (self.tolerance.unwrap_or(0.0), self.max_mismatch.unwrap_or(0.0));
        (limits.max_rms, limits.max_error) = (self.max_rms, self.max_error);
        limits
    }

    /// The first of these flags that the user gave.
    pub fn first_given(&self) -> Option<&'static str> {
        let flags = [
            (self.tolerance.is_some(), "--tolerance"),
            (self.max_mismatch.is_some(), "--max-mismatch"),
            (self.max_rms.is_some(), "--max-rms"),
            (self.max_error.is_some(), "--max-error"),
            (self.diff.is_some(), "--diff"),
            (self.report.is_some(), "--report"),
            (self.junit.is_some(), "--junit"),
        ];
        flags.into_iter().find_map(|(given, flag)| given.then_some(flag))
    }
}

fn levels(text: &str) -> Result<f64, &'static str> {
    let value = text.trim().parse().ok().filter(|value: &f64| value.is_finite() && *value >= 0.0);
    value.ok_or("use a number that is 0 or more, such as 1 or 0.5")
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    let value = levels(text.trim().trim_end_matches('%')).ok().filter(|value| *value <= 100.0);
    value.ok_or("use a percentage from 0 to 100, such as 0.1")
}
