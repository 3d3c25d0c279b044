//! Stdin, stdout and readers that leave.

use crate::common::{Run, Scratch};
use crate::{fill, tile};
use std::io::Read;
use std::process::Stdio;

#[test]
fn stdin_goes_to_stdout_in_its_own_format() {
    let scratch = Scratch::new();
    for (input, output) in [("camera.pgm", "camera_sobel.pgm"), ("coffee.png", "coffee_sobel.png")] {
        scratch.ok(&format!("sobel {input}"));
        assert!(scratch.pipe("sobel -", &scratch.read(input)).exits(0).says("stdout").stdout == scratch.read(output));
    }
    assert!(scratch.pipe("sobel - --format png", &tile(0)).exits(0).stdout.starts_with(b"\x89PNG"));
    assert_eq!(scratch.pipe("sobel - -o x.pgm --json", &tile(0)).exits(0).records()[0]["input"], "-");
}

#[test]
fn streams_that_cannot_work_are_refused() {
    let scratch = Scratch::new();
    let refusals = [
        ("- --json", "share stdout"),
        ("camera.pgm -o - --json", "share stdout"),
        ("camera.pgm coffee.png -o -", "one input"),
        ("- camera.pgm", "only input"),
        ("- --files-from -", "only input"),
        ("- -o folder/", "no name"),
        ("- --in-place", "needs files"),
    ];
    for (arguments, reason) in refusals {
        assert!(scratch.pipe(&format!("sobel {arguments}"), &tile(0)).exits(2).says(reason).stdout.is_empty());
    }
    scratch.pipe("sobel -", b"").exits(2).says("empty");
}

#[cfg(unix)]
#[test]
fn devices_are_written_to_and_a_redirected_input_is_spared() {
    let scratch = Scratch::new();
    scratch.ok("sobel camera.pgm -o /dev/null");
    assert!(scratch.ok("sobel camera.pgm -o /dev/stdout").stdout.starts_with(b"P5"));
    let input = std::fs::File::open(scratch.path("camera.pgm")).unwrap();
    Run::of(scratch.command("sobel - -o camera.pgm").stdin(input)).exits(2).says("would overwrite");
}

#[cfg(target_os = "linux")]
#[test]
fn stdout_is_known_by_any_name() {
    let scratch = Scratch::new();
    for name in ["/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"] {
        assert!(scratch.run(&format!("sobel camera.pgm -o {name} --json")).exits(2).says("share").stdout.is_empty());
        let line = format!(r#"{{"input": "camera.pgm", "output": "{name}"}}"#);
        let run = scratch.pipe("sobel --manifest -", line.as_bytes()).exits(2).says("for the answers");
        assert_eq!(run.records().len(), 1);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn in_place_refuses_what_it_cannot_replace() {
    let scratch = Scratch::empty();
    scratch.write("a.pgm", tile(0));
    std::os::unix::fs::symlink("/dev/stdin", scratch.path("link.pgm")).unwrap();
    for name in ["/dev/stdin", "/dev/fd/0", "link.pgm"] {
        let input = std::fs::File::open(scratch.path("a.pgm")).unwrap();
        Run::of(scratch.command(&format!("sobel --in-place {name}")).stdin(input)).exits(2).says("cannot replace");
        assert!(scratch.read("a.pgm") == tile(0));
    }
    Run::of(std::process::Command::new("mkfifo").arg(scratch.path("pipe.pgm"))).exits(0);
    scratch.run("sobel --in-place pipe.pgm a.pgm").exits(2).says("pipe.pgm: --in-place: cannot").says("wrote 1 file");
}

/// Runs with a reader that takes one byte and leaves.
fn into_head(scratch: &Scratch, arguments: &str) -> Run {
    let mut command = scratch.command(arguments);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
    Run::finished(&command, child.wait_with_output().unwrap())
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let scratch = Scratch::new();
    scratch.write("points", "1.1 2.2\n".repeat(50_000));
    for arguments in ["rotate camera.pgm -o -", "rotate coffee.png -o -", "sample coffee.png --points points", "man"] {
        assert_eq!(into_head(&scratch, arguments).exits(0).stderr, "");
    }
}

#[test]
fn a_batch_whose_reader_leaves_stops_and_does_not_claim_success() {
    let scratch = Scratch::empty();
    fill(&scratch, "in", 1000);
    assert_eq!(into_head(&scratch, "sobel in -o out --json").exits(141).stderr, "");
    assert!(scratch.files("out").len() < 1000);
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_stdout_is_an_error() {
    let scratch = Scratch::new();
    for arguments in ["sobel camera.pgm -o -", "sobel camera.pgm --json", "sample camera.pgm --at 1,1"] {
        let full = std::fs::OpenOptions::new().write(true).open("/dev/full").unwrap();
        Run::of(scratch.command(arguments).stdout(full)).exits(2).says("No space left");
    }
}
