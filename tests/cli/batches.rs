//! Folders, lists, shards and their reports.

use crate::common::Scratch;
use crate::{assert_same_files, fill, tile};
use serde_json::json;

#[test]
fn a_folder_gives_its_images_and_counts_the_rest() {
    let scratch = Scratch::empty();
    ["in/a.pgm", "in/deep/er/b.pgm"].iter().for_each(|name| scratch.write(name, tile(0)));
    ["in/notes.txt", "in/._a.pgm"].iter().for_each(|name| scratch.write(name, "no image"));
    scratch.run("sobel in").exits(2).says("add -o");
    scratch.ok("sobel in -o flat").says("wrote 1 file to flat").says("2 non-image files").says("1 folder skipped");
    scratch.ok("sobel -r ./in/ -o tree");
    assert_eq!(scratch.files("flat"), ["a.pgm"]);
    assert_eq!(scratch.files("tree"), ["a.pgm", "deep/er/b.pgm"]);
    scratch.run("sobel in/deep -o none").exits(2).says("add -r");
}

#[test]
fn an_output_folder_inside_the_input_is_not_read() {
    let scratch = Scratch::empty();
    scratch.write("a.pgm", tile(0));
    (0..2).for_each(|_| _ = scratch.ok("sobel -r . -o out"));
    assert_eq!(scratch.files(""), ["a.pgm", "out/a.pgm"]);
}

#[cfg(unix)]
#[test]
fn links_are_followed_but_loops_are_not() {
    let scratch = Scratch::empty();
    let link = |target: &str, name: &str| std::os::unix::fs::symlink(target, scratch.path(name)).unwrap();
    ["in/sub/a.pgm", "elsewhere/b.pgm"].iter().for_each(|name| scratch.write(name, tile(0)));
    link("..", "in/sub/up");
    link("../elsewhere", "in/linked");
    link("self", "in/self");
    scratch.ok("sobel -r in -o out").says("in/sub/up: not followed");
    assert_eq!(scratch.files("out"), ["linked/b.pgm", "sub/a.pgm"]);
    link("gone.pgm", "in/broken.pgm");
    scratch.run("sobel -r in -o out").exits(2).says("in/broken.pgm").says("wrote 2 files");
}

#[test]
fn bad_files_are_named_and_the_rest_is_done() {
    let scratch = Scratch::empty();
    let good = fill(&scratch, "in", 5);
    scratch.write("in/cut.pgm", &tile(0)[..30]);
    scratch.write("in/empty.png", "");
    let run = scratch.run("sobel in gone.pgm -o out --json").exits(2);
    let run = run.says("in/cut.pgm: ").says("in/empty.png: ").says("gone.pgm: ").says("3 files failed");
    assert_eq!(scratch.files("out"), good);
    let failures: Vec<_> = run.records().into_iter().filter(|record| record["status"] == "error").collect();
    assert_eq!((run.records().len(), failures.len()), (8, 3));
    assert!(failures.iter().all(|record| record["error"].is_string() && record["output"].is_null()));
}

#[test]
fn a_record_describes_its_file() {
    let scratch = Scratch::new();
    let run = scratch.ok("scale --size 30x20 camera.pgm --json --quiet");
    let [record] = &run.records()[..] else { panic!("{}", run.text()) };
    let fields = json!(["input", "output", "status", "error", "width", "height"].map(|key| &record[key]));
    assert_eq!(fields, json!(["camera.pgm", "camera_scale.pgm", "ok", null, 30, 20]));
    assert!(["decode", "process", "encode", "total"].iter().all(|stage| record["ms"][stage].as_f64() > Some(0.0)));
    assert_eq!(run.stderr, "");
    scratch.ok("scale --size 30x20 camera.pgm").says(record["device"].as_str().unwrap());
}

#[test]
fn skip_existing_resumes() {
    let scratch = Scratch::empty();
    let names = fill(&scratch, "in", 3);
    scratch.write("out/0001.pgm", "older");
    let run = scratch.ok("sobel in -o out --skip-existing --json -j1").says("1 file skipped");
    assert_eq!(
        json!(run.records().iter().map(|record| &record["status"]).collect::<Vec<_>>()),
        json!(["ok", "skipped", "ok"])
    );
    assert_eq!((scratch.files("out"), scratch.read("out/0001.pgm")), (names, b"older".into()));
    scratch.ok("sobel in -o out");
    assert!(scratch.read("out/0001.pgm").starts_with(b"P5"));
}

#[test]
fn lists_name_the_inputs() {
    let scratch = Scratch::empty();
    let names = fill(&scratch, "in", 2);
    scratch.write("list.txt", "\u{feff}in/0000.pgm\r\n\r\nin/0001.pgm");
    scratch.ok("sobel --files-from list.txt -o a");
    scratch.pipe("sobel --files-from - -0 -o b", b"in/0000.pgm\0in/0001.pgm\0").exits(0);
    assert_eq!([scratch.files("a"), scratch.files("b")], [names.clone(), names]);
    scratch.pipe("sobel --files-from - -o c", b"in/0000.pgm\0").exits(2).says("-0");
    scratch.pipe("sobel --files-from - -o c", b"\n").exits(2).says("no files");
    scratch.run("sobel --files-from gone.txt").exits(2).says("gone.txt");
}

#[test]
fn shards_cover_the_inputs_once_and_stay_put() {
    let scratch = Scratch::empty();
    let names = fill(&scratch, "in", 60);
    let shard = |index: usize, folder: &str| {
        scratch.ok(&format!("sobel {folder} -o {folder}{index} --shard {index}/3"));
        scratch.files(&format!("{folder}{index}"))
    };
    let shards = [0, 1, 2].map(|index| shard(index, "in"));
    assert!(shards.iter().all(|shard| (10..=30).contains(&shard.len())));
    let mut all = shards.concat();
    all.sort();
    assert_eq!(all, names);

    fill(&scratch, "moved", 70);
    std::fs::remove_file(scratch.path("moved").join(&shards[0][0])).unwrap();
    assert!(shard(1, "moved").starts_with(&shards[1]));
    scratch.ok("sobel in/0000.pgm -o none --shard 1/1000000").says("wrote 0 files");
}

#[test]
fn each_file_of_a_batch_gets_its_own_plan() {
    let scratch = Scratch::empty();
    let files: [&[u8]; 5] =
        [b"P2 2 1 255 0 9", b"P2 2 1 255 9 0", b"P2 2 1 9 0 9", b"P2 1 2 9 0 9", b"P3 1 2 9 0 9 1 2 3 4"];
    (0..).zip(files).for_each(|(index, file)| scratch.write(format!("in/{index}.pnm"), file));
    scratch.ok("scale --factor 4 in -o together --jobs 1");
    (0..files.len()).for_each(|index| _ = scratch.ok(&format!("scale --factor 4 in/{index}.pnm -o apart/")));
    assert_same_files(&scratch, "together", "apart");
}

#[test]
fn threads_and_memory_do_not_change_the_bytes() {
    let scratch = Scratch::new();
    fill(&scratch, "in", 40);
    for index in 0..4 {
        scratch.copy("coffee.png", format!("in/00{index}5.png"));
    }
    scratch.ok("rotate in -o one --jobs 1");
    for (index, flags) in ["", "--jobs 7", "--jobs 7 --memory 1", "--jobs 3 --memory 2M"].iter().enumerate() {
        let run = scratch.ok(&format!("rotate in -o out{index} {flags}"));
        assert_eq!(run.stderr.lines().count(), 1, "a pipe gets no progress bar: {}", run.stderr);
        assert_same_files(&scratch, "one", &format!("out{index}"));
    }
}

#[test]
#[ignore = "needs GNU parallel"]
fn gnu_parallel_runs_the_shards() {
    let scratch = Scratch::empty();
    fill(&scratch, "in", 30);
    scratch.ok("sobel in -o whole");
    let mut parallel = std::process::Command::new("parallel");
    parallel.args(["-q", crate::common::BINARY]).args("sobel in -o shards --shard {}/4 ::: 0 1 2 3".split(' '));
    crate::common::Run::of(parallel.current_dir(scratch.path(""))).exits(0);
    assert_same_files(&scratch, "whole", "shards");
}

#[test]
#[ignore = "needs util-linux's script"]
fn a_terminal_gets_a_bar_with_rate_and_time_left() {
    let scratch = Scratch::empty();
    fill(&scratch, "in", 5);
    let screen = |flags: &str| {
        let mut script = std::process::Command::new("script");
        script.args(["-qec", &format!("\"$BINARY\" sobel in -o out {flags}"), "/dev/null"]);
        script.env("BINARY", crate::common::BINARY).env("TERM", "xterm").current_dir(scratch.path(""));
        crate::common::Run::of(&mut script).exits(0).text().to_owned()
    };
    assert!(["/5, ", "files/s", " left", "wrote 5 files"].iter().all(|part| screen("").contains(part)));
    assert_eq!(screen("--quiet"), "");
}
