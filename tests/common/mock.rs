//! Builds the mock CUDA driver in `tests/devices/mock/`, and runs tests over it.

use crate::common::Run;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

/// The folder for `LD_LIBRARY_PATH`.
pub static LIBRARY_FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = PathBuf::from(concat!(env!("CARGO_TARGET_TMPDIR"), "/mock-driver"));
    std::fs::create_dir_all(&folder).unwrap();
    let makefile = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/devices/mock/Makefile");
    Run::of(Command::new("make").args(["-j2", "-f", makefile]).current_dir(&folder)).exits(0);
    folder
});

/// Runs `body` where `Device::gpu` opens the mock. The library path is read when a process starts, so the calling
/// test, which `name` must pick out, runs itself again.
pub fn in_a_process_with_the_mock(name: &str, body: impl FnOnce()) {
    if std::env::var_os("MOCK_CUDA_DEVICES").is_some() {
        return body();
    }
    let mut again = Command::new(std::env::current_exe().unwrap());
    again.args(["--ignored", "--nocapture", name]).env("MOCK_CUDA_DEVICES", "1");
    assert!(Run::of(again.env("LD_LIBRARY_PATH", &*LIBRARY_FOLDER)).exits(0).text().contains("1 passed"));
}
