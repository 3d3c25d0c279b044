//! What `--json` prints for each file.

use super::terminal;
use serde::{Serialize, Serializer};
use std::io;
use std::path::Path;
use std::time::Duration;

/// What became of one file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    #[default]
    Ok,
    Skipped,
    Mismatch,
    Error,
}

/// One line of `--json`.
#[derive(Debug, Default, Serialize)]
pub struct Record {
    /// Of the manifest, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u64>,
    /// Whether other answers to that line follow.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub more: bool,
    pub input: String,
    /// The file that was written, or that `--skip-existing` found.
    pub output: Option<String>,
    pub status: Status,
    pub error: Option<String>,
    pub device: Option<String>,
    /// Where the codecs ran: `cpu` or `gpu`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decoded_on: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub encoded_on: Option<&'static str>,
    pub width: Option<u32>,
    pub height: Option<u32>,
    /// The mip level, or the size's place in its list.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub level: Option<u32>,
    /// Which page of the input this is, or how many it holds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub page: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pages: Option<u32>,
    pub ms: Stages,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verify: Option<serde_json::Value>,
}

/// Where a file's time went. The GPU's copies and kernels are part of `process`.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Stages {
    pub decode: Milliseconds,
    pub process: Milliseconds,
    pub upload: Milliseconds,
    pub kernels: Milliseconds,
    pub download: Milliseconds,
    pub check: Milliseconds,
    pub encode: Milliseconds,
    pub total: Milliseconds,
}

/// A duration that prints as milliseconds, to the microsecond.
#[derive(Clone, Copy, Debug, Default)]
pub struct Milliseconds(pub Duration);

impl Serialize for Milliseconds {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_f64(self.0.as_micros() as f64 / 1000.0)
    }
}

impl Record {
    pub fn new(input: &Path) -> Self {
        Self { input: json_name(input), ..Self::default() }
    }

    /// Prints the record as one line on stdout.
    pub fn print(&self) -> io::Result<()> {
        terminal::print_json(self)
    }
}

/// A path as it is, if it is text; JSON cannot hold other bytes, so those are spelled out.
pub fn json_name(path: &Path) -> String {
    path.to_str().map_or_else(|| terminal::shown(path), str::to_owned)
}
