//! `--manifest`, from files and from pipes.

use crate::common::Scratch;
use crate::tile;
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

fn line(input: &str, output: &str, steps: &[&str]) -> String {
    json!({"input": input, "output": output, "steps": steps}).to_string() + "\n"
}

fn with_tiles() -> Scratch {
    let scratch = Scratch::empty();
    scratch.write("a.pgm", tile(1));
    scratch.write("b é.pgm", tile(2));
    scratch
}

#[test]
fn each_line_has_its_own_steps_whatever_an_editor_adds() {
    let scratch = with_tiles();
    let lines = [
        line("a.pgm", "out/1.png", &["rotate --angle 3", "scale --width 5"]),
        "\n  \t\n".into(),
        r#" {"output": "out/2.pgm", "input": "b \u00e9.pgm"} "#.to_owned() + "\n",
        line("a.pgm", "out/", &[]),
    ];
    let manifest = format!("\u{feff}{}", lines.concat().trim_end().replace('\n', "\r\n"));
    scratch.write("jobs.jsonl", &manifest);
    let first = scratch.ok("chain --step 'rotate --angle 3' --step 'scale --width 5' a.pgm --format png -o -").stdout;
    let expected = [first, scratch.ok("sobel 'b é.pgm' -o -").stdout, tile(1)];
    for source in ["jobs.jsonl --json", "-"] {
        let run = scratch.pipe(&format!("chain --step sobel --manifest {source}"), manifest.as_bytes()).exits(0);
        let mut lines = Vec::from_iter(run.records().iter().map(|record| record["line"].as_u64().unwrap()));
        lines.sort();
        assert_eq!(lines, [1, 4, 5]);
        assert!(["out/1.png", "out/2.pgm", "out/a.pgm"].map(|name| scratch.read(name)) == expected);
        std::fs::remove_dir_all(scratch.path("out")).unwrap();
    }
}

#[test]
fn a_bad_line_is_named_by_its_number_and_the_rest_is_done() {
    let scratch = with_tiles();
    let bad = [
        ("not JSON\n".into(), "one JSON object"),
        ("[\"a.pgm\", \"x.pgm\", []]\n".into(), "one JSON object"),
        ("{\"input\": \"a.pgm\", \"output\"\n".into(), "EOF"),
        ("{\"output\": \"x.pgm\"}\n".into(), "missing field `input`"),
        ("{\"input\": \"a.pgm\", \"output\": \"x.pgm\", \"step\": []}\n".into(), "unknown field `step`"),
        ("{\"input\": \"a.pgm\", \"steps\": []}\n".into(), "no \"output\""),
        ("{\"input\": \"a.pgm\", \"output\": \"x.pgm\"}\n".into(), "no \"steps\""),
        (line("a.pgm", "x.pgm", &["sharpen"]), "sharpen"),
        (line("a.pgm", "x.pgm", &["sobel --help"]), "--help"),
        (line("a.pgm", "x.pgm", &["rotate --filter area"]), "area applies to scale"),
        (line("a.pgm", "x.pgm", &["scale --width 2,3"]), "{width}"),
        (line("a.pgm", "-o x.xyz", &[]), "its output -o x.xyz: unknown extension"),
        ("{\" at line 1 column \": 1}\n".into(), "field ` at line 1 column `"),
        (line("a.pgm", "x.pgm", &["warp --map 'no  map'"]), "value 'no  map'"),
        (line("a.pgm", "-", &[]), "stdout"),
        (line("-", "x.pgm", &[]), "stdin"),
        (line("missing.pgm", "x.pgm", &[]), "missing.pgm"),
        (line("a.pgm", &"x".repeat(1 << 20), &[]), "1 MiB"),
    ];
    let manifest = bad.iter().map(|(line, _)| line.as_str()).collect::<String>() + &line("a.pgm", "good.pgm", &[]);
    scratch.write("jobs.jsonl", &manifest);
    for source in ["jobs.jsonl --json", "-"] {
        let run = scratch.pipe(&format!("chain --manifest {source}"), manifest.as_bytes()).exits(2);
        for (number, (_, cause)) in (1..).zip(&bad) {
            let said = run.stderr.lines().find(|said| said.starts_with(&format!("error: line {number}: ")));
            assert!(said.is_some_and(|said| said.contains(cause)), "line {number}:\n{}", run.stderr);
            assert!(run.records().iter().any(|record| record["line"] == number && record["status"] == "error"));
        }
        assert_eq!(scratch.files(""), ["a.pgm", "b é.pgm", "good.pgm", "jobs.jsonl"]);
        std::fs::remove_file(scratch.path("good.pgm")).unwrap();
    }
    scratch.write("wide.jsonl", b"\xff\xfe{\0\n\0{\0\n\0");
    assert_eq!(scratch.run("chain --manifest wide.jsonl --json").exits(2).says("UTF-16").records().len(), 1);
}

#[test]
fn a_step_keeps_one_kind_of_quote_within_the_other() {
    let scratch = with_tiles();
    scratch.ok("flip --vertical --channels grey-alpha --depth f32 a.pgm -o map.npy");
    scratch.copy("map.npy", "Ann's map.npy");
    let line = line("a.pgm", "x.pgm", &[r#"warp --map "Ann's map.npy" --filter 'nearest'"#]);
    scratch.pipe("chain --manifest -", line.as_bytes()).exits(0);
    assert!(scratch.read("x.pgm") == scratch.ok("warp --map map.npy --filter nearest a.pgm -o -").stdout);
}

#[test]
fn the_lines_of_a_file_may_not_clash() {
    let scratch = with_tiles();
    for (second, cause) in [
        (line("a.pgm", "./x.pgm", &["sobel"]), "a.pgm (line 1) and a.pgm (line 2) would both be written"),
        (line("b é.pgm", "a.pgm", &[]), "line 2: writing a.pgm would overwrite the input"),
        (line("x.pgm", "y.pgm", &[]), "x.pgm (line 2) is the output of a.pgm (line 1)"),
    ] {
        scratch.write("jobs.jsonl", line("a.pgm", "x.pgm", &[]) + &second);
        scratch.run("chain --manifest jobs.jsonl").exits(2).says(cause);
        assert_eq!(scratch.files(""), ["a.pgm", "b é.pgm", "jobs.jsonl"]);
    }
}

#[test]
fn the_input_of_a_bad_line_is_not_overwritten() {
    let scratch = with_tiles();
    scratch.write("jobs.jsonl", line("a.pgm", "x.pgm", &["sharpen"]) + &line("b é.pgm", "a.pgm", &[]));
    scratch.run("chain --manifest jobs.jsonl").exits(2).says("would overwrite the input a.pgm");
    assert!(scratch.read("a.pgm") == tile(1));
}

#[test]
fn lines_stay_within_the_output_folder_or_in_place() {
    let scratch = with_tiles();
    let unnamed = "{\"input\": \"a.pgm\"}\n";
    let lines = [line("a.pgm", "sub/x.pgm", &[]), line("a.pgm", "../x.pgm", &[]), unnamed.into()].concat();
    scratch.pipe("sobel --manifest - -o out", lines.as_bytes()).exits(2).says("line 2: a.pgm: its output ../x.pgm");
    assert_eq!(scratch.files(""), ["a.pgm", "b é.pgm", "out/a.pgm", "out/sub/x.pgm"]);
    scratch.pipe("sobel --manifest - --in-place", unnamed.as_bytes()).exits(0);
    assert!(scratch.read("a.pgm") == scratch.read("out/a.pgm"));
}

#[cfg(unix)]
#[test]
fn a_worker_answers_each_line_before_the_next_and_only_lines_in_flight_clash() {
    let scratch = with_tiles();
    assert!(std::process::Command::new("mkfifo").arg(scratch.path("slow")).status().unwrap().success());
    let mut command = scratch.command("chain --manifest - --quiet --jobs 2");
    let mut worker = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let (mut requests, mut answers) =
        (worker.stdin.take().unwrap(), BufReader::new(worker.stdout.take().unwrap()).lines());
    let mut answer = || serde_json::from_str::<Value>(&answers.next().unwrap().unwrap()).unwrap();
    let mut send = |input, output, steps| requests.write_all(line(input, output, steps).as_bytes()).unwrap();

    // A name is free again with its answer, and a result can be the next line's input.
    for (input, output) in [("a.pgm", "x.pgm"), ("x.pgm", "y.pgm"), ("y.pgm", "x.pgm")] {
        send(input, output, &["flip --vertical"]);
        assert_eq!(answer()["output"], output);
    }
    assert!(scratch.read("y.pgm") == tile(1));
    send("a.pgm", "{level}.pgm", &["scale --mips"]);
    assert_eq!([(); 4].map(|()| answer()["more"] == true), [true, true, true, false]);

    // An older map has the name that the slow line will write.
    scratch.ok("flip --vertical --channels grey-alpha --depth f32 a.pgm -o late.npy");
    std::os::unix::fs::symlink("late.npy", scratch.path("late.pgm")).unwrap();
    send("slow", "late.pgm", &[]);
    for (input, output, cause) in [
        ("a.pgm", "late.pgm", "already the output of slow (line 5)"),
        ("late.pgm", "z.pgm", "still being written"),
        ("a.pgm", "a.pgm", "would overwrite an input"),
        ("/dev/stdin", "z.pgm", "the pipe that the lines come from"),
    ] {
        send(input, output, &[]);
        assert!(answer()["error"].as_str().unwrap().contains(cause), "{cause}");
    }
    send("a.pgm", "z.pgm", &["warp --map late.npy"]);
    assert!(answer()["error"].as_str().unwrap().contains("--map late.npy: it is still being written"));
    send("a.pgm", "z.pgm", &["sobel --quality 3"]);
    assert!(answer()["error"].as_str().unwrap().contains("found. A step is"));
    scratch.write("slow", tile(5));
    assert_eq!(answer()["line"], 5);
    drop(requests);
    assert!(worker.wait().unwrap().code() == Some(2) && scratch.read("late.pgm") == tile(5));
}

#[test]
fn lines_that_are_only_read_ahead_do_not_clash() {
    let scratch = with_tiles();
    let lines = [line("a.pgm", "x.pgm", &["flip --vertical"]), line("x.pgm", "y.pgm", &["flip --vertical"])];
    let run = scratch.pipe("chain --manifest - --jobs 1", lines.concat().repeat(20).as_bytes()).exits(0);
    assert!(run.records().len() == 40 && scratch.read("y.pgm") == tile(1));
}

#[test]
fn a_line_replaces_no_map_and_no_report_replaces_what_a_line_reads() {
    let scratch = with_tiles();
    scratch.ok("flip --vertical --channels grey-alpha --depth f32 a.pgm -o map.npy");
    let (map, warp) = (scratch.read("map.npy"), ["warp --map ./map.npy"]);
    for (line, flags) in [
        (line("a.pgm", "map.npy", &warp), ""),
        (line("a.pgm", "x.pgm", &warp), "--verify --device cpu --junit map.npy"),
        (line("map.npy", "x.npy", &[]), "--verify --device cpu --report map.npy"),
        (line("map.npy", "x.npy", &["sharpen"]), "--verify --device cpu --report map.npy"),
    ] {
        scratch.write("jobs.jsonl", &line);
        for source in ["jobs.jsonl", "-"] {
            scratch.pipe(&format!("chain --manifest {source} {flags}"), line.as_bytes()).exits(2).says("map.npy");
            assert!(scratch.read("map.npy") == map, "{line} {source} {flags}");
        }
    }
}
