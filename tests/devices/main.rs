//! The promise of equal bytes, and the laws that hold whatever the shared plan says.

mod cliffs;
#[path = "../common/mod.rs"]
mod common;
mod equal_bytes;
mod laws;
#[cfg(target_os = "linux")]
#[path = "../common/mock.rs"]
mod mock;
#[cfg(target_os = "linux")]
mod mock_driver;
