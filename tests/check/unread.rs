//! No check passes what it did not look at.

use crate::common::{Scratch, pgm};

fn pages(levels: &[u8]) -> Vec<u8> {
    levels.iter().flat_map(|&level| pgm(4, 4, move |_, _| level)).collect()
}

fn avif(payload: &str) -> Vec<u8> {
    [b"\0\0\0\x18ftypavif\0\0\0\0avifmif1", payload.as_bytes()].concat()
}

fn pfm(value: f32) -> Vec<u8> {
    [&b"Pf\n1 1\n-1\n"[..], &value.to_le_bytes()].concat()
}

#[test]
fn later_pages_are_compared_by_their_bytes() {
    let scratch = Scratch::empty();
    for (name, levels) in [("a/x.pgm", &[1, 2][..]), ("same/x.pgm", &[1, 2]), ("b/x.pgm", &[1, 3]), ("c/x.pgm", &[1])] {
        scratch.write(name, pages(levels));
    }
    assert!(!scratch.ok("compare a same").says("bytes, which are equal").stderr.contains("warning"));
    for sides in ["a b", "a c", "c a", "a/x.pgm b/x.pgm"] {
        let run = scratch.run(&format!("compare {sides} --json --junit r.xml --report r.html")).exits(1);
        let verify = &run.records()[0]["verify"];
        assert_eq!(verify["reason"], "later pages or frames are compared by the files' bytes, which differ");
        assert!(verify["passed"] == false && String::from_utf8(scratch.read("r.xml")).unwrap().contains("<failure"));
    }
    scratch.pipe("compare - a/x.pgm", &pages(&[1, 2])).exits(0);
    scratch.pipe("compare - a/x.pgm", &pages(&[1, 3])).exits(1);
    scratch.run("blur c/x.pgm -o out.pgm --against a/x.pgm").exits(1).says("lacks the stored file's later pages");
}

#[test]
fn kinds_that_we_do_not_read_are_compared_by_their_bytes() {
    let scratch = Scratch::empty();
    for (name, payload) in [("a/x.avif", "one"), ("same/x.avif", "one"), ("b/x.avif", "two"), ("c/x.avif", "one more")]
    {
        scratch.write(name, avif(payload));
    }
    scratch.write("none/x.txt", "");
    scratch.ok("compare a same --report r.html").says("AVIF images are compared by the files' bytes, which are equal");
    for sides in ["a b", "a c", "a/x.avif b/x.avif"] {
        scratch.run(&format!("compare {sides}")).exits(1).says("which differ");
    }
    for sides in ["a none", "none a"] {
        scratch.run(&format!("compare {sides}")).exits(1).says("none/x.avif is missing");
    }
    scratch.pipe("compare - a/x.avif", &avif("one")).exits(0);
    scratch.ok("compare a same --diff diffs").says("--diff writes nothing");
    scratch.run("compare a b --junit b/x.avif").exits(2).says("would replace");
    scratch.write("in.pgm", pages(&[1]));
    scratch.run("blur in.pgm --against a/x.avif").exits(2).says("AVIF");
}

#[test]
fn a_limit_that_nothing_can_exceed_is_named_once() {
    let scratch = Scratch::empty();
    for (name, value) in [("a/1.pfm", 1.0), ("a/2.pfm", 0.5), ("b/1.pfm", 0.0), ("b/2.pfm", 0.0), ("height.pfm", 900.0)]
    {
        scratch.write(name, pfm(value));
    }
    scratch.write("x.pgm", pages(&[9]));
    for (command, warning) in [
        ("compare a b --tolerance 1", "--tolerance 1 covers the whole range"),
        ("compare a b --max-mismatch 100 --max-rms 1", "--max-rms 1 covers the whole range"),
        ("compare a b --max-mismatch 100", "lets every sample differ"),
        ("compare x.pgm x.pgm --tolerance 255", "0 to 255"),
        ("blur a -o out --against b --tolerance 1", "--tolerance 1 covers the whole range"),
        ("blur x.pgm --verify=exact --device cpu", "acts as --verify"),
    ] {
        assert_eq!(scratch.ok(&format!("{command} --quiet")).stderr.matches(warning).count(), 1, "{command}");
    }
    for arguments in ["height.pfm height.pfm --tolerance 1", "a a --tolerance 0.004", "x.pgm x.pgm --tolerance 254"] {
        assert_eq!(scratch.ok(&format!("compare {arguments} --quiet")).stderr, "");
    }
}

#[cfg(unix)]
#[test]
fn no_report_replaces_what_the_run_reads_by_any_name() {
    let scratch = Scratch::empty();
    let files = [("in.pgm", pages(&[1])), ("stored.pgm", pages(&[1])), ("list.png", b"in.pgm\n".to_vec())];
    for (name, content) in &files {
        scratch.write(name, content);
        std::os::unix::fs::symlink(name, scratch.path(format!("soft-{name}"))).unwrap();
        std::fs::hard_link(scratch.path(name), scratch.path(format!("hard-{name}"))).unwrap();
    }
    for flag in ["--junit", "--report", "--diff"] {
        for target in files.iter().flat_map(|(name, _)| ["", "soft-", "hard-"].map(|link| format!("{link}{name}"))) {
            let command = format!("blur --files-from list.png -o out.pgm --against stored.pgm {flag} {target}");
            scratch.run(&command).exits(2).says("would replace");
        }
        for (command, stdin) in [("compare - stored.pgm", "in.pgm"), ("blur --files-from - --verify", "list.png")] {
            let mut command = scratch.command(&format!("{command} {flag} {stdin}"));
            command.stdin(std::fs::File::open(scratch.path(stdin)).unwrap());
            crate::common::Run::of(&mut command).exits(2).says("would replace");
        }
    }
    assert!(files.iter().all(|(name, content)| scratch.read(name) == *content));
}
