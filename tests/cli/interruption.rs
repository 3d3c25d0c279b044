//! Signals, full disks and read-only folders: each output is whole and new, or as it was.

use crate::common::{BINARY, Run, Scratch, pgm};
use crate::{assert_same_files, fill};
use std::io::{BufRead, BufReader};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, Stdio};
use std::time::Instant;

/// Sends `signal` once the first file is done, and returns stderr. Unread records keep the run from ending.
fn interrupt(scratch: &Scratch, arguments: &str, signal: i32) -> String {
    let mut command = scratch.command(&format!("{arguments} --json"));
    // SAFETY: `signal` may be called after a fork. Tests in a background job inherit SIGINT as ignored.
    unsafe {
        command.pre_exec(move || {
            libc::signal(signal, libc::SIG_DFL);
            Ok(())
        })
    };
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut records = BufReader::new(child.stdout.take().unwrap());
    records.read_line(&mut String::new()).unwrap();
    // SAFETY: the process is our child, and has not been waited for.
    unsafe { libc::kill(child.id() as i32, signal) };
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.signal(), Some(signal));
    Run::finished(&command, output).stderr
}

#[test]
fn ctrl_c_leaves_no_temporary_file_and_a_rerun_finishes() {
    let scratch = Scratch::empty();
    let names = fill(&scratch, "in", 800);
    scratch.ok("rotate in -o whole");
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
        let out = format!("out{signal}");
        assert_eq!(interrupt(&scratch, &format!("rotate in -o {out}"), signal), "");
        let done = scratch.files(&out);
        assert!(done.len() < names.len() && done.iter().all(|name| names.contains(name)));
        scratch.ok(&format!("rotate in -o {out} --skip-existing"));
        assert_same_files(&scratch, "whole", &out);
    }
}

#[test]
fn an_interrupted_in_place_run_lists_exactly_what_it_replaced() {
    let scratch = Scratch::empty();
    let names = fill(&scratch, "original", 800);
    fill(&scratch, "in", 800);
    let stderr = interrupt(&scratch, "rotate in --in-place --jobs 4", libc::SIGINT);
    let mut listed: Vec<&str> = stderr.lines().filter_map(|line| line.strip_prefix("finished: in/")).collect();
    listed.sort_unstable();
    let is_changed = |name: &&String| scratch.read(format!("in/{name}")) != scratch.read(format!("original/{name}"));
    assert_eq!(listed, names.iter().filter(is_changed).collect::<Vec<_>>());
    assert!(!listed.is_empty());
    assert_eq!(scratch.files("in"), names);
}

#[test]
fn a_hundred_kills_at_random_moments_damage_no_file() {
    let scratch = Scratch::empty();
    let originals: Vec<_> = (0..8).map(|seed| pgm(400, 300, |x, y| (x * (seed + 1) + y) as u8)).collect();
    let read_all = |folder| (0..8).map(|index| scratch.read(format!("{folder}/{index}.pgm"))).collect::<Vec<_>>();
    let reset = |folder| (0..8).for_each(|index| scratch.write(format!("{folder}/{index}.pgm"), &originals[index]));
    let runs = [("out", "rotate --angle 180 in -o out -q"), ("own", "rotate --angle 180 own --in-place -q")];
    reset("in");
    let mut durations = runs.map(|(folder, arguments)| {
        reset(folder);
        let start = Instant::now();
        scratch.ok(arguments);
        start.elapsed()
    });
    let results = read_all("out");

    let (mut random, mut kills, mut midway) = (0x5eed_u64, 0, 0);
    while kills < 100 || (midway == 0 && kills < 1000) {
        let ((folder, arguments), duration) = (runs[kills % 2], &mut durations[kills % 2]);
        reset(folder);
        random = random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        let mut child = scratch.command(arguments).spawn().unwrap();
        std::thread::sleep(duration.mul_f64((random >> 40) as f64 / f64::from(1 << 24)));
        child.kill().unwrap();
        let status = child.wait().unwrap();
        let files = read_all(folder);
        let new = (0..8).filter(|&index| files[index] == results[index]).count();
        assert_eq!(new + (0..8).filter(|&index| files[index] == originals[index]).count(), 8, "a file is damaged");
        assert!(status.success() || status.signal() == Some(libc::SIGKILL));
        // Follow the machine's load, so that the kills keep landing inside the run.
        *duration = duration.mul_f64(if status.success() { 0.8 } else { 1.05 });
        kills += usize::from(!status.success());
        midway += usize::from((1..8).contains(&new));
    }
    assert!(midway > 0, "no kill landed while files were being written");
    assert!(read_all("in") == originals);
}

#[test]
fn a_write_that_runs_out_of_room_leaves_the_old_file() {
    let scratch = Scratch::new();
    scratch.write("old.pgm", "older result");
    let original = scratch.read("camera.pgm");
    for rest in ["-o old.pgm", "-o new.png", "--in-place"] {
        // A limit on file size fails a write part of the way through, as a full disk does.
        let script = format!("ulimit -f 20; exec \"$0\" rotate camera.pgm {rest}");
        Run::of(Command::new("sh").args(["-c", &script, BINARY]).current_dir(scratch.path("")))
            .exits(2)
            .says("could not write");
    }
    assert_eq!(scratch.files(""), ["camera.pgm", "coffee.png", "old.pgm"]);
    assert!(scratch.read("old.pgm") == b"older result" && scratch.read("camera.pgm") == original);
}

#[test]
fn a_read_only_folder_is_an_error_that_changes_nothing() {
    let scratch = Scratch::empty();
    let names = fill(&scratch, "in", 2);
    fill(&scratch, "original", 2);
    let set_mode = |name: &str, mode| std::fs::set_permissions(scratch.path(name), PermissionsExt::from_mode(mode));
    // Root may write anywhere, so there the binary runs as another user, from a place that user can reach.
    let is_root = scratch.path("").metadata().unwrap().uid() == 0;
    Run::of(Command::new("cp").arg(BINARY).arg(scratch.path("texresample"))).exits(0);
    for name in ["", "texresample", "in", "in/0000.pgm", "in/0001.pgm"] {
        set_mode(name, 0o555).unwrap();
    }
    let runs = ["in/0000.pgm", "in --in-place", "in -o in/new"].map(|arguments| {
        let mut command = Command::new(scratch.path("texresample"));
        if is_root {
            command.uid(65534).gid(65534);
        }
        Run::of(command.arg("sobel").args(arguments.split(' ')).current_dir(scratch.path("")))
    });
    ["", "in"].iter().for_each(|name| set_mode(name, 0o755).unwrap());
    for run in runs {
        run.exits(2).says("could not write in/").says("Permission denied");
    }
    assert_eq!(scratch.files("in"), names);
    assert_same_files(&scratch, "in", "original");
}
