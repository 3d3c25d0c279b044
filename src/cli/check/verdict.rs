//! The result of one check, as a line of text and as the `verify` object of `--json`.

use crate::cli::terminal::escaped;
use serde_json::{Value, json};
use texresample::{Cause, Comparison, Failure, Layout, Limits, Metrics};

/// What part the GPU had in a check.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GpuRole {
    /// It made the result.
    Checked,
    /// The result comes from a file, or from a CPU as the user wished or allowed.
    NotAsked,
    /// `--verify` wanted it, but this machine has no driver.
    NoDriver,
}

/// The result of one check.
#[derive(Clone, Debug)]
pub(super) struct CheckVerdict {
    /// The names of the two sides: devices or files.
    pub sides: [String; 2],
    pub gpu: GpuRole,
    pub limits: Limits,
    pub finding: Finding,
    /// The page that the finding is about, from 1, if there are several.
    pub page: Option<u32>,
    pub remarks: Vec<FileRemark>,
    /// About limits that cannot fail these images, and flags that have no effect on them.
    pub warnings: Vec<String>,
}

/// What a check found beyond one pair of pictures: in other pages, or in what it could not read as pixels.
#[derive(Clone, Debug)]
pub(super) struct FileRemark {
    pub passed: bool,
    pub clause: String,
}

impl FileRemark {
    pub fn failure(clause: String) -> Self {
        Self { passed: false, clause }
    }

    pub fn by_bytes(what: &str, are_equal: bool) -> Self {
        let outcome = if are_equal { "are equal" } else { "differ" };
        Self { passed: are_equal, clause: format!("{what} are compared by the files' bytes, which {outcome}") }
    }
}

#[derive(Clone, Debug)]
pub(super) enum Finding {
    /// This side's file does not exist.
    Missing(usize),
    /// Both exist, but one is of a kind that we do not read.
    NoPixels,
    Compared(Comparison, [Layout; 2]),
}

impl CheckVerdict {
    pub fn passed(&self) -> bool {
        let pixels_pass = match &self.finding {
            Finding::Missing(_) => false,
            Finding::NoPixels => !self.remarks.is_empty(),
            Finding::Compared(comparison, _) => comparison.passed(),
        };
        pixels_pass && self.remarks.iter().all(|remark| remark.passed)
    }

    fn comparison(&self) -> Option<&Comparison> {
        match &self.finding {
            Finding::Compared(comparison, _) => Some(comparison),
            Finding::Missing(_) | Finding::NoPixels => None,
        }
    }

    pub fn metrics(&self) -> Option<&Metrics> {
        self.comparison()?.metrics.as_ref()
    }

    pub fn cause(&self) -> Option<Cause> {
        self.comparison()?.likely_cause
    }

    /// Why the check failed, if it did.
    pub fn reason(&self) -> Option<String> {
        let reasons: Vec<_> = self.reason_in_pixels().into_iter().chain(self.remarks_that(false)).collect();
        (!reasons.is_empty()).then(|| reasons.join(", "))
    }

    fn remarks_that(&self, passed: bool) -> impl Iterator<Item = String> {
        self.remarks.iter().filter(move |remark| remark.passed == passed).map(|remark| remark.clause.clone())
    }

    fn reason_in_pixels(&self) -> Option<String> {
        let (comparison, [left, right]) = match &self.finding {
            Finding::Missing(side) => return Some(format!("{} is missing", self.sides[*side])),
            Finding::NoPixels => return None,
            Finding::Compared(comparison, layouts) => (comparison, layouts),
        };
        let over = |flag: &str, limit: Option<f64>| format!("over {flag} {}", limit.unwrap_or_default());
        let reasons = comparison.failures.iter().map(|failure| match failure {
            Failure::Size => {
                format!("sizes differ: {}x{} and {}x{}", left.width, left.height, right.width, right.height)
            }
            Failure::Channels => format!("channel counts differ: {} and {}", left.channels, right.channels),
            Failure::NotFinite => {
                let count = self.metrics().map_or(0, |metrics| metrics.not_finite);
                format!("NaN or infinity against another value in {count} of the samples")
            }
            Failure::MaxMismatch => over("--max-mismatch", Some(self.limits.max_mismatch)),
            Failure::MaxRms => over("--max-rms", self.limits.max_rms),
            Failure::MaxError => over("--max-error", self.limits.max_error),
            other => format!("{other:?}"),
        });
        (!comparison.passed()).then(|| reasons.collect::<Vec<_>>().join(", "))
    }

    /// The figures, the reason for a failure and the likely cause, in that order.
    pub fn clauses(&self) -> Vec<String> {
        let cause = self.cause().map(|cause| format!("likely cause: {} ({cause})", cause.name()));
        let advice = self.cause().map(|cause| format!("look at {}", cause.look_at()));
        let figures = self.metrics().map(|metrics| self.figures(metrics));
        let page = self.page.map(|page| format!("page {page}"));
        let found = page.into_iter().chain(figures).chain(self.remarks_that(true));
        found.chain(self.reason()).chain(cause).chain(advice).collect()
    }

    fn figures(&self, metrics: &Metrics) -> String {
        let mut text = format!(
            "RMS {}, {} mismatched ({} of {} samples), largest error {}",
            figure(metrics.rms),
            percent(metrics.mismatch_percent()),
            metrics.mismatches,
            metrics.samples,
            figure(metrics.max_error)
        );
        if let Some(worst) = metrics.worst {
            text += &format!(" at x {}, y {}, channel {}", worst.x, worst.y, worst.channel);
        }
        if let Some(psnr) = metrics.psnr() {
            text += &format!(", PSNR {psnr:.2} dB");
        }
        if matches!(&self.finding, Finding::Compared(_, [left, right]) if left.maxval != right.maxval) {
            text += &format!(", on a scale of 0 to {}", metrics.full_scale);
        }
        text
    }

    /// The result line, safe for a terminal. `file` names the input, unless the sides already do.
    pub fn line(&self, file: Option<&str>) -> String {
        let word = if self.passed() { "PASSED" } else { "FAILED" };
        let file = file.map(|file| format!("{file}: ")).unwrap_or_default();
        let [left, right] = &self.sides;
        let caveat = if self.gpu == GpuRole::NoDriver { "; GPU NOT CHECKED (no NVIDIA driver)" } else { "" };
        escaped(&format!("{word} {file}{left} vs {right}: {}{caveat}", self.clauses().join("; ")))
    }

    /// The `verify` object. An infinite error is null, as JSON has no such number.
    pub fn json(&self) -> Value {
        let metrics = self.metrics();
        let mut object = json!({
            "left": self.sides[0],
            "right": self.sides[1],
            "gpu_checked": self.gpu == GpuRole::Checked,
            "passed": self.passed(),
            "reason": self.reason(),
            "full_scale": metrics.map(|metrics| metrics.full_scale),
            "rms": metrics.map(|metrics| metrics.rms),
            "mismatch_percent": metrics.map(Metrics::mismatch_percent),
            "mismatches": metrics.map(|metrics| metrics.mismatches),
            "samples": metrics.map(|metrics| metrics.samples),
            "max_error": metrics.map(|metrics| metrics.max_error),
            "worst": metrics.and_then(|metrics| metrics.worst).map(|at| json!({ "x": at.x, "y": at.y, "channel": at.channel })),
            "psnr": metrics.and_then(Metrics::psnr),
            "likely_cause": self.cause().map(|cause| cause.name()),
            "cause_detail": self.cause().map(|cause| cause.to_string()),
            "look_at": self.cause().map(|cause| cause.look_at()),
            "shift": null,
        });
        match self.cause() {
            Some(Cause::Shift { x, y }) => object["shift"] = json!({ "x": x, "y": y }),
            Some(Cause::Zoom { x, y, .. }) => object["zoom"] = json!({ "x": x, "y": y }),
            Some(Cause::Rotation { degrees, .. }) => object["angle"] = json!(degrees),
            Some(Cause::Range { gain, .. }) => object["gain"] = json!(gain),
            Some(Cause::Pitch { stride, sample_bytes, .. }) => {
                let bytes = stride * sample_bytes;
                object["stride"] = json!({ "samples": stride, "bytes": bytes });
            }
            _ => {}
        }
        if let Some(page) = self.page {
            object["page"] = json!(page);
        }
        if !self.warnings.is_empty() {
            object["warnings"] = json!(self.warnings);
        }
        object
    }
}

/// A level to five significant digits, without trailing zeros.
pub fn figure(value: f64) -> String {
    let rounded: f64 = format!("{value:.4e}").parse().unwrap_or(value);
    if rounded == 0.0 || (1e-4..1e9).contains(&rounded.abs()) { rounded.to_string() } else { format!("{rounded:e}") }
}

/// Two decimals, or as many more as it takes to tell a small share from none.
pub fn percent(value: f64) -> String {
    let decimals = if value > 0.0 && value < 0.01 { 1 - value.log10().floor() as i32 } else { 2 };
    format!("{value:.0$}%", decimals as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_share_never_prints_as_zero() {
        let shares = [0.0, 100.0, 12.345_6, 0.01, 0.004_9, 100.0 / 48e6];
        assert_eq!(shares.map(percent), ["0.00%", "100.00%", "12.35%", "0.01%", "0.0049%", "0.0000021%"]);
    }

    #[test]
    fn figures_are_short_and_never_rounded_to_zero() {
        let values = [0.0, 65535.0, 0.001_953_125, 1.234_567e-9, f64::INFINITY];
        assert_eq!(values.map(figure), ["0", "65535", "0.0019531", "1.2346e-9", "inf"]);
    }
}
