//! What the tests that drive the binary share. Include it with `#[path = "../common/mod.rs"] mod common;`.

// Each test binary uses a part of this.
#![allow(dead_code)]

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

pub const BINARY: &str = env!("CARGO_BIN_EXE_texresample");

/// One of the project's own files.
pub fn testdata(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata").join(name)
}

/// A file that others published, from the folder that `TEXRESAMPLE_TEST_DATA` names.
pub fn outside_data(name: &str) -> PathBuf {
    let folder = std::env::var_os("TEXRESAMPLE_TEST_DATA").expect("set TEXRESAMPLE_TEST_DATA to the test data folder");
    let path = Path::new(&folder).join(name);
    assert!(path.exists(), "{} is missing", path.display());
    path
}

/// A raw 8-bit PGM.
pub fn pgm(width: usize, height: usize, level: impl Fn(usize, usize) -> u8) -> Vec<u8> {
    let mut file = format!("P5\n{width} {height}\n255\n").into_bytes();
    file.extend((0..width * height).map(|index| level(index % width, index / width)));
    file
}

/// A temporary folder in which the binary runs. It starts with `camera.pgm` and `coffee.png`.
pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Self {
        let scratch = Self::empty();
        for name in ["camera.pgm", "coffee.png"] {
            scratch.copy(testdata(name), name);
        }
        scratch
    }

    pub fn empty() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    /// Writes a file, and the folders above it.
    pub fn write(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn copy(&self, source: impl AsRef<Path>, name: impl AsRef<Path>) {
        self.write(name, self.read(source));
    }

    #[track_caller]
    pub fn read(&self, name: impl AsRef<Path>) -> Vec<u8> {
        fs::read(self.path(&name)).unwrap_or_else(|error| panic!("{}: {error}", name.as_ref().display()))
    }

    /// Every file below `folder`, hidden ones too: relative, sorted, with `/` between parts.
    pub fn files(&self, folder: &str) -> Vec<String> {
        let root = self.path(folder);
        let entries = walkdir::WalkDir::new(&root).into_iter().flatten().filter(|entry| !entry.file_type().is_dir());
        let mut names: Vec<String> = entries
            .map(|entry| entry.path().strip_prefix(&root).unwrap().to_string_lossy().replace('\\', "/"))
            .collect();
        names.sort();
        names
    }

    /// The binary with `arguments`, which are split as a shell would.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(BINARY);
        command.args(shlex::split(arguments).unwrap()).current_dir(self.0.path()).env_remove("TEXRESAMPLE_DEVICE");
        command
    }

    pub fn run(&self, arguments: &str) -> Run {
        Run::of(&mut self.command(arguments))
    }

    /// Runs, and asserts success.
    #[track_caller]
    pub fn ok(&self, arguments: &str) -> Run {
        self.run(arguments).exits(0)
    }

    /// Runs with `input` on stdin.
    pub fn pipe(&self, arguments: &str, input: &[u8]) -> Run {
        let mut command = self.command(arguments);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        std::thread::scope(|scope| {
            // A run that refuses its arguments reads nothing.
            scope.spawn(move || stdin.write_all(input).ok());
            Run::finished(&command, child.wait_with_output().unwrap())
        })
    }
}

/// A finished run.
pub struct Run {
    command: String,
    pub code: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
        Self::finished(command, output)
    }

    pub fn finished(command: &Command, output: Output) -> Self {
        let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
        assert!(!stderr.contains("panicked"), "{command:?}\n{stderr}");
        Self { command: format!("{command:?}"), code: output.status.code(), stdout: output.stdout, stderr }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}\n{}", self.command, self.stderr);
        self
    }

    /// Asserts that stderr holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "{}\nexpected {text:?} in:\n{}", self.command, self.stderr);
        self
    }

    /// Stdout as text.
    pub fn text(&self) -> &str {
        str::from_utf8(&self.stdout).unwrap()
    }

    /// The lines of `--json`.
    pub fn records(&self) -> Vec<serde_json::Value> {
        self.text().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}
