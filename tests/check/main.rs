//! Checking: the metrics, likely causes, `compare`, `--verify`, `--against` and the reports.

#[path = "../common/mod.rs"]
mod common;

mod buffers;
mod canvas;
mod causes;
mod command;
mod metrics;
mod operations;
mod reports;
mod unread;
